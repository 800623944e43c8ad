package manifest

import (
	"errors"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/reeve/reeve/internal/source"
	"github.com/reeve/reeve/internal/spell"
)

// Fields reads a mapping of a test or stubs file strictly, because a misspelt
// key would be a test that cannot fail. It gathers every fault, with
// its line, for [Fields.Err]. An absent key reads as the zero value.
type Fields struct {
	Object
	faults *[]error
}

// ReadFields begins to read a document, which may have only the known keys.
func ReadFields(document Object, known ...string) Fields {
	f := Fields{Object: document, faults: new([]error)}
	for _, duplicate := range document.Duplicates {
		f.Fault(source.At(f.File, duplicate.Line).Errorf("a key is given twice: %s", duplicate.Message))
	}
	f.allowOnly(known)
	return f
}

func (f Fields) allowOnly(known []string) {
	for _, key := range f.Keys() {
		if slices.Contains(known, key) {
			continue
		}
		hint := spell.Hint(key, known)
		if hint == "" {
			hint = "; the keys here are " + strings.Join(known, ", ")
		}
		f.Faultf(key, "unknown key %q%s", key, hint)
	}
}

// Faultf records a fault at a key.
func (f Fields) Faultf(key, format string, args ...any) {
	*f.faults = append(*f.faults, f.Errorf(key, format, args...))
}

// Err returns the faults of the whole document.
func (f Fields) Err() error { return errors.Join(*f.faults...) }

// Require records a fault for each key that is absent or empty.
func (f Fields) Require(keys ...string) {
	for _, key := range keys {
		if f.Content[key] == nil || f.Content[key] == "" {
			f.Faultf(key, "%s is required", key)
		}
	}
}

// String returns a key's text.
func (f Fields) String(key string) string { return field[string](f, key, "text (put it in quotes)") }

// Map returns a key's mapping.
func (f Fields) Map(key string) map[string]any { return field[map[string]any](f, key, "a mapping") }

// Bool returns a key's true or false.
func (f Fields) Bool(key string) bool { return field[bool](f, key, "true or false") }

// Int returns a key's whole number, which must lie from least to most.
func (f Fields) Int(key string, least, most int) int {
	number, ok := f.Content[key].(int64)
	if f.Has(key) && (!ok || number < int64(least) || number > int64(most)) {
		f.Faultf(key, "%s must be a whole number from %d to %d", key, least, most)
	}
	return int(number)
}

// Regexp returns a key's regular expression. Without the key it matches everything.
func (f Fields) Regexp(key string) *regexp.Regexp {
	pattern, err := regexp.Compile(f.String(key))
	if err != nil {
		f.Faultf(key, "%s: %v", key, err)
	}
	return pattern
}

// Beside returns a path that the document names, which is relative to its file.
func (f Fields) Beside(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(f.File), path)
}

// Has reports whether the key is there, even as null.
func (f Fields) Has(key string) bool {
	_, present := f.Content[key]
	return present
}

// Keys returns the keys, sorted.
func (f Fields) Keys() []string { return slices.Sorted(maps.Keys(f.Content)) }

// Section returns a key's mapping to read on. If any keys are known, it may have only those.
func (f Fields) Section(key string, known ...string) Fields {
	f.Map(key)
	object, _ := f.Child(key)
	section := Fields{Object: object, faults: f.faults}
	if len(known) > 0 {
		section.allowOnly(known)
	}
	return section
}

// Fault records an error that says its own place, or several that are joined.
func (f Fields) Fault(err error) { *f.faults = append(*f.faults, Faults(err)...) }

// OneOf returns a key's text, which must be one of the choices.
func (f Fields) OneOf(key string, choices ...string) string {
	text := f.String(key)
	if text != "" && !slices.Contains(choices, text) {
		f.Faultf(key, "%s must be one of %s, not %q", key, strings.Join(choices, ", "), text)
	}
	return text
}

// Strings returns a key's list of texts. A single text counts as a list of one.
func (f Fields) Strings(key string) []string {
	if text, ok := f.Content[key].(string); ok {
		return []string{text}
	}
	var texts []string
	for _, item := range field[[]any](f, key, "text, or a list of texts") {
		text, ok := item.(string)
		if !ok {
			f.Faultf(key, "each item of %s must be text", key)
		}
		texts = append(texts, text)
	}
	return texts
}

// List returns a key's list of mappings, each of which may have only the known keys.
func (f Fields) List(key string, known ...string) []Fields {
	var list []Fields
	for i := range field[[]any](f, key, "a list") {
		object, ok := f.Child(key, strconv.Itoa(i))
		item := Fields{Object: object, faults: f.faults}
		if !ok {
			item.Faultf("", "each item of %s must be a mapping", key)
			continue
		}
		item.allowOnly(known)
		list = append(list, item)
	}
	return list
}

func field[T any](f Fields, key, what string) T {
	value, present := f.Content[key]
	typed, ok := value.(T)
	if present && !ok {
		f.Faultf(key, "%s must be %s", key, what)
	}
	return typed
}
