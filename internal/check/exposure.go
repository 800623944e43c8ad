package check

import (
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/check/guess"
)

// readAsYAML warns of the resource's text in one that is read as YAML.
func (s scope) readAsYAML(text *guess.Value, at value.Position) {
	if s.faultsOnly {
		return
	}
	for _, e := range text.InYAML() {
		mend := "put it between quotes, or pass it through to_json"
		if e.InBlock {
			mend = "pass it through indent, or a line break ends the block"
		}
		s.exposed(unquotedYAML, e, at, "%s reaches YAML unquoted, so a resource can add keys to the object", mend)
	}
}

// readAsShell warns of the resource's text in a command line.
func (s scope) readAsShell(line *guess.Value, at value.Position) {
	for _, e := range line.InShell() {
		s.exposed(unquotedShell, e, at, "%s reaches a shell unquoted, so a resource can run any command",
			"pass it through the quote filter; quotes around the braces do not hold it")
	}
}

func (s scope) exposed(kind code, e guess.Exposure, at value.Position, format, mend string) {
	if e.At.File != "" {
		at = e.At
	}
	if !s.idle {
		s.add(kind, at, certain, format, e.Field).mend = mend
	}
}
