package manifest

import (
	"strconv"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
)

// place finds an object in the syntax tree of its document.
type place struct {
	// firstLine is the line of the file at which the document begins.
	firstLine int
	// node parses the document at its first call. It returns nil on failure.
	node func() *yaml.Node
	// keys maps each large mapping of the document to the index of its keys.
	keys *sync.Map
}

func (d Document) parseNodes() *yaml.Node {
	var root yaml.Node
	if err := yaml.Unmarshal(d.Text, &root); err != nil || len(root.Content) == 0 {
		return nil
	}
	return root.Content[0]
}

func (p *place) below(path []string) *place {
	if p == nil {
		return nil
	}
	node := p.node()
	for _, step := range path {
		_, node = p.child(node, step)
	}
	return &place{firstLine: p.firstLine, node: func() *yaml.Node { return node }, keys: p.keys}
}

// LineAt returns the line of the value at a path of keys and decimal indexes,
// or of its nearest parent that the file has.
func (o Object) LineAt(path ...string) int {
	if o.place == nil || len(path) == 0 {
		return o.Line
	}
	line, node := o.Line, o.place.node()
	for _, step := range path {
		var at *yaml.Node
		at, node = o.place.child(node, step)
		if at == nil {
			break
		}
		line = o.place.firstLine + at.Line - 1
	}
	return line
}

// LineOf is [Object.LineAt] for a field as the API server writes it, such as
// spec.ports[0].name, metadata.labels[a.io/b] or spec.limits.a.io/b.
func (o Object) LineOf(field string) int {
	if o.place == nil || field == "" {
		return o.Line
	}
	line, node := o.Line, o.place.node()
	for field != "" {
		var at *yaml.Node
		at, node, field = o.place.firstStep(node, field)
		if at == nil {
			break
		}
		line = o.place.firstLine + at.Line - 1
	}
	return line
}

// firstStep follows the first step of a field. A key may hold dots, so it takes
// the shortest prefix that names a child.
func (p *place) firstStep(node *yaml.Node, field string) (at, value *yaml.Node, rest string) {
	field = strings.TrimPrefix(field, ".")
	if inner, ok := strings.CutPrefix(field, "["); ok {
		step, rest, _ := strings.Cut(inner, "]")
		at, value = p.child(node, step)
		return at, value, rest
	}
	const longestKey = 512
	for end := 1; end <= min(len(field), longestKey); end++ {
		if end == len(field) || field[end] == '.' || field[end] == '[' {
			at, value = p.child(node, field[:end])
			if at != nil {
				return at, value, field[end:]
			}
		}
	}
	return nil, nil, ""
}

// child is [child] with an index for large mappings, so that placing an error at
// each of their keys takes linear time.
func (p *place) child(node *yaml.Node, step string) (at, value *yaml.Node) {
	const large = 64
	if node == nil || node.Kind != yaml.MappingNode || len(node.Content) < large {
		return child(node, step)
	}
	index, ok := p.keys.Load(node)
	if !ok {
		places := make(map[string]int, len(node.Content)/2)
		for i := 0; i < len(node.Content); i += 2 {
			places[node.Content[i].Value] = i
		}
		index, _ = p.keys.LoadOrStore(node, places)
	}
	if i, ok := index.(map[string]int)[step]; ok {
		return node.Content[i], node.Content[i+1]
	}
	return nil, nil
}

// child returns the node that marks a step (a key, or a list's item), and its value.
func child(node *yaml.Node, step string) (at, value *yaml.Node) {
	if node == nil {
		return nil, nil
	}
	switch node.Kind {
	case yaml.AliasNode:
		return child(node.Alias, step)
	case yaml.SequenceNode:
		if index, err := strconv.Atoi(step); err == nil && index >= 0 && index < len(node.Content) {
			return node.Content[index], node.Content[index]
		}
	case yaml.MappingNode:
		for i := len(node.Content) - 2; i >= 0; i -= 2 {
			if node.Content[i].Value == step {
				return node.Content[i], node.Content[i+1]
			}
		}
		return merged(node, step)
	}
	return nil, nil
}

// merged is [child] for a key that a mapping has from "<<".
func merged(mapping *yaml.Node, step string) (at, value *yaml.Node) {
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Tag != "!!merge" {
			continue
		}
		sources := mapping.Content[i+1 : i+2]
		if sources[0].Kind == yaml.SequenceNode {
			sources = sources[0].Content
		}
		for _, from := range sources {
			at, value = child(from, step)
			if at != nil {
				return at, value
			}
		}
	}
	return nil, nil
}
