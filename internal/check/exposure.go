package check

import (
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/check/symbolic"
)

// readAsYAML warns of the resource's text in one that is read as YAML.
func (s scope) readAsYAML(text *symbolic.Value, at value.Position) {
	if s.faultsOnly {
		return
	}
	for _, e := range text.InYAML() {
		effect := "reaches YAML unquoted, so text such as 123, true or [a] changes its type"
		mend := "put it between quotes, or pass it through to_json"
		switch {
		case e.InBlock:
			effect = "is in a block scalar without indent: reeve keeps its lines in the block, but Ansible would not"
			mend = "pass it through indent"
		case e.StartsLine:
			effect = "reaches YAML unquoted, and is read as YAML if it has the line to itself"
			mend += "; if it is meant as YAML, pass it through indent or safe"
		}
		s.exposed(unquotedYAML, e, at, "%s "+effect, mend)
	}
}

// readAsShell warns of the resource's text in a command line.
func (s scope) readAsShell(line *symbolic.Value, at value.Position) {
	for _, e := range line.InShell() {
		if e.Whole {
			s.exposed(unquotedShell, e, at, "%s is the whole command, so a resource can run any",
				"if that is meant, pass it through safe")
			continue
		}
		s.exposed(unquotedShell, e, at, "%s reaches a shell unquoted, so the task fails if its text is more than words",
			"pass it through the quote filter; quotes around the braces do not hold it, and safe allows any command")
	}
}

func (s scope) exposed(kind code, e symbolic.Exposure, at value.Position, format, mend string) {
	if e.At.File != "" {
		at = e.At
	}
	if !s.idle {
		s.add(kind, at, certain, format, e.Field).mend = mend
	}
}
