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
		if at, node = o.place.child(node, step); at == nil {
			break
		}
		line = o.place.firstLine + at.Line - 1
	}
	return line
}

// LineOf is [Object.LineAt] for a field as the API server writes it, such as
// spec.ports[0].name, metadata.labels[a.io/b] or spec.limits.a.io/b.
func (o Object) LineOf(field string) int {
	line, _ := o.find(field)
	return line
}

// LineWithin is [Object.LineOf], but for a mapping or list that has the text as
// a key or a value, it returns the line of that entry.
func (o Object) LineWithin(field, text string) int {
	line, node := o.find(field)
	if node == nil {
		return line
	}
	// Bounded, so that an error for each entry of a huge mapping takes linear time.
	const mostSearched = 512
	for _, entry := range node.Content[:min(len(node.Content), mostSearched)] {
		if entry.Kind == yaml.ScalarNode && entry.Value == text {
			return o.place.firstLine + entry.Line - 1
		}
	}
	return line
}

// find returns a field's line, and its value if the file has one.
func (o Object) find(field string) (line int, node *yaml.Node) {
	if o.place == nil || field == "" {
		return o.Line, nil
	}
	line, node = o.Line, o.place.node()
	for field != "" {
		var at *yaml.Node
		if at, node, field = o.place.firstStep(node, field); at == nil {
			break
		}
		line = o.place.firstLine + at.Line - 1
	}
	return line, node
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
			if at, value = p.child(node, field[:end]); at != nil {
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
	}
	return nil, nil
}
