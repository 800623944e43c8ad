package play

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
)

// inventory is localhost, what was declared, and what add_host and group_by have added.
// Other hosts are only data: no task runs on them.
type inventory struct {
	// name is the local host's, if it was declared. If not, implicit says that there is an inventory without it.
	name     string
	implicit bool
	others   []string
	vars     map[string]*varSet
	// groups maps a name to the list of its hosts.
	groups value.Dict
}

func isLocal(host string) bool { return host == localhost || host == "127.0.0.1" || host == "::1" }

func (i *inventory) local() string { return cmp.Or(i.name, localhost) }

func (i *inventory) isLocal(host string) bool { return isLocal(host) || host == i.local() }

func (i *inventory) hosts() []string { return append([]string{i.local()}, i.others...) }

func (i *inventory) clone() inventory {
	copied := inventory{name: i.name, implicit: i.implicit, others: slices.Clone(i.others), vars: maps.Clone(i.vars)}
	for name, members := range i.groups.All() {
		copied.groups.Set(name, members)
	}
	return copied
}

// add reports whether it changed anything.
func (i *inventory) add(host string, groups []value.Value, vars *varSet) (changed bool) {
	if !slices.Contains(i.hosts(), host) {
		i.others, changed = append(i.others, host), true
	}
	merged := overlay(i.vars[host], vars)
	if vars.Len() > 0 && !value.Equal(merged, i.vars[host].Clone()) {
		if i.vars == nil {
			i.vars = map[string]*varSet{}
		}
		i.vars[host], changed = merged, true
	}
	for _, group := range groups {
		name := strings.TrimSpace(value.Str(group))
		members := itemsOf(i.groups.Dig(name))
		if !holdsText(members, host) {
			i.groups.Set(name, value.NewList(append(slices.Clone(members), value.Unsafe(host))...))
			changed = true
		}
	}
	return changed
}

func holdsText(items []value.Value, text string) bool {
	return slices.ContainsFunc(items, func(item value.Value) bool { return value.Str(item) == text })
}

func (i *inventory) groupNames(host string) *value.List {
	var names []string
	for name, members := range i.groups.All() {
		if holdsText(itemsOf(members), host) {
			names = append(names, value.Str(name))
		}
	}
	slices.Sort(names)
	if names == nil {
		return value.NewList("ungrouped")
	}
	return value.MarkUnsafe(value.Strings(names)).(*value.List)
}

func (i *inventory) groupsValue() value.Value {
	if len(i.others)+i.groups.Len() == 0 {
		return value.DictOf("all", value.NewList(i.local()), "ungrouped", value.NewList(i.local()))
	}
	hosts := i.hosts()
	if i.implicit {
		hosts = hosts[1:]
	}
	ungrouped := slices.DeleteFunc(slices.Clone(hosts), func(host string) bool {
		return i.groupNames(host).Items[0] != "ungrouped"
	})
	return value.MarkUnsafe(overlay(value.DictOf("all", value.Strings(hosts), "ungrouped", value.Strings(ungrouped)),
		&i.groups))
}

// matchesLocalhost evaluates a play's hosts, and refuses a pattern that takes in any other host.
func (i *inventory) matchesLocalhost(patterns value.Value) (bool, error) {
	if patterns == localhost {
		return true, nil
	}
	var parts []string
	for _, pattern := range itemsOf(patterns) {
		parts = append(parts, strings.FieldsFunc(value.Str(pattern),
			func(c rune) bool { return c == ',' || c == ':' || c == ' ' })...)
	}
	for _, host := range i.others {
		if i.matches(host, parts) {
			return false, fmt.Errorf("the play is for the host %s, and tasks run on localhost only", host)
		}
	}
	return i.matches(i.local(), parts), nil
}

func (i *inventory) matches(host string, parts []string) (matched bool) {
	names := append([]value.Value{host, "all"}, i.groupNames(host).Items...)
	for _, part := range parts {
		pattern := strings.TrimLeft(part, "!&")
		hit := host == i.local() && isLocal(pattern) || slices.ContainsFunc(names, func(name value.Value) bool {
			ok, _ := path.Match(pattern, value.Str(name)) // A malformed pattern matches nothing.
			return ok
		})
		if part[0] == '!' && hit || part[0] == '&' && !hit {
			return false
		}
		matched = matched || hit && pattern == part
	}
	return matched
}

func addHost(_ context.Context, call *module.Call) (*value.Dict, error) {
	vars := call.Args.Clone()
	take := func(names ...string) (taken value.Value) {
		for _, name := range names {
			if v, ok := vars.Delete(name); ok && taken == nil {
				taken = v
			}
		}
		return taken
	}
	host, groups := take("name", "hostname", "host"), take("groupname", "groups", "group")
	if !value.Truthy(host) {
		return nil, errors.New("name, host or hostname needs to be provided")
	}
	if name, port, err := net.SplitHostPort(value.Str(host)); err == nil {
		if number, err := strconv.ParseInt(port, 10, 64); err == nil {
			host = value.Unsafe(name)
			vars.Set("ansible_ssh_port", number)
		}
	}
	list := value.Value(value.NewList())
	if value.Truthy(groups) {
		var err error
		if list, err = module.Convert(groups, module.List); err != nil {
			return nil, fmt.Errorf("groups: %w", err)
		}
	}
	list = value.MapStrs(list, func(name value.Value) value.Value {
		return value.Derive(strings.TrimSpace(value.Str(name)), name)
	})
	changed := call.Task.(*scope).inventory.add(value.Str(host), itemsOf(list), vars)
	return value.DictOf("changed", changed,
		"add_host", value.DictOf("host_name", host, "groups", list, "host_vars", vars)), nil
}

func groupBy(_ context.Context, call *module.Call) (*value.Dict, error) {
	name := strings.ReplaceAll(call.Args.Str("key"), " ", "-")
	inventory := &call.Task.(*scope).inventory
	changed := inventory.add(inventory.local(), []value.Value{name}, nil)
	return value.DictOf("changed", changed, "add_group", name, "parent_groups", call.Args.Value("parents")), nil
}

func (s *scope) noHostMatched(patterns value.Value) error {
	message := fmt.Sprintf("no hosts matched %s, and the only host is localhost", value.Str(patterns))
	switch s.engine.settings.HostMismatch {
	case "error":
		return errors.New(message)
	case "ignore":
	default:
		s.Warn("skipping the play: " + message)
	}
	return nil
}
