// Package pytime is Python's date, datetime and timedelta, which YAML
// timestamps, now() and the to_datetime filter give a template.
package pytime

import (
	"fmt"
	"time"
)

// DateTime is Python's datetime. A naive one keeps its wall clock in Time as if it were UTC.
type DateTime struct {
	Time time.Time
	// Aware is set when it has a time zone.
	Aware bool
}

// Naive returns the wall clock of t, to the microsecond and without its zone.
func Naive(t time.Time) DateTime {
	_, offset := t.Zone()
	return DateTime{Time: t.UTC().Add(time.Duration(offset) * time.Second).Truncate(time.Microsecond)}
}

// TypeName implements value.Object.
func (DateTime) TypeName() string { return "datetime" }

func (d DateTime) String() string { return d.iso(" ", "auto") }

// ISOFormat is Python's isoformat(), which JSON encoding uses.
func (d DateTime) ISOFormat() string { return d.iso("T", "auto") }

// Repr implements value.Object.
func (d DateTime) Repr() string {
	t := d.Time
	text := fmt.Sprintf("datetime.datetime(%d, %d, %d, %d, %d", t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute())
	if t.Second() != 0 || t.Nanosecond() != 0 {
		text += fmt.Sprintf(", %d", t.Second())
	}
	if t.Nanosecond() != 0 {
		text += fmt.Sprintf(", %d", t.Nanosecond()/1000)
	}
	if _, offset := t.Zone(); d.Aware && offset == 0 {
		text += ", tzinfo=datetime.timezone.utc"
	} else if d.Aware {
		text += fmt.Sprintf(", tzinfo=datetime.timezone(datetime.timedelta(seconds=%d))", offset)
	}
	return text + ")"
}

// clockLayouts are the layouts for the values of isoformat's timespec.
var clockLayouts = map[string]string{
	"hours": "15", "minutes": "15:04", "seconds": "15:04:05",
	"milliseconds": "15:04:05.000", "microseconds": "15:04:05.000000",
}

func (d DateTime) iso(separator, timespec string) string {
	if timespec == "auto" {
		timespec = "seconds"
		if d.Time.Nanosecond() != 0 {
			timespec = "microseconds"
		}
	}
	layout := clockLayouts[timespec]
	if d.Aware {
		layout += "-07:00"
	}
	return d.Time.Format(time.DateOnly) + separator + d.Time.Format(layout)
}

// Date is Python's date. Time is its midnight in UTC.
type Date struct{ Time time.Time }

// TypeName implements value.Object.
func (Date) TypeName() string { return "date" }

func (d Date) String() string { return d.Time.Format(time.DateOnly) }

// ISOFormat is Python's isoformat(), which JSON encoding uses.
func (d Date) ISOFormat() string { return d.String() }

// Repr implements value.Object.
func (d Date) Repr() string {
	return fmt.Sprintf("datetime.date(%d, %d, %d)", d.Time.Year(), d.Time.Month(), d.Time.Day())
}
