package edit

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// original is a value of the document as it was.
type original struct {
	key, node *yaml.Node
	value     any
}

func (s original) child(step string) original {
	if s.node == nil {
		return original{}
	}
	node := resolve(s.node)
	switch value := s.value.(type) {
	case map[string]any:
		for i := len(node.Content) - 2; i >= 0; i -= 2 {
			if node.Content[i].Value == step {
				return original{node.Content[i], node.Content[i+1], value[step]}
			}
		}
	case []any:
		if i, err := strconv.Atoi(step); err == nil && i < len(value) {
			return original{node: node.Content[i], value: value[i]}
		}
	}
	return original{}
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// merger builds the syntax tree of the wanted value out of the original's
// nodes. What has not changed is the very same node.
type merger struct {
	root          original
	moves         []Move
	expandAliases bool
	// origin leads from a changed copy to the node that it replaces.
	origin map[*yaml.Node]*yaml.Node
	// anchored holds the value that each anchor now stands for.
	anchored map[*yaml.Node]any
	// moved holds the keys whose text lives on elsewhere.
	moved map[*yaml.Node]bool
}

func newMerger(root *yaml.Node, value any, moves []Move, expandAliases bool) *merger {
	return &merger{root: original{node: root, value: value}, moves: moves, expandAliases: expandAliases}
}

func (m *merger) result(want any) *yaml.Node {
	m.origin, m.anchored, m.moved = map[*yaml.Node]*yaml.Node{}, map[*yaml.Node]any{}, map[*yaml.Node]bool{}
	return m.merge(m.root, want, nil)
}

// original returns the node that a result's node stands for, which may be itself.
func (m *merger) original(node *yaml.Node) *yaml.Node { return cmp.Or(m.origin[node], node) }

// find returns what was at a path, following the last move that covers it.
func (m *merger) find(path []string) original {
	for _, move := range slices.Backward(m.moves) {
		if len(path) >= len(move.To) && slices.Equal(path[:len(move.To)], move.To) {
			path = slices.Concat(move.From, path[len(move.To):])
		}
	}
	found := m.root
	for _, step := range path {
		found = found.child(step)
	}
	return found
}

// child returns the original of a step below a path.
func (m *merger) child(parent original, path []string) original {
	if slices.ContainsFunc(m.moves, func(move Move) bool { return slices.Equal(move.To, path) }) {
		found := m.find(path)
		m.moved[found.key] = true
		return found
	}
	return parent.child(path[len(path)-1])
}

func (m *merger) merge(was original, want any, path []string) *yaml.Node {
	if was.node != nil && !m.expandAliases {
		if now, known := m.anchored[was.node.Alias]; known && reflect.DeepEqual(now, want) {
			return was.node
		}
		if was.node.Anchor != "" {
			m.anchored[was.node] = want
		}
	}
	if was.node != nil && reflect.DeepEqual(was.value, want) && (!m.expandAliases || !hasAlias(was.node)) {
		return was.node
	}
	node := &yaml.Node{}
	switch want := want.(type) {
	case map[string]any:
		node.Kind, node.Content = yaml.MappingNode, m.entries(was, want, path)
	case []any:
		node.Kind, node.Content = yaml.SequenceNode, m.items(was, want, path)
	default:
		_ = node.Encode(want) // a JSON scalar always encodes
		if text, ok := want.(string); ok && node.Style == yaml.SingleQuotedStyle && strings.Contains(text, "'") {
			node.Style = yaml.DoubleQuotedStyle
		}
	}
	old := was.node
	if old != nil {
		m.origin[node] = old
		node.Anchor = old.Anchor
		node.HeadComment, node.LineComment, node.FootComment = old.HeadComment, old.LineComment, old.FootComment
		if old.Kind == node.Kind && len(old.Content) > 0 {
			node.Style = old.Style
		}
	}
	return node
}

func hasAlias(node *yaml.Node) bool {
	return node.Kind == yaml.AliasNode || slices.ContainsFunc(node.Content, hasAlias)
}

// leadingKeys come first in a new mapping, as people write them.
var leadingKeys = []string{
	"name", "served", "storage", "subresources", "additionalPrinterColumns", "type", "rule", "message",
}

func rank(key string) int {
	i := slices.Index(leadingKeys, key)
	if i >= 0 {
		return i
	}
	return len(leadingKeys)
}

// entries returns keys and values: the old ones in their order, then the new.
func (m *merger) entries(was original, want map[string]any, path []string) []*yaml.Node {
	var content []*yaml.Node
	position := map[*yaml.Node]int{}
	old, isMap := was.value.(map[string]any)
	inherits := false
	if isMap {
		nodes := resolve(was.node).Content
		for i := 0; i < len(nodes); i += 2 {
			position[nodes[i]] = i - len(nodes)
			if nodes[i].Tag == "!!merge" && !m.expandAliases {
				content, inherits = append(content, nodes[i], nodes[i+1]), true
			}
		}
	}
	keys := slices.Sorted(maps.Keys(want))
	sources := make(map[string]original, len(keys))
	for _, key := range keys {
		sources[key] = m.child(was, append(path, key))
	}
	slices.SortStableFunc(keys, func(a, b string) int {
		return cmp.Or(cmp.Compare(position[sources[a].key], position[sources[b].key]), cmp.Compare(rank(a), rank(b)))
	})
	for _, key := range keys {
		from := sources[key]
		if inherits && from.key == nil && reflect.DeepEqual(old[key], want[key]) {
			continue
		}
		content = append(content, m.key(from.key, key), m.merge(from, want[key], append(path, key)))
	}
	return content
}

func (m *merger) key(old *yaml.Node, name string) *yaml.Node {
	if old != nil && old.Value == name {
		return old
	}
	key := &yaml.Node{}
	if old == nil {
		_ = key.Encode(name) // a string always encodes
		return key
	}
	*key = *old
	key.Value, m.origin[key] = name, old
	return key
}

// items pairs items by position, but passes over one that was taken out.
func (m *merger) items(was original, want []any, path []string) []*yaml.Node {
	old, _ := was.value.([]any)
	content, next := make([]*yaml.Node, len(want)), 0
	for i, item := range want {
		skip := slices.IndexFunc(old[min(next, len(old)):], func(o any) bool { return reflect.DeepEqual(o, item) })
		if skip > 0 {
			next += skip
		}
		content[i] = m.merge(was.child(strconv.Itoa(next)), item, append(path, strconv.Itoa(i)))
		next++
	}
	return content
}
