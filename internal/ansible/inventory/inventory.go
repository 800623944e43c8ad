// Package inventory reads Ansible's static inventories, in INI or YAML.
package inventory

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/textfile"
)

// The groups that every inventory has.
const (
	All       = "all"
	Ungrouped = "ungrouped"
)

// Inventory is hosts and groups. The zero value is empty.
type Inventory struct {
	// Dir holds the inventory's group_vars and host_vars.
	Dir string
	// Hosts and Groups are in order of first mention.
	Hosts  []*Host
	Groups []*Group
}

// Host is a host with its own variables, weakest first.
type Host struct {
	Name     string
	Position value.Position
	Vars     []Var
	groups   []*Group
}

// Group is a group with its own variables, weakest first.
type Group struct {
	Name    string
	Vars    []Var
	parents []*Group
}

// Var is a variable as it is written.
type Var struct {
	Name     string
	Value    value.Value
	Position value.Position
}

// notSources matches what Ansible passes over in a directory of inventories.
var notSources = regexp.MustCompile(`^\.|^(host_vars|group_vars|vars_plugins)$|` +
	`(~|\.(pyc|pyo|swp|bak|rpm|md|txt|rst|orig|ini|cfg|retry))$`)

// Load reads a file, or all the files below a directory.
func Load(path string) (*Inventory, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("the inventory must be a file or a directory: %w", err)
	}
	i := &Inventory{Dir: filepath.Dir(path)}
	if info.IsDir() {
		i.Dir = path
	}
	return i, i.read(path)
}

func (i *Inventory) read(path string) error {
	if entries, err := os.ReadDir(path); err == nil {
		for _, entry := range entries {
			if !notSources.MatchString(entry.Name()) {
				if err := i.read(filepath.Join(path, entry.Name())); err != nil {
					return err
				}
			}
		}
		return nil
	}
	data, err := textfile.Read(path)
	if err != nil {
		return err
	}
	if strings.HasPrefix(string(data), "#!") || filepath.Ext(path) == ".toml" {
		return value.Position{File: path,
			Line: 1}.Errorf("an inventory must be INI or YAML: scripts and TOML are not supported")
	}
	return i.readText(path, data)
}

func (i *Inventory) group(name string) *Group {
	at := slices.IndexFunc(i.Groups, func(g *Group) bool { return g.Name == name })
	if at >= 0 {
		return i.Groups[at]
	}
	g := &Group{Name: name}
	i.Groups = append(i.Groups, g)
	return g
}

func (i *Inventory) addChild(parent *Group, name string, at value.Position) (*Group, error) {
	child := i.group(name)
	if name == All || slices.Contains(withAncestors(parent), child) {
		return nil, at.Errorf("the group %s would be inside itself", name)
	}
	if parent.Name != All {
		child.parents = append(child.parents, parent)
	}
	return child, nil
}

var withPort = regexp.MustCompile(`^([^:]+):(\d+)$`)

func (i *Inventory) addHost(group *Group, name string, at value.Position, vars []Var) error {
	if strings.Contains(name, "[") {
		return at.Errorf("%s: ranges of hosts are not supported, since tasks run on localhost only", name)
	}
	match := withPort.FindStringSubmatch(name)
	if match != nil {
		name, vars = match[1], append([]Var{{"ansible_port", literal(match[2]), at}}, vars...)
	}
	host := i.Host(name)
	if host == nil {
		host = &Host{Name: name, Position: at}
		i.Hosts = append(i.Hosts, host)
	}
	host.Vars = append(host.Vars, vars...)
	if group.Name != All && group.Name != Ungrouped {
		host.groups = append(host.groups, group)
	}
	return nil
}

// Host returns the one with a name, or nil.
func (i *Inventory) Host(name string) *Host {
	at := slices.IndexFunc(i.Hosts, func(h *Host) bool { return h.Name == name })
	if at >= 0 {
		return i.Hosts[at]
	}
	return nil
}

func withAncestors(groups ...*Group) (all []*Group) {
	for queue := slices.Clone(groups); len(queue) > 0; queue = queue[1:] {
		g := queue[0]
		if !slices.Contains(all, g) {
			all, queue = append(all, g), append(queue, g.parents...)
		}
	}
	return all
}

// GroupsOf returns a host's groups, with all first and the one whose variables win last.
func (i *Inventory) GroupsOf(host *Host) []*Group {
	groups, depths := withAncestors(host.groups...), map[*Group]int{}
	var depth func(*Group) int
	depth = func(g *Group) int {
		if depths[g] == 0 {
			depths[g] = 1
			for _, parent := range g.parents {
				depths[g] = max(depths[g], depth(parent)+1)
			}
		}
		return depths[g]
	}
	slices.SortFunc(groups, func(a, b *Group) int {
		return cmp.Or(cmp.Compare(depth(a), depth(b)), cmp.Compare(a.priority(), b.priority()),
			cmp.Compare(a.Name, b.Name))
	})
	if groups == nil {
		groups = []*Group{i.group(Ungrouped)}
	}
	return append([]*Group{i.group(All)}, groups...)
}

func (g *Group) priority() int64 {
	if priority, ok := value.AsInt(last(g.Vars, "ansible_group_priority")); ok {
		return priority
	}
	return 1
}

func last(vars []Var, name string) (found value.Value) {
	for _, v := range vars {
		if v.Name == name {
			found = v.Value
		}
	}
	return found
}

// Connection returns the ansible_connection that the inventory's files give a host, if any.
func (i *Inventory) Connection(host *Host) value.Value {
	var vars []Var
	for _, g := range i.GroupsOf(host) {
		vars = append(vars, g.Vars...)
	}
	return last(append(vars, host.Vars...), "ansible_connection")
}
