package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"sync"

	yamlv2 "go.yaml.in/yaml/v2"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

var (
	errTooLarge = errors.New("the document is too large: the API server takes at most 3 MiB")
	errTooDeep  = fmt.Errorf("the document is nested more than %d levels deep", MaxDepth)

	// ErrNotObject marks a document that is well formed but is no mapping, such as a playbook.
	ErrNotObject = errors.New("the document is not an object: expected a mapping with apiVersion and kind")

	listItems   = regexp.MustCompile(`(?m)^items:|"items"\s*:\s*\[`)
	syntaxError = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)
	// The library counts lines from 0 in its parser's errors, and from 1 in its scanner's.
	parserError = regexp.MustCompile(`^did not find expected (key|node content|'-'|',' or|<document start>)|^found undefined tag`)
)

// Objects decodes the document: one object, or the items of a List. It does
// not require apiVersion or kind. With an error it still returns the items that
// are sound. Each call returns fresh values.
func (d Document) Objects() ([]Object, error) {
	decoded, err := d.decode()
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
	root := Object{File: d.File, Line: d.Line, Content: content, place: &place{firstLine: d.Line, node: sync.OnceValue(d.parseNodes)}}
	objects, faults := flatten(root)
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
			return nil, []error{&Error{File: object.File, Line: object.Line, Err: errTooLarge}}
		}
		return []Object{object}, nil
	}
	for i := range items {
		item, ok := object.Child("items", strconv.Itoa(i))
		if !ok {
			faults = append(faults, &Error{File: item.File, Line: item.Line, Err: ErrNotObject})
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
func (d Document) decode() (any, error) {
	if d.err != nil {
		return nil, d.err
	}
	var value any
	if !bytes.HasPrefix(bytes.TrimSpace(d.Text), []byte("{")) {
		return d.decodeYAML()
	}
	if utiljson.Unmarshal(d.Text, &value) == nil {
		return value, nil
	}
	value, err := d.decodeYAML()
	if err != nil && strings.HasSuffix(d.File, ".json") {
		if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(d.Text, new(json.RawMessage))); ok {
			line := d.Line + bytes.Count(d.Text[:max(syntax.Offset-1, 0)], []byte("\n"))
			return nil, &Error{File: d.File, Line: line, Err: fmt.Errorf("invalid JSON: %w", syntax)}
		}
	}
	return value, err
}

func (d Document) decodeYAML() (any, error) {
	var value, more any
	decoder := yamlv2.NewDecoder(bytes.NewReader(d.Text))
	err := decoder.Decode(&value)
	if err == nil {
		if err = decoder.Decode(&more); err == nil {
			return nil, d.fault(errors.New(`a second document begins without "---" on a line of its own`))
		}
	}
	if errors.Is(err, io.EOF) {
		return value, nil
	}
	parts := syntaxError.FindStringSubmatch(err.Error())
	if parts == nil {
		return nil, d.fault(err)
	}
	offset, _ := strconv.Atoi(parts[1])
	if offset > 0 && !parserError.MatchString(parts[2]) {
		offset--
	}
	offset = min(offset, bytes.Count(bytes.TrimSpace(d.Text), []byte("\n")))
	return nil, &Error{File: d.File, Line: d.Line + offset, Err: errors.New("invalid YAML: " + parts[2])}
}

func (d Document) fault(err error) error {
	return &Error{File: d.File, Line: d.Line, Err: err}
}
