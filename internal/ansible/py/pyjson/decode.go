// Package pyjson reads and writes JSON as Python's json module does: objects
// keep their order, and 1 and 1.0 stay apart.
package pyjson

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"sync"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/budget"
)

// maxDigits is Python's own limit on the length of an integer's text.
const maxDigits = 4300

// Decode reads one JSON value. Its strings share one copy of data.
func Decode(data []byte) (value.Value, error) { return decode(string(data), false, nil) }

// DecodeString is [Decode] for a string.
func DecodeString(text string) (value.Value, error) { return decode(text, false, nil) }

// DecodeUnsafe is [Decode] with every string but the keys a *value.Text.
func DecodeUnsafe(data []byte) (value.Value, error) { return decode(string(data), true, nil) }

type decoder struct {
	text       string
	pos, depth int
	unsafe     bool
	// origins, if set, is text with its spans.
	origins *value.Text
	// stack holds the items, or keys and values, of the open collections.
	stack []value.Value
	// spare is a block of Texts not yet handed out, which saves an allocation for each.
	spare []value.Text
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

func decode(text string, unsafe bool, origins *value.Text) (value.Value, error) {
	if err := budget.AffordParsing(text); err != nil {
		return nil, err
	}
	d := decoders.Get().(*decoder)
	d.text, d.unsafe, d.origins = text, unsafe, origins
	v, err := d.value()
	d.peek()
	if err == nil && d.pos < len(text) {
		v, err = nil, d.fault("Extra data")
	}
	clear(d.stack)
	*d = decoder{stack: d.stack[:0]}
	decoders.Put(d)
	return v, err
}

func (d *decoder) fault(message string) error {
	before := d.text[:min(d.pos, len(d.text))]
	column := utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]) + 1
	return fmt.Errorf("%s: line %d column %d (char %d)",
		message, strings.Count(before, "\n")+1, column, utf8.RuneCountInString(before))
}

// peek skips white space and returns the next byte, or 0 at the end.
func (d *decoder) peek() byte {
	for ; d.pos < len(d.text); d.pos++ {
		c := d.text[d.pos]
		if c > ' ' || c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

var words = []struct {
	text  string
	value value.Value
}{
	{"true", true}, {"false", false}, {"null", nil},
	{"NaN", math.NaN()}, {"Infinity", math.Inf(1)}, {"-Infinity", math.Inf(-1)},
}

func (d *decoder) value() (value.Value, error) {
	c := d.peek()
	switch {
	case c == '"':
		if d.origins != nil {
			return d.stringWithOrigin()
		}
		s, err := d.string()
		if !d.unsafe {
			return s, err
		}
		if len(d.spare) == 0 {
			d.spare = make([]value.Text, min((len(d.text)-d.pos)/48+1, 32))
		}
		text := &d.spare[0]
		text.S, d.spare = s, d.spare[1:]
		return text, err
	case c == '{':
		return d.collection('}')
	case c == '[':
		return d.collection(']')
	case d.digitAt(d.pos), c == '-' && d.digitAt(d.pos+1):
		return d.number()
	}
	for _, word := range words {
		if strings.HasPrefix(d.text[d.pos:], word.text) {
			d.pos += len(word.text)
			return word.value, nil
		}
	}
	return nil, d.fault("Expecting value")
}

func (d *decoder) collection(closing byte) (value.Value, error) {
	d.depth++
	if d.depth > value.MaxDepth {
		return nil, d.fault(fmt.Sprintf("Nested more than %d deep", value.MaxDepth))
	}
	base := len(d.stack)
	for d.pos++; d.peek() != closing; {
		if len(d.stack) > base {
			if d.peek() != ',' {
				return nil, d.fault("Expecting ',' delimiter")
			}
			d.pos++
		}
		if closing == '}' {
			if err := d.key(); err != nil {
				return nil, err
			}
		}
		item, err := d.value()
		if err != nil {
			return nil, err
		}
		d.stack = append(d.stack, item)
	}
	d.pos++
	d.depth--
	var made value.Value
	items := d.stack[base:]
	if closing == '}' {
		made = value.DictOf(items...)
	} else {
		made = value.NewList(append(make([]value.Value, 0, len(items)), items...)...)
	}
	clear(d.stack[base:])
	d.stack = d.stack[:base]
	return made, nil
}

func (d *decoder) key() error {
	if d.peek() != '"' {
		return d.fault("Expecting property name enclosed in double quotes")
	}
	start := d.pos
	name, err := d.string()
	if err != nil {
		return err
	}
	key := value.Intern(name)
	if d.origins != nil {
		key = d.withOrigin(name, start)
	}
	if d.peek() != ':' {
		return d.fault("Expecting ':' delimiter")
	}
	d.pos++
	d.stack = append(d.stack, key)
	return nil
}

func (d *decoder) digitAt(i int) bool { return i < len(d.text) && d.text[i]-'0' <= 9 }

func (d *decoder) byteAt(i int, either, or byte) bool {
	return i < len(d.text) && (d.text[i] == either || d.text[i] == or)
}

func (d *decoder) skipDigits(from int) {
	for d.pos = from; d.digitAt(d.pos); {
		d.pos++
	}
}

func (d *decoder) number() (value.Value, error) {
	start := d.pos
	if d.text[d.pos] == '-' {
		d.pos++
	}
	d.pos++
	if d.text[d.pos-1] != '0' {
		d.skipDigits(d.pos)
	}
	whole := d.pos
	if d.byteAt(d.pos, '.', '.') && d.digitAt(d.pos+1) {
		d.skipDigits(d.pos + 1)
	}
	if d.byteAt(d.pos, 'e', 'E') {
		digits := d.pos + 1
		if d.byteAt(digits, '+', '-') {
			digits++
		}
		if d.digitAt(digits) {
			d.skipDigits(digits)
		}
	}
	text := d.text[start:d.pos]
	if d.pos > whole {
		f, _ := strconv.ParseFloat(text, 64) // Out of range gives an infinity, as in Python.
		return f, nil
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return n, nil
	}
	if len(text) > maxDigits {
		return nil, d.fault(fmt.Sprintf("Integer of more than %d digits", maxDigits))
	}
	n, _ := new(big.Int).SetString(text, 10)
	return n, nil
}

func (d *decoder) string() (string, error) {
	text, start := d.text, d.pos+1
	var decoded []byte
	for i := start; i < len(text); i++ {
		c := text[i]
		switch {
		case c == '"':
			d.pos = i + 1
			if decoded == nil {
				return text[start:i], nil
			}
			return string(append(decoded, text[start:i]...)), nil
		case c == '\\':
			r, width := unescape(text[i:])
			if width == 0 {
				d.pos = i
				return "", d.fault(`Invalid \escape`)
			}
			decoded = utf8.AppendRune(append(decoded, text[start:i]...), r)
			start = i + width
			i = start - 1
		case c < ' ':
			d.pos = i
			return "", d.fault("Invalid control character at")
		}
	}
	return "", d.fault("Unterminated string starting at")
}

// unescape reads the escape that s starts with. Its width is 0 if it is not valid.
func unescape(s string) (r rune, width int) {
	if len(s) > 1 {
		which := strings.IndexByte(`"\/bfnrt`, s[1])
		if which >= 0 {
			return rune("\"\\/\b\f\n\r\t"[which]), 2
		}
	}
	r, ok := codeUnit(s)
	if !ok {
		return 0, 0
	}
	if utf16.IsSurrogate(r) {
		low, _ := codeUnit(s[6:])
		pair := utf16.DecodeRune(r, low)
		if pair != utf8.RuneError {
			return pair, 12
		}
	}
	return r, 6
}

func codeUnit(s string) (rune, bool) {
	if len(s) < 6 || s[:2] != `\u` {
		return 0, false
	}
	unit, err := strconv.ParseUint(s[2:6], 16, 16)
	return rune(unit), err == nil
}
