package lookup

import (
	"cmp"
	"context"
	"fmt"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/py/pyini"
	"github.com/reeve/reeve/internal/ansible/py/pyre"
	"github.com/reeve/reeve/internal/ansible/value"
)

var iniOptions = options{
	{Name: "file", Type: module.Str, Default: "ansible.ini"},
	{Name: "type", Type: module.Str, Default: "ini", Choices: []string{"ini", "properties"}},
	{Name: "section", Type: module.Str, Default: "global"},
	{Name: "re", Type: module.Bool},
	{Name: "default", Default: ""},
	{Name: "case_sensitive", Type: module.Bool},
	{Name: "allow_no_value", Aliases: []string{"allow_none"}, Type: module.Bool},
	{Name: "interpolation", Type: module.Bool, Default: true},
	{Name: "encoding", Type: module.Str},
}

func ini(ctx context.Context, call *module.LookupCall, term string) ([]value.Value, error) {
	key, args, err := iniOptions.parseTerm(ctx, call, term)
	if err != nil {
		return nil, err
	}
	if key == "" {
		return nil, module.Failf("No key to lookup was provided as first term with in string inline options: %s", term)
	}
	section, err := readSection(call, args)
	if err != nil {
		return nil, err
	}
	keys := []string{key}
	if args.Bool("re") {
		if keys, err = matchingKeys(section, key); err != nil {
			return nil, err
		}
	} else if !section.Has(key) {
		return fallback(args), nil
	}
	var found []value.Value
	for _, key := range keys {
		text, valued := section.Raw(key)
		if args.Bool("interpolation") {
			if text, err = section.Expand(text); err != nil {
				return nil, fmt.Errorf("%s: %w", args.Str("file"), err)
			}
		}
		if valued {
			found = append(found, text)
		}
	}
	return found, nil
}

func readSection(call *module.LookupCall, args module.Args) (*pyini.Section, error) {
	text, err := readEncoded(call, args)
	if err != nil {
		return nil, err
	}
	dialect := pyini.Options{KeepCase: args.Bool("case_sensitive"), AllowNoValue: args.Bool("allow_no_value")}
	if args.Str("type") == "properties" {
		dialect.FirstSection = "java_properties"
	}
	file, err := pyini.Parse(args.Str("file"), text, dialect)
	if err != nil {
		return nil, err
	}
	name := cmp.Or(dialect.FirstSection, args.Str("section"))
	section, found := file.Section(name)
	if !found {
		return nil, module.Failf("No section '%s' in %s", name, args.Str("file"))
	}
	return section, nil
}

func matchingKeys(section *pyini.Section, pattern string) (keys []string, err error) {
	re, err := pyre.CompileAnchored(pattern, 0, pyre.AtStart)
	if err != nil {
		return nil, err
	}
	for _, key := range section.Keys {
		matches, err := re.Matches(key)
		if err != nil {
			return nil, err
		}
		if matches {
			keys = append(keys, key)
		}
	}
	return keys, nil
}
