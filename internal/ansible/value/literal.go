package value

import (
	"errors"
	"strconv"
	"strings"
	"unicode/utf8"
)

// maxLiteralDepth is how deeply Python's parser lets brackets nest.
const maxLiteralDepth = 200

// Literal is Python's ast.literal_eval of a str. With json, the names true,
// false and null count too. The strings found in a *Text are Text, with its spans.
// A resource's text stays inside the quotes around it. Outside quotes it must be
// one value, or the str is no literal.
func Literal(source Value, json bool) (Value, bool) {
	p := literalParser{source: Str(source), json: json}
	if text, ok := source.(*Text); ok {
		p.text, p.fields = text, text.Fields()
	}
	p.skipBlankLines()
	rest := p.source[p.at:]
	if strings.HasPrefix(rest, " ") || strings.HasPrefix(rest, "\t") || strings.Contains(p.source, "\x00") {
		return nil, false
	}
	v := p.value()
	if p.accept(',') {
		v = append(Tuple{v}, p.items(0)...)
	}
	p.depth++
	p.passFields(len(p.source))
	p.skipSpace()
	if p.failed || p.at < len(p.source) {
		return nil, false
	}
	return v, true
}

type literalParser struct {
	source    string
	text      *Text
	at, depth int
	// fields are the resource's spans that lie ahead.
	fields       []Span
	json, failed bool
}

func (p *literalParser) fail() Value {
	p.failed, p.at = true, len(p.source)
	return nil
}

// skipBlankLines passes the lines that hold at most a comment.
func (p *literalParser) skipBlankLines() {
	for line := range strings.Lines(p.source[p.at:]) {
		text := strings.TrimLeft(line, " \t\f\r\n")
		if text != "" && text[0] != '#' {
			return
		}
		p.at += len(line)
	}
}

// skipSpace passes blanks and comments, and line ends inside brackets.
func (p *literalParser) skipSpace() {
	for p.at < len(p.source) {
		c := p.source[p.at]
		switch {
		case c == ' ' || c == '\t' || c == '\f' || p.depth > 0 && (c == '\n' || c == '\r'):
			p.at++
		case c == '#':
			line, _, _ := strings.Cut(p.source[p.at:], "\n")
			p.at += len(line)
		case strings.HasPrefix(p.source[p.at:], "\\\n"):
			p.at += 2
		default:
			return
		}
	}
}

// peek returns the next byte that counts, or 0 at the end of the line or text.
func (p *literalParser) peek() byte {
	p.skipSpace()
	if p.at < len(p.source) && p.source[p.at] != '\n' {
		return p.source[p.at]
	}
	return 0
}

func (p *literalParser) accept(c byte) bool {
	if p.peek() != c {
		return false
	}
	p.at++
	return true
}

func (p *literalParser) value() Value {
	c := p.peek()
	switch {
	case c == '[' || c == '(' || c == '{':
		return p.bracketed(c)
	case c == '-' || c == '+':
		p.at++
		next := p.peek()
		if !isDecimal(next) && next != '.' {
			return p.fail()
		}
		number := p.number()
		if c == '-' && !p.failed {
			number, _ = Negate(number)
		}
		return number
	case isDecimal(c) || c == '.':
		return p.number()
	}
	if _, ok := p.stringPrefix(); ok {
		return p.strings()
	}
	return p.name()
}

func isWordByte(c byte) bool { return isDecimal(c) || c == '_' || c|0x20 >= 'a' && c|0x20 <= 'z' }

func (p *literalParser) name() Value {
	start := p.at
	for p.at < len(p.source) && isWordByte(p.source[p.at]) {
		p.at++
	}
	name := p.source[start:p.at]
	switch {
	case name == "True" || p.json && name == "true":
		return true
	case name == "False" || p.json && name == "false":
		return false
	case name == "None" || p.json && name == "null":
		return nil
	case name == "set" && p.accept('(') && p.accept(')'):
		return &Set{}
	}
	return p.fail()
}

func (p *literalParser) number() Value {
	start := p.at
	for ; p.at < len(p.source); p.at++ {
		c := p.source[p.at]
		exponentSign := (c == '-' || c == '+') && p.source[p.at-1]|0x20 == 'e'
		if !isWordByte(c) && c != '.' && !exponentSign {
			break
		}
	}
	text := p.source[start:p.at]
	if n, ok := ParseInt(text, 0); ok {
		return n
	}
	if f, ok := ParseFloat(text); ok && strings.ContainsAny(text, ".eE") {
		return f
	}
	return p.fail()
}

func (p *literalParser) bracketed(open byte) Value {
	p.at++
	p.depth++
	defer func() { p.depth-- }()
	switch {
	case p.depth > maxLiteralDepth:
		return p.fail()
	case open == '[':
		return &List{Items: p.items(']')}
	case open == '(' && p.accept(')'):
		return Tuple{}
	case open == '{' && p.accept('}'):
		return &Dict{}
	}
	first := p.value()
	switch {
	case open == '(' && p.accept(')'):
		return first
	case open == '(' && p.accept(','):
		return append(Tuple{first}, p.items(')')...)
	case open == '{' && p.peek() == ':':
		return p.dict(first)
	case open == '{' && (p.accept(',') || p.peek() == '}'):
		if set, err := NewSet(append([]Value{first}, p.items('}')...)); err == nil {
			return set
		}
	}
	return p.fail()
}

// items reads values and commas, and the closing bracket if there is to be one.
func (p *literalParser) items(closing byte) (items []Value) {
	for !p.failed && p.peek() != closing {
		items = append(items, p.value())
		if !p.accept(',') && p.peek() != closing {
			p.fail()
		}
	}
	if closing != 0 {
		p.accept(closing)
	}
	return items
}

func (p *literalParser) dict(key Value) Value {
	dict := &Dict{}
	for p.accept(':') && Hashable(key) {
		dict.Set(key, p.value())
		comma := p.accept(',')
		if p.accept('}') {
			return dict
		}
		if !comma {
			break
		}
		key = p.value()
	}
	return p.fail()
}

// stringPrefix returns the letters before the quote, if a string starts here.
func (p *literalParser) stringPrefix() (string, bool) {
	p.skipSpace()
	ahead := p.source[p.at:min(p.at+3, len(p.source))]
	quote := strings.IndexAny(ahead, `'"`)
	if quote < 0 {
		return "", false
	}
	prefix := strings.ToLower(ahead[:quote])
	switch prefix {
	case "", "u", "r", "b", "br", "rb":
		return prefix, true
	}
	return "", false
}

// strings reads adjacent strings, which make one.
func (p *literalParser) strings() Value {
	var joined Builder
	binary := false
	for prefix, ok := p.stringPrefix(); ok; prefix, ok = p.stringPrefix() {
		p.at += len(prefix)
		binary = strings.Contains(prefix, "b")
		p.quoted(&joined, func(body string) (string, error) {
			if strings.Contains(prefix, "r") {
				return body, nil
			}
			return unescape(body, binary)
		})
	}
	if binary {
		return Bytes(Str(joined.Value()))
	}
	return joined.Value()
}

// quoted reads one string.
func (p *literalParser) quoted(out *Builder, resolve func(string) (string, error)) {
	quote := p.source[p.at : p.at+1]
	rest := p.source[p.at:]
	if len(rest) > 2 && rest[1] == rest[0] && rest[2] == rest[0] && !p.inField(p.at+1) {
		quote = rest[:3]
	}
	start := p.at + len(quote)
	p.passFields(start)
	for i := start; i < len(p.source) && !p.failed; i++ {
		switch {
		case len(p.fields) > 0 && p.fields[0].Start <= i:
			field := p.fields[0]
			p.fields = p.fields[1:]
			if field.Start < i {
				// The role's backslash would take its first character.
				p.fail()
			} else if field.Form == Exact || !isStringBody(p.source[i:field.End], quote) {
				p.writeBody(out, start, i, resolve)
				out.WritePart(p.text, i, field.End)
				start = field.End
			}
			i = field.End - 1
		case p.source[i] == '\\':
			i++
		case strings.HasPrefix(p.source[i:], quote):
			p.at = i + len(quote)
			p.writeBody(out, start, i, resolve)
			return
		case p.source[i] == '\n' && len(quote) == 1:
			p.fail()
		}
	}
	p.fail()
}

// writeBody writes a part of a string's body, with its escapes resolved.
func (p *literalParser) writeBody(out *Builder, start, end int, resolve func(string) (string, error)) {
	body, err := resolve(p.source[start:end])
	switch {
	case err != nil:
		p.fail()
	case p.text == nil:
		out.WriteString(body)
	default:
		out.WriteText(p.text.Cut(start, end).Unescaped(body, func(piece string) string {
			piece, _ = resolve(piece) // Unescaped notices a piece that does not fit the whole.
			return piece
		}))
	}
}

// isStringBody reports whether text can stand between quotes without ending them.
func isStringBody(text, quote string) bool {
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == quote[0], text[i] == '\n' && len(quote) == 1, text[i:] == `\`:
			return false
		case text[i] == '\\':
			i++
		}
	}
	return true
}

// inField reports whether a resource's text starts at i, and not before.
func (p *literalParser) inField(i int) bool {
	found := Overlapping(p.fields, i, i+1)
	return len(found) > 0 && found[0].Start == i
}

// passFields checks the resource's spans that start before end, which no quotes enclose.
func (p *literalParser) passFields(end int) {
	for ; len(p.fields) > 0 && p.fields[0].Start < end; p.fields = p.fields[1:] {
		field := p.fields[0]
		text := p.source[field.Start:field.End]
		if field.Form == Mixed {
			p.fail()
		}
		if field.Form >= Mixed || len(text) == len(p.source) || IsWords(text) && !strings.Contains(text, ":") {
			continue
		}
		_, alone := Literal(text, p.json)
		list, _ := Literal("["+text+"]", p.json)
		items, _ := Items(list)
		if !alone || len(items) != 1 {
			p.fail()
		}
	}
}

// Unescape resolves the backslashes in the body of a Python string.
func Unescape(body string) (string, error) { return unescape(body, false) }

func unescape(body string, binary bool) (string, error) {
	if !strings.Contains(body, `\`) {
		return body, nil
	}
	var out []byte
	for {
		plain, rest, found := strings.Cut(body, `\`)
		out = append(out, plain...)
		if !found {
			return string(out), nil
		}
		r, size, err := escapeAt(rest)
		switch {
		case err != nil:
			return "", err
		case r < 0:
		case binary:
			out = append(out, byte(r))
		default:
			out = utf8.AppendRune(out, r)
		}
		body = rest[size:]
	}
}

// escapeAt reads what follows a backslash. It gives -1 for a continued line.
func escapeAt(text string) (r rune, size int, err error) {
	if text == "" {
		return 0, 0, errors.New(`\ at end of string`)
	}
	if i := strings.IndexByte(`abfnrtv\'"`, text[0]); i >= 0 {
		return rune("\a\b\f\n\r\t\v\\'\""[i]), 1, nil
	}
	if strings.HasPrefix(text, "N{") {
		return 0, 0, errors.New(`\N{name} is not supported: write the character, or its code as \uXXXX`)
	}
	if i := strings.IndexByte("xuU", text[0]); i >= 0 {
		size = 1 + 2<<i
		code, err := strconv.ParseUint(text[1:min(size, len(text))], 16, 32)
		if err != nil || len(text) < size || code > utf8.MaxRune {
			return 0, 0, errors.New(`malformed \` + text[:1] + " escape")
		}
		return rune(code), size, nil
	}
	for size < min(3, len(text)) && text[size] >= '0' && text[size] <= '7' {
		r, size = r*8+rune(text[size]-'0'), size+1
	}
	switch {
	case size > 0:
		return r, size, nil
	case text[0] == '\n':
		return -1, 1, nil
	}
	return '\\', 0, nil
}
