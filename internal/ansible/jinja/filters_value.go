package jinja

import (
	"errors"
	"fmt"
	"math"
	"math/big"

	"github.com/reeve/reeve/internal/ansible/value"
)

// valueFilters are the filters of numbers, and those that take any value.
func valueFilters() []*Func {
	str := passing("string", "", func(c *Call) (value.Value, error) { return value.StrValue(c.Input), nil })
	str.Verbatim = true
	return []*Func{
		str,
		passing("default", "default_value='', boolean=False", func(c *Call) (value.Value, error) {
			if isUndefined(c.Input) || c.Bool("boolean") && !value.Truthy(c.Input) {
				return c.Arg("default_value"), nil
			}
			return c.Input, nil
		}).also("d").tolerant().constantTime(),
		passing("attr", "name", func(c *Call) (value.Value, error) {
			if v, found := pythonAttribute(c.Input, c.Str("name")); found {
				return v, nil
			}
			return missing(c.Input, c.Arg("name")), nil
		}).tolerant(),
		define("abs", "", absolute),
		passing("int", "default=0, base=10", toInt),
		passing("float", "default=0.0", func(c *Call) (value.Value, error) {
			if f, ok := toFloat(c.Input); ok {
				return f, nil
			}
			return c.Arg("default"), nil
		}),
		define("round", "precision=0, method='common'", round),
		define("filesizeformat", "binary=False", fileSize),
		define("pprint", "", func(c *Call) (value.Value, error) { return prettyPrint(c.Input), nil }),
	}
}

func isUndefined(v value.Value) bool {
	_, undefined := v.(*value.Undefined)
	return undefined
}

func absolute(c *Call) (value.Value, error) {
	negated, err := value.Negate(c.Input)
	if err != nil {
		return nil, fmt.Errorf("bad operand type '%s'", value.TypeName(c.Input))
	}
	if f, ok := c.Input.(float64); ok {
		return math.Abs(f), nil
	}
	order, _ := value.Compare(negated, c.Input)
	if order > 0 {
		return negated, nil
	}
	return value.Negate(negated)
}

func toFloat(v value.Value) (float64, bool) {
	if text, ok := value.AsString(v); ok {
		return value.ParseFloat(text)
	}
	return value.AsFloat(v)
}

func toInt(c *Call) (value.Value, error) {
	switch v := c.Input.(type) {
	case int64, *big.Int:
		return v, nil
	case string, *value.Text:
		if n, ok := value.ParseInt(c.Text(), c.Int("base")); ok {
			return n, nil
		}
	case float64:
		if math.IsInf(v, 0) {
			return value.Truncate(v)
		}
	}
	if f, ok := toFloat(c.Input); ok {
		if n, err := value.Truncate(f); err == nil {
			return n, nil
		}
	}
	return c.Arg("default"), nil
}

// maxPlaces is more decimal places than any float has.
const maxPlaces = 1100

func round(c *Call) (value.Value, error) {
	f, ok := value.AsFloat(c.Input)
	if !ok {
		return nil, fmt.Errorf("type %s cannot be rounded", value.TypeName(c.Input))
	}
	places, whole := 0, c.Arg("precision") == nil
	if !whole {
		places = min(max(c.Int("precision"), -maxPlaces), maxPlaces)
	}
	scale := math.Pow10(places)
	switch c.Str("method") {
	case "ceil":
		return math.Ceil(f*scale)/scale + 0, nil
	case "floor":
		return math.Floor(f*scale)/scale + 0, nil
	case "common":
	default:
		return nil, errors.New("method must be common, ceil or floor")
	}
	if n, isInt := value.AsBig(c.Input); isInt {
		return value.FromBig(roundHalfEven(new(big.Rat).SetInt(n), min(places, 0)).Num()), nil
	}
	exact := new(big.Rat).SetFloat64(f)
	if exact != nil {
		rounded, _ := roundHalfEven(exact, places).Float64()
		f = math.Copysign(rounded, f)
	}
	if whole {
		return value.Truncate(f)
	}
	return f, nil
}

func roundHalfEven(x *big.Rat, places int) *big.Rat {
	scale := new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(places, -places))), nil))
	if places < 0 {
		scale.Inv(scale)
	}
	x.Mul(x, scale)
	floor, rest := new(big.Int).DivMod(x.Num(), x.Denom(), new(big.Int))
	half := rest.Lsh(rest, 1).Cmp(x.Denom())
	if half > 0 || half == 0 && floor.Bit(0) == 1 {
		floor.Add(floor, big.NewInt(1))
	}
	return x.Quo(x.SetInt(floor), scale)
}

func fileSize(c *Call) (value.Value, error) {
	size, ok := toFloat(c.Input)
	if !ok {
		return nil, fmt.Errorf("%s is not a number", value.Repr(c.Input))
	}
	base, prefixes, unit := 1000.0, "kMGTPEZY", "B"
	if c.Bool("binary") {
		base, prefixes, unit = 1024, "KMGTPEZY", "iB"
	}
	if size == 1 {
		return "1 Byte", nil
	} else if size < base {
		return value.Percent("%d Bytes", size)
	}
	i, next := 0, base*base
	for ; size >= next && i < len(prefixes)-1; i++ {
		next *= base
	}
	return fmt.Sprintf("%.1f %c%s", base*size/next, prefixes[i], unit), nil
}
