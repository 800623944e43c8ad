package jinja

import (
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/reeve/reeve/internal/ansible/value"
)

// wrapper fills lines as Python's textwrap does.
type wrapper struct {
	width                     int
	breakLong, breakAtHyphens bool
}

func wordWrap(c *Call) (value.Value, error) {
	w := wrapper{c.Int("width"), c.Bool("break_long_words"), c.Bool("break_on_hyphens")}
	if w.width <= 0 {
		return nil, errors.New("the width must be more than 0")
	}
	separator := "\n"
	if c.Arg("wrapstring") != nil {
		separator = c.Str("wrapstring")
	}
	var lines []value.Value
	for _, paragraph := range value.SplitLines(c.onlyText(), false) {
		wrapped := w.wrap(w.chunks([]rune(paragraph)))
		if len(wrapped) == 0 {
			wrapped = []value.Value{""}
		}
		lines = append(lines, wrapped...)
	}
	return join(lines, separator)
}

func isBlank(r rune) bool { return r == ' ' || r == '\t' }

// chunks splits text into runs of blanks and the words between them.
func (w wrapper) chunks(text []rune) (chunks [][]rune) {
	start := 0
	for i := 1; i <= len(text); i++ {
		if i == len(text) || isBlank(text[i]) != isBlank(text[i-1]) || w.breakAtHyphens && hyphenBreak(text, i) {
			chunks, start = append(chunks, text[start:i]), i
		}
	}
	return chunks
}

// hyphenBreak reports whether a line may end before text[i]: after the hyphen of
// a compound word, or on either side of a dash between words.
func hyphenBreak(text []rune, i int) bool {
	at := func(offset int) rune {
		if i+offset < 0 || i+offset >= len(text) {
			return ' '
		}
		return text[i+offset]
	}
	letter := func(offset int) bool { return at(offset) == '_' || unicode.IsLetter(at(offset)) }
	endsWord := func(offset int) bool { return isWord(at(offset)) || strings.ContainsRune(`!"'&.,?`, at(offset)) }
	dashes := func(from, step int) (n int) {
		for at(from+n*step) == '-' {
			n++
		}
		return n
	}
	switch {
	case at(0) == '-':
		return endsWord(-1) && dashes(0, 1) >= 2 && isWord(at(dashes(0, 1)))
	case at(-1) != '-':
		return false
	case at(-2) == '-':
		return isWord(at(0)) && endsWord(-1-dashes(-1, -1))
	}
	return letter(-2) && (letter(-3) || at(-3) == '-' && letter(-4)) && letter(0) &&
		(letter(1) || at(1) == '-' && letter(2))
}

func (w wrapper) wrap(chunks [][]rune) (lines []value.Value) {
	for len(chunks) > 0 {
		if len(lines) > 0 && isBlank(chunks[0][0]) {
			chunks = chunks[1:]
		}
		var line, last []rune
		for len(chunks) > 0 && len(line)+len(chunks[0]) <= w.width {
			line, last, chunks = append(line, chunks[0]...), chunks[0], chunks[1:]
		}
		if len(chunks) > 0 && len(chunks[0]) > w.width && (w.breakLong || len(line) == 0) {
			last = w.head(chunks[0], w.width-len(line))
			line, chunks[0] = append(line, last...), chunks[0][len(last):]
			if len(chunks[0]) == 0 {
				chunks = chunks[1:]
			}
		}
		if len(last) > 0 && isBlank(last[0]) {
			line = line[:len(line)-len(last)]
		}
		if len(line) > 0 {
			lines = append(lines, string(line))
		}
	}
	return lines
}

// head returns how much of a word that fits no line goes on this one.
func (w wrapper) head(word []rune, room int) []rune {
	if !w.breakLong {
		return word
	}
	for i := room - 1; i > 0 && w.breakAtHyphens; i-- {
		if word[i] == '-' {
			if slices.ContainsFunc(word[:i], func(r rune) bool { return r != '-' }) {
				return word[:i+1]
			}
			break
		}
	}
	return word[:room]
}
