package module

import (
	"context"
	"fmt"

	"github.com/reeve/reeve/internal/ansible/value"
)

// Options returns a Dict argument that has [Param.Options]. A missing argument gives Args that are empty.
func (a Args) Options(name string) Args { return Args{a.Map(name)} }

// decodeParts converts the items of a list, and checks the options of a dict or of each item.
func (p *Param) decodeParts(ctx context.Context, whole value.Value) (value.Value, error) {
	if p.Elements == Raw {
		return p.decodeOptions(ctx, whole)
	}
	items, _ := value.Items(whole)
	decoded := make([]value.Value, len(items))
	for i, item := range items {
		converted, err := Convert(item, p.Elements)
		if err != nil {
			return nil, Failf("Elements value for option '%s' is of type <class '%s'> and we were unable to "+
				"convert to %s: %w", p.Name, value.TypeName(item), p.Elements, err)
		}
		if decoded[i], err = p.decodeOptions(ctx, converted); err != nil {
			return nil, err
		}
	}
	return value.NewList(decoded...), nil
}

func (p *Param) decodeOptions(ctx context.Context, v value.Value) (value.Value, error) {
	given, ok := v.(*value.Dict)
	if !ok || p.Options == nil {
		return v, nil
	}
	options, err := Decode(ctx, &Module{Name: p.Name, Params: p.Options}, given)
	if err != nil {
		return nil, fmt.Errorf("in %s: %w", p.Name, err)
	}
	return options.Dict, nil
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
