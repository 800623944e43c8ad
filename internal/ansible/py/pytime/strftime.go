package pytime

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// composites are the directives that stand for others, in the C locale.
var composites = map[byte]string{
	'c': "%a %b %e %H:%M:%S %Y", 'D': "%m/%d/%y", 'F': "%Y-%m-%d", 'r': "%I:%M:%S %p",
	'R': "%H:%M", 'T': "%H:%M:%S", 'x': "%m/%d/%y", 'X': "%H:%M:%S",
}

// layouts are the directives that give words or zones.
var layouts = map[byte]string{
	'a': "Mon", 'A': "Monday", 'b': "Jan", 'h': "Jan", 'B': "January", 'p': "PM", 'P': "pm", 'z': "-0700", 'Z': "MST",
}

var directive = regexp.MustCompile(`%(:z|[-_0^]?[A-Za-z%])`)

// Strftime is C's strftime, with glibc's flags. It leaves a directive that it does not know as it is.
func Strftime(t time.Time, format string) string {
	return directive.ReplaceAllStringFunc(format, func(found string) string { return expand(t, found) })
}

// Known reports whether [Strftime] knows every directive of a format.
func Known(format string) bool {
	return !strings.Contains(Strftime(time.Time{}, strings.ReplaceAll(format, "%%", "")), "%")
}

// Strftime is Python's datetime.strftime, which adds %f, and has no zone to show for a naive time.
func (d DateTime) Strftime(format string) string {
	return directive.ReplaceAllStringFunc(format, func(found string) string {
		switch {
		case found == "%f":
			return fmt.Sprintf("%06d", d.Time.Nanosecond()/1000)
		case !d.Aware && strings.ContainsAny(found, "zZ"):
			return ""
		case found == "%Z":
			return d.zoneName()
		case found == "%:z":
			return d.Time.Format("-07:00")
		case found == "%s":
			return strconv.FormatInt(d.instant().Unix(), 10)
		}
		return expand(d.Time, found)
	})
}

func (d DateTime) zoneName() string { return "UTC" + strings.TrimPrefix(d.Time.Format("Z07:00"), "Z") }

func expand(t time.Time, found string) string {
	flag, letter := found[len(found)-2], found[len(found)-1]
	if flag == ':' {
		return found
	}
	if layout, ok := layouts[letter]; ok && flag == '^' {
		return strings.ToUpper(t.Format(layout))
	} else if ok {
		return t.Format(layout)
	}
	if format, ok := composites[letter]; ok {
		return Strftime(t, format)
	}
	i := strings.IndexByte("%nt", letter)
	if i >= 0 {
		return "%\n\t"[i : i+1]
	}
	n, width := numeric(t, letter)
	switch {
	case width == 0:
		return found
	case flag == '-':
		return strconv.Itoa(n)
	case flag == '_', flag != '0' && strings.IndexByte("ekl", letter) >= 0:
		return fmt.Sprintf("%*d", width, n)
	}
	return fmt.Sprintf("%0*d", width, n)
}

// numeric returns a directive's number and width, or a width of 0 if it is not such a directive.
func numeric(t time.Time, letter byte) (n, width int) {
	isoYear, isoWeek := t.ISOWeek()
	switch letter {
	case 'Y':
		return t.Year(), 1
	case 'y':
		return t.Year() % 100, 2
	case 'C':
		return t.Year() / 100, 2
	case 'G':
		return isoYear, 1
	case 'g':
		return isoYear % 100, 2
	case 'm':
		return int(t.Month()), 2
	case 'd', 'e':
		return t.Day(), 2
	case 'j':
		return t.YearDay(), 3
	case 'H', 'k':
		return t.Hour(), 2
	case 'I', 'l':
		return (t.Hour()+11)%12 + 1, 2
	case 'M':
		return t.Minute(), 2
	case 'S':
		return t.Second(), 2
	case 's':
		return int(t.Unix()), 1
	case 'u':
		return weekday(t) + 1, 1
	case 'w':
		return int(t.Weekday()), 1
	case 'U':
		return (t.YearDay() + 6 - int(t.Weekday())) / 7, 2
	case 'W':
		return (t.YearDay() + 6 - weekday(t)) / 7, 2
	case 'V':
		return isoWeek, 2
	}
	return 0, 0
}

// weekday counts from Monday, as Python does.
func weekday(t time.Time) int { return (int(t.Weekday()) + 6) % 7 }
