package play

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/templar"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/ansible/value/pyyaml"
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
func (r *run) layers() iter.Seq[*varSet] {
	return func(yield func(*varSet) bool) {
		each := func(sets ...*varSet) bool {
			for i := len(sets) - 1; i >= 0; i-- {
				if sets[i].Len() > 0 && !yield(sets[i]) {
					return false
				}
			}
			return true
		}
		t, f, p := r.task, r.frame, r.frame.play
		role := f.role
		if role == nil {
			role = noRole
		}
		ofHost, ofPlay := r.view != viewStatic, r.view != viewHost
		more := each(r.options.ExtraVars) &&
			(!ofPlay || (!t.kind.isInclude() || each(t.vars)) && each(f.params...) && each(role.allParams...)) &&
			(!ofHost || each(&r.includedVars, &r.facts)) &&
			(!ofPlay || each(t.vars) && each(f.blockVars...) && each(role.allVars...))
		for i := len(p.public) - 1; more && ofPlay && i >= 0; i-- {
			more = each(p.public[i].exportedVars...)
		}
		more = more &&
			(!ofPlay || each(p.playVars...)) &&
			(!ofHost || each(r.inventory.vars[r.inventory.local()], r.injected) && each(p.hostVars...)) &&
			(!ofPlay || each(role.allDefaults...))
		for i := len(p.public) - 1; more && ofPlay && i >= 0; i-- {
			more = each(p.public[i].exportedDefaults...)
		}
		_ = more && each(r.options.FallbackVars)
	}
}

var noRole = &roleUse{}

// Variable implements templar.Host.
func (r *run) Variable(name string) (value.Value, bool) {
	if r.view == viewTask {
		if v, ok := r.locals.Get(name); ok {
			return v, true
		}
	}
	if !r.gatherAt.IsZero() && strings.HasPrefix(name, "ansible_") {
		// An extra var beats any fact, and nearly every role of an operator reads ansible_operator_meta.
		if _, given := r.options.ExtraVars.Get(name); !given || r.engine.settings.HashMerge {
			r.gather()
		}
	}
	special := specialVariables[name]
	if special.get != nil && !special.weak {
		if v, ok := r.special(special); ok {
			return v, true
		}
	}
	if v, ok := r.stored(name); ok || !special.weak {
		return v, ok
	}
	return r.special(special)
}

func (r *run) stored(name string) (found value.Value, ok bool) {
	shadowed := false
	for layer := range r.layers() {
		v, has := layer.Get(name)
		if !has {
			continue
		}
		if lazy, isLazy := v.(Lazy); isLazy {
			v = lazy()
		}
		if fallback, given := r.options.FallbackVars.Get(name); given && r.isDefaults(layer) && sameKeys(rawOf(v), fallback) {
			continue
		}
		if !r.engine.settings.HashMerge {
			return v, true
		}
		if layer == r.task.vars || slices.Contains(r.frame.blockVars, layer) {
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

func (r *run) isDefaults(layer *varSet) bool {
	return r.frame.role != nil && slices.Contains(r.frame.role.allDefaults, layer) ||
		slices.ContainsFunc(r.frame.play.public, func(role *roleUse) bool { return slices.Contains(role.exportedDefaults, layer) })
}

// sameKeys reports whether both values are dicts with the same keys.
func sameKeys(a, b value.Value) bool {
	first, firstIsDict := a.(*value.Dict)
	second, secondIsDict := b.(*value.Dict)
	return firstIsDict && secondIsDict && first.Len() == second.Len() && !slices.ContainsFunc(first.Entries(), func(entry value.Entry) bool {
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
func (r *run) variableNames() []string {
	r.gather()
	names := &value.Dict{}
	layers := slices.Collect(r.layers())
	slices.Reverse(layers)
	if r.view == viewTask {
		layers = append(layers, r.locals)
	}
	for _, layer := range layers {
		for name := range layer.All() {
			names.Set(value.Str(name), nil)
		}
	}
	for _, name := range specialNames {
		if _, ok := r.special(specialVariables[name]); ok {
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
func (r *run) Var(name string) (value.Value, error) { return r.templar.Var(name) }

// VarNames implements module.Task.
func (r *run) VarNames() []string { return r.variableNames() }

var pythonKeywords = strings.Fields(`False None True and as assert async await break class continue def del elif else
	except finally for from global if import in is lambda nonlocal not or pass raise return try while with yield`)

func checkVariableName(name string) error {
	valid := name != "" && (len(name) > len("continue") || !slices.Contains(pythonKeywords, name))
	for i := 0; valid && i < len(name); i++ {
		c := name[i]
		valid = c == '_' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || i > 0 && '0' <= c && c <= '9'
	}
	if !valid {
		return fmt.Errorf("the variable name '%s' is not valid: it must start with a letter or underscore, "+
			"hold only letters, numbers and underscores, and not be a Python keyword", name)
	}
	return nil
}

// varsFile returns the variables of a YAML or JSON file.
func (e *Engine) varsFile(path string, recheck bool) (*varSet, error) {
	return e.varsFiles.load(&e.project, path, path, recheck, func(data []byte) (*varSet, error) {
		node, err := pyyaml.Parse(path, data)
		if err != nil {
			return nil, err
		}
		if value.Truthy(node.Value) && !isDict(node) {
			return nil, node.Position.Errorf("a file of variables must hold a dictionary, and this is a %s", value.TypeName(node.Value))
		}
		vars := value.NewDict(len(node.Fields))
		for _, field := range node.Fields {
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
func (r *run) see(v view) (restore func()) {
	saved := r.view
	r.view = v
	return func() { r.view = saved }
}
