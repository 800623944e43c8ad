package pyyaml

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/reeve/reeve/internal/ansible/value"
)

// This file decides, for each place where the lexer can meet a resource's text,
// whether the parser may see it, it must be held, or the load fails.

const blanks = " \t\r\n"

// mustHoldQuoted is for a field between quotes.
func (l *lexer) mustHoldQuoted(field value.Span, quote byte) bool {
	text := l.text[field.Start:field.End]
	if inertInQuotes(text) {
		return false
	}
	startsLine := field.Start > 0 && breakAt(l.text, field.Start-1) > 0
	// A filter may have escaped the text on purpose.
	if field.Form != value.Exact && !startsLine && isQuotedScalar(string(quote)+text+string(quote)) &&
		loadsAsOneNode(string(quote)+text+string(quote)) {
		return false
	}
	return l.canHold(field)
}

// mustHoldUnquoted is for a field in a plain scalar, or where a node may start.
func (l *lexer) mustHoldUnquoted(field value.Span, startsNode bool) bool {
	text := l.text[field.Start:field.End]
	if l.endsLine(field.End) {
		text = strings.TrimRight(text, blanks)
	}
	switch {
	case field.Form == value.YAML, inertUnquoted(text, l.flow > 0):
		return false
	case field.Form != value.Mixed && startsNode && l.endsNode(field.End) && isFlowNode(text, field.Form):
		return false
	case !l.whole().StandsAlone(field):
		return l.canHold(field)
	case field.Form == value.Mixed:
		l.refuse(field, lostTrack)
	case !staysIndented(text, field.Start-l.lineStart, true):
		l.refuse(field, "has a line that is indented less than its first: pass it through `| indent`")
	}
	return false
}

// mustHoldInBlock is for a field in a block scalar whose lines have an indent.
// If the field opens the block, its own spaces would set that.
func (l *lexer) mustHoldInBlock(field value.Span, indent int, opens bool) bool {
	text := l.text[field.Start:field.End]
	if field.Form == value.YAML {
		if !staysIndented(text, max(l.indent()+1, 1), l.endsLine(field.End)) {
			l.refuse(field, fmt.Sprintf("would end its block scalar: write `| indent(%d)`", indent))
		}
		return false
	}
	opensBlank := opens && text != "" && blankAt(text, 0)
	if !opensBlank && isBlockText(text) {
		// A filter may have indented the lines on purpose.
		if !strings.Contains(text, "\n") ||
			field.Form != value.Exact && staysIndented(text, indent, l.endsLine(field.End)) {
			return false
		}
	}
	return l.canHold(field)
}

const lostTrack = "went through a filter together with the role's own text, and could be YAML in it: " +
	"apply the filter to the field alone"

// canHold refuses a field that has taken in the role's own lines, as those must be parsed.
func (l *lexer) canHold(field value.Span) bool {
	if field.Form == value.Mixed && strings.ContainsFunc(l.text[field.Start:field.End], isBreak) {
		l.refuse(field, lostTrack)
	}
	return true
}

// refuse keeps the first fault.
func (l *lexer) refuse(field value.Span, cause string) {
	l.fail(field, fmt.Errorf("the text of %s %s, or write `| safe` to allow any YAML", field.Field, cause))
}

func (l *lexer) fail(field value.Span, err error) {
	if l.err == nil {
		line := 1 + strings.Count(l.text[:field.Start], "\n")
		l.err = &value.SourceError{Position: value.Position{Line: line}, Source: l.shownLine(line), Err: err}
	}
}

// endsLine reports whether there is only space from i to the end of the line, and no field.
func (l *lexer) endsLine(i int) bool {
	end := len(l.text) - len(strings.TrimLeft(l.text[i:], " \t"))
	return (end == len(l.text) || breakAt(l.text, end) > 0) && len(value.Overlapping(l.fields, i, end+1)) == 0
}

// endsNode reports whether a node that ends at i is followed by what may follow one.
func (l *lexer) endsNode(i int) bool {
	end := len(l.text) - len(strings.TrimLeft(l.text[i:], " \t"))
	return l.endsLine(i) || end < len(l.text) &&
		(l.flowIndicatorAt(end) || l.text[end] == ':' || l.text[end] == '#' && end > i)
}

// inertInQuotes reports whether s means itself between quotes of either kind, wherever it stands.
func inertInQuotes(s string) bool {
	for i := range len(s) {
		c := s[i]
		if c < ' ' || c > '~' || c == '"' || c == '\'' || c == '\\' {
			return false
		}
	}
	return !strings.HasPrefix(s, " ") && !strings.HasSuffix(s, " ") &&
		!strings.HasPrefix(s, "---") && !strings.HasPrefix(s, "...")
}

// inertUnquoted reports whether s is a plain scalar, or could be any part of one.
func inertUnquoted(s string, inFlow bool) bool {
	if s == "" {
		return true
	}
	for i, r := range s {
		if !isPrintable(r) || isBreak(r) || r == utf8.RuneError || isIndicator(s, i, false) ||
			inFlow && strings.ContainsRune(",[]{}?", r) {
			return false
		}
	}
	return strings.IndexByte(" :?<=", s[0]) < 0 && s[len(s)-1] != ' ' && strings.Trim(s, "-") != "" &&
		!strings.HasPrefix(s, "---") && !strings.HasPrefix(s, "...")
}

// isBlockText reports whether a block scalar gives back s as it is, given its indentation.
func isBlockText(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool {
		return r != '\n' && r != '\t' && r <= 0xFFFF && (!isPrintable(r) || isBreak(r))
	})
}

// staysIndented reports whether the lines of text, but the first, are blank or
// have an indent. Its last line goes on after it unless it ends the line.
func staysIndented(text string, indent int, endsLine bool) bool {
	for at := lineEnd(text, 0); at < len(text); {
		at += breakAt(text, at)
		end := lineEnd(text, at)
		content := strings.TrimLeft(text[at:end], " ")
		if end-at-len(content) < indent && (content != "" || end == len(text) && !endsLine) {
			return false
		}
		at = end
	}
	return true
}

func isQuotedScalar(text string) bool {
	return len(text) > 1 && (text[0] == '"' || text[0] == '\'') && closingQuote(text+" ", 1, text[0]) == len(text)-1
}

// isFlowNode reports whether text is one whole quoted scalar or flow collection, which refers to no other node.
func isFlowNode(text string, form value.Form) bool {
	switch {
	case isQuotedScalar(text):
		return inertInQuotes(text[1:len(text)-1]) || loadsAsOneNode(text)
	case text == "" || text[0] != '[' && text[0] != '{':
		return false
	}
	return form == value.Encoded && json.Valid([]byte(text)) || loadsAsOneNode(text)
}

func loadsAsOneNode(text string) bool {
	documents, err := parseDocuments("["+text+"]", true)
	if err != nil || len(documents) != 1 {
		return false
	}
	list := documents[0].Content[0]
	if list.Kind != yaml.SequenceNode || len(list.Content) != 1 {
		return false
	}
	// Inside brackets, `"a": b` and `[a]: b` are one item too, and start as their key does.
	node := list.Content[0]
	isPair := node.Kind == yaml.MappingNode && (len(node.Content) > 0 && node.Content[0].Column == node.Column &&
		node.Content[0].Line == node.Line || text[0] != '{')
	return !isPair && hasNoProperties(node)
}

func hasNoProperties(node *yaml.Node) bool {
	for _, child := range node.Content {
		if !hasNoProperties(child) {
			return false
		}
	}
	return node.Kind != yaml.AliasNode && node.Anchor == "" && node.Style&yaml.TaggedStyle == 0
}
