package cli

import (
	"encoding/json"
	"io"
)

// writeJSON prints a report for `-o json`.
func writeJSON[T any](w io.Writer, report T) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(report)
}
