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
