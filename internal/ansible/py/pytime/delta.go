package pytime

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/reeve/reeve/internal/ansible/value"
)

const (
	second = 1_000_000
	day    = 86400 * second
)

// Delta is Python's timedelta, in microseconds.
type Delta int64

// TypeName implements value.Object.
func (Delta) TypeName() string { return "timedelta" }

// parts returns Python's normal form, in which only the days can be negative.
func (d Delta) parts() (days, seconds, microseconds int64) {
	rest := (int64(d)%day + day) % day
	return (int64(d) - rest) / day, rest / second, rest % second
}

func (d Delta) String() string {
	days, seconds, microseconds := d.parts()
	text := fmt.Sprintf("%d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
	if microseconds != 0 {
		text += fmt.Sprintf(".%06d", microseconds)
	}
	switch days {
	case 0:
		return text
	case 1, -1:
		return fmt.Sprintf("%d day, %s", days, text)
	}
	return fmt.Sprintf("%d days, %s", days, text)
}

// Repr implements value.Object.
func (d Delta) Repr() string {
	var given []string
	for _, name := range []string{"days", "seconds", "microseconds"} {
		n, _ := d.Attr(name)
		if value.Truthy(n) {
			given = append(given, name+"="+value.Str(n))
		}
	}
	return "datetime.timedelta(" + cmp.Or(strings.Join(given, ", "), "0") + ")"
}

// Truth implements value.Truther.
func (d Delta) Truth() bool { return d != 0 }

// Attr implements value.Attributed.
func (d Delta) Attr(name string) (value.Value, bool) {
	days, seconds, microseconds := d.parts()
	switch name {
	case "days":
		return days, true
	case "seconds":
		return seconds, true
	case "microseconds":
		return microseconds, true
	}
	return nil, false
}

// Compare implements value.Ordered.
func (d Delta) Compare(other value.Value) (int, bool) {
	delta, ok := other.(Delta)
	return cmp.Compare(d, delta), ok
}

// Operate implements value.Operand.
func (d Delta) Operate(op value.Operator, other value.Value, reflected bool) (value.Value, bool, error) {
	delta, isDelta := other.(Delta)
	divides := op == value.Divide || op == value.FloorDiv
	switch {
	case isDelta && !reflected && op != value.Multiply && op != value.Power:
		other = int64(delta)
	case value.IsNumber(other) && (op == value.Multiply || divides && !reflected):
	default:
		return nil, false, nil
	}
	result, err := value.Operate(op, int64(d), other)
	if err != nil || isDelta && divides {
		return result, true, err
	}
	if n, ok := result.(int64); ok {
		return Delta(n), true, nil
	}
	f, _ := value.AsFloat(result)
	if !(math.Abs(f) < math.MaxInt64) {
		return nil, true, errRange
	}
	return Delta(math.RoundToEven(f)), true, nil
}

// shift computes `t + delta`, `delta + t` or `t - delta`.
func shift(t time.Time, op value.Operator, delta Delta, reflected bool) (time.Time, bool) {
	if op == value.Subtract && !reflected {
		delta = -delta
	} else if op != value.Add {
		return t, false
	}
	return time.UnixMicro(t.UnixMicro() + int64(delta)).In(t.Location()), true
}

// Compare implements value.Ordered. A naive time and an aware one are unrelated.
func (d DateTime) Compare(other value.Value) (int, bool) {
	than, ok := other.(DateTime)
	return d.Time.Compare(than.Time), ok && d.Aware == than.Aware
}

// Operate implements value.Operand.
func (d DateTime) Operate(op value.Operator, other value.Value, reflected bool) (value.Value, bool, error) {
	switch other := other.(type) {
	case Delta:
		t, ok := shift(d.Time, op, other, reflected)
		return DateTime{t, d.Aware}, ok, checkYear(t)
	case DateTime:
		if d.Aware != other.Aware {
			return nil, true, errors.New("can't subtract offset-naive and offset-aware datetimes")
		}
		return Delta(d.Time.UnixMicro() - other.Time.UnixMicro()), op == value.Subtract && !reflected, nil
	}
	return nil, false, nil
}

// Compare implements value.Ordered.
func (d Date) Compare(other value.Value) (int, bool) {
	than, ok := other.(Date)
	return d.Time.Compare(than.Time), ok
}

// Operate implements value.Operand.
func (d Date) Operate(op value.Operator, other value.Value, reflected bool) (value.Value, bool, error) {
	switch other := other.(type) {
	case Delta:
		days, _, _ := other.parts()
		t, ok := shift(d.Time, op, Delta(days*day), reflected)
		return Date{t}, ok, checkYear(t)
	case Date:
		return Delta(d.Time.UnixMicro() - other.Time.UnixMicro()), op == value.Subtract && !reflected, nil
	}
	return nil, false, nil
}
