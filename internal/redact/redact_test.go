package redact

import "testing"

func TestApply(t *testing.T) {
	var secrets Secrets
	secrets.AddObject([]byte(`{"data": {"password": "aXQncyBhIHNlY3JldA==", "port": "NTQzMg==", "broken": "not base64!"},
		"stringData": {"key": "first line\nsecond line\n", "pin": 1234567, "empty": ""}}`))
	secrets.Add("abcdef")
	secrets.Add("defghi")
	for message, want := range map[string]string{
		"plain it's a secret here":         "plain ******** here",
		`repr 'it\'s a secret'`:            "repr '********'",
		`twice \"it\\\'s a secret\"`:       `twice \"********\"`,
		"base64 aXQncyBhIHNlY3JldA==":      "base64 ********",
		"url it%27s+a+secret":              "url ********",
		`json "first line\nsecond line\n"`: `json "********"`,
		"    second line":                  "    ********",
		"host:5432, not 54321":             "host:********, not 54321",
		"not base64! 1234567":              "******** ********",
		"overlapping abcdefghi":            "overlapping ********",
		"nothing to hide":                  "nothing to hide",
	} {
		if got := secrets.Apply(message); got != want {
			t.Errorf("Apply(%q) = %q, want %q", message, got, want)
		}
	}
}
