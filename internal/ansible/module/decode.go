package module

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/spell"
)

// Decode checks templated arguments against a module's parameters, and returns
// them under their main names, converted and defaulted. It leaves given as it
// is. Its errors read as Ansible's do.
func Decode(ctx context.Context, m *Module, given *value.Dict) (Args, error) {
	if m.AnyArgs {
		return Args{given}, nil
	}
	decoded := value.NewDict(given.Len() + 8)
	var unknown, missing []string
	for _, entry := range given.Entries() {
		name, _ := value.AsString(entry.Key)
		param := m.Param(name)
		if param == nil {
			unknown = append(unknown, value.Str(entry.Key))
			continue
		}
		if entry.Value == nil && param.Default != nil && param.Type != Raw && param.Type != Bool {
			return Args{}, Failf("argument '%s' is of type <class 'NoneType'> and we were unable to convert to %s: "+
				"for its default, leave it out or give omit", param.Name, param.Type)
		}
		if entry.Value == nil && !param.Nullable {
			continue
		}
		key := entry.Key
		if name != param.Name {
			key = param.Name
		} else if _, byAlias := decoded.Get(name); byAlias {
			continue
		}
		converted, err := param.decode(ctx, entry.Value)
		if err != nil {
			return Args{}, err
		}
		decoded.Set(key, converted)
	}
	if unknown != nil {
		return Args{}, m.unsupported(unknown)
	}
	for i := range m.Params {
		param := &m.Params[i]
		if param.Default == nil && !param.Required {
			continue
		}
		if _, ok := decoded.Get(param.Name); ok {
			continue
		}
		if param.Default == nil {
			missing = append(missing, param.Name)
			continue
		}
		standard, err := Convert(param.Default, param.Type)
		if err != nil {
			return Args{}, fmt.Errorf("default of '%s': %w", param.Name, err)
		}
		decoded.Set(param.Name, standard)
	}
	if missing != nil {
		slices.Sort(missing)
		return Args{}, fmt.Errorf("missing required arguments: %s", strings.Join(missing, ", "))
	}
	return Args{decoded}, nil
}

// Param returns the parameter with a name or alias, or nil.
func (m *Module) Param(name string) *Param {
	for i := range m.Params {
		param := &m.Params[i]
		if param.Name == name || slices.Contains(param.Aliases, name) {
			return param
		}
	}
	return nil
}

func (m *Module) unsupported(unknown []string) error {
	var names, aliases []string
	for _, param := range m.Params {
		names = append(names, param.Name)
		aliases = append(aliases, param.Aliases...)
	}
	slices.Sort(unknown)
	end := cmp.Or(spell.Hint(unknown[0], slices.Concat(names, aliases)), ".")
	return Failf("Unsupported parameters for (%s) module: %s%s Supported parameters include: %s.",
		m.Name, strings.Join(unknown, ", "), end, DescribeNames(names, aliases))
}

// DescribeNames lists parameters as Ansible's errors do.
func DescribeNames(names, aliases []string) string {
	text := strings.Join(slices.Sorted(slices.Values(names)), ", ")
	if aliases != nil {
		text += " (" + strings.Join(slices.Sorted(slices.Values(aliases)), ", ") + ")"
	}
	return text
}

func (p *Param) check(given value.Value) error {
	switch {
	case p.Check != nil:
		return p.Check(given)
	case p.Type == Path:
		return value.CheckPath(given)
	}
	return nil
}

func (p *Param) decode(ctx context.Context, given value.Value) (value.Value, error) {
	if p.Secret {
		RunOf(ctx).secrets.AddValue(given)
		given = value.Secret(given)
	}
	if err := p.check(given); err != nil {
		return nil, fmt.Errorf("argument '%s': %w", p.Name, err)
	}
	converted, err := Convert(given, p.Type)
	if err != nil {
		return nil, Failf("argument '%s' is of type <class '%s'> and we were unable to convert to %s: %w",
			p.Name, value.TypeName(given), p.Type, err)
	}
	if p.Unsupported && value.Truthy(converted) {
		return nil, fmt.Errorf("the argument %s is not supported", p.Name)
	}
	if len(p.Choices) == 0 {
		return p.decodeParts(ctx, converted)
	}
	if items, ok := value.Items(converted); ok {
		for _, item := range items {
			if !slices.Contains(p.Choices, value.Str(item)) {
				return nil, fmt.Errorf("value of %s must be one or more of: %s. Got no match for: %s",
					p.Name, strings.Join(p.Choices, ", "), value.Str(item))
			}
		}
		return converted, nil
	}
	text := value.Str(converted)
	if slices.Contains(p.Choices, text) {
		return converted, nil
	}
	// YAML reads a choice such as "no" as a boolean.
	if text == "True" || text == "False" {
		for _, choice := range p.Choices {
			if flag, ok := ParseBool(choice); ok && flag == (text == "True") {
				return choice, nil
			}
		}
	}
	return nil, fmt.Errorf("value of %s must be one of: %s, got: %s", p.Name, strings.Join(p.Choices, ", "), text)
}
