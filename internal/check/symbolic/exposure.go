package symbolic

import (
	"slices"

	"github.com/reeve/reeve/internal/ansible/value"
)

// Exposure is a place where a resource's text is read as code.
type Exposure struct {
	Field string
	// At has no File if the text is not printed on its way.
	At value.Position
	// InBlock says that this is in a YAML block scalar.
	InBlock bool
	// StartsLine says that only indentation comes before it, and Whole that it is all of a command.
	StartsLine, Whole bool
}

// InShell returns where a resource's text is in g, a command line, without the quote filter.
func (g *Value) InShell() []Exposure {
	s := &scanner{shell: true, done: map[scanned]cursor{}}
	s.scan(g, cursor{}, Place{})
	for i := range s.found {
		s.found[i].Whole = g.isOneField()
	}
	return s.found
}

func (g *Value) isOneField() bool {
	switch {
	case g == nil:
		return false
	case g.form == printed, g.form == joined && len(g.parts) == 1:
		return g.parts[0].isOneField()
	}
	return g.form == input
}

// InYAML returns where a resource's text stands without quotes in g, which is read as YAML.
// A field that is the whole text is YAML on purpose, and is not among them.
func (g *Value) InYAML() []Exposure {
	s := &scanner{done: map[scanned]cursor{}}
	s.document(g, Place{})
	return s.found
}

type scanner struct {
	shell bool
	done  map[scanned]cursor
	found []Exposure
}

// scanned is a value at a place in a text. A whole document has no cursor.
type scanned struct {
	value *Value
	from  cursor
	at    Place
	whole bool
}

func (s *scanner) document(g *Value, at Place) {
	key := scanned{value: g, at: at, whole: true}
	if _, done := s.done[key]; done || g == nil {
		return
	}
	s.done[key] = cursor{}
	switch g.form {
	case joined:
		if g.words {
			s.scan(g, cursor{}, at)
		}
	case printed, either, derived, list:
		for _, part := range g.parts {
			s.document(part, g.within(at))
		}
	}
}

// within returns the place to mend for what is inside g: the innermost in a
// template file, or else the outermost, which is the task's own.
func (g *Value) within(outer Place) Place {
	if g.form == printed && (g.place.InFile || outer.File == "") {
		return g.place
	}
	return outer
}

// scan reads g as text, and returns where that leaves the reader.
func (s *scanner) scan(g *Value, c cursor, at Place) cursor {
	if g == nil || g.form == unknown {
		return c.read("x")
	}
	if g.form == constant {
		if s.shell {
			return c
		}
		return c.read(g.written)
	}
	key := scanned{value: g, from: c, at: at}
	if _, done := s.done[key]; !done {
		s.done[key] = s.scanParts(g, c, g.within(at))
	}
	return s.done[key]
}

func (s *scanner) scanParts(g *Value, c cursor, at Place) cursor {
	switch g.form {
	case input:
		s.expose(g.field, c, at)
	case joined, printed:
		for _, part := range g.parts {
			c = s.scan(part, c, at)
		}
		return c
	case either:
		end := c
		for _, part := range slices.Backward(g.parts) {
			end = s.scan(part, c, at)
		}
		return end
	case encoded:
		next := c.read("x")
		if s.shell && g.encoding != Quoted {
			s.scan(g.parts[0], c, at)
		} else if !s.shell && g.encoding == Indented && next.quote == 0 && !next.block {
			s.document(g.parts[0], at)
		}
	case derived:
		for _, part := range g.parts {
			s.scan(part, c, at)
		}
	case list, dict, parsed:
		// Python prints the strings of a list or dict in quotes, which YAML knows and a shell does not.
		for _, part := range g.parts {
			if s.shell {
				s.scan(part, c, at)
			}
		}
	}
	return c.read("x")
}

func (s *scanner) expose(f *Field, before cursor, at Place) {
	c := before.read("x")
	if !harmless(f.schema) && (s.shell || c.quote == 0 && !f.structured()) {
		s.found = append(s.found, Exposure{Field: f.Path, At: at.Position, InBlock: c.block,
			StartsLine: before.last == 0})
	}
}
