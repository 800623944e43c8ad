package play

import (
	"slices"

	"github.com/reeve/reeve/internal/ansible/value"
)

// hostVars is the variable hostvars.
type hostVars struct{ scope *scope }

func (hostVars) TypeName() string { return "HostVars" }
func (h hostVars) Repr() string   { return reprOfMapping(h) }

func (h hostVars) Item(key value.Value) (value.Value, bool, error) {
	host, inventory := value.Str(key), &h.scope.inventory
	if slices.Contains(inventory.others, host) {
		return overlay(value.DictOf("inventory_hostname", key, "group_names", inventory.groupNames(host)),
			inventory.vars[host].Clone()), true, nil
	}
	return localVars(h), inventory.isLocal(host), nil
}

func (h hostVars) Dict() (*value.Dict, error) { return dictOfMapping(h, h.scope.inventory.hosts()) }

// localVars is hostvars.localhost.
type localVars struct{ scope *scope }

func (localVars) TypeName() string { return "HostVarsVars" }
func (l localVars) Repr() string   { return reprOfMapping(l) }

func (l localVars) Item(key value.Value) (value.Value, bool, error) {
	defer l.scope.see(viewHost)()
	stored, ok := l.scope.Variable(value.Str(key))
	if !ok {
		return nil, false, nil
	}
	v, err := l.scope.templar.Var(value.Str(key))
	if _, undefined := v.(*value.Undefined); undefined {
		v = rawOf(stored)
	}
	return v, true, err
}

func (l localVars) Dict() (*value.Dict, error) {
	defer l.scope.see(viewHost)()
	return dictOfMapping(l, l.scope.variableNames())
}

func dictOfMapping(m value.Mapping, keys []string) (*value.Dict, error) {
	dict := value.NewDict(len(keys))
	for _, key := range keys {
		v, _, err := m.Item(key)
		if inner, ok := v.(value.Mapping); ok && err == nil {
			v, err = inner.Dict()
		}
		if err != nil {
			return nil, err
		}
		dict.Set(key, v)
	}
	return dict, nil
}

func reprOfMapping(m value.Mapping) string {
	dict, err := m.Dict()
	if err != nil {
		return "<" + err.Error() + ">"
	}
	return value.Repr(dict)
}
