package jinja

import (
	"context"

	"github.com/reeve/reeve/internal/ansible/value"
)

// Invoke calls a function outside any template, with a [Budget] of its own. The function cannot use filters or tests.
func Invoke(ctx context.Context, fn func(*Call) (value.Value, error)) (value.Value, error) {
	return fn(&Call{run: &run{Render: Render{Context: ctx, Budget: &Budget{}}}})
}

// Charge counts work towards [MaxSteps]. It fails once that is passed or the rendering is cancelled.
func (c *Call) Charge(steps int) error { return c.run.charge(steps) }

// Attribute returns an attribute or a method of a value, as a template would find it.
func Attribute(object value.Value, name string) (value.Value, bool) {
	return pythonAttribute(object, name)
}

// IsMethod reports whether v is a method, such as [Method] makes.
func IsMethod(v value.Value) bool {
	_, ok := v.(*method)
	return ok
}

// Apply calls a value for which [IsMethod] holds.
func (c *Call) Apply(callee value.Value, args []value.Value, keywords *value.Dict) (value.Value, error) {
	m := callee.(*method)
	return c.run.invoke(m.fn, m.receiver, args, keywords.Entries())
}
