package symbolic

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
		char := text[i]
		switch {
		case c.quote != 0:
			c.readQuoted(char)
		case char == '\n':
			c.endLine()
		case char == ' ' || char == '\t':
			c.gap = true
			if c.last == 0 || c.last == '-' && !c.plain && !c.block {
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
		c.block, c.blockIndent = true, c.indent
		if !c.keyed {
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
