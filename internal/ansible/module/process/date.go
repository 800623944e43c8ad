package process

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/reeve/reeve/internal/ansible/py/pytime"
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

// changesDate matches an environment variable that date heeds.
var changesDate = regexp.MustCompile(`^(TZ|LANG|LC_ALL|LC_TIME)=`)

// Date returns what a plain call of date prints in the C locale, and false for any other command. Operators call
// it on every run for their timestamps, and should need neither a process nor a base image for that.
func Date(command Command, now time.Time) (string, bool) {
	argv := command.Argv
	if len(argv) == 3 && argv[0] == "/bin/sh" && argv[1] == "-c" && plainDate.MatchString(argv[2]) {
		argv, _ = Split(argv[2]) // A line that cannot be split gives no words.
	}
	if len(argv) == 0 || !slices.Contains([]string{"date", "/bin/date", "/usr/bin/date"}, argv[0]) ||
		slices.ContainsFunc(command.Environment, changesDate.MatchString) {
		return "", false
	}
	args := slices.DeleteFunc(slices.Clone(argv[1:]), func(word string) bool { return word == "-u" || word == "--utc" })
	if len(args) < len(argv)-1 {
		now = now.UTC()
	}
	if len(args) == 1 && strings.HasPrefix(args[0], "+") {
		return pytime.Strftime(now, args[0][1:]) + "\n", pytime.Known(args[0])
	}
	layout, ok := dateLayouts[strings.Join(args, " ")]
	return now.Format(layout) + "\n", ok
}

// IsDate reports whether [Run] answers a command without a process.
func IsDate(command Command) bool {
	_, ok := Date(command, time.Time{})
	return ok
}
