// Package view is what `reeve dev` shows: a scrolling log, and below it the tree of resources.
package view

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"unicode"

	xterm "golang.org/x/term"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reeve/reeve/internal/harness"
	"github.com/reeve/reeve/internal/harness/track"
	"github.com/reeve/reeve/internal/term"
)

// maxFields is how many of a change's fields are named.
const maxFields = 3

// Screen writes results to one stream and progress to another. On a terminal
// it can keep the tree below both, redrawn in place. It is safe for concurrent use.
type Screen struct {
	results, progress stream

	// mu guards what follows, and keeps lines whole.
	mu      sync.Mutex
	live    bool
	pinned  []string // the tree, while live
	drawn   int      // how many lines of it are on the terminal
	printed map[types.UID][]string
}

type stream struct {
	io.Writer
	term.Style
}

// New returns a screen, which is live if that is wanted and results go to a terminal.
func New(results, progress io.Writer, live bool) *Screen {
	return &Screen{
		results:  stream{results, term.StyleFor(results)},
		progress: stream{progress, term.StyleFor(progress)},
		printed:  map[types.UID][]string{},
		live:     live && term.IsTerminal(results) && os.Getenv("TERM") != "dumb",
	}
}

// Step reports progress.
func (s *Screen) Step(text string) { s.print(s.progress, s.progress.Dim("· "+printable(text))) }

// Output shows what a task printed.
func (s *Screen) Output(text string) { s.print(s.progress, s.progress.Cyan("» ")+hanging(text)) }

// Done reports a success.
func (s *Screen) Done(text string) { s.print(s.progress, s.progress.Green("✓ ")+printable(text)) }

// Note reports something that the user should know, and that stops nothing.
func (s *Screen) Note(text string) { s.print(s.progress, s.progress.Yellow("! ")+hanging(text)) }

// Fault reports a failure.
func (s *Screen) Fault(text string) { s.print(s.progress, s.progress.Red("✗ "+hanging(text))) }

// Change reports an object that was added, changed or deleted.
func (s *Screen) Change(change track.Change) {
	out, name := s.results, printable(Name(change.Object))
	switch change.Verb {
	case track.Added:
		s.print(out, out.Green("+ ")+name)
	case track.Deleted:
		s.print(out, out.Red("- ")+name)
	case track.Changed:
		fields := strings.Join(change.Fields[:min(len(change.Fields), maxFields)], ", ")
		more := len(change.Fields) - maxFields
		if more > 0 {
			fields += fmt.Sprintf(" and %d more", more)
		}
		s.print(out, out.Yellow("~ ")+name+"  "+out.Dim(printable(fields)))
	}
}

// Show redraws the tree. Where it cannot redraw, it prints the resources that
// have their result and look different from when they were last printed.
func (s *Screen) Show(resources []harness.Resource) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var lines []string
	for _, resource := range resources {
		own := tree(resource, s.results.Style)
		uid := resource.Resource.GetUID()
		if s.live || !resource.Pending && !slices.Equal(own, s.printed[uid]) {
			lines, s.printed[uid] = append(lines, own...), own
		}
	}
	switch {
	case !s.live && len(lines) > 0:
		fmt.Fprint(s.results, strings.Join(lines, "\n")+"\n\n")
	case s.live && !slices.Equal(lines, s.pinned):
		s.pinned = lines
		fmt.Fprint(s.results, s.erase()+s.draw())
	}
}

// Live reports whether the tree is redrawn in place.
func (s *Screen) Live() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.live
}

// Close leaves the whole tree on the terminal, where it scrolls as any text does.
func (s *Screen) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.live && len(s.pinned) > 0 {
		fmt.Fprintln(s.results, s.erase()+strings.Join(s.pinned, "\n"))
	}
	s.live, s.pinned = false, nil
}

func (s *Screen) print(to stream, line string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.drawn == 0 {
		fmt.Fprintln(to, line)
		return
	}
	fmt.Fprint(s.results, s.erase())
	fmt.Fprintln(to, line)
	fmt.Fprint(s.results, s.draw())
}

// erase returns the codes that take the cursor up over the tree and clear it.
func (s *Screen) erase() string {
	if s.drawn == 0 {
		return ""
	}
	codes := fmt.Sprintf("\r\x1b[%dA\x1b[J", s.drawn)
	s.drawn = 0
	return codes
}

// draw returns as much of the tree as fits. Wrapping is off meanwhile, so that a line takes one row.
func (s *Screen) draw() string {
	lines := s.pinned
	if len(lines) == 0 {
		return ""
	}
	room := s.rows() * 2 / 3
	if len(lines) > room+1 {
		lines = append(lines[:room:room], s.results.Dim(fmt.Sprintf("… and %d more lines", len(lines)-room)))
	}
	s.drawn = len(lines)
	return "\x1b[?7l" + strings.Join(lines, "\n") + "\x1b[?7h\n"
}

func (s *Screen) rows() int {
	if file, ok := s.results.Writer.(*os.File); ok {
		if _, rows, err := xterm.GetSize(int(file.Fd())); err == nil && rows > 0 {
			return rows
		}
	}
	return 24
}

// printable keeps a resource's text from moving the cursor or passing for a line of ours.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

// hanging indents all lines but the first.
func hanging(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	for i, line := range lines {
		lines[i] = printable(line)
	}
	return strings.Join(lines, "\n  ")
}
