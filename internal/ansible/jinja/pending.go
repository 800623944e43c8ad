package jinja

import (
	"errors"

	"github.com/reeve/reeve/internal/ansible/value"
)

// Template is a compiled template.
type Template struct{}

type run struct{ Render }

type method struct {
	receiver value.Value
	fn       *Func
}

func builtins() Library { return Library{} }

func (r *run) find(Kind, string) (*Func, error) { return nil, errors.ErrUnsupported }

func (r *run) invoke(*Func, value.Value, []value.Value, []value.Entry) (value.Value, error) {
	return nil, errors.ErrUnsupported
}

// Compile parses a template.
func (e *Environment) Compile(Source) (*Template, error) { return nil, errors.ErrUnsupported }

// CompileCondition parses an expression, for a template whose output is its truth.
func (e *Environment) CompileCondition(Source) (*Template, error) { return nil, errors.ErrUnsupported }

// Render runs the template.
func (t *Template) Render(Render) (Output, error) { return Output{}, errors.ErrUnsupported }

// Uses lists the names that the template mentions.
func (t *Template) Uses() []Use { return nil }
