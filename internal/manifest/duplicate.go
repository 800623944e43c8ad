package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	yamlv2 "go.yaml.in/yaml/v2"
	"go.yaml.in/yaml/v3"
	kjson "sigs.k8s.io/json"
)

// Duplicate is a key that a mapping has twice. The last value is the one kept.
type Duplicate struct {
	Line int
	// Message is the API server's warning.
	Message string

	field string // JSON's parser gives this instead of a line
}

// yamlDuplicates reads the strict parser's complaints, and reports whether err holds any.
func (d Document) yamlDuplicates(err error) ([]Duplicate, bool) {
	complaints, ok := errors.AsType[*yamlv2.TypeError](err)
	if !ok {
		return nil, false
	}
	// The strict parser also complains of a key that overrides a merged one, which is what merges are for.
	if bytes.Contains(d.Text, []byte("<<")) {
		if root := d.parseNodes(); root != nil {
			return d.repeatedKeys(root), true
		}
	}
	var duplicates []Duplicate
	for _, complaint := range complaints.Errors {
		if offset, text := cutLine(complaint); offset > 0 {
			line := d.Line + offset - 1
			duplicates = append(duplicates, Duplicate{Line: line, Message: fmt.Sprintf("line %d: %s", line, text)})
		}
	}
	return duplicates, true
}

func (d Document) repeatedKeys(root *yaml.Node) (duplicates []Duplicate) {
	for _, key := range repeatedKeys(root) {
		line := d.Line + key.Line - 1
		message := fmt.Sprintf("line %d: key %q already set in map", line, key.Value)
		duplicates = append(duplicates, Duplicate{Line: line, Message: message})
	}
	return duplicates
}

// repeatedKeys returns each key at or below a node that its own mapping already has.
func repeatedKeys(node *yaml.Node) (keys []*yaml.Node) {
	if node == nil || len(node.Content) == 0 {
		return nil
	}
	seen := map[string]bool{}
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 && child.Tag != "!!merge" {
			if seen[child.Value] {
				keys = append(keys, child)
			}
			seen[child.Value] = true
		}
		keys = append(keys, repeatedKeys(child)...)
	}
	return keys
}

func jsonDuplicates(complaints []error) []Duplicate {
	var duplicates []Duplicate
	for _, complaint := range complaints {
		if field, ok := errors.AsType[kjson.FieldError](complaint); ok {
			duplicates = append(duplicates, Duplicate{Message: field.Error(), field: field.FieldPath()})
		}
	}
	return duplicates
}

// shareOut gives each duplicate in a document to the object whose lines hold it.
func shareOut(duplicates []Duplicate, root Object, objects []Object) {
	if len(objects) == 0 {
		return
	}
	for _, duplicate := range duplicates {
		if duplicate.Line == 0 {
			duplicate.Line = root.LineOf(duplicate.field)
		}
		after, _ := slices.BinarySearchFunc(objects, duplicate.Line+1, func(o Object, line int) int { return o.Line - line })
		owner := &objects[max(after-1, 0)]
		owner.Duplicates = append(owner.Duplicates, duplicate)
	}
}
