package jinja

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/reeve/reeve/internal/ansible/value"
)

// strFormatMethods are the methods of str that build text from values.
func strFormatMethods() []*Func {
	return []*Func{
		passing("join", "items", func(c *Call) (value.Value, error) {
			items := c.List("items")
			for i, item := range items {
				if _, ok := value.AsString(item); !ok {
					c.fail(strictlyUndefined(item))
					return nil, fmt.Errorf("sequence item %d: expected str instance, %s found", i, value.TypeName(item))
				}
			}
			return join(items, c.Input)
		}),
		passing("format", "*args, **kwargs", func(c *Call) (value.Value, error) {
			return (&formatter{run: c.run, args: c.Rest, named: c.Keywords}).format(c.Input, true)
		}).tolerant(),
		passing("format_map", "mapping", func(c *Call) (value.Value, error) {
			named, ok := c.Arg("mapping").(*value.Dict)
			c.require(ok, "mapping", "a dict")
			return (&formatter{run: c.run, named: named}).format(c.Input, true)
		}),
		define("encode", "encoding='utf-8', errors='strict'", encode),
	}
}

func join(items []value.Value, separator value.Value) (value.Value, error) {
	var out value.Builder
	for i, item := range items {
		if i > 0 {
			out.Write(separator)
		}
		if err := strictlyUndefined(item); err != nil {
			return nil, err
		}
		out.Write(item)
		if err := value.CheckText(out.Len()); err != nil {
			return nil, err
		}
	}
	return out.Value(), nil
}

// formatter is str.format.
type formatter struct {
	run   *run
	args  []value.Value
	named *value.Dict
	// next counts the fields without a number, and numbered says that one had a number.
	next     int
	numbered bool
}

func (f *formatter) format(format value.Value, outermost bool) (value.Value, error) {
	var out value.Builder
	source := value.AsText(format)
	for rest := source.S; ; {
		at := len(source.S) - len(rest)
		i := strings.IndexAny(rest, "{}")
		if i < 0 {
			out.WritePart(source, at, len(source.S))
			return out.Value(), nil
		}
		if i+1 < len(rest) && rest[i+1] == rest[i] {
			out.WritePart(source, at, at+i+1)
			rest = rest[i+2:]
			continue
		}
		out.WritePart(source, at, at+i)
		end := closingBrace(rest, i)
		if end < 0 {
			return nil, fmt.Errorf("single '%c' encountered in format string", rest[i])
		}
		piece, err := f.field(rest[i+1:end], outermost)
		if err != nil {
			return nil, err
		}
		out.Write(piece)
		if out.Len() > value.MaxText {
			return nil, value.CheckText(out.Len())
		}
		rest = rest[end+1:]
	}
}

func closingBrace(text string, open int) int {
	for i, depth := open, 0; i < len(text) && text[open] == '{'; i++ {
		switch text[i] {
		case '{':
			depth++
		case '}':
			depth--
			if depth == 0 {
				return i
			}
		}
	}
	return -1
}

func (f *formatter) field(field string, outermost bool) (value.Value, error) {
	field, spec, _ := strings.Cut(field, ":")
	path, conversion, _ := strings.Cut(field, "!")
	v, err := f.lookUp(path)
	if err != nil {
		return nil, err
	}
	switch conversion {
	case "":
	case "s":
		v = value.StrValue(v)
	case "r":
		v = value.ReprValue(v)
	case "a":
		v = value.ASCII(v)
	default:
		return nil, fmt.Errorf("unknown conversion specifier %s", conversion)
	}
	if !strings.Contains(spec, "{") {
		return value.Format(v, spec)
	}
	if !outermost {
		return nil, errors.New("fields are nested too deeply")
	}
	computed, err := f.format(spec, false)
	if err != nil {
		return nil, err
	}
	v, err = value.Format(v, value.Str(computed))
	return value.Derive(v, computed), err
}

// lookUp follows a field's path, such as 0, name.attribute or name[key].
func (f *formatter) lookUp(path string) (value.Value, error) {
	name, path := cutStep(path)
	v, err := f.argument(name)
	for err == nil && path != "" {
		if path[0] == '.' {
			name, path = cutStep(path[1:])
			attribute, found := pythonAttribute(v, name)
			if !found {
				return nil, errors.New(missing(v, name).Message)
			}
			v = attribute
			continue
		}
		var closed bool
		name, path, closed = strings.Cut(path[1:], "]")
		if !closed {
			return nil, errors.New("missing ']' in format string")
		}
		v, err = f.run.item(v, keyOf(name))
	}
	if err != nil {
		return nil, err
	}
	return v, strictlyUndefined(v)
}

func cutStep(path string) (name, rest string) {
	i := strings.IndexAny(path, ".[")
	if i >= 0 {
		return path[:i], path[i:]
	}
	return path, ""
}

// keyOf reads a step of a path, in which digits are an index.
func keyOf(step string) value.Value {
	if n, err := strconv.ParseUint(step, 10, 63); err == nil {
		return int64(n)
	}
	return step
}

func (f *formatter) argument(name string) (value.Value, error) {
	index, numbered := keyOf(name).(int64)
	if name != "" && !numbered {
		if v, found := f.named.Get(name); found {
			return v, nil
		}
		return nil, value.Crash(fmt.Errorf("the format names the missing key %s", value.Repr(name)))
	}
	if !numbered {
		index = int64(f.next)
		f.next++
	}
	f.numbered = f.numbered || numbered
	if f.numbered && f.next > 0 {
		return nil, errors.New("cannot mix automatic and manual field numbering")
	}
	if index >= int64(len(f.args)) {
		return nil, value.Crash(fmt.Errorf("replacement index %d out of range", index))
	}
	return f.args[index], nil
}
