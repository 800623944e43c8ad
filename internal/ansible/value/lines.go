package value

import (
	"strings"
	"unicode/utf8"
)

// IsLineBreak reports whether r ends a line for [SplitLines].
func IsLineBreak(r rune) bool {
	return r >= '\n' && r <= '\r' || r >= 0x1c && r <= 0x1e || r == 0x85 || r == 0x2028 || r == 0x2029
}

// SplitLines is Python's str.splitlines.
func SplitLines(text string, keepEnds bool) (lines []string) {
	for text != "" {
		end := strings.IndexFunc(text, IsLineBreak)
		if end < 0 {
			return append(lines, text)
		}
		_, size := utf8.DecodeRuneInString(text[end:])
		if strings.HasPrefix(text[end:], "\r\n") {
			size = 2
		}
		if keepEnds {
			end, size = end+size, 0
		}
		lines, text = append(lines, text[:end]), text[end+size:]
	}
	return lines
}
