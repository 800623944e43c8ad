package pyyaml

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

func isBreak(r rune) bool { return r == '\n' || r == '\r' || r == 0x85 || r == 0x2028 || r == 0x2029 }

func isPrintable(r rune) bool {
	return r == '\n' || r >= ' ' && r <= '~' || r >= 0xA0 && r <= 0xFFFD && r != 0xFEFF
}

// styles says which styles can hold a text. Double quotes always can.
type styles struct{ plain, single, block bool }

func stylesFor(text string, inFlow bool) styles {
	if text == "" {
		return styles{single: true}
	}
	can := styles{plain: !strings.HasPrefix(text, "---") && !strings.HasPrefix(text, "..."), single: true, block: true}
	previous := rune(0)
	for i, r := range text {
		switch {
		case !isPrintable(r), isBreak(r) && previous == ' ':
			return styles{}
		case isBreak(r):
			can.plain = false
		case r == ' ' && isBreak(previous):
			can.single = false
		case isIndicator(text, i, inFlow):
			can.plain = false
		}
		previous = r
	}
	can.plain = can.plain && text[0] != ' ' && previous != ' '
	can.block = previous != ' '
	return can
}

// isIndicator reports whether text[i] would be read as syntax in a plain scalar.
func isIndicator(text string, i int, inFlow bool) bool {
	c := text[i]
	switch c {
	case ',', '[', ']', '{', '}':
		return inFlow || i == 0
	case ':':
		return inFlow || blankAt(text, i+1)
	case '?':
		return inFlow || i == 0 && blankAt(text, 1)
	case '-':
		return i == 0 && blankAt(text, 1)
	case '#':
		return i == 0 || text[i-1] == ' '
	default:
		return i == 0 && strings.IndexByte("&*!|>'\"%@`", c) >= 0
	}
}

// looksTyped reports whether text, written plain, would not be read as a str.
func looksTyped(text string) bool { return text == "=" || text == "<<" || implicitTag(text) != "" }

func (e *emitter) scalar(s *shape, isKey bool) {
	can, style := stylesFor(s.text, e.flowDepth > 0), s.style
	if style == 0 && (!can.plain || !s.typed && looksTyped(s.text)) {
		style = '\''
	}
	if style == '\'' && !can.single || (style == '|' || style == '>') && (!can.block || e.flowDepth > 0 || isKey) {
		style = '"'
	}
	if s.typed && style != 0 {
		e.token("!")
	}
	switch style {
	case 0:
		e.token("")
		e.foldable(s.text, !isKey)
	case '\'':
		e.token("'")
		e.foldable(strings.ReplaceAll(s.text, "'", "''"), !isKey)
		e.write("'")
	case '"':
		e.doubleQuoted(s.text, !isKey)
	default:
		e.blockScalar(s.text, style)
	}
}

// canFoldAt reports whether the space at text[i] is past the width, and is the first of a run inside the text.
func (e *emitter) canFoldAt(text string, i int) bool {
	return e.column > e.width && i > 0 && i < len(text)-1 && text[i-1] != ' '
}

// foldable writes the text of a plain or single-quoted scalar.
func (e *emitter) foldable(text string, fold bool) {
	if e.column+len(text) <= e.width && !strings.ContainsFunc(text, isBreak) {
		e.write(text)
		return
	}
	afterBreak := false
	for i, r := range text {
		switch {
		case r == ' ' && fold && e.canFoldAt(text, i) && text[i+1] != ' ':
			e.startLine()
		case isBreak(r):
			if !afterBreak && r == '\n' {
				e.lineBreak('\n')
			}
			e.lineBreak(r)
		default:
			if afterBreak {
				e.startLine()
			}
			e.write(string(r))
		}
		afterBreak = isBreak(r)
	}
	if afterBreak {
		e.startLine()
	}
}

var shortEscapes = map[rune]string{
	0: `\0`, '\a': `\a`, '\b': `\b`, '\t': `\t`, '\n': `\n`, '\v': `\v`, '\f': `\f`, '\r': `\r`, 0x1B: `\e`,
	'"': `\"`, '\\': `\\`, 0x85: `\N`, 0x2028: `\L`, 0x2029: `\P`,
}

func (e *emitter) doubleQuoted(text string, fold bool) {
	e.token(`"`)
	for i, r := range text {
		escape := shortEscapes[r]
		switch {
		case escape != "":
			e.write(escape)
		case r == ' ' && fold && e.canFoldAt(text, i):
			e.startLine()
			if text[i+1] == ' ' {
				e.write(`\`)
			}
		case isPrintable(r):
			e.write(string(r))
		case r <= 0xFF:
			e.write(fmt.Sprintf(`\x%02X`, r))
		case r <= 0xFFFF:
			e.write(fmt.Sprintf(`\u%04X`, r))
		default:
			e.write(fmt.Sprintf(`\U%08X`, r))
		}
	}
	e.write(`"`)
}

func (e *emitter) blockHeader(text string, style byte) {
	e.token(string(style))
	first, _ := utf8.DecodeRuneInString(text)
	if first == ' ' || isBreak(first) {
		e.write(strconv.Itoa(e.step))
	}
	body := strings.TrimRightFunc(text, isBreak)
	breaks := utf8.RuneCountInString(text[len(body):])
	if breaks == 0 {
		e.write("-")
	} else if breaks > 1 || body == "" {
		e.write("+")
		e.openEnded = true
	}
	e.lineBreak('\n')
}

func (e *emitter) blockScalar(text string, style byte) {
	e.blockHeader(text, style)
	afterBreak, indented := true, true
	for i, r := range text {
		switch {
		case isBreak(r):
			if style == '>' && r == '\n' && !afterBreak && !indented &&
				!blankAt(strings.TrimLeftFunc(text[i:], isBreak), 0) {
				e.lineBreak('\n')
			}
			e.lineBreak(r)
		case afterBreak:
			e.startLine()
			e.write(string(r))
			indented = r == ' '
		case style == '>' && r == ' ' && e.column > e.width && !strings.HasPrefix(text[i+1:], " "):
			e.startLine()
		default:
			e.write(string(r))
		}
		afterBreak = isBreak(r)
	}
}
