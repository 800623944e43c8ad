package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	linePrefix = regexp.MustCompile(`^line (\d+): `)
	// The library counts lines from 0 in its parser's errors, and from 1 in its scanner's.
	parserError = regexp.MustCompile(`^did not find expected (key|node content|'-'|',' or|<document start>)|^found undefined tag`)
	// template is a line on which an unquoted value begins with "{{".
	template = regexp.MustCompile(`^\s*(- +)?([^#]*: +)?\{\{`)
)

// slips are what often lies behind a syntax error, by the look of its line.
var slips = []struct {
	line *regexp.Regexp
	mend string
}{
	{template, `"{{" begins a template: render the file first, or put the value in quotes`},
	{regexp.MustCompile(`^ *\t`), "indent with spaces, not tabs"},
	{regexp.MustCompile(`^ *\x{a0}|:\x{a0}`), "replace the no-break space (U+00A0) by a space"},
	{regexp.MustCompile("^```"), "remove the Markdown fence"},
	{regexp.MustCompile(`^\s*\*[^\s]*[/.*]|[:-] +\*([/.]|\s*$)`), `put text that begins with "*" in quotes`},
}

// yamlError gives the library's error its line in the file, and the likely mend.
func (d Document) yamlError(err error) error {
	lines := strings.Split(strings.TrimRight(string(d.Text), " \r\n"), "\n")
	offset, text := cutLine(strings.TrimPrefix(err.Error(), "yaml: "))
	switch {
	case strings.HasPrefix(text, "invalid map key"):
		offset, text = max(slices.IndexFunc(lines, template.MatchString), 0), "a key is itself a mapping or a list"
	case offset > 0 && !parserError.MatchString(text):
		offset--
	}
	offset = min(offset, len(lines)-1)
	// The parser may notice a slip only on the line after it.
	nearby := lines[max(offset-1, 0) : offset+1]
	for _, slip := range slips {
		if slices.ContainsFunc(nearby, slip.line.MatchString) {
			text += "; " + slip.mend
			break
		}
	}
	return &Error{File: d.File, Line: d.Line + offset, Err: errors.New("invalid YAML: " + text)}
}

// jsonError returns the document's first fault as JSON, or nil.
func (d Document) jsonError() error {
	syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(d.Text, new(json.RawMessage)))
	if !ok {
		return nil
	}
	line := d.Line + bytes.Count(d.Text[:max(syntax.Offset-1, 0)], []byte("\n"))
	return &Error{File: d.File, Line: line, Err: fmt.Errorf("invalid JSON: %w", syntax)}
}

// cutLine parts a message of the YAML library into its line, or 0, and its text.
func cutLine(message string) (line int, text string) {
	parts := linePrefix.FindStringSubmatch(message)
	if parts == nil {
		return 0, message
	}
	line, _ = strconv.Atoi(parts[1])
	return line, message[len(parts[0]):]
}
