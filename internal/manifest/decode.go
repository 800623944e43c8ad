package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"

	yamlv2 "go.yaml.in/yaml/v2"
	kjson "sigs.k8s.io/json"

	"github.com/reeve/reeve/internal/source"
)

var (
	errTooLarge = errors.New("the document is too large: the API server takes at most 3 MiB")
	errTooDeep  = fmt.Errorf("the document is nested more than %d levels deep", MaxDepth)

	// ErrNotObject marks a document that is well formed but is no mapping, such as a playbook.
	ErrNotObject = errors.New("the document is not an object: expected a mapping with apiVersion and kind")
)

// Objects decodes the document: one object, or the items of a List. It does
// not require apiVersion or kind. With an error it still returns the items that
// are sound. Each call returns fresh values.
func (d Document) Objects() ([]Object, error) {
	decoded, duplicates, err := d.decode()
	if err != nil || decoded == nil {
		return nil, err
	}
	value, err := normalize(decoded, maxListBytes)
	if err != nil {
		return nil, d.fault(err)
	}
	content, ok := value.(map[string]any)
	if !ok {
		return nil, d.fault(ErrNotObject)
	}
	root := Object{File: d.File, Line: d.Line, Content: content}
	root.place = &place{firstLine: d.Line, node: sync.OnceValue(d.parseNodes), keys: new(sync.Map)}
	objects, faults := flatten(root)
	shareOut(duplicates, root, objects)
	return objects, errors.Join(faults...)
}

// flatten replaces a List by its items, and refuses objects that are too large.
func flatten(object Object) (objects []Object, faults []error) {
	items, isList := object.Content["items"].([]any)
	if object.Kind() == "List" && object.Content["items"] == nil {
		return nil, nil
	}
	if !isList || !strings.HasSuffix(object.Kind(), "List") {
		if tooLarge(object.Content) {
			return nil, []error{source.At(object.File, object.Line).Wrap(errTooLarge)}
		}
		return []Object{object}, nil
	}
	for i := range items {
		item, ok := object.Child("items", strconv.Itoa(i))
		if !ok {
			faults = append(faults, source.At(item.File, item.Line).Wrap(ErrNotObject))
			continue
		}
		// The server leaves the kind out of the items of a typed list.
		if item.Kind() == "" && item.APIVersion() == "" && object.Kind() != "List" {
			item.Content["apiVersion"], item.Content["kind"] = object.APIVersion(), strings.TrimSuffix(object.Kind(), "List")
		}
		more, moreFaults := flatten(item)
		objects, faults = append(objects, more...), append(faults, moreFaults...)
	}
	return objects, faults
}

// decode runs the parsers that kubectl runs: JSON's if the text is JSON, else YAML's.
func (d Document) decode() (any, []Duplicate, error) {
	if d.err != nil {
		return nil, nil, d.err
	}
	if text := bytes.TrimSpace(d.Text); !bytes.HasPrefix(text, []byte("{")) && !bytes.HasPrefix(text, []byte("[")) {
		return d.decodeYAML()
	}
	var value any
	if complaints, err := kjson.UnmarshalStrict(d.Text, &value, kjson.DisallowDuplicateFields); err == nil {
		return value, jsonDuplicates(complaints), nil
	}
	value, duplicates, err := d.decodeYAML()
	if err != nil && strings.HasSuffix(d.File, ".json") {
		err = cmp.Or(d.jsonError(), err)
	}
	return value, duplicates, err
}

// decodeYAML parses a second time only for duplicate keys, of which the strict
// parser keeps the first and kubectl the last.
func (d Document) decodeYAML() (any, []Duplicate, error) {
	value, err := parseYAML(d.Text, true)
	duplicates, found := d.yamlDuplicates(err)
	if found {
		value, err = parseYAML(d.Text, false)
	}
	if err == nil {
		return value, duplicates, nil
	}
	return nil, nil, d.yamlError(err)
}

func parseYAML(text []byte, strict bool) (any, error) {
	var value, more any
	decoder := yamlv2.NewDecoder(bytes.NewReader(text))
	decoder.SetStrict(strict)
	err := decoder.Decode(&value)
	if err == nil {
		if err = decoder.Decode(&more); err == nil {
			return nil, errors.New(`a second document begins without "---" on a line of its own`)
		}
	}
	if errors.Is(err, io.EOF) {
		return value, nil
	}
	return nil, err
}

func (d Document) fault(err error) error {
	return source.At(d.File, d.Line).Wrap(err)
}
