package check

import (
	"maps"
	"slices"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/check/symbolic"
)

// withOptions returns the scope of a template that a lookup or module renders.
func (s scope) withOptions(option func(key string) *symbolic.Value) scope {
	s = s.inner()
	s.syntax = jinja.Syntax{}
	for key, setting := range map[string]*string{
		"variable_start_string": &s.syntax.VariableStart, "variable_end_string": &s.syntax.VariableEnd,
		"block_start_string": &s.syntax.BlockStart, "block_end_string": &s.syntax.BlockEnd,
		"comment_start_string": &s.syntax.CommentStart, "comment_end_string": &s.syntax.CommentEnd,
	} {
		if text, ok := option(key).Literal(); ok {
			*setting = value.Str(text)
		}
	}
	for _, vars := range option("template_vars").Alternatives() {
		for _, name := range vars.Keys() {
			s.locals[name] = vars.Member(name)
		}
	}
	return s
}

// templates renders each that a name can mean.
func (s scope) templates(name *symbolic.Value, use fileUse) *symbolic.Value {
	var all []*symbolic.Value
	for _, file := range s.find("templates", name, use) {
		all = append(all, s.inner().render(file, use.at))
	}
	if len(all) == 0 {
		return symbolic.Unknown
	}
	return symbolic.Either(all...)
}

func (s scope) render(file match, at value.Position) *symbolic.Value {
	s.doubt = max(s.doubt, reachIf(file.unsure))
	if s.rendering[file.path] || s.depth >= mostDepth {
		return symbolic.Unknown
	}
	template, err := s.engine.TemplateFile(file.path)
	if err != nil {
		s.fault(syntaxError, err, at, s.reach())
		return symbolic.Unknown
	}
	s.file, s.rendering[file.path] = file.path, true
	s.depth++
	defer func() { s.rendering[file.path] = false; s.depth-- }()
	return s.evaluate(s.outline(templateFile{template, s.syntax}))
}

// include is {% include %}, or {% import %}, which gives the names that the file sets.
func (s scope) include(p *jinja.Part) *symbolic.Value {
	reads := *s.reads
	name := s.evaluate(p.Parts[0])
	_, several := name.Items()
	use := fileUse{at: s.place(p.Position), fixed: reads == *s.reads, optional: several || p.Value == true}
	if p.Form == jinja.FormInclude {
		return s.templates(name.Flatten(), use)
	}
	inner := s.inner()
	for _, file := range s.find("templates", name, use) {
		inner.render(file, use.at)
	}
	names := slices.Sorted(maps.Keys(inner.locals))
	items := make([]*symbolic.Value, len(names))
	for i, name := range names {
		items[i] = inner.locals[name]
	}
	return symbolic.Dict(names, items)
}
