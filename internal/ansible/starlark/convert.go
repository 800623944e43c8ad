package starlark

import (
	"fmt"
	"math/big"

	"go.starlark.net/starlark"

	"github.com/reeve/reeve/internal/ansible/value"
)

var errNesting = &value.LimitError{What: "the nesting of lists and dicts", Limit: value.MaxDepth}

// toStarlark returns a copy of v that the plugin may change.
func (c *call) toStarlark(v value.Value, depth int) (starlark.Value, error) {
	if depth > value.MaxDepth {
		return nil, errNesting
	}
	switch v := v.(type) {
	case nil:
		return starlark.None, nil
	case bool:
		return starlark.Bool(v), nil
	case int64:
		return starlark.MakeInt64(v), nil
	case *big.Int:
		return starlark.MakeBigInt(v), nil
	case float64:
		return starlark.Float(v), nil
	case string:
		return starlark.String(c.send(v)), nil
	case *value.Text:
		return starlark.String(c.send(v)), nil
	case value.Bytes:
		return starlark.Bytes(v), nil
	case *value.List:
		items, err := c.toStarlarkItems(v.Items, depth)
		return starlark.NewList(items), err
	case value.Tuple:
		return c.toStarlarkItems(v, depth)
	case *value.Dict:
		return c.toStarlarkDict(v, depth)
	case *value.Set:
		return c.toStarlarkSet(v, depth)
	case *value.Undefined:
		if c.undefined == nil && !v.Lenient {
			c.undefined = v
		}
		return undefined{c, v}, nil
	case taskVariables:
		return variables{c}, nil
	case value.Mapping:
		dict, err := v.Dict()
		if err != nil {
			return nil, err
		}
		return c.toStarlarkDict(dict, depth)
	case value.Collection:
		items, err := c.toStarlarkItems(v.Elements(), depth)
		return starlark.NewList(items), err
	case value.Object:
		return wrap(v), nil
	}
	return nil, fmt.Errorf("a %s cannot be passed to a plugin", value.TypeName(v))
}

// send notes the origin of text from the role. What a module computed has no origin but that of the whole call.
func (c *call) send(text value.Value) string {
	if c.computed {
		return value.Str(text)
	}
	return c.origins.Send(text)
}

// admit converts a value that the plugin has asked for, such as a variable.
func (c *call) admit(v value.Value) (starlark.Value, error) {
	c.origins.Add(v)
	return c.toStarlark(v, 0)
}

func (c *call) toStarlarkItems(items []value.Value, depth int) (starlark.Tuple, error) {
	if err := c.allocate(len(items) * itemSize); err != nil {
		return nil, err
	}
	converted := make(starlark.Tuple, len(items))
	for i, item := range items {
		var err error
		if converted[i], err = c.toStarlark(item, depth+1); err != nil {
			return nil, err
		}
	}
	return converted, nil
}

func (c *call) toStarlarkDict(dict *value.Dict, depth int) (starlark.Value, error) {
	if err := c.allocate(tableSize + dict.Len()*entrySize); err != nil {
		return nil, err
	}
	converted := starlark.NewDict(dict.Len())
	for _, entry := range dict.Entries() {
		key, err := c.toStarlark(entry.Key, depth+1)
		if err != nil {
			return nil, err
		}
		item, err := c.toStarlark(entry.Value, depth+1)
		if err != nil {
			return nil, err
		}
		if err := converted.SetKey(key, item); err != nil {
			return nil, err
		}
	}
	return converted, nil
}

func (c *call) toStarlarkSet(set *value.Set, depth int) (starlark.Value, error) {
	items, err := c.toStarlarkItems(set.Elements(), depth)
	if err != nil {
		return nil, err
	}
	converted := starlark.NewSet(len(items))
	for _, item := range items {
		if err := converted.Insert(item); err != nil {
			return nil, err
		}
	}
	return converted, nil
}

// destination is who gets a value from a plugin.
type destination int

const (
	// toRole gives text its origin, and refuses what only a plugin can use.
	toRole destination = iota
	// toModule is for the arguments of json.dumps and its kin.
	toModule
)

func (c *call) fromStarlark(v starlark.Value, to destination, depth int) (value.Value, error) {
	if depth > value.MaxDepth {
		return nil, errNesting
	}
	switch v := v.(type) {
	case starlark.NoneType:
		return nil, nil
	case starlark.Bool:
		return bool(v), nil
	case starlark.Int:
		return fromInt(v)
	case starlark.Float:
		return float64(v), nil
	case starlark.String:
		if to == toModule {
			return string(v), nil
		}
		return c.origins.Receive(string(v)), nil
	case starlark.Bytes:
		c.gotBytes = true
		return value.Bytes(v), nil
	case *starlark.Dict:
		return c.fromStarlarkDict(v, to, depth)
	case starlark.Tuple:
		items, err := c.fromStarlarkItems(v, to, depth)
		return value.Tuple(items), err
	case *starlark.Set:
		items, err := c.fromStarlarkItems(v, to, depth)
		if err != nil {
			return nil, err
		}
		return value.NewSet(items)
	case undefined:
		return v.value, nil
	case object:
		if _, ours := v.value.(moduleObject); !ours || to == toModule {
			return v.value, nil
		}
	case starlark.Callable:
		if to == toModule {
			return callback{c, v}, nil
		}
	case starlark.Iterable:
		items, err := c.fromStarlarkItems(v, to, depth)
		return value.NewList(items...), err
	}
	return nil, fmt.Errorf("a %s cannot leave the plugin", v.Type())
}

func fromInt(n starlark.Int) (value.Value, error) {
	if small, ok := n.Int64(); ok {
		return small, nil
	}
	large := n.BigInt()
	if large.BitLen() > value.MaxIntBits {
		return nil, errIntSize
	}
	return large, nil
}

func (c *call) fromStarlarkItems(items starlark.Iterable, to destination, depth int) ([]value.Value, error) {
	converted := make([]value.Value, 0, max(starlark.Len(items), 0))
	for item := range starlark.Elements(items) {
		v, err := c.fromStarlark(item, to, depth+1)
		if err != nil {
			return nil, err
		}
		converted = append(converted, v)
	}
	return converted, c.allocate((len(converted) + 1) * itemSize)
}

func (c *call) fromStarlarkDict(dict *starlark.Dict, to destination, depth int) (value.Value, error) {
	converted := value.NewDict(dict.Len())
	for key, item := range dict.Entries() {
		name, err := c.fromStarlark(key, to, depth+1)
		if err != nil {
			return nil, err
		}
		v, err := c.fromStarlark(item, to, depth+1)
		if err != nil {
			return nil, err
		}
		converted.Set(name, v)
	}
	return converted, c.allocate((dict.Len() + 1) * entrySize)
}
