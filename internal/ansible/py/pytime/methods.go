package pytime

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/reeve/reeve/internal/ansible/value"
)

// fieldLetters are the strftime directives of the attributes that are numbers.
var fieldLetters = map[string]byte{"year": 'Y', "month": 'm', "day": 'd', "hour": 'H', "minute": 'M', "second": 'S'}

// Attr implements value.Attributed.
func (d DateTime) Attr(name string) (value.Value, bool) {
	if letter, ok := fieldLetters[name]; ok {
		n, _ := numeric(d.Time, letter)
		return int64(n), true
	}
	switch name {
	case "microsecond":
		return int64(d.Time.Nanosecond() / 1000), true
	case "tzinfo":
		if d.Aware {
			return zone{d}, true
		}
		return nil, true
	}
	return nil, false
}

// Attr implements value.Attributed.
func (d Date) Attr(name string) (value.Value, bool) {
	if name == "year" || name == "month" || name == "day" {
		return DateTime{Time: d.Time}.Attr(name)
	}
	return nil, false
}

// FormatSpec implements value.Formatter.
func (d DateTime) FormatSpec(spec string) (string, error) {
	return cmp.Or(d.Strftime(spec), d.String()), nil
}

// FormatSpec implements value.Formatter.
func (d Date) FormatSpec(spec string) (string, error) {
	return cmp.Or(DateTime{Time: d.Time}.Strftime(spec), d.String()), nil
}

// zone is the tzinfo of an aware time.
type zone struct{ of DateTime }

func (zone) TypeName() string { return "timezone" }
func (z zone) Repr() string   { return z.of.zoneName() }

// instant returns the moment meant, taking a naive time for a local one.
func (d DateTime) instant() time.Time {
	t := d.Time
	if !d.Aware {
		return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), time.Local)
	}
	return d.Time
}

// Method is one that a template can call.
type Method struct {
	// Params is the signature as Python writes it.
	Name, Params string
	Run          func(Call) (value.Value, error)
}

// Call is one use of a [Method].
type Call struct {
	Receiver value.Value
	Arguments
}

// Arguments gives those of a call by name. The caller refuses one of the wrong type.
type Arguments interface {
	Arg(name string) value.Value
	Given(name string) bool
	Str(name string) string
	Int(name string) int
	Float(name string) float64
}

// The methods of a [DateTime] and a [Delta].
var (
	DateTimeMethods = slices.Concat(DateMethods, clockMethods)
	DeltaMethods    = []Method{{Name: "total_seconds", Run: func(c Call) (value.Value, error) {
		return float64(c.Receiver.(Delta)) / second, nil
	}}}
)

// method declares a method, which sees a date as its midnight.
func method(name, params string, run func(Call, DateTime) (value.Value, error)) Method {
	return Method{Name: name, Params: params, Run: func(c Call) (value.Value, error) {
		if date, ok := c.Receiver.(Date); ok {
			return run(c, DateTime{Time: date.Time})
		}
		return run(c, c.Receiver.(DateTime))
	}}
}

func getter(name string, get func(DateTime) value.Value) Method {
	return method(name, "", func(_ Call, d DateTime) (value.Value, error) { return get(d), nil })
}

// DateMethods are those of a [Date].
var DateMethods = []Method{
	method("strftime", "format", func(c Call, d DateTime) (value.Value, error) {
		return d.Strftime(c.Str("format")), nil
	}),
	method("isoformat", "sep='T', timespec='auto'", isoFormat),
	method("replace", "year=0, month=0, day=0, hour=0, minute=0, second=0, microsecond=0, tzinfo=None", replace),
	getter("ctime", func(d DateTime) value.Value { return d.Strftime("%c") }),
	getter("weekday", func(d DateTime) value.Value { return int64(weekday(d.Time)) }),
	getter("isoweekday", func(d DateTime) value.Value { return int64(weekday(d.Time) + 1) }),
	getter("toordinal", func(d DateTime) value.Value {
		return (Naive(d.Time).Time.Unix()-time.Time{}.Unix())/86400 + 1
	}),
	getter("isocalendar", func(d DateTime) value.Value {
		year, week := d.Time.ISOWeek()
		return value.Tuple{int64(year), int64(week), int64(weekday(d.Time) + 1)}
	}),
}

// clockMethods include Python's class methods, as roles reach those through now().
var clockMethods = []Method{
	getter("timestamp", func(d DateTime) value.Value { return float64(d.instant().UnixMicro()) / second }),
	getter("date", func(d DateTime) value.Value { return Date{Naive(d.Time).Time.Truncate(24 * time.Hour)} }),
	getter("time", func(d DateTime) value.Value { return Naive(d.Time).String()[len(time.DateOnly)+1:] }),
	getter("utcoffset", func(d DateTime) value.Value {
		_, offset := d.Time.Zone()
		if d.Aware {
			return Delta(offset) * second
		}
		return nil
	}),
	getter("now", func(DateTime) value.Value { return Naive(time.Now()) }),
	getter("utcnow", func(DateTime) value.Value { return Naive(time.Now().UTC()) }),
	method("astimezone", "tz=None", asTimeZone),
	method("fromtimestamp", "timestamp", fromTimestamp(time.Time.Local)),
	method("utcfromtimestamp", "timestamp", fromTimestamp(time.Time.UTC)),
	method("fromisoformat", "text", func(c Call, _ DateTime) (value.Value, error) { return parseISO(c.Str("text")) }),
	method("strptime", "text, format", func(c Call, _ DateTime) (value.Value, error) {
		return Parse(c.Str("text"), c.Str("format"))
	}),
}

func isoFormat(c Call, d DateTime) (value.Value, error) {
	if date, ok := c.Receiver.(Date); ok {
		return date.String(), nil
	}
	timespec := c.Str("timespec")
	if timespec != "auto" && clockLayouts[timespec] == "" {
		return nil, errors.New("unknown timespec value")
	}
	return d.iso(c.Str("sep"), timespec), nil
}

func zoneArg(c Call, name string) (*time.Location, error) {
	if z, ok := c.Arg(name).(zone); ok {
		return z.of.Time.Location(), nil
	} else if c.Arg(name) != nil {
		return nil, fmt.Errorf("%s must be None or the tzinfo of another time", name)
	}
	return nil, nil
}

func replace(c Call, d DateTime) (value.Value, error) {
	field := func(name string, old int) int {
		if c.Given(name) {
			return c.Int(name)
		}
		return old
	}
	t := d.Time
	f := fields{
		year: field("year", t.Year()), month: field("month", int(t.Month())), day: field("day", t.Day()),
		hour: field("hour", t.Hour()), minute: field("minute", t.Minute()), second: field("second", t.Second()),
		microsecond: field("microsecond", t.Nanosecond()/1000),
	}
	var err error
	if f.zone, err = zoneArg(c, "tzinfo"); err != nil {
		return nil, err
	}
	if d.Aware && !c.Given("tzinfo") {
		f.zone = t.Location()
	}
	replaced, err := f.dateTime()
	if _, ok := c.Receiver.(Date); ok {
		return Date{replaced.Time}, err
	}
	return replaced, err
}

func asTimeZone(c Call, d DateTime) (value.Value, error) {
	location, err := zoneArg(c, "tz")
	return DateTime{d.instant().In(cmp.Or(location, time.Local)), true}, err
}

func fromTimestamp(inZone func(time.Time) time.Time) func(Call, DateTime) (value.Value, error) {
	return func(c Call, _ DateTime) (value.Value, error) {
		t := inZone(time.UnixMicro(int64(math.RoundToEven(c.Float("timestamp") * second))))
		return Naive(t), checkYear(t)
	}
}
