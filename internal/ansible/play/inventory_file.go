package play

import (
	"path/filepath"
	"slices"

	static "github.com/reeve/reeve/internal/ansible/inventory"
	"github.com/reeve/reeve/internal/ansible/value"
)

// declared is what [Settings.Inventory] holds. Without that setting it is localhost alone.
type declared struct {
	*static.Inventory
	// local is the host that tasks run on, and groups are its own, weakest first.
	local  *static.Host
	groups []*static.Group
	// start is the inventory that each run begins with.
	start inventory
}

func (e *Engine) loadInventory() (d *declared, err error) {
	d = &declared{Inventory: &static.Inventory{}}
	if e.settings.Inventory != "" {
		if d.Inventory, err = static.Load(e.settings.Inventory); err != nil {
			return nil, err
		}
	}
	for _, host := range d.Hosts {
		switch {
		case !isLocal(host.Name) && d.Connection(host) != "local":
		case d.local != nil:
			return nil, host.Position.Errorf("%s and %s are both local, and a play runs on one host only",
				d.local.Name, host.Name)
		default:
			d.local, d.start.name = host, host.Name
		}
	}
	if d.local == nil {
		d.local, d.start.implicit = &static.Host{Name: localhost}, e.settings.Inventory != ""
	}
	d.groups = d.GroupsOf(d.local)
	return d, e.populate(d)
}

func isBuiltinGroup(g *static.Group) bool { return g.Name == static.All || g.Name == static.Ungrouped }

// populate fills d.start. The variables of other hosts are data, and are not evaluated.
func (e *Engine) populate(d *declared) error {
	for _, g := range d.Groups {
		if !isBuiltinGroup(g) {
			d.start.groups.Set(g.Name, value.NewList())
		}
	}
	for _, host := range d.Hosts {
		groups, vars := d.GroupsOf(host), &varSet{}
		if host != d.local {
			layers, err := e.hostLayers(host, groups, d.Dir)
			if err != nil {
				return err
			}
			for _, layer := range layers {
				for name, v := range layer.All() {
					vars.Set(name, rawOf(v))
				}
			}
		}
		var names []value.Value
		for _, g := range slices.DeleteFunc(groups, isBuiltinGroup) {
			names = append(names, g.Name)
		}
		d.start.add(host.Name, names, vars)
	}
	return nil
}

// localLayers returns the local host's variables from the inventory and from beside any playbooks, weakest first.
func (e *Engine) localLayers(playbookDirs ...string) ([]*varSet, error) {
	d, err := e.inventory()
	if err != nil {
		return nil, err
	}
	if d.Dir != "" {
		playbookDirs = append([]string{d.Dir}, playbookDirs...)
	}
	return e.hostLayers(d.local, d.groups, playbookDirs...)
}

// hostLayers puts a host's variables in Ansible's order. groups begins with all.
func (e *Engine) hostLayers(host *static.Host, groups []*static.Group, dirs ...string) ([]*varSet, error) {
	var groupFiles, hostFiles []string
	for _, some := range [][]*static.Group{groups[:1], groups[1:]} {
		for _, dir := range dirs {
			for _, g := range some {
				groupFiles = append(groupFiles, namedFiles(filepath.Join(dir, "group_vars", g.Name))...)
			}
		}
	}
	for _, dir := range dirs {
		hostFiles = append(hostFiles, namedFiles(filepath.Join(dir, "host_vars", host.Name))...)
	}
	var written []*varSet
	for _, g := range groups {
		written = append(written, e.compileVars(g.Vars)...)
	}
	ofGroups, err := e.varsOfFiles(groupFiles)
	if err != nil {
		return nil, err
	}
	ofHost, err := e.varsOfFiles(hostFiles)
	return slices.Concat(written, ofGroups, e.compileVars(host.Vars), ofHost), err
}

func (e *Engine) compileVars(vars []static.Var) []*varSet {
	compiled := value.NewDict(len(vars))
	for _, v := range vars {
		compiled.Set(v.Name, e.templates.Compile(v.Value, v.Position))
	}
	return sets(compiled)
}
