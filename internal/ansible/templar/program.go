package templar

import (
	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/py/pyyaml"
	"github.com/reeve/reeve/internal/ansible/value"
)

// Program is a value whose templates have been found. Each is parsed when it
// first runs, and that is when a syntax error shows. Runs may share a Program.
type Program struct {
	raw    value.Value
	at     value.Position
	script *script
	// parts are the items or entries of raw that hold templates.
	parts []part
	// traits are those of a constant.
	traits traits
}

type part struct {
	index   int
	program *Program
}

// Compile prepares a value. Its faults are reported at the given position.
func (e *Engine) Compile(v value.Value, at value.Position) *Program { return e.program(v, nil, at) }

// CompileNode prepares a value from a YAML file, with the position of each of its strings.
func (e *Engine) CompileNode(node *pyyaml.Node) *Program {
	return e.program(node.Value, node, node.Position)
}

func (e *Engine) program(v value.Value, node *pyyaml.Node, at value.Position) *Program {
	p := &Program{raw: v, at: at, traits: (&scan{}).of(v)}
	if p.traits&templated == 0 {
		return p
	}
	add := func(index int, item value.Value) {
		inner := e.program(item, child(node, index), at)
		if !inner.Constant() {
			p.parts = append(p.parts, part{index, inner})
		}
	}
	switch v := v.(type) {
	case string:
		p.script = e.inline(jinja.Source{Text: v, Start: textStart(node, at)}, false)
	case *value.Dict:
		for i, entry := range v.Entries() {
			add(i, entry.Value)
		}
	default:
		items, _ := value.Items(v)
		for i, item := range items {
			add(i, item)
		}
	}
	return p
}

func child(node *pyyaml.Node, index int) *pyyaml.Node {
	switch {
	case node == nil:
		return nil
	case index < len(node.Items):
		return node.Items[index]
	case index < len(node.Fields):
		return node.Fields[index].Value
	}
	return nil
}

// textStart is where a scalar's text begins, past its quote or block header.
func textStart(node *pyyaml.Node, fallback value.Position) value.Position {
	if node == nil {
		return fallback
	}
	start := node.Position
	switch node.Style {
	case '\'', '"':
		start.Column++
	case '|', '>':
		start.Line, start.Column = start.Line+1, 0
	}
	return start
}

// Raw returns the value as it was written.
func (p *Program) Raw() value.Value { return p.raw }

// Position returns where the value was written.
func (p *Program) Position() value.Position { return p.at }

// Constant reports whether the value holds no template, so that running it gives [Program.Raw].
func (p *Program) Constant() bool { return p.traits&templated == 0 }

// List parses every template in the value.
func (p *Program) List() (listing Listing) {
	p.list(&listing)
	return listing
}

func (p *Program) list(listing *Listing) {
	listing.add(p.script)
	for _, part := range p.parts {
		part.program.list(listing)
	}
}

// Run returns the program's value with its templates evaluated. Faults are
// *value.SourceError, and wrap a *value.Undefined if that is their cause.
func (t *Templar) Run(p *Program) (value.Value, error) {
	if p.script != nil {
		return t.evaluate(p.script)
	}
	if p.Constant() {
		return p.raw, nil
	}
	if encrypted, ok := p.raw.(value.Encrypted); ok {
		return t.decrypt(encrypted)
	}
	if dict, ok := p.raw.(*value.Dict); ok {
		result := dict.Clone()
		for _, part := range p.parts {
			v, err := t.Run(part.program)
			if err != nil {
				return nil, err
			}
			result.Set(dict.Entries()[part.index].Key, v)
		}
		return result, nil
	}
	raw, _ := value.Items(p.raw)
	items := append([]value.Value(nil), raw...)
	for _, part := range p.parts {
		var err error
		if items[part.index], err = t.Run(part.program); err != nil {
			return nil, err
		}
	}
	return value.NewList(items...), nil
}

// Template is [Templar.Run] for a value that was not compiled beforehand.
func (t *Templar) Template(v value.Value) (value.Value, error) {
	if t.traitsOf(v)&templated == 0 {
		return v, nil
	}
	switch v := v.(type) {
	case string:
		return t.evaluate(t.engine.meet(metKey{text: v}))
	case value.Encrypted:
		return t.decrypt(v)
	case *value.Dict:
		result := value.NewDict(v.Len())
		for key, raw := range v.All() {
			item, err := t.Template(raw)
			if err != nil {
				return nil, err
			}
			result.Set(key, item)
		}
		return result, nil
	}
	raw, _ := value.Items(v)
	items := make([]value.Value, len(raw))
	for i := range raw {
		var err error
		if items[i], err = t.Template(raw[i]); err != nil {
			return nil, err
		}
	}
	return value.NewList(items...), nil
}

func (t *Templar) decrypt(encrypted value.Encrypted) (value.Value, error) {
	plain, err := t.host.Decrypt(string(encrypted))
	return value.Secret(&value.Text{S: plain, Class: value.Decrypted, Cipher: &encrypted}), err
}
