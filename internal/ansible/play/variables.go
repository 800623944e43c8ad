package play

import (
	"iter"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/templar"
	"github.com/reeve/reeve/internal/ansible/value"
)

// view is which variables can be seen.
type view int

const (
	viewTask view = iota
	// viewStatic lacks all that belongs to the host, as when Ansible loads a playbook.
	viewStatic
	// viewHost lacks all that belongs to the play, as hostvars does.
	viewHost
)

// layers yields the sets of variables from the strongest to the weakest. This
// is Ansible's order of precedence, and the only place that knows it.
func (s *scope) layers() iter.Seq[*varSet] {
	return func(yield func(*varSet) bool) {
		each := func(sets ...*varSet) bool {
			for i := len(sets) - 1; i >= 0; i-- {
				if sets[i].Len() > 0 && !yield(sets[i]) {
					return false
				}
			}
			return true
		}
		t, f, p := s.task, s.frame, s.frame.play
		role := f.role
		if role == nil {
			role = noRole
		}
		ofHost, ofPlay := s.view != viewStatic, s.view != viewHost
		more := each(s.options.ExtraVars) &&
			(!ofPlay || (!t.kind.isInclude() || each(t.vars)) && each(f.params...) && each(role.allParams...)) &&
			(!ofHost || each(&s.includedVars, &s.facts)) &&
			(!ofPlay || each(t.vars) && each(f.blockVars...) && each(role.allVars...))
		for i := len(p.public) - 1; more && ofPlay && i >= 0; i-- {
			more = each(p.public[i].exportedVars...)
		}
		more = more &&
			(!ofPlay || each(p.playVars...)) &&
			(!ofHost || each(s.inventory.vars[s.inventory.local()], s.injected) && each(p.hostVars...)) &&
			(!ofPlay || each(role.allDefaults...))
		for i := len(p.public) - 1; more && ofPlay && i >= 0; i-- {
			more = each(p.public[i].exportedDefaults...)
		}
		_ = more && each(s.options.FallbackVars)
	}
}

var noRole = &roleUse{}

// Variable implements templar.Host.
func (s *scope) Variable(name string) (value.Value, bool) {
	s.noteRead(name)
	if s.view == viewTask {
		if v, ok := s.locals.Get(name); ok {
			return v, true
		}
	}
	if (s.lacksPython || !s.gatherAt.IsZero()) && strings.HasPrefix(name, "ansible_") {
		// An extra var beats any fact, and nearly every role of an operator reads ansible_operator_meta.
		if _, given := s.options.ExtraVars.Get(name); !given || s.engine.settings.HashMerge {
			s.gatherFor(name)
		}
	}
	special := specialVariables[name]
	if special.get != nil && !special.weak {
		if v, ok := s.special(special); ok {
			return v, true
		}
	}
	v, ok := s.stored(name)
	s.noteDefinition(v)
	if len(s.usedAsSecrets) > 0 {
		v = s.withSecrets(v)
	}
	if ok || !special.weak {
		return v, ok
	}
	return s.special(special)
}

func (s *scope) stored(name string) (found value.Value, ok bool) {
	shadowed := false
	for layer := range s.layers() {
		v, has := layer.Get(name)
		if !has {
			continue
		}
		if lazy, isLazy := v.(Lazy); isLazy {
			v = lazy()
		}
		if fallback, given := s.options.FallbackVars.Get(name); given && s.isDefaults(layer) &&
			sameKeys(rawOf(v), fallback) {
			continue
		}
		if !s.engine.settings.HashMerge {
			return v, true
		}
		if layer == s.task.vars || slices.Contains(s.frame.blockVars, layer) {
			// The variables of a task and its blocks are one layer, within which nothing merges.
			if shadowed {
				continue
			}
			shadowed = true
		}
		_, isDict := rawOf(v).(*value.Dict)
		if !ok {
			found, ok = v, true
		} else if isDict {
			found = mergeHashes(rawOf(v), rawOf(found))
		}
		if !isDict {
			break
		}
	}
	return found, ok
}

// dropSpecKey keeps a resource from replacing a registered result, for the rest of the run.
func (s *scope) dropSpecKey(name string) {
	if _, given := s.options.ExtraVars.Get(name); given && s.options.FromSpec != nil && s.options.FromSpec(name) {
		s.options.ExtraVars = s.options.ExtraVars.Clone()
		s.options.ExtraVars.Delete(name)
	}
}

func (s *scope) isDefaults(layer *varSet) bool {
	return s.frame.role != nil && slices.Contains(s.frame.role.allDefaults, layer) ||
		slices.ContainsFunc(s.frame.play.public, func(role *roleUse) bool {
			return slices.Contains(role.exportedDefaults, layer)
		})
}

// sameKeys reports whether both values are dicts with the same keys.
func sameKeys(a, b value.Value) bool {
	first, firstIsDict := a.(*value.Dict)
	second, secondIsDict := b.(*value.Dict)
	return firstIsDict && secondIsDict && first.Len() == second.Len() &&
		!slices.ContainsFunc(first.Entries(), func(entry value.Entry) bool {
			_, shared := second.Lookup(entry.Key)
			return !shared
		})
}

// rawOf returns a stored variable as it was written.
func rawOf(stored value.Value) value.Value {
	switch stored := stored.(type) {
	case *expr:
		return stored.Raw()
	case templar.Final:
		return stored.Value
	}
	return stored
}

// mergeHashes is hash_behaviour=merge: dicts merge at every depth, and anything else is replaced.
func mergeHashes(weak, strong value.Value) value.Value {
	under, underIsDict := weak.(*value.Dict)
	over, overIsDict := strong.(*value.Dict)
	if !underIsDict || !overIsDict {
		return strong
	}
	merged := under.Clone()
	for key, v := range over.All() {
		old, _ := under.Lookup(key)
		merged.Set(key, mergeHashes(old, v))
	}
	return merged
}

// variableNames lists the variables that can be seen, in the order in which Ansible meets them.
func (s *scope) variableNames() []string {
	s.gather()
	names := &value.Dict{}
	layers := slices.Collect(s.layers())
	slices.Reverse(layers)
	if s.view == viewTask {
		layers = append(layers, s.locals)
	}
	for _, layer := range layers {
		for name := range layer.All() {
			names.Set(value.Str(name), nil)
		}
	}
	for _, name := range specialNames {
		if _, ok := s.special(specialVariables[name]); ok {
			names.Set(name, nil)
		}
	}
	list := make([]string, 0, names.Len())
	for name := range names.All() {
		list = append(list, name.(string))
	}
	return list
}

// Var implements module.Task.
func (s *scope) Var(name string) (value.Value, error) { return s.templar.Var(name) }

// VarNames implements module.Task.
func (s *scope) VarNames() []string { return s.variableNames() }

var pythonKeywords = strings.Fields(`False None True and as assert async await break class continue def del elif else
	except finally for from global if import in is lambda nonlocal not or pass raise return try while with yield`)

func checkVariableName(name string) error {
	if len(name) <= len("continue") && slices.Contains(pythonKeywords, name) {
		return module.Failf("The variable name '%s' is not valid: it is a Python keyword", name)
	}
	valid := name != ""
	for i := 0; valid && i < len(name); i++ {
		c := name[i]
		valid = c == '_' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || i > 0 && '0' <= c && c <= '9'
	}
	if !valid {
		return module.Failf("The variable name '%s' is not valid. Variables must start with a letter or "+
			"underscore character, and contain only letters, numbers and underscores.", name)
	}
	return nil
}

// varsFile returns the variables of a YAML or JSON file.
func (e *Engine) varsFile(path string, recheck bool) (*varSet, error) {
	return e.varsFiles.load(&e.project, path, path, recheck, func(data []byte) (*varSet, error) {
		node, err := e.parse(path, data)
		if err != nil {
			return nil, err
		}
		if value.Truthy(node.Value) && !isDict(node) {
			return nil, node.Position.Errorf("a file of variables must hold a dictionary, and this is a %s",
				value.TypeName(node.Value))
		}
		vars := value.NewDict(len(node.Fields))
		_, encrypted := e.project.encrypted.get(path)
		for _, field := range node.Fields {
			if encrypted {
				field.Value.Value = secretValue(field.Value.Value)
			}
			vars.Set(field.Key.Value, e.templates.CompileNode(field.Value))
		}
		return vars, nil
	})
}

func (e *Engine) varsOfFiles(paths []string) ([]*varSet, error) {
	var all []*varSet
	for _, path := range paths {
		vars, err := e.varsFile(path, false)
		if err != nil {
			return nil, err
		}
		all = append(all, sets(vars)...)
	}
	return all, nil
}

// see changes the view until restore is called.
func (s *scope) see(v view) (restore func()) {
	saved := s.view
	s.view = v
	return func() { s.view = saved }
}
