// Package pyyaml reads and writes YAML as PyYAML does: YAML 1.1 scalars, merge
// keys, the last of duplicate keys, and Ansible's !unsafe.
//
// It differs on purpose for a [value.Text] with spans: a resource's text stays in
// the node where a template put it, and each scalar keeps the origin of its parts.
package pyyaml

import (
	"errors"
	"fmt"

	"github.com/reeve/reeve/internal/ansible/py/pyjson"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/budget"
	"github.com/reeve/reeve/internal/textfile"
)

const (
	// MaxAliasBytes is how much data the aliases of one text may stand for,
	// counting each node as nodeBytes more than its text.
	MaxAliasBytes = 32 << 20
	nodeBytes     = 32
)

var errManyDocuments = errors.New("expected a single document in the stream, but found another")

// Load reads a str of at most one document. Faults are *value.SourceError.
// The strs of a *value.Text are Texts too, and keep its spans.
func Load(text value.Value) (value.Value, error) {
	documents, err := load(text, true)
	if len(documents) == 0 {
		return nil, err
	}
	return documents[0], nil
}

// LoadAll is [Load] for any number of documents. An empty one is nil.
func LoadAll(text value.Value) ([]value.Value, error) { return load(text, false) }

func load(text value.Value, single bool) ([]value.Value, error) {
	src, err := sourceOf(text)
	if err != nil {
		return nil, err
	}
	return loadSource(src, single)
}

// loadSource is the one way from a text to its values, since a resource's text must be held first.
func loadSource(src *source, single bool) ([]value.Value, error) {
	if err := budget.AffordParsing(src.text); err != nil {
		return nil, err
	}
	if err := src.holdFields(); err != nil {
		return nil, err
	}
	if len(src.held) == 0 {
		if documents, ok := readSimple(src); ok && (!single || len(documents) < 2) {
			return documents, nil
		}
	}
	return loadFully(src, single)
}

func loadFully(src *source, single bool) ([]value.Value, error) {
	nodes, err := compose(src, single)
	if err != nil {
		return nil, err
	}
	documents := make([]value.Value, len(nodes))
	for i, node := range nodes {
		documents[i] = node.Value
	}
	return documents, nil
}

func sourceOf(text value.Value) (*source, error) {
	switch text := text.(type) {
	case string:
		return &source{text: text}, nil
	case value.Bytes:
		return &source{text: string(text)}, nil
	case *value.Text:
		return &source{text: text.S, spans: text.Spans, unsafe: !text.Safe}, nil
	case *value.Undefined:
		return nil, text
	}
	return nil, fmt.Errorf("YAML is read from text, not from %s", value.TypeName(text))
}

// Node is a value with the place of each of its parts.
// An alias is the very Node that its anchor names.
type Node struct {
	// Value is the whole value from here down.
	Value    value.Value
	Position value.Position
	// Style is how a scalar is written: 0 for plain, or one of ' " | >.
	Style byte
	// Items are the children of a list.
	Items []*Node
	// Fields are the children of a dict, in its order, with merge keys applied.
	Fields []Field

	// size and height measure the value with its aliases expanded.
	size, height int
}

// Field is an entry of a dict.
type Field struct{ Key, Value *Node }

// Get returns the node of a dict's str key, or nil. A nil Node has no keys.
func (n *Node) Get(name string) *Node {
	if n == nil {
		return nil
	}
	for _, field := range n.Fields {
		if key, ok := value.AsString(field.Key.Value); ok && key == name {
			return field.Value
		}
	}
	return nil
}

// Parse reads a task or variables file, which holds at most one document.
// An empty file gives a Node whose Value is nil. Faults are *value.SourceError.
func Parse(file string, data []byte) (*Node, error) {
	root, _, err := ParseWithRepeats(file, data)
	return root, err
}

// ParseWithRepeats is [Parse] that also returns each key that its mapping has had before.
func ParseWithRepeats(file string, data []byte) (root *Node, repeated []*Node, err error) {
	data, err = textfile.Decode(file, data)
	if err != nil {
		return nil, nil, err
	}
	src, start := &source{file: file, text: string(data)}, value.Position{File: file, Line: 1, Column: 1}
	nodes, err := compose(src, true)
	// Ansible reads a file as JSON if it can, which differs from YAML on 1e3 and surrogate pairs.
	v, notJSON := pyjson.Decode(data)
	switch {
	case notJSON == nil && (err != nil || !value.Equal(v, nodes[0].Value)):
		return nodeOf(v, start), nil, nil
	case err != nil:
		return nil, nil, err
	case len(nodes) == 0:
		return &Node{Position: start}, nil, nil
	}
	return nodes[0], src.repeated, nil
}

// nodeOf returns the tree of a value, all of it at one position.
func nodeOf(v value.Value, at value.Position) *Node {
	node := &Node{Value: v, Position: at}
	items, _ := value.Items(v)
	for _, item := range items {
		node.Items = append(node.Items, nodeOf(item, at))
	}
	dict, _ := v.(*value.Dict)
	for key, item := range dict.All() {
		node.Fields = append(node.Fields, Field{nodeOf(key, at), nodeOf(item, at)})
	}
	return node
}
