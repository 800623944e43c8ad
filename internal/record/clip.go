package record

import "strings"

// Limits on the text in a record, in bytes.
const (
	MaxLabel   = 120
	MaxMessage = 1000
	MaxOutput  = 16 << 10
)

// Clip bounds a message. It cuts out the middle, as the cause tends to come last.
func Clip(text string, limit int) string {
	if len(text) > limit {
		text = text[:limit*2/3] + " … " + text[len(text)-limit/3:]
	}
	return strings.ToValidUTF8(text, "")
}

// Tail bounds a program's output. It keeps the end.
func Tail(text string, limit int) string {
	if len(text) > limit {
		text = "… " + text[len(text)-limit:]
	}
	return strings.ToValidUTF8(text, "")
}
