package textfile

import (
	"regexp"
	"slices"
	"strings"
)

// Template matches a line of YAML on which an unquoted value begins with "{{".
var Template = regexp.MustCompile(`^\s*(- +)?([^#]*: +)?\{\{`)

// slips are what often lies behind a syntax error, by the look of its line.
var slips = []struct {
	line *regexp.Regexp
	mend string
}{
	{Template, `"{{" begins a template: render the file first, or put the value in quotes`},
	{regexp.MustCompile(`^ *\t`), "indent with spaces, not tabs"},
	{regexp.MustCompile(`^ *\x{a0}|[:-]\x{a0}`), "replace the no-break space (U+00A0) by a space"},
	{regexp.MustCompile("^```"), "remove the Markdown fence"},
	{regexp.MustCompile(`^\s*\*[^\s]*[/.*]|[:-] +\*([/.]|\s*$)`), `put text that begins with "*" in quotes`},
	{regexp.MustCompile(`^(<{7}|={7}|>{7})( |\r?$)`), "resolve the merge conflict"},
	{regexp.MustCompile(`^ *(- +)?[\w.-]+:[^\s/:][^:]*$`), "put a space after the colon"},
	{regexp.MustCompile(`[:-] +[“‘]`), "replace the curly quotes by straight ones"},
}

// Slip returns the likely mend for a YAML syntax error at a line of the text, counted from 1, or "".
func Slip(text []byte, line int) string {
	lines := strings.Split(strings.TrimRight(string(text), " \r\n"), "\n")
	line = max(min(line, len(lines)), 1)
	// The parser may notice a slip only on the line after it.
	nearby := lines[max(line-2, 0):line]
	for _, slip := range slips {
		if slices.ContainsFunc(nearby, slip.line.MatchString) {
			return slip.mend
		}
	}
	return ""
}
