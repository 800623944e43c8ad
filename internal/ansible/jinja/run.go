package jinja

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"

	"github.com/reeve/reeve/internal/ansible/redact"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/budget"
	"github.com/reeve/reeve/internal/spell"
)

// run is the state of one rendering. Runs are pooled, so nothing that a
// template can return may point to one.
type run struct {
	Render
	env *Environment
	out *output
	// copying says that the template may change lists and dicts, and so gets copies of them.
	copying bool
	// grown says that one list or dict was put into another after that was made,
	// so the size of either is no longer known to be within the limits.
	grown bool
	// unsafe says that unsafe text came in by another way than a variable.
	unsafe bool
	// encoded has the origin of the text that was turned into bytes, which cannot carry one.
	encoded *value.Text

	top       output
	ownBudget Budget
	depthWas  int
	// variables are the values that the host has given.
	variables []value.Value
	// args and keywords are stacks of the arguments being gathered.
	args     []value.Value
	keywords []value.Entry
	// calls has a Call for each level of nesting; the first calling are in use.
	calls   []*Call
	calling int
}

func (r *run) begin(t *Template, setting Render) {
	r.Render, r.env, r.out, r.copying = setting, t.env, &r.top, t.mutates
	if r.Budget == nil {
		r.Budget = &r.ownBudget
	}
	r.depthWas = r.Budget.calls
}

func (r *run) end() {
	r.Budget.calls = r.depthWas
	clear(r.args)
	clear(r.keywords)
	clear(r.variables)
	*r = run{args: r.args[:0], keywords: r.keywords[:0], variables: r.variables[:0], calls: r.calls}
	runs.Put(r)
}

var (
	errSteps = &value.LimitError{What: "the work of the template in steps", Limit: MaxSteps}
	errCalls = &value.LimitError{What: "the nesting of macros, includes and recursive loops", Limit: MaxCalls}
)

// charge counts work. Now and then it charges the run for the memory that so much work
// may have taken, lets other runs have the processor, and looks whether to stop.
func (r *run) charge(steps int) error {
	const interval, yieldInterval, bytesPerStep = 256, 4096, 64
	before := r.Budget.steps
	r.Budget.steps += steps
	intervals := r.Budget.steps/interval - before/interval
	if intervals == 0 {
		return nil
	}
	if r.Budget.steps > MaxSteps {
		return errSteps
	}
	if r.Budget.steps/yieldInterval != before/yieldInterval {
		runtime.Gosched()
	}
	return cmp.Or(r.Context.Err(), budget.Took(r.Context, intervals*interval*bytesPerStep))
}

func (r *run) spend(at site, steps int) { at.check(r.charge(steps)) }

// weight is the steps that making or reading v counts for.
func weight(v value.Value) int {
	const bytesPerStep, itemsPerStep = 32, 4
	switch v := v.(type) {
	case string:
		return len(v) / bytesPerStep
	case *value.Text:
		return len(v.S) / bytesPerStep
	case value.Bytes:
		return len(v) / bytesPerStep
	case *value.List:
		return len(v.Items) / itemsPerStep
	case value.Tuple:
		return len(v) / itemsPerStep
	case *value.Dict:
		return v.Len() / itemsPerStep
	case value.Collection:
		return v.Len() / itemsPerStep
	case interface{ BitLen() int }:
		return v.BitLen() / bytesPerStep
	}
	return 0
}

// inspect holds a value to the limits on size, and charges for the walk.
func (r *run) inspect(v value.Value) (value.Survey, error) {
	const nodesPerStep = 4
	survey, err := value.Inspect(v)
	if err != nil {
		return survey, err
	}
	return survey, r.charge(survey.Nodes / nodesPerStep)
}

// read is called before work whose cost follows the size of v.
func (r *run) read(v value.Value) error {
	if r.grown {
		if _, err := r.inspect(v); err != nil {
			return err
		}
	}
	return r.charge(weight(v))
}

// enter starts a macro, include or recursive loop, and leave ends it.
func (r *run) enter(at site) {
	const callCost = 4
	r.Budget.calls++
	if r.Budget.calls > MaxCalls {
		at.raise(errCalls)
	}
	r.spend(at, callCost)
}

func (r *run) leave() { r.Budget.calls-- }

// own returns a value that others share as one that the template may change.
func (r *run) own(v value.Value) value.Value {
	if r.copying {
		return value.DeepCopy(v)
	}
	return v
}

// admit is for a value that comes from outside and is not a variable.
func (r *run) admit(v value.Value) value.Value {
	r.unsafe = r.unsafe || value.IsUnsafe(v)
	return r.own(v)
}

// solid returns a [value.Mapping] as a dict, and any other value as it is.
func (r *run) solid(v value.Value) (value.Value, error) {
	switch v := v.(type) {
	case nil, string, *value.Text, *value.Dict, *value.List, int64, bool:
	case value.Mapping:
		dict, err := v.Dict()
		return r.admit(dict), err
	}
	return v, nil
}

func (r *run) find(kind Kind, name string) (*Func, error) {
	if r.Override != nil {
		if fn, err := r.Override(kind, name); fn != nil || err != nil {
			return fn, err
		}
	}
	if fn := r.env.Find(kind, name); fn != nil {
		return fn, nil
	}
	if fn, err := r.Host.Unknown(kind, name); fn != nil || err != nil {
		return fn, err
	}
	return nil, fmt.Errorf("no %s named '%s'%s", kind, name, spell.Hint(name, r.env.Names(kind)))
}

// invoke calls a function. It keeps neither slice.
func (r *run) invoke(fn *Func, input value.Value, args []value.Value, keywords []value.Entry) (value.Value, error) {
	if r.calling == len(r.calls) {
		r.calls = append(r.calls, &Call{})
	}
	c := r.calls[r.calling]
	c.Input, c.fn, c.signature, c.run = input, fn, fn.parameters(), r
	r.calling++
	defer c.release()
	if r.calling > MaxCalls {
		return nil, errCalls
	}
	result, err := c.perform(args, keywords)
	if err != nil {
		return nil, blame(fn, redact.Error(err, input, value.Tuple(args), keywordValues(keywords)))
	}
	return result, nil
}

func (c *Call) release() {
	c.run.calling--
	clear(c.args)
	*c = Call{args: c.args}
}

func (c *Call) perform(args []value.Value, keywords []value.Entry) (value.Value, error) {
	if err := c.bind(args, keywords); err != nil {
		return nil, err
	}
	c.eachValue(c.prepare)
	if c.err != nil {
		return nil, c.err
	}
	result, err := c.fn.Run(c)
	c.fail(err)
	if c.err != nil {
		return nil, c.err
	}
	if c.fn.nests() {
		if _, err := value.Inspect(result); err != nil {
			return nil, err
		}
	}
	steps := 1
	if !c.fn.cheap {
		steps += weight(result)
	}
	if _, binary := c.Input.(value.Bytes); binary || !c.fn.KeepsText {
		result = c.derive(result)
	}
	class := value.ClassOf(c.Input)
	switch {
	case c.fn.Verbatim:
		result = Verbatim(result)
	case c.fn.markup:
		result = value.WithClass(result, value.Markup)
	case class.Lasts() && c.fn.keeps(class):
		result = value.WithClass(result, class)
	}
	return result, c.run.charge(steps)
}

// keeps reports whether a filter or method gives text of the same class as its input.
func (f *Func) keeps(class value.Class) bool {
	switch f.Name {
	case "capitalize", "center", "lower", "lstrip", "rstrip", "strip", "swapcase", "trim", "upper":
		return true
	case "indent":
		return class == value.Markup
	case "replace":
		return class == value.Unconverted
	}
	return false
}

// nests reports whether the result may be deeper or larger than what was passed
// in, as with zip. Fed its own result again and again, such a function passes any limit.
func (f *Func) nests() bool { return !f.builtin || f.Name == "batch" || f.Name == "groupby" }

// eachValue visits the input and the arguments that were passed.
func (c *Call) eachValue(visit func(value.Value) value.Value) {
	c.Input = visit(c.Input)
	for i := range c.args {
		if c.given&(1<<i) != 0 {
			c.args[i] = visit(c.args[i])
		}
	}
	for i := range c.Rest {
		c.Rest[i] = visit(c.Rest[i])
	}
	for i, entries := 0, c.Keywords.Entries(); i < len(entries); i++ {
		entries[i].Value = visit(entries[i].Value)
	}
}

// prepare turns a value into what the function is promised.
func (c *Call) prepare(v value.Value) value.Value {
	if !c.fn.TakesUndefined {
		if undefined, ok := v.(*value.Undefined); ok {
			c.fail(strictlyUndefined(undefined))
			return ""
		}
		var err error
		v, err = c.run.solid(v)
		c.fail(err)
	}
	if !c.fn.cheap {
		c.fail(c.run.read(v))
	}
	return v
}

// derive marks the result's strings as computed from what was passed in.
func (c *Call) derive(result value.Value) value.Value {
	switch result.(type) {
	case string, *value.Text, *value.List, value.Tuple, *value.Dict, value.Bytes:
	default:
		return result
	}
	r := c.run
	base := len(r.args)
	defer r.drop(base, len(r.keywords))
	c.eachValue(func(v value.Value) value.Value {
		if _, binary := v.(value.Bytes); binary && r.encoded != nil {
			r.args = append(r.args, r.encoded)
		} else {
			r.args = append(r.args, v)
		}
		return v
	})
	data, binary := result.(value.Bytes)
	if !binary {
		return value.Derive(result, r.args[base:]...)
	}
	if r.encoded != nil {
		r.args = append(r.args, r.encoded)
	}
	// Any bytes may be these from now on, so the origin is that of a copy, and holds for all of it.
	if encoded, ok := value.Derive(string(data)+"\x00", r.args[base:]...).(*value.Text); ok {
		r.encoded = encoded
	}
	return result
}

func keywordValues(keywords []value.Entry) (values value.Tuple) {
	for _, keyword := range keywords {
		values = append(values, keyword.Value)
	}
	return values
}

// blame names the function in an error that is its own.
func blame(fn *Func, err error) error {
	_, undefined := errors.AsType[*value.Undefined](err)
	_, limit := errors.AsType[*value.LimitError](err)
	if undefined || limit || inFile(err) {
		return err
	}
	return fmt.Errorf("%s: %w", fn.shortName(), err)
}
