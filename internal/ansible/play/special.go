package play

import (
	"cmp"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/reeve/reeve/internal/ansible/templar"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/ansible/value/pytime"
)

// special is a variable that Ansible itself defines. It is worked out when it is read.
type special struct {
	get func(r *run) value.Value
	// defined, if set, says when the variable exists.
	defined func(r *run) bool
	// weak says that any other definition wins.
	weak bool
}

// specialVariables is filled by init, because `vars` is made from it.
var (
	specialVariables map[string]special
	// specialNames are those that `vars` lists.
	specialNames []string
)

// SpecialVariables returns the names of the variables that Ansible itself defines.
func SpecialVariables() []string { return slices.Sorted(maps.Keys(specialVariables)) }

func (r *run) special(s special) (value.Value, bool) {
	if s.defined != nil && !s.defined(r) {
		return nil, false
	}
	return s.get(r), true
}

func init() {
	specialVariables = map[string]special{}
	for _, group := range []map[string]special{hostSpecials(), playSpecials(), roleSpecials(), templateSpecials()} {
		maps.Copy(specialVariables, group)
	}
	specialNames = SpecialVariables()
	specialVariables["vars"] = special{get: (*run).allVariables, defined: inPlay}
}

func constant(v value.Value) func(*run) value.Value { return func(*run) value.Value { return v } }

func inPlay(r *run) bool { return r.view != viewHost }

func hostSpecials() map[string]special {
	hasInventory := func(r *run) bool { return r.options.InventoryFile != "" }
	name := func(r *run) value.Value { return r.inventory.local() }
	shortName := func(r *run) value.Value {
		if _, err := netip.ParseAddr(r.inventory.local()); err == nil {
			return name(r)
		}
		return strings.Split(r.inventory.local(), ".")[0]
	}
	version := value.DictOf("string", "2.17.6", "full", "2.17.6", "major", int64(2), "minor", int64(17), "revision", int64(6))
	return map[string]special{
		"omit":                     {get: func(r *run) value.Value { return r.engine.omit }},
		"inventory_hostname":       {get: name, weak: true},
		"inventory_hostname_short": {get: shortName, weak: true},
		"inventory_file":           {get: func(r *run) value.Value { return r.options.InventoryFile }, defined: hasInventory, weak: true},
		"inventory_dir":            {get: func(r *run) value.Value { return filepath.Dir(r.options.InventoryFile) }, defined: hasInventory, weak: true},
		"groups":                   {get: func(r *run) value.Value { return r.inventory.groupsValue() }},
		"group_names":              {get: func(r *run) value.Value { return r.inventory.groupNames(r.inventory.local()) }, weak: true},
		"playbook_dir":             {get: func(r *run) value.Value { return cmp.Or(r.options.PlaybookDir, r.frame.play.dir) }},
		"ansible_facts":            {get: func(r *run) value.Value { return r.hostFacts.Clone() }, weak: true},
		"ansible_version":          {get: constant(version)},
		"ansible_connection":       {get: constant("local"), weak: true},
		"ansible_host":             {get: name, weak: true},
		"ansible_playbook_python":  {get: constant("/usr/bin/python3")},
		"ansible_forks":            {get: constant(int64(5))},
		"ansible_check_mode":       {get: func(r *run) value.Value { return r.options.Check }},
		"ansible_diff_mode":        {get: func(r *run) value.Value { return r.options.Diff }},
		"ansible_verbosity":        {get: func(r *run) value.Value { return int64(r.options.Verbosity) }},
		"ansible_skip_tags":        {get: func(r *run) value.Value { return value.Strings(r.options.SkipTags) }},
		"ansible_run_tags": {get: func(r *run) value.Value {
			if len(r.options.Tags) == 0 {
				return value.NewList("all")
			}
			return value.Strings(r.options.Tags)
		}},
		"ansible_config_file": {get: func(r *run) value.Value { return orNone(r.engine.settings.ConfigFile) }},
	}
}

func orNone(text string) value.Value {
	if text == "" {
		return nil
	}
	return text
}

func playSpecials() map[string]special {
	hosts := special{get: func(r *run) value.Value { return value.NewList(r.inventory.local()) }, defined: inPlay}
	names := func(pick func(p *playRun) []*roleUse) special {
		return special{defined: inPlay, get: func(r *run) value.Value { return roleList(pick(r.frame.play), (*Role).fullName) }}
	}
	needed := func(p *playRun) (uses []*roleUse) {
		for _, use := range p.named() {
			uses = append(uses, use.dependencies...)
		}
		return uses
	}
	own := names(func(p *playRun) []*roleUse { return p.named() })
	return map[string]special{
		"hostvars":                     {get: func(r *run) value.Value { return templar.Final{Value: hostVars{r}} }, defined: inPlay},
		"ansible_play_hosts":           hosts,
		"ansible_play_hosts_all":       hosts,
		"ansible_play_batch":           hosts,
		"play_hosts":                   hosts,
		"role_names":                   own,
		"ansible_play_role_names":      own,
		"ansible_dependent_role_names": names(needed),
		"ansible_role_names":           names(func(p *playRun) []*roleUse { return append(needed(p), p.named()...) }),
		"ansible_search_path":          {get: func(r *run) value.Value { return value.Strings(r.place().searchPath()) }, defined: inPlay},
		"environment": {defined: inPlay, weak: true, get: func(r *run) value.Value {
			list := value.NewList()
			for _, e := range extend(r.frame.environment, r.task.environment) {
				list.Items = append(list.Items, e.Raw())
			}
			return list
		}},
		"ansible_play_name": {defined: inPlay, get: func(r *run) value.Value {
			if name := r.frame.play.name; name != nil {
				return name
			}
			return r.playName()
		}},
	}
}

// named returns the play's own roles, and those that it has included or imported.
func (p *playRun) named() []*roleUse {
	return slices.Concat(p.uses, slices.DeleteFunc(slices.Clone(p.loaded), func(use *roleUse) bool { return use.entry != includedEntry }))
}

func roleList(uses []*roleUse, describe func(*Role) string) value.Value {
	list := value.NewList()
	for _, use := range uses {
		list.Items = append(list.Items, describe(use.Role))
	}
	return list
}

func roleSpecials() map[string]special {
	of := func(describe func(*Role) string) special {
		return special{
			get:     func(r *run) value.Value { return orNone(describe(r.frame.role.Role)) },
			defined: func(r *run) bool { return inPlay(r) && r.frame.role != nil },
		}
	}
	parents := func(describe func(*Role) string) special {
		return special{
			defined: func(r *run) bool {
				role := r.frame.role
				return inPlay(r) && role != nil && role.parent != nil && role.entry == includedEntry
			},
			get: func(r *run) value.Value {
				var uses []*roleUse
				for use := r.frame.role.parent; use != nil; use = use.parent {
					uses = append(uses, use)
				}
				return roleList(uses, describe)
			},
		}
	}
	dir := func(role *Role) string { return role.Dir }
	return map[string]special{
		"role_path":                 of(dir),
		"role_name":                 of(func(role *Role) string { return role.Name }),
		"ansible_role_name":         of((*Role).fullName),
		"ansible_collection_name":   of(func(role *Role) string { return role.Collection }),
		"ansible_parent_role_names": parents((*Role).fullName),
		"ansible_parent_role_paths": parents(dir),
	}
}

// templateSpecials exist only while a template file is rendered.
func templateSpecials() map[string]special {
	of := func(get func(r *run) value.Value) special {
		return special{get: get, defined: func(r *run) bool { return r.template.path != "" }}
	}
	return map[string]special{
		"ansible_managed":   of(func(r *run) value.Value { return cmp.Or(r.engine.settings.Managed, "Ansible managed") }),
		"template_path":     of(func(r *run) value.Value { return value.Unsafe(r.template.name) }),
		"template_fullpath": of(func(r *run) value.Value { return value.Unsafe(r.template.path) }),
		"template_destpath": of(constant(nil)),
		"template_host":     of(func(r *run) value.Value { return r.engine.machineFacts().Dig("ansible_nodename") }),
		"template_uid":      of(func(r *run) value.Value { return r.engine.machineFacts().Dig("ansible_user_id") }),
		"template_run_date": of(func(*run) value.Value { return pytime.Naive(time.Now()) }),
		"template_mtime": of(func(r *run) value.Value {
			info, err := os.Stat(r.template.path)
			if err != nil {
				return nil
			}
			return pytime.Naive(info.ModTime())
		}),
	}
}

// allVariables is `vars`, whose values are as they were written.
func (r *run) allVariables() value.Value {
	names := r.variableNames()
	all := value.NewDict(len(names))
	for _, name := range names {
		v, _ := r.Variable(name)
		all.Set(name, rawOf(v))
	}
	return templar.Final{Value: all}
}
