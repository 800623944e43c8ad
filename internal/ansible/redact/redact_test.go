package redact

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/reeve/reeve/internal/ansible/value"
)

func join(parts ...value.Value) value.Value {
	joined, _ := value.Concat(parts...)
	return joined
}

func TestApply(t *testing.T) {
	var secrets Secrets
	secrets.AddObject([]byte(`{"data": {"password": "aXQncyBhIHNlY3JldA==", "user": "YWRtaW4=", "broken": "not base64!"},
		"stringData": {"key": "the first of the lines\nand the second line\n", "zone": "default", "port": 5432, "empty": ""}}`))
	secrets.Add("abcdef12")
	secrets.Add("ef12ghij")
	secrets.Add("0123456789abcdefghijklmnopqrstuvwxyz")
	for message, want := range map[string]string{
		"plain it's a secret here":                         "plain ******** here",
		`repr 'it\'s a secret'`:                            "repr '********'",
		`twice \"it\\\'s a secret\"`:                       `twice \"********\"`,
		"folded: it's a\n    secret":                       "folded: ********",
		"base64 aXQncyBhIHNlY3JldA==":                      "base64 ********",
		"url it%27s+a+secret":                              "url ********",
		"    and the second line":                          "    ********",
		"overlapping abcdef12ghij":                         "overlapping ********",
		"cut 0123456789abcdefghijklmnop...":                "cut ********...",
		"admin in default on 5432":                         "admin in default on 5432",
		`Get "https://me:p/w@host/a?b=c&token=d": refused`: `Get "https://********@host/a?b=********&token=********": refused`,
		"see https://host:8080/a@b.":                       "see https://host:8080/a@b.",
	} {
		if got := secrets.Apply(message); got != want {
			t.Errorf("Apply(%q) = %q, want %q", message, got, want)
		}
	}
}

func TestShowSparesTheRolesWords(t *testing.T) {
	secrets := Secrets{Own: func(text string) bool { return text == "production-database" }}
	for _, text := range []string{"production-database", "shop-postgres-15", "made-by-a-program"} {
		secrets.Add(text)
	}
	secrets.AddValue(value.FromField("pin", "spec.pin"))
	got := secrets.Show(join("admin=", value.Secret("admin"), " production-database ", value.FromField("shop", "metadata.name"),
		"-postgres-15 ", value.Unsafe("made-by-a-program"), " pin=", value.FromField("pin", "spec.pin")))
	if want := "admin=******** production-database shop-postgres-15 ******** pin=********"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestErrorHidesShortSecretsOfItsOwnCall(t *testing.T) {
	cause := errors.New(`"tiger" is no administrator in default`)
	err := Error(cause, value.Secret("tiger"), value.Secret("admin"), value.Secret("default"), "namespace default")
	if want := `"********" is no administrator in default`; err.Error() != want || !errors.Is(err, cause) {
		t.Errorf("got %q, want %q", err, want)
	}
}

func TestObject(t *testing.T) {
	var secrets Secrets
	variable := func(name string, v value.Value) value.Value { return value.DictOf("name", name, "value", v) }
	secrets.Wrote("Thing", "a", value.DictOf(
		"env", value.NewList(variable("USER", value.Secret("admin")), variable("ROLE", "admin")),
		"file", join("size=2\npassword=", value.Secret("new"), "\n")))
	for object, want := range map[string]string{
		`"env":[{"name":"ROLE","value":"admin"},{"name":"USER","value":"admin"}],"file":"size=2\npassword=new\n"`: `"env":[{"name":"ROLE","value":"admin"},{"name":"USER","value":"********"}],"file":"size=2\npassword=********\n"`,
		`"env":[{"name":"USER","value":"root"}],"file":"size=2\npassword=old\n"`:                                  `"env":[{"name":"USER","value":"******** (before)"}],"file":"size=2\npassword=******** (before)\n"`,
	} {
		var decoded map[string]any
		if err := json.Unmarshal([]byte(`{`+object+`,"kind":"Thing","metadata":{"name":"a"}}`), &decoded); err != nil {
			t.Fatal(err)
		}
		secrets.Object(decoded)
		if got, err := json.Marshal(decoded); err != nil || !strings.Contains(string(got), want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestChange(t *testing.T) {
	const env = `"spec":{"env":[{"name":"PW","value":"old"}],"image":"a"}`
	for _, c := range []struct{ role, before, after, want string }{
		{"", `"data":{"colour":"pink","a":"b"}`, `"data":{"colour":"blue"}`, `{"a":"******** (before)","colour":"pink"}`},
		{"", `"data":{"pw":"old"}`, "", `{"kind":"Thing"}`},
		{"", env, `"spec":{"image":"b"}`, `{"name":"PW","value":"******** (before)"}],"image":"a"`},
		{"", `"args":["-v","--pw=old"]`, `"args":["-v"]`, `["-v","******** (before)"]`},
		{"", `"apiVersion":"a.b/v1","spec":{"pw":"old"}`, `"apiVersion":"a.b/v1"`, `{"pw":"******** (before)"}`},
		{"kind: Secret", `"data":{"c":"a\npw=old"}`, `"data":{"c":"a\nb"}`, `"a\n******** (before)"`},
		{"kind: Secret", `"data":{"c":"old"}`, `"data":{"c":"old","d":"e"}`, `{"c":"********","d":"e"}`},
	} {
		decode := func(fields string) (object map[string]any) {
			if fields != "" && json.Unmarshal([]byte(`{"kind":"Thing",`+fields+`}`), &object) != nil {
				t.Fatalf("%s is no JSON", fields)
			}
			return object
		}
		secrets := Secrets{Own: func(text string) bool { return strings.Contains(c.role, text) }}
		before, after := decode(c.before), decode(c.after)
		secrets.Change(before, after)
		got, err := json.Marshal([]any{before, after})
		if err != nil || !strings.Contains(string(got), c.want) || strings.Contains(string(got), "old") {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestRecall(t *testing.T) {
	var secrets Secrets
	secrets.Add("tiger")
	password := value.Secret("tiger")
	secrets.Wrote("ConfigMap", "a", value.DictOf("data", value.DictOf("a", join("pw=", password), "b", password)))
	read := value.DictOf("name", "tiger", "data", value.DictOf("a", "pw=tiger", "b", "tiger", "c", "a tiger"))
	want := "{'name': 'tiger', 'data': {'a': 'pw=********', 'b': '********', 'c': 'a tiger'}}"
	if got := secrets.Show(secrets.Recall(read)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
