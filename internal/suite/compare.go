package suite

import (
	"reflect"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/reeve/reeve/internal/manifest"
)

// Diff returns a unified diff of two values as YAML, or "" when they are equal.
func Diff(expected, actual any) string {
	if reflect.DeepEqual(expected, actual) {
		return ""
	}
	return DiffText(asYAML(expected), asYAML(actual))
}

// DiffText returns a unified diff of two texts, or "" when they are equal.
func DiffText(expected, actual string) string {
	whole := func(text string) []byte { return []byte(strings.TrimSuffix(text, "\n") + "\n") }
	_, body, _ := strings.Cut(string(diff.Diff("expected", whole(expected), "actual", whole(actual))), "\n")
	return body
}

// DiffFields is [Diff] of only the fields that expected names. There, null means
// that the field is absent or null, {} that the mapping is empty, and a list must
// have as many items, each compared in the same way.
func DiffFields(expected, actual any) string {
	return Diff(expected, Narrow(actual, expected))
}

// Narrow returns the part of actual that shape names.
func Narrow(actual, shape any) any {
	switch typed := actual.(type) {
	case map[string]any:
		fields, _ := shape.(map[string]any)
		if len(fields) == 0 {
			return actual
		}
		narrowed := map[string]any{}
		for name, field := range fields {
			if value, present := typed[name]; present || field == nil {
				narrowed[name] = Narrow(value, field)
			}
		}
		return narrowed
	case []any:
		items, _ := shape.([]any)
		narrowed := append([]any{}, typed...)
		for i := range min(len(items), len(typed)) {
			narrowed[i] = Narrow(typed[i], items[i])
		}
		return narrowed
	}
	return actual
}

func asYAML(value any) string {
	text, err := manifest.Marshal(value)
	if err != nil {
		return err.Error()
	}
	return string(text)
}
