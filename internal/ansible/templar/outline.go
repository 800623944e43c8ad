package templar

import (
	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/value"
)

func (s *script) outline() *jinja.Part {
	if err := s.compile(); err != nil {
		return &jinja.Part{Form: jinja.FormFault, Position: s.source.Start, Err: err}
	}
	return s.template.Outline()
}

// Outline returns that of the file, read with a syntax.
func (f *File) Outline(syntax jinja.Syntax) *jinja.Part { return f.script(syntax).outline() }

// Outline returns that of the condition.
func (c *Condition) Outline() *jinja.Part {
	if c.script == nil {
		return &jinja.Part{Value: c.raw}
	}
	return c.script.outline()
}

// Outline returns the value as if it were one template.
func (p *Program) Outline() *jinja.Part {
	if p.script != nil {
		return p.script.outline()
	}
	if p.Constant() {
		return &jinja.Part{Value: p.raw}
	}
	whole, width := &jinja.Part{Form: jinja.FormList}, 1
	items, _ := value.Items(p.raw)
	if dict, ok := p.raw.(*value.Dict); ok {
		whole.Form, width = jinja.FormDict, 2
		for key, item := range dict.All() {
			items = append(items, key, item)
		}
	}
	for _, item := range items {
		whole.Parts = append(whole.Parts, &jinja.Part{Value: item})
	}
	for _, part := range p.parts {
		whole.Parts[(part.index+1)*width-1] = part.program.Outline()
	}
	return whole
}
