package pyyaml

import (
	"strings"

	"github.com/reeve/reeve/internal/ansible/value"
)

// What a byte can mean in a plain scalar.
const (
	cannotStart = 1 << iota
	mayEndInBlock
	mayEndInFlow
)

var plainClass = func() (class [256]byte) {
	for flag, characters := range map[byte]string{
		cannotStart:   "?:,[]{}#&*!|>%@`<= \n",
		mayEndInBlock: ":#\n",
		mayEndInFlow:  ":#\n,[]{}?",
	} {
		for _, c := range characters {
			class[c] |= flag
		}
	}
	return class
}()

// scalar reads a plain or quoted scalar that lies on one line, and stops right after it.
func (r *simpleReader) scalar(inFlow bool) (value.Value, bool) {
	start := r.pos
	first := r.peek(start)
	if first == '"' || first == '\'' {
		return r.quoted(first)
	}
	if plainClass[first]&cannotStart != 0 ||
		first == '-' && (r.peek(start+1) <= ' ' || inFlow && !isDigit(r.peek(start+1))) {
		return nil, false
	}
	mayEnd := byte(mayEndInBlock)
	if inFlow {
		mayEnd = mayEndInFlow
	}
	text, end := r.text, start
	for ; end < len(text); end++ {
		c := text[end]
		if plainClass[c]&mayEnd == 0 || c == '#' && text[end-1] != ' ' {
			continue
		}
		next := r.peek(end + 1)
		if c != ':' || next <= ' ' {
			break
		} else if inFlow && plainClass[next]&mayEndInFlow != 0 {
			return nil, false
		}
	}
	for text[end-1] == ' ' {
		end--
	}
	r.pos = end
	v, isStr, err := resolve(text[start:end])
	if !isStr {
		return v, err == nil
	}
	if len(r.spans) == 0 {
		return r.str(text[start:end], nil), true
	}
	return r.str(text[start:end], r.verbatimSpans(start, end, 0)), true
}

// str returns the value of the scalar that ends at pos.
func (r *simpleReader) str(s string, spans []value.Span) value.Value {
	if len(spans) == 0 && (!r.unsafe || r.peek(r.pos) == ':' && strings.IndexByte(s, '{') < 0) {
		return value.Intern(s)
	}
	return r.newText(s, spans)
}

// quoted reads a quoted scalar that has no escapes but the common ones.
func (r *simpleReader) quoted(quote byte) (value.Value, bool) {
	start := r.pos + 1
	end := closingQuote(r.text, start, quote)
	body := r.text[start:end]
	if end == len(r.text) || strings.IndexByte(body, '\n') >= 0 {
		return nil, false
	}
	r.pos = end + 1
	ok := true
	if quote == '\'' {
		body = strings.ReplaceAll(body, "''", "'")
	} else if strings.IndexByte(body, '\\') >= 0 {
		body, ok = unescape(body)
	}
	return r.str(body, r.quotedSpans(body, start, end, quote)), ok
}

func unescape(body string) (string, bool) {
	var text strings.Builder
	text.Grow(len(body))
	for i := 0; i < len(body); i++ {
		c := body[i]
		if c == '\\' {
			i++
			which := strings.IndexByte(`"\/nrt`, body[i])
			if which < 0 {
				return "", false
			}
			c = "\"\\/\n\r\t"[which]
		}
		text.WriteByte(c)
	}
	return text.String(), true
}

// literal reads a | or |- block whose first line has text, and moves to the next content.
func (r *simpleReader) literal(parent int) (value.Value, bool) {
	r.pos++
	strip := r.peek(r.pos) == '-'
	if strip {
		r.pos++
	}
	if r.pos >= len(r.text) || r.text[r.pos] != '\n' {
		return nil, false
	}
	start := r.pos + 1
	r.pos = start
	r.skipSpaces()
	indent := r.pos - start
	if indent <= max(parent, 0) || r.peek(r.pos) == '\n' {
		return nil, false
	}
	var text strings.Builder
	for r.pos = start; r.pos < len(r.text); {
		line := r.text[r.pos:min(r.endOfLine(r.pos)+1, len(r.text))]
		if strings.TrimLeft(line, " ") == "" {
			return nil, false // A last line of spaces alone has rules of its own.
		}
		spaces := min(len(line)-len(strings.TrimLeft(line, " ")), indent)
		if spaces < indent && line[spaces:] != "\n" {
			break
		}
		text.WriteString(line[spaces:])
		r.pos += len(line)
	}
	scalar := text.String()
	kept := len(strings.TrimRight(scalar, "\n"))
	if strip {
		scalar = scalar[:kept]
	} else if kept < len(scalar) {
		scalar = scalar[:kept+1]
	}
	r.nextContent()
	spans := r.unquotedSpans(scalar, start, '|')
	if !r.unsafe && len(spans) == 0 {
		return scalar, true
	}
	return r.newText(scalar, spans), true
}
