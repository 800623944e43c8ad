package value

import (
	"strings"
	"unicode"
	"unicode/utf8"
	"unsafe"
)

// Derive marks the plain strs in result, keys included, as computed from the
// inputs, of which the first is the main one. It copies only what it has to change.
//
// A str that is a part of an input, or the main input in another case, keeps the
// origins of its parts. Any other has all the inputs' origins throughout.
func Derive(result Value, inputs ...Value) Value {
	d := derivation{inputs: inputs}
	d.read()
	if !d.unsafe && !d.origin.Secret {
		return result
	}
	return MapStrsAndKeys(result, d.mark)
}

// Derive returns s as text computed from t.
func (t *Text) Derive(s string) *Text { return AsText(Derive(s, t)) }

// derivation is what is known of the inputs of one computation.
type derivation struct {
	inputs []Value
	unsafe bool
	// origin is that of a result which is no part of an input.
	origin Span
	// texts counts the strs that have an origin, and others those that have none.
	texts, others int
	// members finds the strs inside the inputs that are lists and dicts. It is made at first need.
	members map[address]Value
	// given is the inputs' text, if the resource gave only words. It is made at first need.
	given *givenText
}

// address identifies a string by its place in memory, which a function that
// passes the string on, or slices it, does not change.
type address struct {
	start  uintptr
	length int
}

func addressOf(s string) address {
	return address{uintptr(unsafe.Pointer(unsafe.StringData(s))), len(s)}
}

func (d *derivation) read() {
	for _, input := range d.inputs {
		if !EachStr(input, d.note) {
			d.unsafe = true
		}
	}
	if d.origin.Field != "" {
		d.origin.Form = d.form()
	}
}

func (d *derivation) note(str Value) bool {
	text, ok := str.(*Text)
	d.unsafe = d.unsafe || ok && !text.Safe
	if !ok || len(text.Spans) == 0 {
		d.others++
		return true
	}
	d.texts++
	for _, span := range text.Spans {
		d.origin.Secret = d.origin.Secret || span.Secret
		if span.Field != "" && (d.origin.Field == "" || d.origin.Form == Trusted) {
			d.origin.Field, d.origin.Form = span.Field, span.Form
		}
	}
	return true
}

// form returns that of a result which has a resource's text in it.
func (d *derivation) form() Form {
	if d.origin.Form == Trusted {
		return Trusted
	}
	form := Derived
	if d.texts+d.others > 1 {
		form = Edited
	}
	for i, input := range d.inputs {
		text, ok := input.(*Text)
		if !ok {
			continue
		}
		fields := text.Fields()
		if len(fields) == 0 {
			continue
		}
		only := fields[0]
		switch {
		case i > 0, only.Form == Mixed, strings.TrimSpace(text.S[:only.Start]+text.S[only.End:]) != "":
			return Mixed
		case only.Form == YAML, only.Form == Edited:
			form = only.Form
		}
	}
	return form
}

func (d *derivation) mark(str Value) Value {
	if text, ok := str.(*Text); ok && (!text.Safe || len(text.Spans) > 0) {
		return nil
	}
	s := Str(str)
	if d.texts == 0 {
		return Unsafe(s)
	}
	text := d.locate(s)
	if text == nil {
		origin := d.origin
		if (origin.Form == Edited || origin.Form == Mixed) && d.onlyRoleMadeSyntax(s) {
			origin.Form = Trusted
		}
		text = spanned(s, origin)
	}
	text.Safe = !d.unsafe
	return text
}

// locate returns a new Text if it is known where in the inputs s is from.
func (d *derivation) locate(s string) *Text {
	// Go shares the strings of one byte, so their place says nothing.
	if len(s) > 1 {
		at := addressOf(s)
		for _, input := range d.inputs {
			whole, _ := AsString(input)
			offset := at.start - addressOf(whole).start
			if len(whole) >= len(s) && offset <= uintptr(len(whole)-len(s)) {
				return AsText(input).Cut(int(offset), int(offset)+len(s))
			}
		}
		if member, ok := d.member(at); ok {
			return AsText(member).Cut(0, len(s))
		}
	}
	main, ok := d.inputs[0].(*Text)
	if !ok || d.texts > 1 || s == "" || len(main.Spans) == 0 || len(main.S) != len(s) || !strings.EqualFold(main.S, s) {
		return nil
	}
	return &Text{S: s, Spans: main.Spans}
}

func (d *derivation) member(at address) (Value, bool) {
	if d.members == nil {
		for _, input := range d.inputs {
			if _, isStr := AsString(input); isStr {
				continue
			}
			EachStr(input, func(str Value) bool {
				if d.members == nil {
					d.members = map[address]Value{}
				}
				d.members[addressOf(Str(str))] = str
				return true
			})
		}
	}
	member, ok := d.members[at]
	return member, ok
}

// givenText is what may be syntax in the inputs of a computation.
type givenText struct {
	// byResource says that the resource gave some of it.
	byResource bool
	bytes      [256]bool
	// dots, colon and root say that there is a "..", a ": " and a path that starts with a slash.
	dots, colon, root bool
}

func (g *givenText) note(str Value) bool {
	text := AsText(str)
	for piece := range text.Pieces() {
		part := text.S[piece.Start:piece.End]
		if piece.Field != "" && piece.Form != Trusted && !IsWords(part) {
			g.byResource = true
			return false
		}
		for i := range len(part) {
			g.bytes[part[i]] = true
		}
		g.dots = g.dots || strings.Contains(part, "..")
		g.colon = g.colon || strings.Contains(part, ": ")
		g.root = g.root || strings.HasPrefix(part, "/")
	}
	return true
}

// onlyRoleMadeSyntax reports whether s has characters that could be syntax, and
// all must be the role's: it gave each of them, and the resource gave only words.
func (d *derivation) onlyRoleMadeSyntax(s string) bool {
	if IsWords(s) {
		return false
	}
	if d.given == nil {
		d.given = &givenText{}
		for _, input := range d.inputs {
			EachStr(input, d.given.note)
		}
	}
	g := d.given
	for i := range len(s) {
		if !isWordsByte(s[i]) && !g.bytes[s[i]] {
			return false
		}
	}
	return !g.byResource && (g.dots || !strings.Contains(s, "..")) && (g.colon || !strings.Contains(s, ": ")) &&
		(g.root || s[0] != '/')
}

func isWordsByte(c byte) bool {
	return isWordByte(c) || c >= utf8.RuneSelf || strings.IndexByte(" .@+=:/-", c) >= 0
}

// IsWords reports whether s is names, numbers and spaces, which are no syntax to YAML, a shell or a path.
func IsWords(s string) bool {
	if s == "" {
		return true
	}
	for i, r := range s {
		if r < utf8.RuneSelf && !isWordsByte(s[i]) || r >= utf8.RuneSelf && !unicode.IsLetter(r) {
			return false
		}
	}
	return (isWordByte(s[0]) || s[0] >= utf8.RuneSelf) && !strings.ContainsAny(s[len(s)-1:], ": ") &&
		!strings.Contains(s, "..") && !strings.Contains(s, ": ")
}
