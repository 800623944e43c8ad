package module

import (
	"context"
	"fmt"
)

// Options checks the keys of a Dict argument as [Decode] checks a module's
// arguments. A missing argument gives Args that are empty.
func (a Args) Options(ctx context.Context, name string, params []Param) (Args, error) {
	given := a.Map(name)
	if given == nil {
		return Args{}, nil
	}
	options, err := Decode(ctx, &Module{Name: name, Params: params}, given)
	if err != nil {
		return Args{}, fmt.Errorf("in %s: %w", name, err)
	}
	return options, nil
}

// Exclusive fails if both arguments of any pair are given.
func (a Args) Exclusive(pairs ...[2]string) error {
	for _, pair := range pairs {
		if a.Has(pair[0]) && a.Has(pair[1]) {
			return fmt.Errorf("parameters are mutually exclusive: %s|%s", pair[0], pair[1])
		}
	}
	return nil
}
