package pyjson

import (
	"fmt"

	"github.com/reeve/reeve/internal/ansible/value"
)

// DecodeText is [DecodeString] for rendered text. As in the YAML loader, a
// resource's span that the template put between quotes stays inside them, as
// exactly that text; a derived one that is already escaped is read as JSON.
func DecodeText(text *value.Text) (value.Value, error) {
	if len(text.Spans) == 0 {
		return DecodeString(text.S)
	}
	safe, copied := make([]byte, 0, len(text.S)), 0
	var state quoting
	for _, span := range text.Spans {
		before, content := text.S[copied:span.Start], text.S[span.Start:span.End]
		safe, copied = append(safe, before...), span.End
		switch state = state.after(before); {
		case state == afterBackslash:
			return nil, fmt.Errorf(`cannot keep the text of %s as it is: write the backslash before it as \\`, span.Field)
		case state == inString && (!span.Derived || !isStringBody(content)):
			quoted := (&Options{Unicode: true}).appendString(nil, content)
			safe = append(safe, quoted[1:len(quoted)-1]...)
		default:
			safe, state = append(safe, content...), state.after(content)
		}
	}
	return Decode(append(safe, text.S[copied:]...))
}

func isStringBody(text string) bool {
	_, err := DecodeString(`"` + text + `"`)
	return err == nil
}

// quoting is where a place in JSON text stands.
type quoting int

const (
	outside quoting = iota
	inString
	afterBackslash
)

func (q quoting) after(text string) quoting {
	for i := range len(text) {
		switch c := text[i]; {
		case q == afterBackslash, q == outside && c == '"':
			q = inString
		case q == inString && c == '"':
			q = outside
		case q == inString && c == '\\':
			q = afterBackslash
		}
	}
	return q
}
