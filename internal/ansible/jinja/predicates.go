package jinja

import (
	"slices"

	"github.com/reeve/reeve/internal/ansible/value"
)

func tests() []*Func {
	is := func(name string, holds func(value.Value) bool) *Func {
		return define(name, "", func(c *Call) (value.Value, error) {
			return holds(c.Input), nil
		}).tolerant().constantTime()
	}
	ofType := func(name string, types ...string) *Func {
		return is(name, func(v value.Value) bool { return slices.Contains(types, value.TypeName(v)) })
	}
	comparing := func(name, op string, aliases ...string) *Func {
		holds := comparerFor(op)
		return define(name, "other", func(c *Call) (value.Value, error) {
			return holds(c.Input, c.Arg("other"))
		}).also(append(aliases, op)...)
	}
	return []*Func{
		is("defined", func(v value.Value) bool { return !isUndefined(v) }),
		is("undefined", isUndefined),
		is("none", func(v value.Value) bool { return v == nil }),
		is("true", func(v value.Value) bool { return v == true }),
		is("false", func(v value.Value) bool { return v == false }),
		ofType("boolean", "bool"), ofType("integer", "int"), ofType("float", "float"), ofType("string", "str"),
		is("number", value.IsNumber),
		is("mapping", isMapping),
		is("sequence", func(v value.Value) bool { return isSequence(v) || isMapping(v) }),
		is("callable", func(v value.Value) bool { _, ok := v.(callable); return ok || isUndefined(v) }),
		is("escaped", func(v value.Value) bool { return value.ClassOf(v) == value.Markup }),
		define("iterable", "", func(c *Call) (value.Value, error) {
			return value.Iterable(c.Input), nil
		}).constantTime(),
		define("lower", "", onText(isLower)),
		define("upper", "", onText(isUpper)),
		define("odd", "", func(c *Call) (value.Value, error) { return leaves(c.Input, int64(2), 1) }),
		define("even", "", func(c *Call) (value.Value, error) { return leaves(c.Input, int64(2), 0) }),
		define("divisibleby", "num", func(c *Call) (value.Value, error) { return leaves(c.Input, c.Arg("num"), 0) }),
		define("sameas", "other", func(c *Call) (value.Value, error) {
			return identical(c.Input, c.Arg("other")), nil
		}).tolerant(),
		define("in", "seq", func(c *Call) (value.Value, error) {
			return value.Contains(c.Arg("seq"), c.Input)
		}).tolerant(),
		comparing("eq", "==", "equalto"), comparing("ne", "!="),
		comparing("lt", "<", "lessthan"), comparing("le", "<="),
		comparing("gt", ">", "greaterthan"), comparing("ge", ">="),
		define("filter", "", exists(KindFilter)),
		define("test", "", exists(KindTest)),
	}
}

func isMapping(v value.Value) bool {
	switch v.(type) {
	case *value.Dict, value.Mapping:
		return true
	}
	return false
}

func leaves(dividend, divisor value.Value, remainder int64) (value.Value, error) {
	rest, err := value.Operate(value.Modulo, dividend, divisor)
	return value.Equal(rest, remainder), err
}

// identical is Python's `is`, taking equal values that cannot change for one.
func identical(a, b value.Value) bool {
	switch a.(type) {
	case *value.List, *value.Dict, *value.Set, *namespace:
		return a == b
	case *value.Undefined:
		return false
	}
	return value.TypeName(a) == value.TypeName(b) && value.Equal(a, b)
}

func exists(kind Kind) runner {
	return func(c *Call) (value.Value, error) {
		_, err := c.run.find(kind, c.Text())
		return err == nil, nil
	}
}
