package value

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode"
)

// Str is Python's str(). An undefined value gives "": check for one first.
func Str(v Value) string {
	switch v := v.(type) {
	case string:
		return v
	case *Text:
		return v.S
	case int64:
		return strconv.FormatInt(v, 10)
	case *Undefined:
		return ""
	case fmt.Stringer:
		return v.String()
	}
	return Repr(v)
}

// StrValue is [Str] as a value: a *Text, with its spans, if v holds any.
func StrValue(v Value) Value {
	switch v.(type) {
	case string, *Text:
		return v
	case *List, *Dict, Tuple, Collection:
		return ReprValue(v)
	}
	return Str(v)
}

// Repr is Python's repr(). It stops soon after [MaxText] bytes.
func Repr(v Value) string {
	switch v := v.(type) {
	case nil:
		return "None"
	case bool:
		if v {
			return "True"
		}
		return "False"
	case int64:
		return strconv.FormatInt(v, 10)
	case *big.Int:
		return v.String()
	case float64:
		return FormatFloat(v)
	case string:
		return quoteText(v)
	case Bytes:
		return quoteBytes(v)
	case *Undefined:
		if v.Lenient {
			return "Undefined"
		}
		return "AnsibleUndefined"
	case *Text, *List, Tuple, *Dict:
		return Str(ReprValue(v))
	case Object:
		return v.Repr()
	}
	return fmt.Sprint(v)
}

// ReprValue is [Repr] as a value: a *Text, with their spans, if v holds any.
func ReprValue(v Value) Value {
	var b Builder
	b.writeRepr(v, 0)
	return b.Value()
}

// Write appends the str() of v.
func (b *Builder) Write(v Value) {
	switch v := v.(type) {
	case string:
		b.WriteString(v)
	case *Text:
		b.WriteText(v)
	case int64:
		var digits [20]byte
		b.text.Write(strconv.AppendInt(digits[:0], v, 10))
	case *List, *Dict, Tuple, *Set, *View:
		b.writeRepr(v, 0)
	default:
		b.WriteString(Str(v))
	}
}

func (b *Builder) writeRepr(v Value, depth int) {
	if depth > MaxDepth {
		b.WriteString("...")
		return
	}
	switch v := v.(type) {
	case *Text:
		b.writeQuoted(v)
	case *List:
		b.writeItems("[", v.Items, "]", depth)
	case Tuple:
		if len(v) == 1 {
			b.writeItems("(", v, ",)", depth)
		} else {
			b.writeItems("(", v, ")", depth)
		}
	case *Set:
		if v.Len() == 0 {
			b.WriteString("set()")
		} else {
			b.writeItems("{", v.Elements(), "}", depth)
		}
	case *View:
		b.writeItems(v.TypeName()+"([", v.Elements(), "])", depth)
	case *Dict:
		b.writeEntries(v.Entries(), depth)
	default:
		b.WriteString(Repr(v))
	}
}

func (b *Builder) writeQuoted(t *Text) {
	if t.Class == Markup {
		b.WriteString("Markup(")
		defer b.WriteString(")")
	}
	if len(t.Spans) == 0 {
		b.WriteText(&Text{S: quoteText(t.S), Safe: t.Safe})
		return
	}
	quote := quoteFor(t.S)
	b.WriteText(t.Quoted(string(quote), func(s string) string {
		var out strings.Builder
		for _, r := range s {
			writeEscaped(&out, r, quote, unicode.IsPrint(r))
		}
		return out.String()
	}))
}

func (b *Builder) writeItems(open string, items []Value, closing string, depth int) {
	b.WriteString(open)
	for i := 0; i < len(items) && b.Len() <= MaxText; i++ {
		if i > 0 {
			b.WriteString(", ")
		}
		b.writeRepr(items[i], depth+1)
	}
	b.WriteString(closing)
}

func (b *Builder) writeEntries(entries []Entry, depth int) {
	b.WriteString("{")
	for i := 0; i < len(entries) && b.Len() <= MaxText; i++ {
		if i > 0 {
			b.WriteString(", ")
		}
		b.writeRepr(entries[i].Key, depth+1)
		b.WriteString(": ")
		b.writeRepr(entries[i].Value, depth+1)
	}
	b.WriteString("}")
}

// FormatFloat is Python's repr() of a float.
func FormatFloat(f float64) string {
	size := math.Abs(f)
	switch {
	case math.IsNaN(f):
		return "nan"
	case math.IsInf(f, 1):
		return "inf"
	case math.IsInf(f, -1):
		return "-inf"
	case size != 0 && (size < 1e-4 || size >= 1e16):
		return strconv.FormatFloat(f, 'e', -1, 64)
	case f == math.Trunc(f):
		return strconv.FormatFloat(f, 'f', -1, 64) + ".0"
	}
	return strconv.FormatFloat(f, 'f', -1, 64)
}

func quoteFor(s string) rune {
	if strings.Contains(s, "'") && !strings.Contains(s, `"`) {
		return '"'
	}
	return '\''
}

func quoteText(s string) string {
	var out strings.Builder
	out.Grow(len(s) + 2)
	quote := quoteFor(s)
	out.WriteRune(quote)
	for _, r := range s {
		writeEscaped(&out, r, quote, unicode.IsPrint(r))
	}
	out.WriteRune(quote)
	return out.String()
}

func quoteBytes(data Bytes) string {
	var out strings.Builder
	quote := quoteFor(string(data))
	out.WriteString("b" + string(quote))
	for _, c := range []byte(data) {
		writeEscaped(&out, rune(c), quote, c >= ' ' && c <= '~')
	}
	out.WriteRune(quote)
	return out.String()
}

func writeEscaped(out *strings.Builder, r, quote rune, printable bool) {
	switch {
	case r == quote || r == '\\':
		out.WriteByte('\\')
		out.WriteRune(r)
	case printable:
		out.WriteRune(r)
	case r == '\n':
		out.WriteString(`\n`)
	case r == '\r':
		out.WriteString(`\r`)
	case r == '\t':
		out.WriteString(`\t`)
	case r < 0x100:
		fmt.Fprintf(out, `\x%02x`, r)
	case r < 0x10000:
		fmt.Fprintf(out, `\u%04x`, r)
	default:
		fmt.Fprintf(out, `\U%08x`, r)
	}
}
