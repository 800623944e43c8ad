package starlark

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"strconv"

	starlarkmath "go.starlark.net/lib/math"
	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"
	"go.starlark.net/syntax"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
)

// predeclared is what every file can name besides Starlark's own functions. Names and arguments follow Python's.
var predeclared = func() starlark.StringDict {
	names := starlark.StringDict{
		"isinstance": builtin("isinstance", isInstance),
		"sum":        builtin("sum", sum),
		"round":      function("round", "number, ndigits=None", round),
		"pow": function("pow", "base, exp", func(c *jinja.Call) (value.Value, error) {
			return value.Operate(value.Power, c.Arg("base"), c.Arg("exp"))
		}),
		"format": function("format", "value, format_spec=''", func(c *jinja.Call) (value.Value, error) {
			return value.Format(c.Arg("value"), c.Str("format_spec"))
		}),
		"math": starlarkmath.Module,
	}
	for name, members := range map[string]starlark.StringDict{
		"base64": base64Module(), "hashlib": hashlibModule(), "hmac": hmacModule(), "json": jsonModule(),
		"k8s": clusterModule(), "os": osModule(), "quantity": quantityModule(), "re": reModule(),
		"time": timeModule(), "yaml": yamlModule(),
	} {
		names[name] = &starlarkstruct.Module{Name: name, Members: members}
	}
	maps.Copy(names, sizeChecks)
	names.Freeze()
	return names
}()

// function makes a function of a module, with a signature as Python writes it.
func function(name, params string, run func(*jinja.Call) (value.Value, error)) starlark.Value {
	return wrap(jinja.Method(nil, &jinja.Func{Name: name, Params: params, KeepsText: true, Run: run}).(value.Object))
}

// attribute finds a method of an object.
func attribute(receiver value.Value, methods []*jinja.Func, name string) (value.Value, bool) {
	for _, fn := range methods {
		if fn.Name == name {
			return jinja.Method(receiver, fn), true
		}
	}
	return nil, false
}

// perCall refuses a function at the top level of a file, where its result would last for all later calls.
func perCall(name string, fn starlark.Value) starlark.Value {
	return builtin(name, func(c *call, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
		if c.loading {
			return nil, fmt.Errorf("%s must be called in a function, since the top level runs only once", name)
		}
		return starlark.Call(&c.thread, fn, args, named)
	})
}

// data returns an argument that may be a str or bytes.
func data(c *jinja.Call, name string) string {
	if raw, ok := c.Arg(name).(value.Bytes); ok {
		return string(raw)
	}
	return c.Str(name)
}

// pythonTypes are the types that isinstance knows, by the function that makes one.
var pythonTypes = map[string]string{
	"bool": "bool", "bytes": "bytes", "dict": "dict", "float": "float", "int": "int",
	"list": "list", "set": "set", "str": "string", "tuple": "tuple",
}

func isInstance(_ *call, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
	var v, wanted starlark.Value
	if err := starlark.UnpackPositionalArgs("isinstance", args, named, 2, &v, &wanted); err != nil {
		return nil, err
	}
	types, ok := wanted.(starlark.Tuple)
	if !ok {
		types = starlark.Tuple{wanted}
	}
	for _, t := range types {
		maker, ok := t.(*starlark.Builtin)
		if !ok || pythonTypes[maker.Name()] == "" {
			return nil, fmt.Errorf("isinstance: %s is not a type such as dict or str", t)
		}
		if v.Type() == pythonTypes[maker.Name()] || v.Type() == "bool" && maker.Name() == "int" {
			return starlark.True, nil
		}
	}
	return starlark.False, nil
}

func sum(c *call, args starlark.Tuple, named []starlark.Tuple) (total starlark.Value, err error) {
	var items starlark.Iterable
	total = starlark.MakeInt(0)
	if err := starlark.UnpackArgs("sum", args, named, "iterable", &items, "start?", &total); err != nil {
		return nil, err
	}
	for item := range starlark.Elements(items) {
		if total, err = starlark.Binary(syntax.PLUS, total, item); err != nil {
			return nil, err
		}
		if err := c.allocate(sizeOf(total)); err != nil {
			return nil, err
		}
	}
	return total, nil
}

func round(c *jinja.Call) (value.Value, error) {
	const mostDigits = 400
	number, digits := c.Float("number"), 0
	if c.Arg("ndigits") != nil {
		digits = c.Int("ndigits")
	}
	_, isFloat := c.Arg("number").(float64)
	switch {
	case digits < 0:
		return nil, errors.New("ndigits cannot be negative")
	case !isFloat:
		return c.Arg("number"), nil
	case c.Arg("ndigits") == nil:
		return value.Truncate(math.RoundToEven(number))
	}
	return strconv.ParseFloat(strconv.FormatFloat(number, 'f', min(digits, mostDigits), 64), 64)
}

func osModule() starlark.StringDict {
	getenv := func(c *call, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
		var key string
		var fallback starlark.Value = starlark.None
		if err := starlark.UnpackArgs("getenv", args, named, "key", &key, "default?", &fallback); err != nil {
			return nil, err
		}
		text, ok := os.LookupEnv(key)
		if !ok {
			return fallback, nil
		}
		return c.admit(value.Unsafe(text))
	}
	return starlark.StringDict{"getenv": perCall("os.getenv", builtin("getenv", getenv))}
}

func clusterModule() starlark.StringDict {
	get := func(c *call, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
		var apiVersion, kind, name, namespace string
		err := starlark.UnpackArgs("get", args, named,
			"api_version", &apiVersion, "kind", &kind, "name", &name, "namespace??", &namespace)
		if err != nil {
			return nil, err
		}
		if name == "" {
			return nil, errors.New("k8s.get: the name is empty")
		}
		found, err := c.readCluster("api_version", apiVersion, "kind", kind, "resource_name", name, "namespace",
			namespace)
		if len(found) == 0 {
			return starlark.None, err
		}
		return c.admit(found[0])
	}
	list := func(c *call, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
		var apiVersion, kind, namespace, labels, fields string
		err := starlark.UnpackArgs("list", args, named, "api_version", &apiVersion, "kind", &kind,
			"namespace??", &namespace, "label_selector??", &labels, "field_selector??", &fields)
		if err != nil {
			return nil, err
		}
		found, err := c.readCluster("api_version", apiVersion, "kind", kind, "namespace", namespace,
			"label_selector", labels, "field_selector", fields)
		if err != nil {
			return nil, err
		}
		return c.admit(value.NewList(found...))
	}
	return starlark.StringDict{"get": builtin("get", get), "list": builtin("list", list)}
}

// readCluster calls the k8s lookup with options, given in pairs.
func (c *call) readCluster(options ...value.Value) ([]value.Value, error) {
	if c.lookup == nil {
		return nil, errors.New("only a lookup can read the cluster")
	}
	return c.cluster.Run(c.from.Context(), &module.LookupCall{Options: value.DictOf(options...), Task: c.lookup.Task})
}
