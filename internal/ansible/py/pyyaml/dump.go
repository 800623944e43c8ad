package pyyaml

import (
	"encoding/base64"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/value"
)

// Layout says which collections are written in brackets: PyYAML's default_flow_style.
type Layout int

// Block is default_flow_style=False, FlowLeaves is None, and Flow is True.
const (
	Block Layout = iota
	FlowLeaves
	Flow
)

// DumpOptions are those of PyYAML's dump. The zero value is its default, but with allow_unicode.
type DumpOptions struct {
	Layout Layout
	// Indent is 2 unless it is from 2 to 9. Width is 80 if 0, and unlimited if negative.
	Indent, Width int
	// Style is the style of every scalar, as in [Node], if it is not 0.
	Style byte
	// KeepOrder is sort_keys=False.
	KeepOrder                  bool
	ExplicitStart, ExplicitEnd bool
	// Ciphers writes a !vault value encrypted, as it was given.
	Ciphers bool
	// Alias is asked of a list or dict that occurs more than once, whether to
	// write it once with an anchor. If nil, each occurrence is written in full.
	Alias func(collection value.Value) bool
}

// Dump writes v as PyYAML does over libyaml, to the byte.
func Dump(v value.Value, options DumpOptions) (string, error) {
	text, err := DumpText(v, options)
	if err != nil {
		return "", err
	}
	return text.S, nil
}

// DumpText is [Dump] for a template: each string keeps its origin in the result.
func DumpText(v value.Value, options DumpOptions) (*value.Text, error) {
	if _, err := value.Inspect(v); err != nil {
		return nil, err
	}
	r := representer{DumpOptions: options}
	root, err := r.represent(v)
	if err != nil {
		return nil, err
	}
	text := emit(root, options)
	text.Safe = !value.IsUnsafe(v)
	return text.Whole(value.YAML), value.CheckText(len(text.S))
}

// shape is a value as it will be written.
type shape struct {
	// opening is '[' or '{' for a collection, and 0 for a scalar.
	opening byte
	// children are the items, or the keys and values in turn.
	children []*shape
	flow     bool
	anchor   string
	written  bool

	text  string
	spans []value.Span
	// style is as in Node. tag is written before the value, if set.
	style byte
	tag   string
	// typed is set for a scalar that is not a str, and so must be plain to keep its type.
	typed bool
}

type representer struct {
	DumpOptions
	seen    map[value.Value]*shape
	anchors int
}

func (r *representer) represent(v value.Value) (*shape, error) {
	switch v := v.(type) {
	case string:
		return &shape{text: v, style: r.Style}, nil
	case *value.Text:
		if r.Ciphers && v.Cipher != nil {
			return &shape{text: string(*v.Cipher), style: '|', tag: "!vault"}, nil
		}
		return &shape{text: v.S, spans: v.Spans, style: r.Style}, nil
	case *value.List:
		return r.shared(v, func() (*shape, error) { return r.collection('[', v.Items) })
	case *value.Dict:
		return r.shared(v, func() (*shape, error) { return r.mapping(v) })
	case value.Tuple:
		return r.collection('[', v)
	case value.Mapping:
		dict, err := v.Dict()
		if err != nil {
			return nil, err
		}
		return r.mapping(dict)
	case *value.Set:
		return r.set(v)
	case value.Bytes:
		var text strings.Builder
		for line := range slices.Chunk([]byte(v), 57) {
			text.WriteString(base64.StdEncoding.EncodeToString(line) + "\n")
		}
		return &shape{text: text.String(), style: '|', tag: "!!binary"}, nil
	}
	text, err := typedText(v)
	return &shape{text: text, style: r.Style, typed: true}, err
}

func typedText(v value.Value) (string, error) {
	switch v := v.(type) {
	case nil:
		return "null", nil
	case bool, int64, *big.Int:
		return fmt.Sprint(v), nil
	case float64:
		return floatText(v), nil
	case *value.Undefined:
		return "", v
	case interface{ ISOFormat() string }:
		return value.Str(v), nil
	}
	return "", fmt.Errorf("cannot represent an object of type %s in YAML", value.TypeName(v))
}

func floatText(f float64) string {
	text := value.FormatFloat(f)
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return text[:len(text)-3] + "." + text[len(text)-3:]
	}
	if !strings.Contains(text, ".") {
		return strings.Replace(text, "e", ".0e", 1)
	}
	return text
}

// shared gives a collection an anchor when it is met for the second time.
func (r *representer) shared(v value.Value, represent func() (*shape, error)) (*shape, error) {
	if r.Alias == nil {
		return represent()
	}
	first := r.seen[v]
	if first != nil && r.Alias(v) {
		if first.anchor == "" {
			r.anchors++
			first.anchor = fmt.Sprintf("id%03d", r.anchors)
		}
		return first, nil
	}
	made, err := represent()
	if r.seen == nil {
		r.seen = map[value.Value]*shape{}
	}
	r.seen[v] = made
	return made, err
}

func (r *representer) mapping(dict *value.Dict) (*shape, error) {
	entries := dict.Entries()
	if !r.KeepOrder {
		// PyYAML leaves keys that cannot be compared as they are.
		if sorted, err := value.SortedEntries(entries); err == nil {
			entries = sorted
		}
	}
	parts := make([]value.Value, 0, 2*len(entries))
	for _, entry := range entries {
		parts = append(parts, entry.Key, entry.Value)
	}
	return r.collection('{', parts)
}

func (r *representer) set(set *value.Set) (*shape, error) {
	members := value.NewDict(set.Len())
	for _, member := range set.Elements() {
		members.Set(member, nil)
	}
	made, err := r.mapping(members)
	if err == nil {
		made.tag = "!!set"
	}
	return made, err
}

func (r *representer) collection(opening byte, parts []value.Value) (*shape, error) {
	made := &shape{opening: opening, children: make([]*shape, len(parts)), flow: r.Layout != Block || len(parts) == 0}
	for i, part := range parts {
		child, err := r.represent(part)
		if err != nil {
			return nil, err
		}
		made.children[i] = child
		if r.Layout == FlowLeaves && (child.opening != 0 || child.style != 0) {
			made.flow = false
		}
	}
	return made, nil
}
