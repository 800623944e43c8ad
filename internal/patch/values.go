package patch

import (
	"errors"
	"io"

	"github.com/reeve/reeve/internal/manifest"
)

// optionalKey, set to true in a strategic merge, lets it match no object.
const optionalKey = "$optional"

// ReadValues reads values files, folders of them and "-", in order.
func ReadValues(paths []string, stdin io.Reader) ([]Edit, error) {
	return readEdits(paths, stdin, valuesEdits)
}

// Value returns the edit for one entry of a values mapping. The origin stands
// for a file in messages.
func Value(origin, key string, merge any) (Edit, error) {
	return valueEdit(manifest.Tree{File: origin, Key: key, Value: merge})
}

func readEdits(paths []string, stdin io.Reader, read func(manifest.Tree) ([]Edit, error)) ([]Edit, error) {
	var edits []Edit
	var faults []error
	for document := range manifest.Documents(paths, stdin) {
		tree, err := document.Tree()
		if err == nil && tree.Value != nil {
			var more []Edit
			more, err = read(tree)
			edits = append(edits, more...)
		}
		faults = append(faults, err)
	}
	return edits, errors.Join(faults...)
}

func valuesEdits(values manifest.Tree) ([]Edit, error) {
	fields, ok := values.Value.(map[string]any)
	switch {
	case !ok:
		return nil, values.Errorf("expected a mapping from Kind/name to changes, not %s", formOf(values.Value))
	case fields["apiVersion"] != nil && fields["kind"] != nil:
		return nil, values.Errorf("this is an object, not a mapping from Kind/name to changes: pass it with --patch")
	}
	var edits []Edit
	for _, entry := range values.Children() {
		edit, err := valueEdit(entry)
		if err != nil {
			return nil, err
		}
		edits = append(edits, edit)
	}
	return edits, nil
}

func valueEdit(entry manifest.Tree) (Edit, error) {
	target, err := parseTarget(entry.Key)
	if err != nil {
		return Edit{}, entry.Errorf("%w", err)
	}
	fields, ok := entry.Value.(map[string]any)
	switch {
	case entry.Blank():
		return Edit{}, entry.Errorf("%s has nothing below it: indent its changes, or write null to delete the object",
			entry.Key)
	case !ok && entry.Value != nil:
		return Edit{}, entry.Errorf("%s: expected a mapping of changes, not %s", entry.Key, formOf(entry.Value))
	}
	optional, err := flag(entry, optionalKey)
	return Edit{
		target: target, optional: optional, source: entry, change: mergeChange(withoutKeys(fields, optionalKey), false),
	}, err
}

// flag reads a boolean that may be left out.
func flag(tree manifest.Tree, key string) (bool, error) {
	at := tree.At(key)
	set, ok := at.Value.(bool)
	if !ok && at.Value != nil {
		return false, at.Errorf("%s: expected true or false, not %s", key, formOf(at.Value))
	}
	return set, nil
}
