package play

import (
	"context"
	"errors"
	"fmt"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/pyre"
	"github.com/reeve/reeve/internal/ansible/templar"
	"github.com/reeve/reeve/internal/ansible/value"
)

func (r *run) callLookup(c *jinja.Call, wantList bool) (value.Value, error) {
	name := c.Str("name")
	if err := c.Err(); err != nil {
		return nil, err
	}
	lookup, err := r.lookup(name)
	if err != nil {
		return nil, err
	}
	terms, err := r.lookupTerms(c.Rest)
	if err != nil {
		return nil, err
	}
	items, err := r.runLookup(lookup, terms, c.Keywords)
	if err != nil {
		return r.lookupFailed(name, err, c.Str("errors"), wantList)
	}
	if c.Bool("allow_unsafe") {
		return value.NewList(items...), nil
	}
	if wantList || len(items) == 0 {
		return value.MarkUnsafe(value.NewList(items...)), nil
	}
	return joinFound(items), nil
}

// lookupTerms renders a lookup's arguments again, as Ansible does.
func (r *run) lookupTerms(given []value.Value) ([]value.Value, error) {
	terms := make([]value.Value, len(given))
	for i, term := range given {
		survey, err := value.Inspect(term)
		if err == nil && survey.Undefined != nil {
			err = survey.Undefined
		}
		if err == nil {
			terms[i], err = r.templar.Template(term)
		}
		if err != nil {
			return nil, err
		}
	}
	return terms, nil
}

// lookupFailed applies a lookup's errors argument, which covers neither undefined variables nor limits.
func (r *run) lookupFailed(name string, err error, policy string, wantList bool) (value.Value, error) {
	_, overLimit := errors.AsType[*value.LimitError](err)
	if _, isLocated := errors.AsType[*value.SourceError](err); !isLocated && !isUndefined(err) {
		err = fmt.Errorf("the %s lookup failed: %w", name, err)
	}
	if policy != "warn" && policy != "ignore" || overLimit || isUndefined(err) || r.ctx.Err() != nil {
		return nil, err
	}
	if policy == "warn" {
		r.Warn(err.Error())
	}
	if wantList {
		return value.NewList(), nil
	}
	return nil, nil
}

// joinFound is lookup()'s result: strings joined with commas, or else the one item or the list.
func joinFound(items []value.Value) value.Value {
	if len(items) == 1 {
		if text, ok := items[0].(*value.Text); ok && text.Safe {
			return &value.Text{S: text.S, Verbatim: text.Verbatim}
		}
		return value.MarkUnsafe(items[0])
	}
	var joined value.Builder
	for i, item := range items {
		if i > 0 {
			joined.WriteString(",")
		}
		switch item := item.(type) {
		case string:
			joined.WriteString(item)
		case *value.Text:
			joined.WriteText(item)
		default:
			return value.MarkUnsafe(value.NewList(items...))
		}
	}
	return value.MarkUnsafe(joined.Value())
}

func (r *run) runLookup(lookup *module.Lookup, terms []value.Value, options *value.Dict) ([]value.Value, error) {
	if r.walking {
		return nil, errNotKnown
	}
	if lookup.Outside && (lookup.InProcess == nil || !lookup.InProcess(terms)) {
		if r.options.DryRun {
			r.holdBack(lookup.Name)
			return []value.Value{""}, nil
		}
		defer r.actedOutside()
	}
	// As in Ansible, a task's environment is for its module and not for its lookups.
	return lookup.Run(r.ctx, &module.LookupCall{Terms: terms, Options: options, DryRun: r.options.DryRun, Task: r, ReadFile: r.readDataFile})
}

func (r *run) readDataFile(name string) (string, error) {
	path, err := r.FindFile("files", name)
	if err != nil {
		return "", err
	}
	return r.engine.dataFiles.load(&r.engine.project, path, path, r.wrote, func(data []byte) (string, error) { return string(data), nil })
}

func ownLookups() []*module.Lookup {
	return []*module.Lookup{
		{Name: builtin + "template", Run: templateLookup},
		{Name: builtin + "vars", Run: varsLookup},
		{Name: builtin + "varnames", Run: varnamesLookup},
	}
}

func templateLookup(_ context.Context, call *module.LookupCall) ([]value.Value, error) {
	options := templar.FileOptions{Lookup: true, Convert: true}
	for key, v := range call.Options.All() {
		text, _ := value.AsString(v)
		switch key {
		case "convert_data":
			options.Convert, _ = module.ParseBool(v)
		case "jinja2_native":
			options.Native, _ = module.ParseBool(v)
		case "template_vars":
			options.Vars, _ = v.(*value.Dict)
		case "variable_start_string":
			options.Syntax.VariableStart = text
		case "variable_end_string":
			options.Syntax.VariableEnd = text
		case "comment_start_string":
			options.Syntax.CommentStart = text
		case "comment_end_string":
			options.Syntax.CommentEnd = text
		case "trim_blocks":
			options.Syntax.NoTrimBlocks = !value.Truthy(v)
		}
	}
	rendered := make([]value.Value, len(call.Terms))
	for i, term := range call.Terms {
		var err error
		if rendered[i], err = call.Task.(*run).render(value.Str(term), options); err != nil {
			return nil, err
		}
	}
	return rendered, nil
}

func varsLookup(_ context.Context, call *module.LookupCall) ([]value.Value, error) {
	found := make([]value.Value, len(call.Terms))
	for i, term := range call.Terms {
		name, ok := value.AsString(term)
		if !ok {
			return nil, fmt.Errorf("a variable's name must be a string, not a %s", value.TypeName(term))
		}
		v, err := call.Task.Var(name)
		if err != nil {
			return nil, err
		}
		if undefined, ok := v.(*value.Undefined); ok {
			if v = call.Options.Dig("default"); v == nil {
				return nil, undefined
			}
		}
		found[i] = v
	}
	return found, nil
}

func varnamesLookup(_ context.Context, call *module.LookupCall) ([]value.Value, error) {
	var found []value.Value
	names := call.Task.(*run).variableNames()
	for _, term := range call.Terms {
		text, ok := value.AsString(term)
		if !ok {
			return nil, fmt.Errorf("a pattern must be a string, not a %s", value.TypeName(term))
		}
		pattern, err := pyre.Compile(text, 0)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if matches, err := pattern.Matches(name); err != nil {
				return nil, err
			} else if matches {
				found = append(found, name)
			}
		}
	}
	return found, nil
}
