package manifest

import (
	"maps"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/reeve/reeve/internal/source"
)

// Tree is a decoded value of any shape, for input that is not an object and in
// which the order of keys matters. A Tree made from a bare Value has no lines.
type Tree struct {
	// Key is the value's key or index in its parent.
	Key   string
	Value any
	File  string
	Line  int

	node      *yaml.Node
	firstLine int
}

// Tree decodes the document as [Document.Objects] does, but takes any value,
// and refuses a key that a mapping repeats.
func (d Document) Tree() (Tree, error) {
	decoded, _, err := d.decode()
	if err != nil {
		return Tree{}, err
	}
	value, err := normalize(decoded, maxListBytes)
	if err != nil {
		return Tree{}, d.fault(err)
	}
	tree := Tree{Value: value, File: d.File, Line: d.Line, node: d.parseNodes(), firstLine: d.Line}
	if keys := repeatedKeys(tree.node); len(keys) > 0 {
		key := keys[0]
		return Tree{}, tree.below(key.Value, nil, key, nil).Errorf("the key %q is given twice: join the two", key.Value)
	}
	return tree, nil
}

// Children returns a list's items, or a mapping's entries in the file's order.
func (t Tree) Children() []Tree {
	var children []Tree
	switch value := t.Value.(type) {
	case []any:
		for i := range value {
			children = append(children, t.At(strconv.Itoa(i)))
		}
	case map[string]any:
		rest := maps.Clone(value)
		for i := 0; t.node != nil && i+1 < len(t.node.Content); i += 2 {
			key := t.node.Content[i]
			if item, ok := rest[key.Value]; ok {
				children = append(children, t.below(key.Value, item, key, t.node.Content[i+1]))
				delete(rest, key.Value)
			}
		}
		for _, key := range slices.Sorted(maps.Keys(rest)) {
			children = append(children, t.below(key, rest[key], nil, nil))
		}
	}
	return children
}

// At returns the value at a path of keys and decimal indexes. Where there is
// none, its Value is nil and its line is that of the nearest parent.
func (t Tree) At(path ...string) Tree {
	for _, step := range path {
		at, node := child(t.node, step)
		t = t.below(step, Object{Content: map[string]any{"": t.Value}}.Get("", step), at, node)
	}
	return t
}

func (t Tree) below(key string, value any, at, node *yaml.Node) Tree {
	t.Key, t.Value, t.node = key, value, node
	if at != nil {
		t.Line = t.firstLine + at.Line - 1
	}
	return t
}

// Blank reports whether the value is null only because nothing follows its key.
func (t Tree) Blank() bool {
	return t.Value == nil && t.node != nil && t.node.Value == ""
}

// Errorf returns a [*source.Error] at the value's line.
func (t Tree) Errorf(format string, args ...any) error {
	return source.At(t.File, t.Line).Errorf(format, args...)
}
