package docs

import (
	"encoding/json"
	"regexp"
	"strings"
	"unicode"

	v1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/reeve/reeve/internal/crd/definition"
)

var (
	// markup also covers the braces that site generators take for templates.
	markup = strings.NewReplacer(
		"&", "&amp;", "<", "&lt;", ">", "&gt;", "{", "&#123;", `\`, "&#92;",
		"`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "#", `\#`, "~", `\~`, "$", `\$`,
	)
	paragraphBreak = regexp.MustCompile(`\n\s*\n`)
	listMarker     = regexp.MustCompile(`^(\d*)([-+.)])`)
	backticks      = regexp.MustCompile("`+")
)

// text returns Markdown that shows a string as it is, on one line of the source.
func text(s string) string {
	paragraphs := paragraphBreak.Split(strings.TrimSpace(s), -1)
	for i, paragraph := range paragraphs {
		paragraphs[i] = markup.Replace(strings.Join(strings.FieldsFunc(paragraph, isBlank), " "))
	}
	return listMarker.ReplaceAllString(strings.Join(paragraphs, "<br><br>"), `$1\$2`)
}

func isBlank(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }

// code returns a code span that nothing in the string can end, or "" for "".
func code(s string) string {
	lines := strings.FieldsFunc(s, unicode.IsControl)
	if len(lines) > 1 {
		for i, line := range lines {
			lines[i] = strings.TrimSpace(line)
		}
	}
	s = strings.Join(lines, " ")
	if s == "" {
		return ""
	}
	longest := ""
	for _, run := range backticks.FindAllString(s, -1) {
		longest = max(longest, run)
	}
	if longest != "" {
		s = " " + s + " "
	}
	return longest + "`" + s + "`" + longest
}

func codes(values []string) string {
	spans := make([]string, len(values))
	for i, value := range values {
		spans[i] = code(value)
	}
	return strings.Join(spans, ", ")
}

func asJSON(schemas any) string {
	raw, _ := json.Marshal(schemas) // they were decoded from JSON
	return definition.Literal(&v1.JSON{Raw: raw})
}
