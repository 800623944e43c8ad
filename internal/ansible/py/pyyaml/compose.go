package pyyaml

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/textfile"
)

// composer turns the library's syntax tree into Nodes.
type composer struct {
	*source
	// anchors holds the anchored nodes that are complete.
	anchors     map[*yaml.Node]*Node
	anchorNames map[string]bool
	aliasBytes  int
	depth       int
	// inUnsafe is set below an !unsafe tag.
	inUnsafe bool
}

func compose(src *source, single bool) ([]*Node, error) {
	raw, err := parseDocuments(src.text, single)
	for repairs := 0; err != nil && repairs < maxRepairs && src.repair(err); repairs++ {
		raw, err = parseDocuments(src.text, single)
	}
	if err != nil {
		return nil, src.syntaxFault(err)
	}
	if single && len(raw) > 1 {
		return nil, src.fault(raw[1].Line, raw[1].Column, errManyDocuments)
	}
	if len(raw) > 0 {
		dropInventedBreak(raw[len(raw)-1], src.text)
	}
	c := composer{source: src, anchors: map[*yaml.Node]*Node{}, anchorNames: map[string]bool{}}
	documents := make([]*Node, len(raw))
	for i, document := range raw {
		clear(c.anchors)
		clear(c.anchorNames)
		if documents[i], err = c.node(document.Content[0]); err != nil {
			return nil, err
		}
	}
	return documents, src.checkHeld()
}

// parseDocuments returns the library's syntax trees. If a single one is wanted, it stops at the second.
func parseDocuments(text string, single bool) (documents []*yaml.Node, err error) {
	loader, err := yaml.NewLoader(strings.NewReader(text))
	for err == nil && (!single || len(documents) < 2) {
		document := &yaml.Node{}
		if err = loader.Load(document); errors.Is(err, io.EOF) {
			return documents, nil
		}
		documents = append(documents, document)
	}
	return documents, err
}

func (s *source) syntaxFault(err error) error {
	cause, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return s.fault(0, 0, err)
	}
	line, column, message := cause.Mark.Line, cause.Mark.Column, cause.Message
	if line == 0 && cause.Mark.Index <= len(s.text) {
		line = 1 + strings.Count(s.text[:cause.Mark.Index], "\n")
	}
	if cause.ContextMsg != "" {
		message += " " + cause.ContextMsg
		from := cause.ContextMark.Line
		if from != 0 && from != line {
			message += fmt.Sprintf(" that starts on line %d", from)
		}
	}
	mend := textfile.Slip([]byte(s.text), line)
	if mend != "" && s.file != "" {
		message += "; " + mend
	}
	return s.fault(line, column, errors.New("invalid YAML: "+message))
}

func (c *composer) faultAt(raw *yaml.Node, format string, args ...any) error {
	return c.fault(raw.Line, raw.Column, fmt.Errorf(format, args...))
}

func (c *composer) node(raw *yaml.Node) (*Node, error) {
	if raw.Kind == yaml.AliasNode {
		return c.alias(raw)
	}
	if c.depth >= value.MaxDepth {
		return nil, c.faultAt(raw, "YAML is nested more than %d deep", value.MaxDepth)
	}
	if raw.Anchor != "" {
		if c.anchorNames[raw.Anchor] && !c.manifest {
			return nil, c.faultAt(raw, "the anchor &%s is defined twice", raw.Anchor)
		}
		c.anchorNames[raw.Anchor] = true
	}
	tag := ""
	if raw.Style&yaml.TaggedStyle != 0 {
		tag = raw.Tag
	}
	wasUnsafe := c.inUnsafe
	if tag == "!unsafe" {
		c.inUnsafe, tag = true, ""
	}
	c.depth++
	node := &Node{Position: value.Position{File: c.file, Line: raw.Line, Column: raw.Column}, size: nodeBytes}
	err := c.fill(node, raw, tag)
	c.depth--
	c.inUnsafe = wasUnsafe
	if raw.Anchor != "" {
		c.anchors[raw] = node
	}
	return node, err
}

func (c *composer) fill(node *Node, raw *yaml.Node, tag string) error {
	switch {
	case raw.Kind == yaml.ScalarNode:
		return c.scalar(node, raw, tag)
	case raw.Kind == yaml.MappingNode && (tag == "" || tag == "!!map"):
		return c.mapping(node, raw)
	case raw.Kind == yaml.SequenceNode && (tag == "" || tag == "!!seq"):
		return c.sequence(node, raw)
	case raw.Kind == yaml.SequenceNode && (tag == "!!omap" || tag == "!!pairs"):
		return c.pairs(node, raw)
	case raw.Kind == yaml.MappingNode && tag == "!!set":
		return c.set(node, raw)
	}
	return c.faultAt(raw, "could not determine a constructor for the tag %s", tag)
}

func (c *composer) alias(raw *yaml.Node) (*Node, error) {
	node, ok := c.anchors[raw.Alias]
	if !ok {
		return nil, c.faultAt(raw, "the alias *%s is inside its own anchor, or in another document", raw.Value)
	}
	c.aliasBytes += node.size
	if c.aliasBytes > MaxAliasBytes {
		return nil, c.faultAt(raw, "YAML aliases stand for more than %d MiB of data", MaxAliasBytes>>20)
	}
	if c.depth+node.height >= value.MaxDepth {
		return nil, c.faultAt(raw, "YAML is nested more than %d deep", value.MaxDepth)
	}
	if c.inUnsafe {
		marked := *node
		marked.Value = value.MarkUnsafe(node.Value)
		return &marked, nil
	}
	return node, nil
}

func (c *composer) child(parent *Node, raw *yaml.Node) (*Node, error) {
	node, err := c.node(raw)
	if err != nil {
		return nil, err
	}
	parent.size += node.size
	parent.height = max(parent.height, node.height+1)
	return node, nil
}

// element is child for what is not a key, where YAML 1.1 has no meaning for a plain = or <<.
func (c *composer) element(parent *Node, raw *yaml.Node) (*Node, error) {
	if !c.manifest && raw.Kind == yaml.ScalarNode && raw.Style == 0 && (raw.Value == "=" || raw.Value == "<<") {
		return nil, c.faultAt(raw, "a value of %s needs quotes", raw.Value)
	}
	return c.child(parent, raw)
}

func styleOf(raw *yaml.Node) byte {
	switch {
	case raw.Style&yaml.DoubleQuotedStyle != 0:
		return '"'
	case raw.Style&yaml.SingleQuotedStyle != 0:
		return '\''
	case raw.Style&yaml.LiteralStyle != 0:
		return '|'
	case raw.Style&yaml.FoldedStyle != 0:
		return '>'
	}
	return 0
}

func (c *composer) scalar(node *Node, raw *yaml.Node, tag string) error {
	node.Style = styleOf(raw)
	node.size += len(raw.Value)
	if node.Style != 0 {
		c.styledParsed++
	}
	var err error
	isStr := true
	switch {
	case strings.HasPrefix(tag, "!vault") && c.file == "":
		// Text may be a resource's, which must not have the operator decrypt for it.
		err = errors.New("!vault is read only in the files of a playbook or role")
	case tag != "" && tag != "!" && tag != "!!str" && tag != "!!python/unicode":
		isStr = false
		node.Value, err = construct(tag, raw.Value)
	case node.Style == 0 && raw.Style&yaml.TaggedStyle == 0:
		node.Value, isStr, err = resolve(raw.Value)
		if err != nil && c.manifest {
			isStr, err = true, nil
		}
	}
	if err != nil {
		return c.fault(raw.Line, raw.Column, err)
	}
	if !isStr {
		return nil
	}
	spans := c.spansOfScalar(raw, node.Style)
	if !c.unsafe && !c.inUnsafe && len(spans) == 0 {
		node.Value = raw.Value
		return nil
	}
	text := c.newText(raw.Value, spans)
	text.Safe = text.Safe && !c.inUnsafe
	node.Value = c.restore(text)
	return nil
}

func (c *composer) sequence(node *Node, raw *yaml.Node) error {
	node.Items = make([]*Node, len(raw.Content))
	items := make([]value.Value, len(raw.Content))
	for i, content := range raw.Content {
		item, err := c.element(node, content)
		if err != nil {
			return err
		}
		node.Items[i], items[i] = item, item.Value
	}
	node.Value = value.NewList(items...)
	return nil
}

func (c *composer) pairs(node *Node, raw *yaml.Node) error {
	if err := c.sequence(node, raw); err != nil {
		return err
	}
	pairs := make([]value.Value, len(node.Items))
	for i, item := range node.Items {
		if len(item.Fields) != 1 {
			return c.faultAt(raw.Content[i], "each item of %s must be a mapping of one key", raw.Tag)
		}
		pair := value.Tuple{item.Fields[0].Key.Value, item.Fields[0].Value.Value}
		pairs[i] = pair
		if c.file != "" {
			// Ansible makes lists of the tuples in a variable.
			pairs[i] = value.NewList(pair...)
		}
	}
	node.Value = value.NewList(pairs...)
	return nil
}

func (c *composer) mapping(node *Node, raw *yaml.Node) error {
	var merged []Field
	own := make([]Field, 0, len(raw.Content)/2)
	for pair := range slices.Chunk(raw.Content, 2) {
		key, err := c.child(node, pair[0])
		if err != nil {
			return err
		}
		item, err := c.element(node, pair[1])
		if err != nil {
			return err
		}
		switch {
		case pair[0].Kind == yaml.ScalarNode && pair[0].Style == 0 && pair[0].Value == "<<":
			fields, ok := fieldsToMerge(item)
			if !ok {
				return c.faultAt(pair[1], "expected a mapping or a list of mappings for merging")
			}
			merged = append(merged, fields...)
		case !value.Hashable(key.Value):
			return c.faultAt(pair[0],
				`a %s cannot be a key: a value that starts with {{ needs quotes, as in "{{ name }}"`,
				value.TypeName(key.Value))
		default:
			own = append(own, Field{key, item})
		}
	}
	fields := own
	if merged != nil {
		fields = append(merged, own...)
	}
	node.setFields(fields)
	if c.file != "" && len(node.Fields) < len(fields) {
		c.noteRepeats(own)
	}
	return nil
}

func (c *composer) noteRepeats(fields []Field) {
	seen := value.NewDict(len(fields))
	for _, field := range fields {
		if _, again := seen.Lookup(field.Key.Value); again {
			c.repeated = append(c.repeated, field.Key)
		}
		seen.Set(field.Key.Value, nil)
	}
}

// set reads a !!set, which is written as a mapping whose values do not count.
func (c *composer) set(node *Node, raw *yaml.Node) (err error) {
	if err := c.mapping(node, raw); err != nil {
		return err
	}
	node.Fields = nil
	node.Value, err = value.NewSet(node.Value.(*value.Dict).Keys())
	return err
}

// fieldsToMerge lists what a << key brings in, with those that win last.
func fieldsToMerge(node *Node) (fields []Field, ok bool) {
	sources := []*Node{node}
	if _, isList := node.Value.(*value.List); isList {
		sources = node.Items
	}
	for _, source := range slices.Backward(sources) {
		if _, isDict := source.Value.(*value.Dict); !isDict {
			return nil, false
		}
		fields = append(fields, source.Fields...)
	}
	return fields, true
}

// setFields makes n a dict. A repeated key keeps its first place and takes its last value.
func (n *Node) setFields(fields []Field) {
	dict := value.NewDict(len(fields))
	for _, field := range fields {
		dict.Set(asKey(field.Key.Value), field.Value.Value)
	}
	n.Value, n.Fields = dict, fields
	if dict.Len() == len(fields) {
		return
	}
	last := value.NewDict(dict.Len())
	for i, field := range fields {
		last.Set(field.Key.Value, i)
	}
	n.Fields = make([]Field, dict.Len())
	for i, entry := range last.Entries() {
		n.Fields[i] = fields[entry.Value.(int)]
	}
}

// asKey makes a key a plain string, unless it is a resource's or could be taken for a template.
func asKey(key value.Value) value.Value {
	if text, ok := key.(*value.Text); ok && len(text.Spans) == 0 && !strings.Contains(text.S, "{") {
		return text.S
	}
	return key
}
