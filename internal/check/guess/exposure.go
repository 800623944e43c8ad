package guess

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
}

// InShell returns where a resource's text is in g, a command line, without the quote filter.
func (g *Value) InShell() []Exposure {
	s := &scanner{shell: true, done: map[scanned]cursor{}}
	s.scan(g, cursor{}, Place{})
	return s.found
}

// InYAML returns where a resource's text can add keys to g, which is read as YAML.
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
		s.expose(g.field, c.read("x"), at)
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
		if s.shell && g.encoding != Quoted {
			s.scan(g.parts[0], c, at)
		} else if next := c.read("x"); !s.shell && g.encoding == Indented && next.quote == 0 && !next.block {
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

func (s *scanner) expose(f *Field, c cursor, at Place) {
	if !harmless(f.schema) && (s.shell || c.quote == 0 && !f.structured()) {
		s.found = append(s.found, Exposure{Field: f.Path, At: at.Position, InBlock: c.block})
	}
}

// cursor is as much of a YAML reader's state as says whether it is inside quotes or a block scalar.
type cursor struct {
	// quote is the open one, and escaped says that a backslash came last.
	quote   byte
	escaped bool
	// last is the line's latest character that is not a space, and gap says that a space has followed it.
	last byte
	gap  bool
	// plain says that the reader is in a scalar without quotes, where a quote is an ordinary character.
	plain, comment bool
	flow           int
	// indent is the line's, with the dashes of list items. header says that it may begin a block scalar.
	indent        int
	keyed, header bool
	// block says that lines with more than blockIndent belong to a block scalar.
	block       bool
	blockIndent int
}

func (c cursor) read(text string) cursor {
	for i := range len(text) {
		switch char := text[i]; {
		case c.quote != 0:
			c.readQuoted(char)
		case char == '\n':
			c.endLine()
		case char == ' ' || char == '\t':
			if c.gap = true; c.last == 0 || c.last == '-' && !c.plain && !c.block {
				c.indent++
			}
		case c.comment:
		case c.block && (c.last != 0 || c.indent > c.blockIndent):
			c.last = 'x'
		default:
			c.block = false
			c.readPlain(char)
			c.last, c.gap = char, false
		}
	}
	return c
}

func (c *cursor) readQuoted(char byte) {
	if char == c.quote && !c.escaped {
		c.quote = 0
	}
	c.escaped = c.quote == '"' && char == '\\' && !c.escaped
}

func (c *cursor) endLine() {
	if c.header && !c.block {
		if c.block, c.blockIndent = true, c.indent; !c.keyed {
			c.blockIndent = max(c.indent-2, 0)
		}
	}
	*c = cursor{flow: c.flow, block: c.block, blockIndent: c.blockIndent}
}

func (c *cursor) readPlain(char byte) {
	if c.last == ':' && c.gap {
		c.plain, c.keyed = false, true
	}
	switch {
	case char == '#' && (c.gap || c.last == 0):
		c.comment = true
	case c.header:
	case c.flow > 0 && (char == ']' || char == '}'):
		c.flow, c.plain = c.flow-1, false
	case c.flow > 0 && char == ',':
		c.plain = false
	case c.plain:
	case char == '"' || char == '\'':
		c.quote = char
	case char == '[' || char == '{':
		c.flow++
	case char == '|' || char == '>':
		c.header = true
	case char == '-' && !c.keyed:
		c.indent++
	default:
		c.plain = char != ':'
	}
}
