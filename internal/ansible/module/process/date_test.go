package process

import (
	"testing"
	"time"
)

func TestDateAnswersPlainCallsAlone(t *testing.T) {
	now := time.Date(2024, 1, 2, 3, 4, 5, 0, time.FixedZone("CET", 3600))
	for line, want := range map[string]string{
		"date":                          "Tue Jan  2 03:04:05 CET 2024",
		"date --iso-8601=seconds":       "2024-01-02T03:04:05+01:00",
		"date --rfc-3339 seconds":       "2024-01-02 03:04:05+01:00",
		"date +%Y%m%d-%s":               "20240102-1704161045",
		`date -u +"%Y-%m-%dT%H:%M:%SZ"`: "2024-01-02T02:04:05Z",
		"date '+%F %T %z'":              "2024-01-02 03:04:05 +0100",
		"date +%s%N":                    "",
		"date +%3N":                     "",
		"date -d tomorrow +%F":          "",
		"date +%F | tr - _":             "",
		`date "+$FORMAT"`:               "",
		"date +%F\nid":                  "",
		"dates":                         "",
	} {
		got, ok := Date(Command{Argv: Shell(line)}, now)
		if ok != (want != "") || ok && got != want+"\n" {
			t.Errorf("date(%q) = %q, %t; want %q", line, got, ok, want)
		}
	}
	if IsDate(Command{Argv: []string{"date"}, Environment: []string{"TZ=Asia/Tokyo"}}) {
		t.Error("a task's time zone was ignored")
	}
}
