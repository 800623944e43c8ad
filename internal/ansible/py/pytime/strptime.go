package pytime

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	monthNames = "january|february|march|april|may|june|july|august|september|october|november|december"
	dayNames   = "monday|tuesday|wednesday|thursday|friday|saturday|sunday"
	months     = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
)

// fieldPatterns are what each directive matches.
var fieldPatterns = map[byte]string{
	'Y': `\d{4}`, 'y': `\d\d`, 'm': `1[0-2]|0?[1-9]`, 'd': `3[01]|[12]\d|[0 ]?[1-9]`, 'j': `\d{1,3}`,
	'H': `2[0-3]|[01]?\d`, 'I': `1[0-2]|0?[1-9]`, 'M': `[0-5]?\d`, 'S': `[0-5]?\d`, 'f': `\d{1,6}`, 'p': `am|pm`,
	'B': monthNames, 'b': months, 'A': dayNames, 'a': "mon|tue|wed|thu|fri|sat|sun", 'w': `[0-6]`, 'u': `[1-7]`,
	'z': `[+-]\d\d:?[0-5]\d|(?-i:Z)`, 'Z': `utc|gmt`,
}

var (
	localeFormats = strings.NewReplacer("%%", "%%", "%c", "%a %b %d %H:%M:%S %Y", "%x", "%m/%d/%y", "%X", "%H:%M:%S")
	formatPart    = regexp.MustCompile(`(?s)%.?|\s+|[^%\s]+`)
)

// Parse is Python's datetime.strptime.
func Parse(text, format string) (DateTime, error) {
	pattern := "(?i)^"
	for _, part := range formatPart.FindAllString(localeFormats.Replace(format), -1) {
		switch {
		case part == "%%":
			pattern += "%"
		case strings.TrimSpace(part) == "":
			pattern += `\s+`
		case part[0] != '%':
			pattern += regexp.QuoteMeta(part)
		case len(part) == 2 && fieldPatterns[part[1]] != "":
			pattern += "(?P<" + part[1:] + ">" + fieldPatterns[part[1]] + ")"
		default:
			return DateTime{}, fmt.Errorf("%q is a bad directive in format %q", part, format)
		}
	}
	re, err := regexp.Compile(pattern + "$")
	if err != nil {
		return DateTime{}, err
	}
	found := re.FindStringSubmatch(text)
	if found == nil {
		return DateTime{}, fmt.Errorf("time data %.80q does not match format %q", text, format)
	}
	f := fields{year: 1900, month: 1, day: 1}
	for i, name := range re.SubexpNames()[1:] {
		f.set(name[0], strings.ToLower(strings.TrimSpace(found[i+1])))
	}
	return f.dateTime()
}

// fields are the parts of a datetime, not yet checked.
type fields struct {
	year, month, day, hour, minute, second, microsecond int
	yearDay                                             int
	twelveHour, afternoon                               bool
	// zone is nil for a naive time.
	zone *time.Location
}

func (f *fields) set(letter byte, text string) {
	n, _ := strconv.Atoi(text) // Words and zones do not use it.
	switch letter {
	case 'Y':
		f.year = n
	case 'y':
		f.year = 1969 + (n+31)%100
	case 'm':
		f.month = n
	case 'B', 'b':
		f.month = strings.Index(months, text[:3])/4 + 1
	case 'd':
		f.day = n
	case 'j':
		f.yearDay = n
	case 'H':
		f.hour = n
	case 'I':
		f.hour, f.twelveHour = n%12, true
	case 'p':
		f.afternoon = text == "pm"
	case 'M':
		f.minute = n
	case 'S':
		f.second = n
	case 'f':
		f.microsecond, _ = strconv.Atoi((text + "00000")[:6])
	case 'z':
		n, _ = strconv.Atoi(strings.Replace(text, ":", "", 1))
		f.zone = time.FixedZone("", n/100*3600+n%100*60)
	}
}

func (f fields) dateTime() (DateTime, error) {
	if f.twelveHour && f.afternoon {
		f.hour += 12
	}
	t := time.Date(f.year, time.Month(f.month), f.day, f.hour, f.minute, f.second,
		f.microsecond*1000, cmp.Or(f.zone, time.UTC))
	if int(t.Month()) != f.month || t.Day() != f.day || t.Hour() != f.hour || t.Minute() != f.minute ||
		t.Second() != f.second {
		return DateTime{}, errRange
	}
	if f.yearDay > 0 {
		t = t.AddDate(0, 0, f.yearDay-t.YearDay())
	}
	return DateTime{t, f.zone != nil}, checkYear(t)
}

var errRange = errors.New("date value out of range")

func checkYear(t time.Time) error {
	if t.Year() < 1 || t.Year() > 9999 {
		return errRange
	}
	return nil
}

// parseISO is Python's datetime.fromisoformat, for the extended forms.
func parseISO(text string) (DateTime, error) {
	for _, clock := range []string{"T15:04:05", " 15:04:05", "T15:04", " 15:04", ""} {
		for _, zone := range []string{"", "Z07:00", "Z0700"} {
			if t, err := time.Parse(time.DateOnly+clock+zone, text); err == nil {
				_, offset := t.Zone()
				return DateTime{t.Truncate(time.Microsecond).In(time.FixedZone("", offset)), zone != ""}, nil
			}
		}
	}
	return DateTime{}, fmt.Errorf("invalid isoformat string: %.80q", text)
}
