package templar

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/value"
)

// MaxNesting is how many templates may be under way at once, each started by a
// variable or lookup in the one before.
const MaxNesting = 100

// Host is what a [Templar] asks of its run. Answers may change from task to task.
type Host interface {
	// Variable returns a variable as it is stored. That is a *[Program], a
	// [Final], or any value, whose templates are then evaluated at each read.
	// A list or dict must not change once it has been returned.
	Variable(name string) (v value.Value, found bool)
	// Include returns the file that an include or import names in a template
	// that is not itself a file. If there is none, the error wraps [io/fs.ErrNotExist].
	Include(name string) (*File, error)
	// Decrypt returns the plain text of what Ansible Vault encrypted.
	Decrypt(text string) (string, error)
	// Unknown returns a filter or test that the engine lacks, or nil.
	Unknown(kind jinja.Kind, name string) (*jinja.Func, error)
}

// Final is a variable whose text is not evaluated when it is read, such as `vars`.
type Final struct{ Value value.Value }

// Templar evaluates templates for one run. It is not safe for concurrent use,
// but functions that a template calls may use it in turn.
type Templar struct {
	// Context is handed to filters and lookups, and stops loops. It may be changed between calls.
	Context context.Context
	// Override is as for a [jinja.Render], and may be changed between calls too.
	Override func(jinja.Kind, string) (*jinja.Func, error)

	engine *Engine
	host   Host
	// overlays are the extra variables of the files being rendered, innermost last.
	overlays []*value.Dict
	// reading is the variables being evaluated, innermost last.
	reading []string
	// renderings has one entry for each level of nesting; the first depth are under way.
	renderings []*rendering
	depth      int
	budget     jinja.Budget
	scanned    map[value.Value]traits
}

// NewTemplar returns a templar for one run. Functions get the host from [jinja.Call.State].
func (e *Engine) NewTemplar(ctx context.Context, host Host) *Templar {
	return &Templar{Context: ctx, engine: e, host: host}
}

// Var returns a variable with its templates evaluated. It is a *value.Undefined
// if there is no such variable, or if it needs one that is undefined.
func (t *Templar) Var(name string) (value.Value, error) {
	v, _, found, err := t.variable(name)
	if !found {
		return &value.Undefined{Message: "'" + name + "' is undefined", Name: name}, nil
	}
	return v, err
}

func (t *Templar) stored(name string) (value.Value, bool) {
	for _, overlay := range slices.Backward(t.overlays) {
		if v, found := overlay.Get(name); found {
			return v, true
		}
	}
	return t.host.Variable(name)
}

func (t *Templar) variable(name string) (v value.Value, holds traits, found bool, err error) {
	v, found = t.stored(name)
	switch stored := v.(type) {
	case Final:
		return stored.Value, t.traitsOf(stored.Value), true, nil
	case *Program:
		if stored.Constant() {
			return stored.raw, stored.traits, true, nil
		}
	default:
		holds = t.traitsOf(v)
		if holds&templated == 0 {
			return v, holds, found, nil
		}
	}
	v, err = t.evaluateVariable(name, v)
	return v, t.traitsOf(v), true, err
}

func (t *Templar) evaluateVariable(name string, stored value.Value) (v value.Value, err error) {
	if t.depth >= MaxNesting-1 && slices.Contains(t.reading, name) {
		return nil, t.loopError(name)
	}
	t.reading = append(t.reading, name)
	defer func() { t.reading = t.reading[:len(t.reading)-1] }()
	if program, ok := stored.(*Program); ok {
		v, err = t.Run(program)
	} else {
		v, err = t.Template(stored)
	}
	if undefined, ok := errors.AsType[*value.Undefined](err); ok {
		return &value.Undefined{
			Message: fmt.Sprintf("%s, which '%s' needs", undefined.Message, name), Name: undefined.Name,
		}, nil
	}
	return v, value.Caught(err)
}

func (t *Templar) loopError(name string) error {
	first := slices.Index(t.reading, name)
	chain := name
	for _, next := range t.reading[first+1:] {
		if next == name {
			break
		}
		chain += " -> " + next
	}
	return fmt.Errorf("recursive loop detected in template: %s -> %s", chain, name)
}

// rendering is the [jinja.Host] of one template.
type rendering struct {
	templar *Templar
	script  *script
	include func(name string) (*File, error)
	// read is what the variables that were read hold.
	read traits
}

func (r *rendering) Variable(name string) (value.Value, bool, error) {
	v, holds, found, err := r.templar.variable(name)
	r.read |= holds
	if r.script.asksType && err == nil {
		stored, _ := r.templar.stored(name)
		if program, ok := stored.(*Program); ok {
			v = markWritten(program.raw, v)
		}
	}
	return v, found, err
}

func (r *rendering) Template(name string) (*jinja.Template, error) {
	include := r.include
	if include == nil {
		include = r.templar.host.Include
	}
	file, err := include(name)
	if err != nil {
		return nil, err
	}
	return file.included(r.script.syntax)
}

func (r *rendering) Unknown(kind jinja.Kind, name string) (*jinja.Func, error) {
	return r.templar.host.Unknown(kind, name)
}

// render runs a script, and returns its result and the kinds of unsafe text that it read.
func (t *Templar) render(s *script, mode conversion, include func(string) (*File, error)) (value.Value, traits, error) {
	if err := s.compile(); err != nil {
		return nil, 0, err
	}
	if t.depth == MaxNesting {
		return nil, 0, &value.LimitError{What: "the nesting of templates, variables and lookups", Limit: MaxNesting}
	}
	if t.depth == 0 {
		t.budget = jinja.Budget{}
	}
	if t.depth == len(t.renderings) {
		t.renderings = append(t.renderings, &rendering{})
	}
	r := t.renderings[t.depth]
	*r = rendering{templar: t, script: s, include: include}
	t.depth++
	defer func() { t.depth-- }()
	convert := mode.converter()
	output, err := s.template.Render(jinja.Render{
		Context: t.Context, Host: r, State: t.host, Native: t.engine.native, Capture: convert, Budget: &t.budget,
		Override: t.Override,
	})
	if err != nil || s.condition {
		return output.Value, 0, err
	}
	if output.Unsafe {
		r.read |= fromOutside
	}
	if err := chargeConversion(t.Context, output); err != nil {
		return nil, 0, err
	}
	result := restoreNewlines(convert(output), s)
	if r.read&unsafe != 0 {
		result = seal(result)
	}
	return result, r.read & unsafe, nil
}

func (t *Templar) conversion() conversion {
	if t.engine.native {
		return toNative
	}
	return toData
}

// evaluate runs the script of a string.
func (t *Templar) evaluate(s *script) (value.Value, error) {
	if v, ok := t.scalarVariable(s); ok {
		return v, nil
	}
	if s.literal {
		return s.source.Text, nil
	}
	v, _, err := t.render(s, t.conversion(), nil)
	return v, err
}

// scalarVariable is the one way in which a number or None survives classic
// templating: the template is just {{ name }}, and that is stored as one.
func (t *Templar) scalarVariable(s *script) (value.Value, bool) {
	if s.compile() != nil || s.variable == "" {
		return nil, false
	}
	v, found := t.stored(s.variable)
	switch stored := v.(type) {
	case *Program:
		v = stored.raw
	case Final:
		v = stored.Value
	}
	return v, found && (v == nil || value.IsNumber(v))
}
