package edit

import (
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// span is the text of one entry of a block mapping or sequence, as indexes of lines.
type span struct {
	// Comments and blank lines run from head to line, where the key or dash is.
	head, line, end int
	column          int
	value           *yaml.Node
}

// printer writes a merged tree by copying the original's lines wherever they still hold.
type printer struct {
	*merger
	lines []string
	// spans are found by a mapping's key, or by a sequence's item.
	spans map[*yaml.Node]span
	// step is how far the file indents a mapping, and dashStep a sequence.
	step, dashStep int
	err            error
}

func renderLines(original []byte, merged *merger, root *yaml.Node) ([]byte, error) {
	text := strings.ReplaceAll(string(original), "\r\n", "\n")
	// The parser counts these as line ends too, so its lines would not be ours.
	if !isBlock(merged.root.node) || !isBlock(root) || strings.ContainsAny(text, "\r\u0085\u2028\u2029") {
		return nil, errors.New("not block YAML")
	}
	p := &printer{
		merger: merged, lines: strings.Split(strings.TrimSuffix(text, "\n"), "\n"), spans: map[*yaml.Node]span{},
		dashStep: -1,
	}
	end := p.aboveComments(len(p.lines), 0, 0)
	p.measure(merged.root.node, span{line: -1, end: end, column: -1})
	if p.step == 0 {
		p.step = 2
	}
	if p.dashStep < 0 {
		p.dashStep = 0
	}
	first := p.spans[merged.root.node.Content[0]]
	lines := slices.Concat(p.lines[:first.head], p.block(root, first.column), p.lines[end:])
	return []byte(strings.Join(lines, "\n") + "\n"), p.err
}

func isBlock(node *yaml.Node) bool {
	return len(node.Content) > 0 && node.Style&yaml.FlowStyle == 0
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

func isRemark(line string) bool {
	trimmed := strings.TrimSpace(line)
	return trimmed == "" || trimmed[0] == '#'
}

// aboveComments returns the first of the blank lines and comments above a line.
// Comments right of the column belong to what is above them.
func (p *printer) aboveComments(line, limit, column int) int {
	for line > limit && isRemark(p.lines[line-1]) &&
		(indentOf(p.lines[line-1]) <= column || strings.TrimSpace(p.lines[line-1]) == "") {
		line--
	}
	return line
}

// marks returns the nodes by which the entries of a collection are known.
func marks(node *yaml.Node) (marks, values []*yaml.Node) {
	if node.Kind == yaml.SequenceNode {
		return node.Content, node.Content
	}
	for pair := range slices.Chunk(node.Content, 2) {
		marks, values = append(marks, pair[0]), append(values, pair[1])
	}
	return marks, values
}

// measure records the spans of a block collection and of those inside it.
func (p *printer) measure(node *yaml.Node, parent span) {
	entries, values := marks(node)
	spans := make([]span, len(entries))
	for i, mark := range entries {
		s := span{line: mark.Line - 1, column: mark.Column - 1, end: parent.end, value: values[i]}
		if node.Kind == yaml.SequenceNode {
			for s.line > 0 && !strings.HasPrefix(strings.TrimSpace(p.lines[s.line]), "-") {
				s.line--
			}
			s.column = indentOf(p.lines[s.line])
		}
		s.head = min(parent.line+1, s.line)
		if i > 0 {
			s.head = p.aboveComments(s.line, spans[i-1].line+1, s.column)
			spans[i-1].end = s.head
		}
		spans[i] = s
	}
	if parent.value != nil && spans[0].line > parent.line && !strings.HasPrefix(strings.TrimSpace(p.lines[parent.line]),
		"-") {
		if node.Kind == yaml.MappingNode && p.step == 0 {
			p.step = spans[0].column - parent.column
		} else if node.Kind == yaml.SequenceNode && p.dashStep < 0 {
			p.dashStep = spans[0].column - parent.column
		}
	}
	for i, s := range spans {
		p.spans[entries[i]] = s
		if isBlock(s.value) {
			p.measure(s.value, s)
		}
	}
}

// copyLines returns lines of a span, moved so that its column lands on another.
func (p *printer) copyLines(s span, from, to, column int) []string {
	lines := slices.Clone(p.lines[from:max(from, to)])
	for i, line := range lines {
		if from+i == s.line { // the dash of an enclosing item is not the entry's
			line = strings.Repeat(" ", s.column) + line[min(s.column, len(line)):]
		}
		lines[i] = shift(line, column-s.column)
	}
	return lines
}

func shift(line string, by int) string {
	if by < 0 || line == "" {
		return line[min(max(-by, 0), indentOf(line)):]
	}
	return strings.Repeat(" ", by) + line
}

// block writes the entries of a collection at a column.
func (p *printer) block(node *yaml.Node, column int) []string {
	var lines []string
	entries, values := marks(node)
	for i, mark := range entries {
		key := mark
		if node.Kind == yaml.SequenceNode {
			key = nil
		}
		lines = append(lines, p.entry(key, values[i], p.spans[p.original(mark)], column)...)
	}
	return append(lines, p.orphans(node, column)...)
}

// entry writes a key and its value, or an item when key is nil. Its span is zero if it is new.
func (p *printer) entry(key, value *yaml.Node, s span, column int) []string {
	var head, body []string
	if s.value != nil {
		head = p.copyLines(s, s.head, s.line, column)
	}
	switch {
	case s.value == value:
		body = p.copyLines(s, s.line, s.end, column)
	case !isBlock(value):
		body = p.encoded(key, value, column)
		if s.value != nil && s.value.Style&(yaml.LiteralStyle|yaml.FoldedStyle) == 0 {
			body = append(body,
				p.copyLines(s, p.aboveComments(s.end, s.line+1, len(p.lines[s.line])), s.end, column)...)
		}
		return append(head, body...)
	case s.value != nil && isBlock(s.value):
		first := p.spans[s.value.Content[0]]
		body = p.block(value, first.column+column-s.column)
		if first.line == s.line {
			return append(head, dashed(body, column)...)
		}
		body = append(p.copyLines(s, s.line, first.head, column), body...)
	case key == nil:
		return append(head, dashed(p.block(value, column+2), column)...)
	default:
		step := p.step
		if value.Kind == yaml.SequenceNode {
			step = p.dashStep
		}
		opening := p.encoded(key, &yaml.Node{
			Kind: yaml.ScalarNode, Tag: "!!null", Anchor: value.Anchor, LineComment: value.LineComment,
		}, column)
		return slices.Concat(head, opening, p.block(value, column+step))
	}
	if key != nil && len(body) > 0 {
		body[0] = strings.Replace(body[0], p.original(key).Value, key.Value, 1)
	}
	return append(head, body...)
}

// dashed makes an item of lines that are indented beyond the column.
func dashed(lines []string, column int) []string {
	i := slices.IndexFunc(lines, func(line string) bool { return !isRemark(line) })
	if i >= 0 && indentOf(lines[i]) > column {
		lines[i] = lines[i][:column] + "-" + lines[i][column+1:]
	}
	return lines
}

// encoded writes an entry anew, without the comments around it, which are copied as lines.
func (p *printer) encoded(key, value *yaml.Node, column int) []string {
	bare := func(node yaml.Node) *yaml.Node {
		node.HeadComment, node.FootComment = "", ""
		return &node
	}
	holder := &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{bare(*value)}}
	if key != nil {
		holder = &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{bare(*key), bare(*value)}}
	}
	text, err := encode(holder)
	p.err = errors.Join(p.err, err)
	lines := strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
	for i, line := range lines {
		lines[i] = shift(line, column)
	}
	return lines
}

// orphans returns the comments of the keys that a mapping has lost.
func (p *printer) orphans(node *yaml.Node, column int) []string {
	old := p.origin[node]
	if old == nil || old.Kind != yaml.MappingNode {
		return nil
	}
	var comments []string
	keys, values := marks(old)
	kept := map[*yaml.Node]bool{}
	for _, child := range node.Content {
		kept[p.original(child)] = true
	}
	for i, key := range keys {
		if kept[key] || p.moved[key] {
			continue
		}
		s := p.spans[key]
		for _, comment := range append(slices.Clone(p.lines[s.head:s.line]), key.LineComment, values[i].LineComment) {
			comment = strings.TrimSpace(comment)
			if comment != "" {
				comments = append(comments, shift(comment, column))
			}
		}
	}
	return comments
}
