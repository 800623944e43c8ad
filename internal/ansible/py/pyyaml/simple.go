package pyyaml

import (
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/reeve/reeve/internal/ansible/value"
)

const (
	// simpleDepth is the nesting past which the library takes over.
	simpleDepth = 64
	// simpleKeyBytes is safely below the 1024 characters that YAML allows a key.
	simpleKeyBytes = 500
)

// simpleReader reads the YAML that manifests are written in, straight to
// values: block collections, one-line scalars and flow collections, and literal
// blocks. At anything else, faults included, it gives up, and the library
// decides. A fuzz target holds the two equal.
type simpleReader struct {
	*source
	pos, lineStart int
	// indent is the column of pos, which is on a line's content; -1 at a document's end.
	indent int
	depth  int
	// stack holds the items, or keys and values, of the open collections.
	stack []value.Value
}

var simpleReaders = sync.Pool{New: func() any { return new(simpleReader) }}

func readSimple(src *source) (documents []value.Value, ok bool) {
	if !simpleCharacters(src.text) {
		return nil, false
	}
	r := simpleReaders.Get().(*simpleReader)
	r.source = src
	documents, ok = r.documents()
	clear(r.stack)
	*r = simpleReader{stack: r.stack[:0]}
	simpleReaders.Put(r)
	return documents, ok
}

// simpleCharacters reports whether text is all printable, with no white space but space and LF.
func simpleCharacters(text string) bool {
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c-' ' <= '~'-' ' || c == '\n' {
			continue
		}
		r, width := utf8.DecodeRuneInString(text[i:])
		if r < 0xA0 || r == 0x2028 || r == 0x2029 || r == 0xFEFF || r >= utf8.RuneError && r <= 0xFFFF {
			return false
		}
		i += width - 1
	}
	return true
}

// peek returns the byte at i, with the end of the text read as the end of a line.
func (r *simpleReader) peek(i int) byte {
	if i < len(r.text) {
		return r.text[i]
	}
	return '\n'
}

func (r *simpleReader) endOfLine(i int) int {
	n := strings.IndexByte(r.text[i:], '\n')
	if n >= 0 {
		return i + n
	}
	return len(r.text)
}

func (r *simpleReader) skipSpaces() {
	for r.pos < len(r.text) && r.text[r.pos] == ' ' {
		r.pos++
	}
}

// nextContent moves from the start of a line to the next thing that is not a comment.
func (r *simpleReader) nextContent() {
	for r.pos < len(r.text) {
		r.lineStart = r.pos
		r.skipSpaces()
		switch r.peek(r.pos) {
		case '#':
			r.pos = r.endOfLine(r.pos) + 1
		case '\n':
			r.pos++
		default:
			r.indent = r.pos - r.lineStart
			if r.indent == 0 && documentMarkerAt(r.text, r.pos) {
				r.indent = -1
			}
			return
		}
	}
	r.pos, r.indent = len(r.text), -1
}

// atLineEnd skips spaces, and reports whether at most a comment is left of the line.
func (r *simpleReader) atLineEnd() bool {
	r.skipSpaces()
	c := r.peek(r.pos)
	return c == '\n' || c == '#' && r.text[r.pos-1] == ' '
}

// endLine moves to the next line's content, if this line has no more.
func (r *simpleReader) endLine() bool {
	if !r.atLineEnd() {
		return false
	}
	if r.peek(r.pos) != '\n' {
		r.pos = r.endOfLine(r.pos)
	}
	r.pos++
	r.nextContent()
	return true
}

func (r *simpleReader) documents() (documents []value.Value, ok bool) {
	for r.nextContent(); r.pos < len(r.text); {
		if r.indent < 0 {
			isStart := r.text[r.pos] == '-'
			r.pos += 3
			if !isStart || !r.endLine() {
				return nil, false
			}
		}
		var document value.Value
		if r.indent >= 0 {
			document, ok = r.block(-1)
			if !ok || r.indent >= 0 {
				return nil, false
			}
		}
		documents = append(documents, document)
	}
	return documents, true
}

func (r *simpleReader) atIndicator(c byte) bool {
	return r.peek(r.pos) == c && r.peek(r.pos+1) <= ' '
}

// block reads the node at pos, which may be a block collection, within one at column parent.
func (r *simpleReader) block(parent int) (v value.Value, ok bool) {
	r.depth++
	if r.depth > simpleDepth {
		return nil, false
	}
	start := r.pos
	c := r.text[start]
	switch {
	case r.atIndicator('-'):
		v, ok = r.sequence(start - r.lineStart)
	case c == '[' || c == '{' || c == '|':
		v, ok = r.inline(parent)
	default:
		v, ok = r.scalar(false)
		if ok && r.atIndicator(':') {
			v, ok = r.mapping(v, start)
		} else if ok {
			ok = r.endLine()
		}
	}
	r.depth--
	return v, ok
}

// inline reads the node after a key's colon, and moves to the next line.
func (r *simpleReader) inline(parent int) (value.Value, bool) {
	if r.text[r.pos] == '|' {
		return r.literal(parent)
	}
	v, ok := r.flow(false)
	return v, ok && r.endLine()
}

func (r *simpleReader) sequence(column int) (value.Value, bool) {
	base := len(r.stack)
	for r.indent = column; r.indent == column && r.atIndicator('-'); {
		r.pos++
		var item value.Value
		if !r.endLine() || r.indent > column {
			var ok bool
			item, ok = r.block(column)
			if !ok {
				return nil, false
			}
		}
		r.stack = append(r.stack, item)
	}
	return r.popList(base), r.indent <= column
}

// mapping reads a block mapping whose first key, which began at start, has been read.
func (r *simpleReader) mapping(key value.Value, start int) (value.Value, bool) {
	column, base := start-r.lineStart, len(r.stack)
	for ok := true; ok && r.atIndicator(':') && r.pos-start < simpleKeyBytes; key, ok = r.scalar(false) {
		r.pos++
		var item value.Value
		switch {
		case !r.endLine():
			item, ok = r.inline(column)
		case r.indent > column, r.indent == column && r.atIndicator('-'):
			item, ok = r.block(column)
		}
		if !ok || r.indent > column {
			break
		}
		r.stack = append(r.stack, key, item)
		if r.indent < column {
			return r.popDict(base), true
		}
		start = r.pos
	}
	return nil, false
}

func (r *simpleReader) popList(base int) *value.List {
	items := make([]value.Value, len(r.stack)-base)
	copy(items, r.stack[base:])
	r.truncate(base)
	return value.NewList(items...)
}

func (r *simpleReader) popDict(base int) *value.Dict {
	dict := value.DictOf(r.stack[base:]...)
	r.truncate(base)
	return dict
}

func (r *simpleReader) truncate(base int) {
	clear(r.stack[base:])
	r.stack = r.stack[:base]
}

// flow reads a scalar or a flow collection that lies on one line.
func (r *simpleReader) flow(inFlow bool) (value.Value, bool) {
	opening := r.peek(r.pos)
	if opening != '[' && opening != '{' {
		return r.scalar(inFlow)
	}
	r.depth++
	if r.depth > simpleDepth {
		return nil, false
	}
	closing, base := opening+2, len(r.stack) // ] follows [ at that distance, as } follows {.
	r.pos++
	for r.skipSpaces(); r.peek(r.pos) != closing; r.skipSpaces() {
		if opening == '{' && !r.flowKey() {
			return nil, false
		}
		item, ok := r.flow(true)
		if !ok {
			return nil, false
		}
		r.stack = append(r.stack, item)
		r.skipSpaces()
		if r.peek(r.pos) == ',' {
			r.pos++
		} else if r.peek(r.pos) != closing {
			return nil, false
		}
	}
	r.pos++
	r.depth--
	if opening == '{' {
		return r.popDict(base), true
	}
	return r.popList(base), true
}

func (r *simpleReader) flowKey() bool {
	start := r.pos
	key, ok := r.scalar(true)
	if !ok || r.peek(r.pos) != ':' || r.pos-start >= simpleKeyBytes {
		return false
	}
	r.stack = append(r.stack, key)
	r.pos++
	r.skipSpaces()
	return true
}
