package cli

import (
	"fmt"
	"io"

	"github.com/reeve/reeve/internal/check"
	"github.com/reeve/reeve/internal/term"
)

func verdictOf(report *check.Report) string {
	switch {
	case report.Native:
		return "native"
	case report.Needs.Python():
		return "needs Python"
	}
	return "unknown"
}

// writeNeeds says what the image must have besides the operator, and how to do without each thing.
func writeNeeds(w io.Writer, needs *check.Needs) {
	if needs.Base == "" && !needs.Incomplete {
		return
	}
	line := func(format string, args ...any) { fmt.Fprintln(w, term.Printable(fmt.Sprintf(format, args...))) }
	fmt.Fprintln(w)
	if len(needs.Items) > 0 {
		line("The image needs:")
	}
	for _, item := range needs.Items {
		line("  %s", describeNeed(item))
		if item.Instead != "" {
			line("    instead: %s", item.Instead)
		}
	}
	if needs.Base != "" {
		line("The smallest base that serves is %s.", needs.Base)
	}
	if needs.Incomplete {
		line("Faults above hide some of what the operator runs, so check cannot tell all that its image needs.")
	}
}

func describeNeed(item check.Need) string {
	switch item.Kind {
	case check.ProgramNeed:
		return "the program " + item.Name
	case check.CollectionNeed:
		return "the collection " + item.Name + ", which is not installed, and Python for its plugins"
	}
	text := fmt.Sprintf("Python, for the %s %s", item.Kind, item.Name)
	switch len(item.Files) {
	case 0:
		return text
	case 1:
		return fmt.Sprintf("%s (%s)", text, item.Files[0])
	}
	return fmt.Sprintf("%s (%s and %s)", text, item.Files[0], countOf(len(item.Files)-1, "other file"))
}
