// Package term writes to terminals: colour, progress and escaped text.
package term

import (
	"io"
	"os"

	"golang.org/x/term"
)

// IsTerminal reports whether w is a terminal.
func IsTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Style colours text. The zero value leaves it plain.
type Style struct{ colour bool }

// StyleFor colours text only on a terminal, and never with NO_COLOR.
func StyleFor(w io.Writer) Style {
	return Style{colour: IsTerminal(w) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

// Red marks a failure or a removal.
func (s Style) Red(text string) string { return s.paint("31", text) }

// Green marks a success or an addition.
func (s Style) Green(text string) string { return s.paint("32", text) }

// Yellow marks a warning or a change.
func (s Style) Yellow(text string) string { return s.paint("33", text) }

// Cyan marks what was skipped or is under way.
func (s Style) Cyan(text string) string { return s.paint("36", text) }

// Bold marks a heading.
func (s Style) Bold(text string) string { return s.paint("1", text) }

// Dim marks a detail.
func (s Style) Dim(text string) string { return s.paint("2", text) }

func (s Style) paint(code, text string) string {
	if !s.colour || text == "" {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}
