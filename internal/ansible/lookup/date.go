package lookup

import (
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/reeve/reeve/internal/ansible/module/process"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/ansible/value/pytime"
)

// plainDate is a command line that runs date with nothing for a shell to expand.
var plainDate = regexp.MustCompile(`^ *date(?: (?:[\w %+:=,./-]|'[^']*'|"[^"$\\` + "`" + `]*")*)?\s*$`)

// dateLayouts are the options of GNU date that choose a format.
var dateLayouts = map[string]string{
	"":                   "Mon Jan _2 15:04:05 MST 2006",
	"-R":                 time.RFC1123Z,
	"-I":                 time.DateOnly,
	"--iso-8601":         time.DateOnly,
	"--iso-8601=date":    time.DateOnly,
	"-Iseconds":          "2006-01-02T15:04:05-07:00",
	"--iso-8601=seconds": "2006-01-02T15:04:05-07:00",
	"--iso-8601=minutes": "2006-01-02T15:04-07:00",
	"--rfc-3339=date":    time.DateOnly,
	"--rfc-3339 date":    time.DateOnly,
	"--rfc-3339=seconds": "2006-01-02 15:04:05-07:00",
	"--rfc-3339 seconds": "2006-01-02 15:04:05-07:00",
	"--rfc-3339=ns":      "2006-01-02 15:04:05.000000000-07:00",
}

// date returns what a plain call of date prints in the C locale. Operators call
// it on every run for their timestamps, and a process would cost more than the run.
func date(line string, now time.Time) (string, bool) {
	if !plainDate.MatchString(line) {
		return "", false
	}
	words, err := process.Split(line)
	if err != nil {
		return "", false
	}
	args := slices.DeleteFunc(slices.Clone(words[1:]), func(word string) bool { return word == "-u" || word == "--utc" })
	if len(args) < len(words)-1 {
		now = now.UTC()
	}
	if len(args) == 1 && strings.HasPrefix(args[0], "+") {
		return strings.TrimRightFunc(pytime.Strftime(now, args[0][1:]), unicode.IsSpace), pytime.Known(args[0])
	}
	layout, ok := dateLayouts[strings.Join(args, " ")]
	return now.Format(layout), ok
}

func onlyDates(terms []value.Value) bool {
	return !slices.ContainsFunc(terms, func(term value.Value) bool {
		_, ok := date(value.Str(term), time.Time{})
		return !ok
	})
}
