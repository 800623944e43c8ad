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

	"github.com/reeve/reeve/internal/source"
	"github.com/reeve/reeve/internal/textfile"
)

var (
	linePrefix = regexp.MustCompile(`^line (\d+): `)
	// The library counts lines from 0 in its parser's errors, and from 1 in its scanner's.
	parserError = regexp.MustCompile(
		`^did not find expected (key|node content|'-'|',' or|<document start>)|^found undefined tag`)
)

// yamlError gives the library's error its line in the file, and the likely mend.
func (d Document) yamlError(err error) error {
	lines := strings.Split(strings.TrimRight(string(d.Text), " \r\n"), "\n")
	offset, text := cutLine(strings.TrimPrefix(err.Error(), "yaml: "))
	switch {
	case strings.HasPrefix(text, "invalid map key"):
		offset, text = max(slices.IndexFunc(lines, textfile.Template.MatchString), 0), "a key is itself a mapping or a list"
	case offset > 0 && !parserError.MatchString(text):
		offset--
	}
	offset = min(offset, len(lines)-1)
	if mend := textfile.Slip(d.Text, offset+1); mend != "" {
		text += "; " + mend
	}
	return source.At(d.File, d.Line+offset).Wrap(errors.New("invalid YAML: " + text))
}

// jsonError returns the document's first fault as JSON, or nil.
func (d Document) jsonError() error {
	syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(d.Text, new(json.RawMessage)))
	if !ok {
		return nil
	}
	line := d.Line + bytes.Count(d.Text[:max(syntax.Offset-1, 0)], []byte("\n"))
	return source.At(d.File, line).Wrap(fmt.Errorf("invalid JSON: %w", syntax))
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
