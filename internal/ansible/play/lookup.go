package play

import (
	"context"
	"errors"
	"fmt"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/py/pyre"
	"github.com/reeve/reeve/internal/ansible/redact"
	"github.com/reeve/reeve/internal/ansible/templar"
	"github.com/reeve/reeve/internal/ansible/value"
)

func (s *scope) callLookup(c *jinja.Call, wantList bool) (value.Value, error) {
	name := c.Str("_lookup")
	if err := c.Err(); err != nil {
		return nil, err
	}
	lookup, err := s.lookup(name)
	if err != nil {
		return nil, err
	}
	terms, err := s.lookupTerms(c.Rest)
	if err != nil {
		return nil, err
	}
	items, err := s.runLookup(lookup, terms, c.Keywords)
	if err != nil {
		return s.lookupFailed(name, value.Caught(err), c.Str("errors"), wantList)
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
func (s *scope) lookupTerms(given []value.Value) ([]value.Value, error) {
	terms := make([]value.Value, len(given))
	for i, term := range given {
		survey, err := value.Inspect(term)
		if err == nil && survey.Undefined != nil {
			err = survey.Undefined
		}
		if err == nil {
			terms[i], err = s.templar.Template(term)
		}
		if err != nil {
			return nil, err
		}
	}
	return terms, nil
}

// lookupFailed applies a lookup's errors argument, which covers neither undefined variables nor limits.
func (s *scope) lookupFailed(name string, err error, policy string, wantList bool) (value.Value, error) {
	_, overLimit := errors.AsType[*value.LimitError](err)
	if _, isLocated := errors.AsType[*value.SourceError](err); !isLocated && !isUndefined(err) {
		err = module.Failf("the %s lookup failed: %w", name, err)
	}
	if policy != "warn" && policy != "ignore" || overLimit || isUndefined(err) || s.ctx.Err() != nil {
		return nil, err
	}
	s.shared.Record.Doubt("a lookup failed, and its errors argument hid that")
	if policy == "warn" {
		s.Warn(err.Error())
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
			return &value.Text{S: text.S, Spans: text.Spans, Verbatim: text.Verbatim}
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

func (s *scope) runLookup(lookup *module.Lookup, terms []value.Value, options *value.Dict) ([]value.Value, error) {
	if s.noLookups {
		return nil, errNotKnown
	}
	// As in Ansible, a task's environment is for its module and not for its lookups.
	call := &module.LookupCall{Terms: terms, Options: options, DryRun: s.options.DryRun, Task: s}
	if lookup.Check != nil {
		if err := lookup.Check(call); err != nil {
			return nil, err
		}
	}
	ctx := s.ctx
	if lookup.Outside && (lookup.InProcess == nil || !lookup.InProcess(terms)) {
		if s.options.DryRun && s.options.Unanswered == nil {
			s.holdBack(lookup.Name)
			return []value.Value{""}, nil
		}
		ctx = s.commands
		defer s.shared.ActedOutside()
		defer s.engine.project.round.Add(1)
	}
	unanswered := s.unanswered()
	var decrypted value.Tuple
	call.ReadFile = func(name string) (string, error) {
		text, encrypted, err := s.readDataFile(name)
		if encrypted {
			decrypted = append(decrypted, value.Secret(text))
		}
		return text, err
	}
	found, err := lookup.Run(ctx, call)
	if s.unanswered() > unanswered {
		s.holdBack(lookup.Name)
		return []value.Value{""}, nil
	}
	if err != nil {
		return nil, redact.Error(err, value.Tuple(terms), options, decrypted)
	}
	if decrypted != nil {
		found = value.Secret(value.Tuple(found)).(value.Tuple)
	}
	return s.traceLookup(lookup, call, found), nil
}

func (s *scope) readDataFile(name string) (text string, encrypted bool, err error) {
	path, err := s.FindFile("files", name)
	if err != nil {
		return "", false, err
	}
	asText := func(data []byte) (string, error) { return string(data), nil }
	text, err = s.engine.dataFiles.load(&s.engine.project, path, path, s.wrote, asText)
	_, encrypted = s.engine.project.encrypted.get(path)
	if encrypted {
		s.shared.Secrets().Add(text)
	}
	return text, encrypted, err
}

func ownLookups() []*module.Lookup {
	return []*module.Lookup{
		{Name: builtin + "template", Check: module.TermsArePaths, Run: templateLookup},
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
			if options.Vars == nil && v != nil {
				return nil, fmt.Errorf("template_vars must be a dictionary, not a %s", value.TypeName(v))
			}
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
		if rendered[i], err = call.Task.(*scope).render(value.Str(term), options); err != nil {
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
			return nil, notAString(term)
		}
		v, err := call.Task.Var(name)
		if err != nil {
			return nil, err
		}
		if undefined, ok := v.(*value.Undefined); ok {
			v = call.Options.Dig("default")
			if v == nil {
				message := fmt.Sprintf("No variable found with this name: %s: %s", name, undefined.Message)
				return nil, &value.Undefined{Message: message, Name: undefined.Name}
			}
		}
		found[i] = v
	}
	return found, nil
}

func varnamesLookup(_ context.Context, call *module.LookupCall) ([]value.Value, error) {
	var found []value.Value
	names := call.Task.(*scope).variableNames()
	for _, term := range call.Terms {
		text, ok := value.AsString(term)
		if !ok {
			return nil, notAString(term)
		}
		pattern, err := pyre.Compile(text, 0)
		if err != nil {
			return nil, module.Failf(`Unable to use "%s" as a search parameter: %w`, text, err)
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

func notAString(term value.Value) error {
	return module.Failf(`Invalid setting identifier, "%s" is not a string, it is a %s`,
		value.Str(term), value.TypeName(term))
}
