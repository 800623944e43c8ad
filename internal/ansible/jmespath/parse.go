// Package jmespath is the query language of json_query. Go's library for it
// works on maps and float64, and so would lose the order of keys and turn
// integers into floats.
package jmespath

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/reeve/reeve/internal/ansible/py/pyjson"
	"github.com/reeve/reeve/internal/ansible/value"
)

// Limits on a query's text. Its depth is also that of its evaluation.
const (
	maxTokens = 10_000
	maxDepth  = 200
)

// Search evaluates a query on data.
func Search(ctx context.Context, query string, data value.Value) (result value.Value, err error) {
	s := &search{ctx: ctx}
	defer func() {
		switch panicked := recover().(type) {
		case nil:
		case fault:
			result, err = nil, fmt.Errorf("in the query %.200q: %w", query, panicked.error)
		default:
			panic(panicked)
		}
	}()
	s.scan(query)
	evaluate := s.expression(0)
	s.expect("")
	return evaluate(data), nil
}

// search is the state of parsing and evaluating one query. A fault unwinds it by a panic.
type search struct {
	ctx          context.Context
	tokens       []string
	depth, steps int
}

type fault struct{ error }

func fail(format string, args ...any) { panic(fault{fmt.Errorf(format, args...)}) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(fault{err})
	}
	return v
}

// node is a compiled expression.
type node func(current value.Value) value.Value

func identity(current value.Value) value.Value { return current }

var tokenPattern = regexp.MustCompile(`(?s)^(?:[A-Za-z_]\w*|-?\d+|"(?:\\.|[^\\"])*"|'(?:\\.|[^\\'])*'|` +
	"`(?:\\\\.|[^\\\\`])*`" +
	`|\[\]|\[\?|\|\||&&|[<>=!]=|[.*\[\](){},:@&|!<>])`)

func (s *search) scan(query string) {
	for query = strings.TrimSpace(query); query != ""; query = strings.TrimSpace(query) {
		token := tokenPattern.FindString(query)
		if token == "" {
			fail("unknown token at %.20q", query)
		}
		s.tokens, query = append(s.tokens, token), query[len(token):]
		if len(s.tokens) > maxTokens {
			fail("more than %d tokens", maxTokens)
		}
	}
}

// powers say how tightly each operator binds. A projection ends at one below projectionStop.
var powers = map[string]int{
	"|": 1, "||": 2, "&&": 3, "==": 5, "!=": 5, "<": 5, "<=": 5, ">": 5, ">=": 5,
	"[]": 9, "*": 20, "[?": 21, ".": 40, "!": 45, "{": 50, "[": 55, "(": 60,
}

const projectionStop = 10

// peek returns a coming token, or "" past the end.
func (s *search) peek(n int) string {
	if n < len(s.tokens) {
		return s.tokens[n]
	}
	return ""
}

func (s *search) next() string {
	token := s.peek(0)
	s.tokens = s.tokens[min(1, len(s.tokens)):]
	return token
}

func (s *search) accept(token string) bool {
	found := s.peek(0) == token
	if found {
		s.next()
	}
	return found
}

func (s *search) expect(token string) {
	if !s.accept(token) {
		unexpected(s.peek(0))
	}
}

func unexpected(token string) {
	if token == "" {
		fail("the expression is incomplete")
	}
	fail("unexpected %s", token)
}

func isName(token string) bool {
	return token != "" && (token[0] == '"' || token[0] == '_' || unicode.IsLetter(rune(token[0])))
}

func name(token string) string {
	if !isName(token) {
		unexpected(token)
	}
	if token[0] == '"' {
		return value.Str(must(pyjson.DecodeString(token)))
	}
	return token
}

func (s *search) expression(power int) node {
	s.depth++
	if s.depth > maxDepth {
		fail("nested more than %d deep", maxDepth)
	}
	left := s.prefix(s.next())
	for power < powers[s.peek(0)] {
		left = s.infix(s.next(), left)
	}
	s.depth--
	return left
}

func (s *search) prefix(token string) node {
	switch token {
	case "@":
		return identity
	case "*":
		return s.project(identity, valuesOf, powers["*"])
	case "[]", "[?":
		return s.infix(token, identity)
	case "[":
		if _, err := strconv.Atoi(s.peek(0)); err == nil || s.peek(0) == ":" || s.peek(0) == "*" && s.peek(1) == "]" {
			return s.bracket(identity)
		}
		return s.multiList()
	case "{":
		return s.multiDict()
	case "(":
		inner := s.expression(0)
		s.expect(")")
		return inner
	case "!":
		operand := s.expression(powers["!"])
		return func(current value.Value) value.Value { return !truthy(operand(current)) }
	}
	if constant, ok := literal(token); ok {
		return func(value.Value) value.Value { return constant }
	}
	key := name(token)
	if token[0] != '"' && s.accept("(") {
		return s.call(key)
	}
	return func(current value.Value) value.Value {
		dict, _ := current.(*value.Dict)
		return dict.Dig(key)
	}
}

func literal(token string) (value.Value, bool) {
	if token == "" || token[0] != '\'' && token[0] != '`' {
		return nil, false
	}
	text := strings.ReplaceAll(token[1:len(token)-1], `\`+token[:1], token[:1])
	if token[0] == '\'' {
		return text, true
	}
	if constant, err := pyjson.DecodeString(text); err == nil {
		return constant, true
	}
	// Text without quotes is an old form that Python's library still takes.
	return must(pyjson.DecodeString(`"` + strings.TrimLeft(text, " ") + `"`)), true
}

func (s *search) infix(token string, left node) node {
	switch token {
	case ".":
		if s.accept("*") {
			return s.project(left, valuesOf, powers["."])
		}
		return pipe(left, s.afterDot(powers["."]))
	case "[":
		return s.bracket(left)
	case "[]":
		return s.project(left, flattened, powers["[]"])
	case "[?":
		condition := s.expression(0)
		s.expect("]")
		return s.project(left, s.where(condition), powers["[?"])
	case "|":
		return pipe(left, s.expression(powers[token]))
	case "||", "&&":
		return either(left, s.expression(powers[token]), token == "||")
	case "==", "!=", "<", "<=", ">", ">=":
		right := s.expression(powers[token])
		return func(current value.Value) value.Value { return compare(token, left(current), right(current)) }
	}
	unexpected(token)
	return nil
}

func (s *search) afterDot(power int) node {
	switch {
	case s.accept("["):
		return s.multiList()
	case s.accept("{"):
		return s.multiDict()
	case !isName(s.peek(0)) && s.peek(0) != "*":
		unexpected(s.peek(0))
	}
	return s.expression(power)
}

// bracket parses what follows [ in an index, a slice or [*].
func (s *search) bracket(left node) node {
	if s.accept("*") {
		s.expect("]")
		return s.project(left, value.Items, powers["*"])
	}
	var bounds [3]*int
	colons := 0
	for !s.accept("]") {
		token := s.next()
		if n, err := strconv.Atoi(token); err == nil && bounds[colons] == nil {
			bounds[colons] = &n
			continue
		}
		colons++
		if token != ":" || colons > 2 {
			unexpected(token)
		}
	}
	if colons > 0 {
		return s.project(left, sliced(bounds), powers["*"])
	}
	if bounds[0] == nil {
		unexpected("]")
	}
	return pipe(left, indexed(*bounds[0]))
}

// project parses the rest of a projection, which is applied to each item that pick finds.
func (s *search) project(left node, pick picker, power int) node {
	each := node(identity)
	switch {
	case powers[s.peek(0)] < projectionStop:
	case s.peek(0) == "[", s.peek(0) == "[?":
		each = s.expression(power)
	default:
		s.expect(".")
		each = s.afterDot(power)
	}
	return s.projection(left, pick, each)
}

// argument parses an expression, or a reference to one, which only a function can take.
func (s *search) argument() node {
	if s.accept("&") {
		referred := s.expression(0)
		return func(value.Value) value.Value { return referred }
	}
	return s.expression(0)
}

func (s *search) list(closing string, item func() node) (items []node) {
	for !s.accept(closing) {
		if items != nil {
			s.expect(",")
		}
		items = append(items, item())
	}
	return items
}

func (s *search) multiList() node {
	items := s.list("]", func() node { return s.expression(0) })
	return s.made(func(current value.Value) value.Value { return value.NewList(evaluateAll(items, current)...) })
}

func (s *search) multiDict() node {
	var keys []string
	var items []node
	for more := true; more; more = s.accept(",") {
		keys = append(keys, name(s.next()))
		s.expect(":")
		items = append(items, s.expression(0))
	}
	s.expect("}")
	return s.made(func(current value.Value) value.Value {
		dict := value.NewDict(len(keys))
		for i, item := range evaluateAll(items, current) {
			dict.Set(keys[i], item)
		}
		return dict
	})
}
