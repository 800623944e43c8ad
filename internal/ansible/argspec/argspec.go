// Package argspec checks values against a role's argument_specs.
package argspec

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
)

// Validate returns every fault of given, in Ansible's words and order.
func Validate(options, given *value.Dict) []string {
	v := &validator{}
	v.options(value.DictOf("options", options), given, nil)
	if len(v.unsupported) > 0 {
		slices.Sort(v.unsupported)
		v.failf("%s. Supported parameters include: %s.", strings.Join(v.unsupported, ", "), v.supported)
	}
	return v.faults
}

type validator struct {
	faults []string
	// unsupported are the paths of unknown names, and supported describes what the first of them could have been.
	unsupported []string
	supported   string
}

func (v *validator) failf(format string, args ...any) {
	v.faults = append(v.faults, fmt.Sprintf(format, args...))
}

// path is the names of the options around the one at hand.
type path []string

func (p path) String() string { return strings.Join(p, " -> ") }

// suffix ends a message about an option that is not at the top.
func (p path) suffix() string {
	if len(p) == 0 {
		return ""
	}
	return " found in " + p.String()
}

func dictOf(v value.Value) *value.Dict {
	dict, _ := v.(*value.Dict)
	return dict
}

// itemsOf returns the items of a list, nothing for None, or else the value itself.
func itemsOf(v value.Value) []value.Value {
	if items, ok := value.Items(v); ok || v == nil {
		return items
	}
	return []value.Value{v}
}

func textsOf(v value.Value) (texts []string) {
	for _, item := range itemsOf(v) {
		texts = append(texts, value.Str(item))
	}
	return texts
}

// options checks one level: spec has the options, and any rules between them.
func (v *validator) options(spec, given *value.Dict, at path) {
	options := dictOf(spec.Dig("options"))
	values := v.resolveNames(options, given, at)
	v.exclusive(spec, values, at)
	var missing []string
	for key, option := range options.All() {
		if _, has := values.Lookup(key); has {
			continue
		}
		standard := dictOf(option).Dig("default")
		if standard != nil {
			values.Set(key, standard)
		} else if value.Truthy(dictOf(option).Dig("required")) {
			missing = append(missing, value.Str(key))
		}
	}
	if missing != nil {
		slices.Sort(missing)
		v.failf("missing required arguments: %s%s", strings.Join(missing, ", "), at.suffix())
	}
	for _, check := range []func(string, *value.Dict, *value.Dict, path){v.convert, v.choose} {
		for key, option := range options.All() {
			if _, has := values.Lookup(key); has {
				check(value.Str(key), dictOf(option), values, at)
			}
		}
	}
	v.dependent(spec, values, at)
	for key, option := range options.All() {
		v.inner(value.Str(key), dictOf(option), values, at)
	}
}

// resolveNames returns given under the options' main names, and notes the names that no option has.
func (v *validator) resolveNames(options, given *value.Dict, at path) *value.Dict {
	values := &value.Dict{}
	var names, aliases []string
	for key, option := range options.All() {
		others := textsOf(dictOf(option).Dig("aliases"))
		names, aliases = append(names, value.Str(key)), append(aliases, others...)
		for _, name := range append([]string{value.Str(key)}, others...) {
			if item, ok := given.Get(name); ok {
				values.Set(key, item)
			}
		}
	}
	for key := range given.All() {
		name := value.Str(key)
		if slices.Contains(names, name) || slices.Contains(aliases, name) {
			continue
		}
		if v.unsupported == nil {
			v.supported = module.DescribeNames(names, aliases)
		}
		v.unsupported = append(v.unsupported, strings.Join(append(slices.Clone(at), name), "."))
	}
	return values
}

func (v *validator) convert(name string, option, values *value.Dict, at path) {
	given := values.Dig(name)
	if given == nil && !value.Truthy(option.Dig("required")) && option.Dig("default") == nil {
		return
	}
	where := ""
	if len(at) > 0 {
		where = fmt.Sprintf(" found in '%s'.", at)
	}
	converted, err := convertTo(option.Dig("type"), given)
	if err != nil {
		v.failf("argument '%s' is of type <class '%s'>%s and we were unable to convert to %s: %v",
			name, value.TypeName(given), where, typeName(option.Dig("type")), err)
		return
	}
	values.Set(name, converted)
	elements := option.Dig("elements")
	if elements == nil {
		return
	}
	if typeName(option.Dig("type")) != "list" {
		v.failf("Invalid type %s for option '%s', elements value check is supported only with 'list' type",
			typeName(option.Dig("type")), name)
		return
	}
	kept := &value.List{}
	for _, item := range itemsOf(converted) {
		element, err := convertTo(elements, item)
		if err != nil {
			v.failf("Elements value for option '%s'%s is of type <class '%s'> and we were unable to convert to %s: %v",
				name, strings.TrimSuffix(where, "."), value.TypeName(item), typeName(elements), err)
			continue
		}
		kept.Items = append(kept.Items, element)
	}
	values.Set(name, kept)
}

func typeName(written value.Value) string {
	if written == nil {
		return "str"
	}
	return value.Str(written)
}

var (
	types = map[string]module.Type{
		"str": module.Str, "path": module.Path, "bool": module.Bool, "int": module.Int, "float": module.Float,
		"list": module.List, "dict": module.Dict, "raw": module.Raw,
	}
	sizes = map[string]*regexp.Regexp{
		"bytes": regexp.MustCompile(`^\d*\.?\d+\s*((?i:[kmgtpezy])B?|B|(?i:[a-z]*bytes?))?\s*$`),
		"bits":  regexp.MustCompile(`^\d*\.?\d+\s*((?i:[kmgtpezy])b?|b|(?i:[a-z]*bits?))?\s*$`),
	}
)

func convertTo(written, given value.Value) (value.Value, error) {
	name, class := typeName(written), value.TypeName(given)
	to, plain := types[name]
	switch {
	case given == nil && (name == "str" || name == "path"):
		return nil, errors.New("'None' is not a string and conversion is not allowed")
	case plain:
		return module.Convert(given, to)
	case name == "json" || name == "jsonarg":
		if !slices.Contains([]string{"str", "list", "tuple", "dict"}, class) {
			return nil, fmt.Errorf("<class '%s'> cannot be converted to a json string", class)
		}
	case sizes[name] == nil:
		return nil, errors.New("there is no such type")
	case !sizes[name].MatchString(value.Str(given)):
		unit := map[string]string{"bytes": "Byte", "bits": "Bit"}[name]
		return nil, fmt.Errorf("<class '%s'> cannot be converted to a %s value", class, unit)
	}
	return given, nil
}

func (v *validator) choose(name string, option, values *value.Dict, at path) {
	choices := itemsOf(option.Dig("choices"))
	if choices == nil {
		return
	}
	allowed := func(given value.Value) bool {
		return slices.ContainsFunc(choices, func(choice value.Value) bool {
			// YAML reads a choice such as no as a boolean, which a str then spells False.
			flag, isFlag := module.ParseBool(choice)
			return value.Equal(choice, given) || isFlag && value.Str(flag) == value.Str(given)
		})
	}
	given, listed := values.Dig(name), strings.Join(textsOf(option.Dig("choices")), ", ")
	items, isList := value.Items(given)
	strays := slices.DeleteFunc(slices.Clone(items), allowed)
	switch {
	case len(strays) > 0:
		v.failf("value of %s must be one or more of: %s. Got no match for: %s%s",
			name, listed, strings.Join(textsOf(value.NewList(strays...)), ", "), at.suffix())
	case !isList && !allowed(given):
		v.failf("value of %s must be one of: %s, got: %s%s", name, listed, value.Str(given), at.suffix())
	}
}

// inner checks the options of a dict, or of each dict in a list.
func (v *validator) inner(name string, option, values *value.Dict, at path) {
	kind := typeName(option.Dig("type"))
	if option.Dig("options") == nil ||
		kind != "dict" && (kind != "list" || typeName(option.Dig("elements")) != "dict") {
		return
	}
	items := itemsOf(values.Dig(name))
	if items == nil && value.Truthy(option.Dig("apply_defaults")) {
		items = []value.Value{&value.Dict{}}
	}
	for _, item := range items {
		if dictOf(item) == nil {
			v.failf("value of '%s' must be of type dict or list of dicts", name)
			continue
		}
		v.options(option, dictOf(item), append(slices.Clone(at), name))
	}
}
