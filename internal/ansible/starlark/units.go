package starlark

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"time"

	"go.starlark.net/starlark"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/py/pytime"
	"github.com/reeve/reeve/internal/ansible/value"
)

// timeModule makes the datetime and timedelta values that templates have, with their methods and operators.
func timeModule() starlark.StringDict {
	const deltaParams = "days=0, seconds=0, microseconds=0, milliseconds=0, minutes=0, hours=0, weeks=0"
	return starlark.StringDict{
		"now": clock("time.now", func(now time.Time) value.Value { return pytime.DateTime{Time: now, Aware: true} }),
		"time": clock("time.time", func(now time.Time) value.Value {
			return float64(now.UnixMicro()) / 1e6
		}),
		"fromtimestamp": function("fromtimestamp", "timestamp", func(c *jinja.Call) (value.Value, error) {
			micros, err := microseconds(c.Float("timestamp") * 1e6)
			return pytime.DateTime{Time: time.UnixMicro(micros).UTC(), Aware: true}, err
		}),
		"fromisoformat": function("fromisoformat", "date_string", fromISOFormat),
		"strptime": function("strptime", "date_string, format", func(c *jinja.Call) (value.Value, error) {
			return pytime.Parse(c.Str("date_string"), c.Str("format"))
		}),
		"timedelta": function("timedelta", deltaParams, func(c *jinja.Call) (value.Value, error) {
			hours := (c.Float("weeks")*7+c.Float("days"))*24 + c.Float("hours")
			seconds := (hours*60+c.Float("minutes"))*60 + c.Float("seconds")
			micros, err := microseconds(seconds*1e6 + c.Float("milliseconds")*1e3 + c.Float("microseconds"))
			return pytime.Delta(micros), err
		}),
		"parse_duration": function("parse_duration", "text", func(c *jinja.Call) (value.Value, error) {
			duration, err := time.ParseDuration(c.Str("text"))
			return pytime.Delta(duration.Microseconds()), err
		}),
	}
}

func clock(name string, show func(time.Time) value.Value) starlark.Value {
	return perCall(name, builtin(name,
		func(c *call, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
			if err := starlark.UnpackPositionalArgs(name, args, named, 0); err != nil {
				return nil, err
			}
			c.readClock = true
			return c.fromModule(show(time.Now().UTC().Truncate(time.Microsecond)))
		}))
}

func microseconds(count float64) (int64, error) {
	const tenThousandYears = 10_000 * 366 * 24 * 3600 * 1e6
	if math.IsNaN(count) || math.Abs(count) > tenThousandYears {
		return 0, errors.New("the time is out of range")
	}
	return int64(math.RoundToEven(count)), nil
}

func fromISOFormat(c *jinja.Call) (value.Value, error) {
	text := c.Str("date_string")
	for _, layout := range []string{time.RFC3339, "2006-01-02 15:04:05Z07:00"} {
		if moment, err := time.Parse(layout, text); err == nil {
			_, offset := moment.Zone()
			moment = moment.In(time.FixedZone("", offset)).Truncate(time.Microsecond)
			return pytime.DateTime{Time: moment, Aware: true}, nil
		}
	}
	for _, layout := range []string{"2006-01-02T15:04:05", time.DateTime, time.DateOnly} {
		if moment, err := time.Parse(layout, text); err == nil {
			return pytime.Naive(moment), nil
		}
	}
	return nil, fmt.Errorf("invalid isoformat string: %.60q", text)
}

// quantityModule reads and writes Kubernetes' quantities, such as 500m and 1.5Gi, with its own code.
func quantityModule() starlark.StringDict {
	reader := func(name string, read func(*big.Rat) value.Value) starlark.Value {
		return function(name, "quantity", func(c *jinja.Call) (value.Value, error) {
			quantity, err := parseQuantity(c.Arg("quantity"))
			if err != nil {
				return nil, err
			}
			exact, _ := new(big.Rat).SetString(quantity.AsDec().String())
			return read(exact), nil
		})
	}
	return starlark.StringDict{
		"parse": reader("parse", func(exact *big.Rat) value.Value {
			if exact.IsInt() {
				return value.FromBig(exact.Num())
			}
			nearest, _ := exact.Float64()
			return nearest
		}),
		"milli": reader("milli", func(exact *big.Rat) value.Value {
			// As Kubernetes does, this rounds away from zero.
			whole, rest := new(big.Int).QuoRem(new(big.Int).Mul(exact.Num(), big.NewInt(1000)), exact.Denom(),
				new(big.Int))
			return value.FromBig(whole.Add(whole, big.NewInt(int64(rest.Sign()))))
		}),
		"format": function("format", "quantity, binary=False", func(c *jinja.Call) (value.Value, error) {
			quantity, err := parseQuantity(c.Arg("quantity"))
			format := resource.DecimalSI
			if c.Bool("binary") {
				format = resource.BinarySI
			}
			return resource.NewDecimalQuantity(*quantity.AsDec(), format).String(), err
		}),
	}
}

// hugeExponent matches a quantity such as 1e999999999, which takes minutes to work out.
var hugeExponent = regexp.MustCompile(`[eE][-+]?\d{4}`)

func parseQuantity(v value.Value) (resource.Quantity, error) {
	const longest = 100
	text := value.Str(v)
	if len(text) <= longest && !hugeExponent.MatchString(text) {
		if quantity, err := resource.ParseQuantity(text); err == nil {
			return quantity, nil
		}
	}
	return resource.Quantity{}, fmt.Errorf("%.60q is not a quantity such as 500m or 2Gi", text)
}
