package edit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"

	"go.yaml.in/yaml/v3"
)

// renderer writes a merged tree as text with \n for line ends.
type renderer func(original []byte, merged *merger, root *yaml.Node) ([]byte, error)

// renderers lists the ways to write a document, the most faithful first.
func renderers(original []byte) []renderer {
	if json.Valid(original) {
		return []renderer{renderJSON}
	}
	return []renderer{renderLines, func(_ []byte, _ *merger, root *yaml.Node) ([]byte, error) { return encode(root) }}
}

// encode keeps comments and order, but lays the text out anew.
func encode(node *yaml.Node) ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(node); err != nil {
		return nil, err
	}
	err := encoder.Close()
	return out.Bytes(), err
}

var firstIndent = regexp.MustCompile(`\n([ \t]+)`)

func renderJSON(original []byte, _ *merger, root *yaml.Node) ([]byte, error) {
	var raw, out bytes.Buffer
	appendJSON(&raw, root)
	var err error
	indent := firstIndent.FindSubmatch(original)
	if indent != nil {
		err = json.Indent(&out, raw.Bytes(), "", string(indent[1]))
	} else {
		err = json.Compact(&out, raw.Bytes())
	}
	return fmt.Appendf(nil, "%s\n", bytes.TrimSpace(out.Bytes())), err
}

func appendJSON(out *bytes.Buffer, node *yaml.Node) {
	if node.Kind == yaml.ScalarNode {
		if node.ShortTag() != "!!str" {
			out.WriteString(node.Value)
			return
		}
		encoder := json.NewEncoder(out)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(node.Value) // a string always encodes
		return
	}
	brackets, separators := "[]", ",,"
	if node.Kind == yaml.MappingNode {
		brackets, separators = "{}", ",:"
	}
	out.WriteByte(brackets[0])
	for i, child := range node.Content {
		if i > 0 {
			out.WriteByte(separators[i%2])
		}
		appendJSON(out, child)
	}
	out.WriteByte(brackets[1])
}
