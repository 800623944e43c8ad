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

	"github.com/reeve/reeve/internal/ansible/facts"
	"github.com/reeve/reeve/internal/ansible/py/pytime"
	"github.com/reeve/reeve/internal/ansible/templar"
	"github.com/reeve/reeve/internal/ansible/value"
)

// special is a variable that Ansible itself defines. It is worked out when it is read.
type special struct {
	get func(s *scope) value.Value
	// defined, if set, says when the variable exists.
	defined func(s *scope) bool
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

func (s *scope) special(variable special) (value.Value, bool) {
	if variable.defined != nil && !variable.defined(s) {
		return nil, false
	}
	return variable.get(s), true
}

func init() {
	specialVariables = map[string]special{}
	for _, group := range []map[string]special{hostSpecials(), playSpecials(), roleSpecials(), templateSpecials()} {
		maps.Copy(specialVariables, group)
	}
	specialNames = SpecialVariables()
	specialVariables["vars"] = special{get: (*scope).allVariables, defined: inPlay}
}

func constant(v value.Value) func(*scope) value.Value { return func(*scope) value.Value { return v } }

func inPlay(s *scope) bool { return s.view != viewHost }

func hostSpecials() map[string]special {
	hasInventory := func(s *scope) bool { return s.options.InventoryFile != "" }
	name := func(s *scope) value.Value { return s.inventory.local() }
	shortName := func(s *scope) value.Value {
		if _, err := netip.ParseAddr(s.inventory.local()); err == nil {
			return name(s)
		}
		return strings.Split(s.inventory.local(), ".")[0]
	}
	python := func(*scope) value.Value { return facts.Python() }
	version := value.DictOf("string", "2.18.0", "full", "2.18.0",
		"major", int64(2), "minor", int64(18), "revision", int64(0))
	return map[string]special{
		"omit":                     {get: func(s *scope) value.Value { return s.engine.omit }},
		"inventory_hostname":       {get: name, weak: true},
		"inventory_hostname_short": {get: shortName, weak: true},
		"inventory_file": {
			get: func(s *scope) value.Value { return s.options.InventoryFile }, defined: hasInventory, weak: true,
		},
		"inventory_dir": {
			get:     func(s *scope) value.Value { return filepath.Dir(s.options.InventoryFile) },
			defined: hasInventory, weak: true,
		},
		"groups": {get: func(s *scope) value.Value { return s.inventory.groupsValue() }},
		"group_names": {
			get: func(s *scope) value.Value { return s.inventory.groupNames(s.inventory.local()) }, weak: true,
		},
		"playbook_dir": {get: func(s *scope) value.Value {
			return cmp.Or(s.options.PlaybookDir, s.frame.play.dir)
		}},
		"ansible_facts":              {get: func(s *scope) value.Value { return s.hostFacts.Clone() }, weak: true},
		"ansible_version":            {get: constant(version)},
		"ansible_connection":         {get: constant("local"), weak: true},
		"ansible_host":               {get: name, weak: true},
		"ansible_playbook_python":    {get: python},
		"ansible_python_interpreter": {get: python, weak: true},
		"ansible_forks":              {get: constant(int64(5))},
		"ansible_check_mode":         {get: func(s *scope) value.Value { return s.options.Check }},
		"ansible_diff_mode":          {get: func(s *scope) value.Value { return s.options.Diff }},
		"ansible_verbosity":          {get: func(s *scope) value.Value { return int64(s.options.Verbosity) }},
		"ansible_skip_tags":          {get: func(s *scope) value.Value { return value.Strings(s.options.SkipTags) }},
		"ansible_run_tags": {get: func(s *scope) value.Value {
			if len(s.options.Tags) == 0 {
				return value.NewList("all")
			}
			return value.Strings(s.options.Tags)
		}},
		"ansible_config_file": {get: func(s *scope) value.Value { return orNone(s.engine.settings.ConfigFile) }},
	}
}

func orNone(text string) value.Value {
	if text == "" {
		return nil
	}
	return text
}

func playSpecials() map[string]special {
	hosts := special{get: func(s *scope) value.Value { return value.NewList(s.inventory.local()) }, defined: inPlay}
	names := func(pick func(p *playRun) []*roleUse) special {
		return special{defined: inPlay, get: func(s *scope) value.Value {
			return roleList(pick(s.frame.play), (*Role).fullName)
		}}
	}
	needed := func(p *playRun) (uses []*roleUse) {
		for _, use := range p.named() {
			uses = append(uses, use.dependencies...)
		}
		return uses
	}
	own := names(func(p *playRun) []*roleUse { return p.named() })
	return map[string]special{
		"hostvars": {
			get: func(s *scope) value.Value { return templar.Final{Value: hostVars{s}} }, defined: inPlay,
		},
		"ansible_play_hosts":           hosts,
		"ansible_play_hosts_all":       hosts,
		"ansible_play_batch":           hosts,
		"play_hosts":                   hosts,
		"role_names":                   own,
		"ansible_play_role_names":      own,
		"ansible_dependent_role_names": names(func(p *playRun) []*roleUse { return distinctRoles(needed(p)) }),
		"ansible_role_names": names(func(p *playRun) []*roleUse {
			return distinctRoles(append(needed(p), p.named()...))
		}),
		"ansible_delegated_vars": {get: (*scope).delegatedVars, defined: func(s *scope) bool {
			return inPlay(s) && cmp.Or(s.task.delegateTo, s.frame.delegateTo) != nil
		}},
		"ansible_search_path": {
			get: func(s *scope) value.Value { return value.Strings(s.place().searchPath()) }, defined: inPlay,
		},
		"environment": {defined: inPlay, weak: true, get: func(s *scope) value.Value {
			list := value.NewList()
			for _, e := range extend(s.frame.environment, s.task.environment) {
				list.Items = append(list.Items, e.Raw())
			}
			return list
		}},
		"ansible_play_name": {defined: inPlay, get: func(s *scope) value.Value {
			name := s.frame.play.name
			if name != nil {
				return name
			}
			return s.playName()
		}},
	}
}

// named returns the play's own roles, and those that it has included or imported.
func (p *playRun) named() []*roleUse {
	return slices.Concat(p.uses, slices.DeleteFunc(slices.Clone(p.loaded), func(use *roleUse) bool {
		return use.entry != includedEntry
	}))
}

func distinctRoles(uses []*roleUse) (kept []*roleUse) {
	for _, use := range uses {
		if !slices.ContainsFunc(kept, func(known *roleUse) bool { return known.fullName() == use.fullName() }) {
			kept = append(kept, use)
		}
	}
	return kept
}

// delegatedVars has the variables of the host that the task is delegated to, which can only be the local one.
func (s *scope) delegatedVars() value.Value {
	written := cmp.Or(s.task.delegateTo, s.frame.delegateTo)
	defer s.see(viewHost)()
	host, _ := s.allVariables().(templar.Final)
	name := value.Str(written.Raw())
	if !written.Constant() {
		name = s.inventory.local()
	}
	return templar.Final{Value: value.DictOf(name, host.Value)}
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
			get:     func(s *scope) value.Value { return orNone(describe(s.frame.role.Role)) },
			defined: func(s *scope) bool { return inPlay(s) && s.frame.role != nil },
		}
	}
	parents := func(describe func(*Role) string) special {
		return special{
			defined: func(s *scope) bool {
				role := s.frame.role
				return inPlay(s) && role != nil && role.parent != nil && role.entry == includedEntry
			},
			get: func(s *scope) value.Value {
				var uses []*roleUse
				for use := s.frame.role.parent; use != nil; use = use.parent {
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
	of := func(get func(s *scope) value.Value) special {
		return special{get: get, defined: func(s *scope) bool { return s.template.path != "" }}
	}
	return map[string]special{
		"ansible_managed":   of((*scope).managed),
		"template_path":     of(func(s *scope) value.Value { return value.Unsafe(s.template.name) }),
		"template_fullpath": of(func(s *scope) value.Value { return value.Unsafe(s.template.path) }),
		"template_destpath": of(constant(nil)),
		"template_host": of(func(*scope) value.Value {
			name, _ := os.Hostname() // Without one, the template gets an empty name.
			return name
		}),
		"template_uid":      of(func(*scope) value.Value { return facts.UserName() }),
		"template_run_date": of(func(*scope) value.Value { return pytime.Naive(time.Now()) }),
		"template_mtime": of(func(s *scope) value.Value {
			info, err := os.Stat(s.template.path)
			if err != nil {
				return nil
			}
			return pytime.Naive(info.ModTime())
		}),
	}
}

// managed is ansible_managed, whose setting may hold {file}, {uid}, {host} and the codes of strftime.
func (s *scope) managed() value.Value {
	setting := s.engine.settings.Managed
	info, err := os.Stat(s.template.path)
	if setting == "" || err != nil {
		return cmp.Or(setting, "Ansible managed")
	}
	// What is filled in is read as a template, so a file's name stays out of it.
	fields := strings.NewReplacer("{{", "{", "}}", "}",
		"{file}", "{{ template_path }}", "{uid}", "{{ template_uid }}", "{host}", "{{ template_host }}")
	return fields.Replace(pytime.Strftime(info.ModTime(), setting))
}

// allVariables is `vars`, whose values are as they were written.
func (s *scope) allVariables() value.Value {
	names := s.variableNames()
	all := value.NewDict(len(names))
	for _, name := range names {
		v, _ := s.Variable(name)
		all.Set(name, rawOf(v))
	}
	return templar.Final{Value: all}
}
