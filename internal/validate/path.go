package validate

import (
	"strconv"
	"strings"

	"github.com/reeve/reeve/internal/crd/admission"
	"github.com/reeve/reeve/internal/manifest"
)

// pathOf finds the value that a cause is about, also where the server names only its parent.
func pathOf(object manifest.Object, cause admission.Cause) []string {
	if cause.Reason == admission.ReasonBadRequest {
		path := object.Misfit(admission.GoTypeOf(object.GroupVersionKind()))
		if path != nil {
			return path
		}
	}
	path := stepsOf(object, cause.Field)
	if len(path) == 2 && path[0] == "data" && object.Kind() == "Secret" && object.Get("stringData", path[1]) != nil {
		return []string{"stringData", path[1]}
	}
	if quoted, err := strconv.QuotedPrefix(strings.TrimPrefix(cause.Message, "Invalid value: ")); err == nil {
		text, _ := strconv.Unquote(quoted)
		if step, found := entryWith(object.Get(path...), text); found {
			return append(path, step)
		}
	}
	return path
}

// stepsOf reads a field as the server writes it, such as spec.ports[0].name, metadata.labels[a.io/b] or
// spec.limits.a.io/b. A key may hold dots, so a step is the shortest text that names a child of the value in hand.
func stepsOf(object manifest.Object, field string) (steps []string) {
	const longestKey = 512
	for field != "" && field != admission.RootField {
		field = strings.TrimPrefix(field, ".")
		if inner, bracketed := strings.CutPrefix(field, "["); bracketed {
			step, rest, _ := strings.Cut(inner, "]")
			steps, field = append(steps, step), rest
			continue
		}
		children, _ := object.Get(steps...).(map[string]any)
		end := strings.IndexAny(field+".", ".[")
		for longer := end; longer <= min(len(field), longestKey); longer++ {
			if _, has := children[field[:longer]]; has &&
				(longer == len(field) || strings.Contains(".[", field[longer:longer+1])) {
				end = longer
				break
			}
		}
		steps, field = append(steps, field[:end]), field[end:]
	}
	return steps
}

// entryWith returns the key or index of the entry of a mapping or list that has a text as its key or its value.
func entryWith(value any, text string) (step string, found bool) {
	// Bounded, so that an error for each entry of a huge mapping takes linear time.
	const mostSearched = 512
	switch value := value.(type) {
	case map[string]any:
		if _, isKey := value[text]; isKey || len(value) > mostSearched {
			return text, isKey
		}
		for key, item := range value {
			if item == text && (!found || key < step) {
				step, found = key, true
			}
		}
	case []any:
		for i, item := range value[:min(len(value), mostSearched)] {
			if item == text {
				return strconv.Itoa(i), true
			}
		}
	}
	return step, found
}

// fieldName writes a path as the server does.
func fieldName(object manifest.Object, path []string) string {
	var name strings.Builder
	for i, step := range path {
		if _, inList := object.Get(path[:i]...).([]any); inList || strings.Contains(step, ".") {
			name.WriteString("[" + step + "]")
		} else {
			name.WriteString("." + step)
		}
	}
	return strings.TrimPrefix(name.String(), ".")
}
