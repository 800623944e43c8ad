package builtin

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
)

// updateFactModule returns changed copies of variables. Despite its name it sets none.
func updateFactModule() *module.Module {
	return &module.Module{
		Name: "ansible.utils.update_fact", CheckMode: true, Run: updateFact,
		Params: []module.Param{{
			Name: "updates", Type: module.List, Elements: module.Dict, Required: true,
			Options: []module.Param{
				{Name: "path", Type: module.Str, Required: true}, {Name: "value", Required: true, Nullable: true},
			},
		}},
	}
}

func updateFact(_ context.Context, call *module.Call) (*value.Dict, error) {
	result := &value.Dict{}
	changed := false
	for _, item := range call.Args.List("updates") {
		update := module.Args{Dict: item.(*value.Dict)}
		path, wanted := update.Str("path"), update.Value("value")
		name, keys, err := splitPath(path)
		if err != nil {
			return nil, err
		}
		current, seen := result.Get(name)
		if !seen {
			if current, err = call.Task.Var(name); err != nil {
				return nil, err
			}
		}
		if _, missing := current.(*value.Undefined); missing {
			return nil, module.Failf("'%s' was not found in the current facts.", name)
		}
		updated, err := withValue(current, keys, wanted)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		changed = changed || !value.Equal(current, updated)
		result.Set(name, updated)
	}
	return extend(result, "changed", changed), nil
}

var (
	pathStart = regexp.MustCompile(`^\w+`)
	// pathStep matches .key, .0, [0], ['key'], ["key"] or [key].
	pathStep = regexp.MustCompile(`^(?:\.([^.\[\]]+)|\['([^']*)'\]|\["([^"]*)"\]|\[([^\]'"]+)\])`)
)

// splitPath reads a reference such as a.b[0]['c.d'].
func splitPath(path string) (name string, keys []value.Value, err error) {
	name = pathStart.FindString(path)
	for rest := path[len(name):]; rest != "" || name == ""; {
		step := pathStep.FindStringSubmatch(rest)
		if step == nil || name == "" || len(keys) == value.MaxDepth {
			return "", nil, module.Failf("While processing '%s' found malformed path", path)
		}
		if index, err := strconv.ParseInt(step[1]+step[4], 10, 64); err == nil {
			keys = append(keys, index)
		} else {
			keys = append(keys, step[1]+step[2]+step[3]+step[4])
		}
		rest = rest[len(step[0]):]
	}
	return name, keys, nil
}

// withValue returns a copy of holder that has v at a path. The last key may be new, or one past a list's end.
func withValue(holder value.Value, keys []value.Value, v value.Value) (value.Value, error) {
	if len(keys) == 0 {
		return v, nil
	}
	key, last := keys[0], len(keys) == 1
	switch holder := holder.(type) {
	case *value.Dict:
		inner, found := holder.Lookup(key)
		if !found && !last {
			return nil, fmt.Errorf("the key '%s' was not found", value.Str(key))
		}
		inner, err := withValue(inner, keys[1:], v)
		copied := holder.Clone()
		copied.Set(key, inner)
		return copied, err
	case *value.List:
		items := slices.Clone(holder.Items)
		index, isIndex := key.(int64)
		if !isIndex {
			return nil, fmt.Errorf("it is a list, but index provided was not an integer: '%s'", value.Str(key))
		}
		if index < 0 {
			index += int64(len(items))
		}
		if last && index == int64(len(items)) {
			return value.NewList(append(items, v)...), nil
		}
		if index < 0 || index >= int64(len(items)) {
			return nil, fmt.Errorf("the list is not long enough for item #%s to be set", value.Str(key))
		}
		var err error
		items[index], err = withValue(items[index], keys[1:], v)
		return value.NewList(items...), err
	}
	return nil, fmt.Errorf("update_fact can only modify mutable objects, and not a %s", value.TypeName(holder))
}
