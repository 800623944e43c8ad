package diff

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/parser"
	v1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiservercel "k8s.io/apiserver/pkg/cel"
	"k8s.io/utils/ptr"

	"github.com/reeve/reeve/internal/crd/definition"
)

// passesAllOld reports whether a rule holds for every value that the old schema allowed. False means that it is not
// proved. The proof tries each case that the rule can tell apart: which fields are set, and which value each enum and
// boolean has. Whatever else the rule asks may come out either way, or fail.
func (n nodes) passesAllOld(rule v1.ValidationRule) bool {
	goal := parse(rule.Rule)
	if goal == nil {
		return false
	}
	names := map[string]any{"self": field{"self", n.old, n.now}}
	if !ptr.Deref(rule.OptionalOldSelf, false) {
		names["oldSelf"] = field{"oldSelf", n.old, n.now}
	}
	var given []ast.Expr
	for _, old := range n.old.XValidations {
		parsed := parse(old.Rule)
		if parsed != nil && !strings.Contains(old.Rule, "oldSelf") {
			given = append(given, parsed)
		}
	}
	budget := mostCases
	return always(names, &budget, func(c *oneCase) bool {
		holds := c.truth(goal) == true
		for i := 0; !holds && i < len(given); i++ {
			holds = c.truth(given[i]) != true // The old schema did not allow this case.
		}
		return holds
	})
}

// mostCases bounds the time of one proof.
const mostCases = 20_000

// parse leaves macros such as has and all as the calls that they look like. It returns nil for a faulty rule.
func parse(rule string) ast.Expr {
	p, err := parser.NewParser(parser.EnableOptionalSyntax(true))
	if err != nil {
		return nil
	}
	parsed, faults := p.Parse(common.NewTextSource(rule))
	if len(faults.GetErrors()) > 0 {
		return nil
	}
	return parsed.Expr()
}

// An expression evaluates to a bool, a float64, a string, a []any, or one of these.
type (
	// field is a value that is present, and of which only its schemas are known.
	field struct {
		path     string
		old, now *definition.Node
	}
	// optional is the result of ".?", with nil for none.
	optional struct{ value any }
	unknown  struct{}
	failure  struct{}
)

// oneCase answers each question about the object in one way.
type oneCase struct {
	names map[string]any
	// picks are the answers in the order of first asking, and counts how many each question has.
	picks, counts []int
	answers       map[string]int
	budget        *int
}

// always reports whether a test holds in every case.
func always(names map[string]any, budget *int, test func(*oneCase) bool) bool {
	for picks := []int{}; *budget > 0; *budget-- {
		c := &oneCase{names: names, picks: picks, answers: map[string]int{}, budget: budget}
		if !test(c) {
			return false
		}
		last := len(c.counts) - 1
		for last >= 0 && c.picks[last] == c.counts[last]-1 {
			last--
		}
		if last < 0 {
			return true
		}
		picks = c.picks[:last+1]
		picks[last]++
	}
	return false
}

func (c *oneCase) pick(question string, answers ...any) any {
	if _, asked := c.answers[question]; !asked {
		if len(c.picks) == len(c.counts) {
			c.picks = append(c.picks, 0)
		}
		c.answers[question], c.counts = c.picks[len(c.counts)], append(c.counts, len(answers))
	}
	return answers[c.answers[question]]
}

// truth evaluates a condition to a bool or a failure. What cannot be worked out is a question of its own.
func (c *oneCase) truth(e ast.Expr) any {
	switch value := c.eval(e).(type) {
	case bool, failure:
		return value
	}
	text, err := parser.Unparse(e, nil)
	if err != nil {
		text = fmt.Sprintf("%p", e)
	}
	return c.pick(text, true, false, failure{})
}

func (c *oneCase) eval(e ast.Expr) any {
	switch e.Kind() {
	case ast.LiteralKind:
		switch literal := e.AsLiteral().(type) {
		case types.Bool, types.String, types.Double:
			return literal.Value()
		case types.Int:
			return float64(literal)
		}
	case ast.IdentKind:
		if value, bound := c.names[e.AsIdent()]; bound {
			return c.narrow(value)
		}
	case ast.SelectKind:
		value := c.child(c.eval(e.AsSelect().Operand()), e.AsSelect().FieldName())
		if value != nil {
			return value
		}
		return failure{}
	case ast.ListKind:
		var items []any
		for _, item := range e.AsList().Elements() {
			items = append(items, c.eval(item))
		}
		return settled(items, items)
	case ast.CallKind:
		return c.call(e.AsCall())
	}
	return unknown{}
}

// settled returns a result if all that it was computed from is known.
func settled(result any, from []any) any {
	for _, value := range from {
		switch value.(type) {
		case bool, float64, string:
		default:
			return unknown{}
		}
	}
	return result
}

// child returns a field's value, or nil if it is absent.
func (c *oneCase) child(parent any, escaped string) any {
	if wrapped, isOptional := parent.(optional); isOptional {
		return c.optionalChild(wrapped.value, escaped)
	}
	object, isField := parent.(field)
	name, _ := apiservercel.Unescape(escaped)
	if !isField || object.now.Property(name) == nil {
		if _, fails := parent.(failure); fails {
			return parent
		}
		return unknown{}
	}
	below := field{object.path + "." + escaped, object.old.Property(name), object.now.Property(name)}
	switch {
	case below.old == nil && (object.old.IsOpen() || object.old.Element() != nil):
		return unknown{}
	case below.old == nil && below.now.Default != nil:
		return scalar(below.now.Default)
	case below.old == nil:
		return nil
	case below.old.Nullable || below.old.Default == nil && below.now.Default != nil:
		return unknown{}
	case !below.old.IsCertain() && c.pick("has "+below.path, true, false) == false:
		return nil
	}
	return c.narrow(below)
}

func (c *oneCase) optionalChild(parent any, name string) any {
	if parent == nil {
		return optional{}
	}
	switch value := c.child(parent, name).(type) {
	case optional, unknown, failure:
		return value
	default:
		return optional{value}
	}
}

// narrow gives a field with few possible values one of them.
func (c *oneCase) narrow(value any) any {
	f, isField := value.(field)
	var values []any
	for i := 0; isField && i < len(f.old.Enum); i++ {
		values = append(values, scalar(&f.old.Enum[i]))
	}
	if isField && values == nil && f.old.Type == "boolean" {
		values = []any{true, false}
	}
	if values == nil || f.old.Format != "" && f.old.Type == "string" { // A format changes the type in CEL.
		return value
	}
	return c.pick("value "+f.path, values...)
}

func scalar(text *v1.JSON) any {
	var value any
	_ = json.Unmarshal(text.Raw, &value) // Anything else stays unknown.
	return settled(value, []any{value})
}

func (c *oneCase) call(call ast.CallExpr) any {
	args, name := call.Args(), call.FunctionName()
	if call.IsMemberFunction() {
		return c.method(c.eval(call.Target()), name, args)
	}
	switch {
	case name == operators.LogicalOr || name == operators.LogicalAnd:
		return c.either(name == operators.LogicalOr, args[0], args[1])
	case name == operators.LogicalNot:
		if value, ok := c.truth(args[0]).(bool); ok {
			return !value
		}
		return failure{}
	case name == operators.Conditional:
		if value, ok := c.truth(args[0]).(bool); ok {
			return c.eval(map[bool]ast.Expr{true: args[1], false: args[2]}[value])
		}
		return failure{}
	case name == operators.OptSelect:
		return c.optionalChild(c.eval(args[0]), fmt.Sprint(args[1].AsLiteral().Value()))
	case name == operators.Has && len(args) == 1 && args[0].Kind() == ast.SelectKind:
		return present(c.child(c.eval(args[0].AsSelect().Operand()), args[0].AsSelect().FieldName()))
	case name == "size" && len(args) == 1:
		return c.method(c.eval(args[0]), name, nil)
	case len(args) == 2:
		return operate(name, c.eval(args[0]), c.eval(args[1]))
	}
	return unknown{}
}

// either is || for true and && for false. In CEL the side that decides outweighs a failure of the other.
func (c *oneCase) either(decides bool, left, right ast.Expr) any {
	first := c.truth(left)
	if first == decides {
		return decides
	}
	second := c.truth(right)
	if second == decides || first == !decides {
		return second
	}
	return failure{}
}

func present(value any) any {
	switch value := value.(type) {
	case unknown, failure:
		return value
	case optional:
		return value.value != nil
	}
	return value != nil
}

func (c *oneCase) method(target any, name string, args []ast.Expr) any {
	switch target := target.(type) {
	case failure:
		return target
	case optional:
		switch {
		case name == "hasValue":
			return present(target)
		case name == "orValue" && len(args) == 1 && target.value == nil:
			return c.eval(args[0])
		case name == "orValue":
			return target.value
		}
	case []any:
		return c.onList(target, name, args)
	case field:
		return c.onField(target, name, args)
	}
	return unknown{}
}

// onList knows the ways of counting fields, such as [has(self.a), has(self.b)].exists_one(x, x).
func (c *oneCase) onList(items []any, name string, args []ast.Expr) any {
	if name == "size" {
		return float64(len(items))
	}
	if len(args) != 2 || args[0].Kind() != ast.IdentKind {
		return unknown{}
	}
	outer := c.names
	defer func() { c.names = outer }()
	var kept []any
	for _, item := range items {
		c.names = maps.Clone(outer)
		c.names[args[0].AsIdent()] = item
		// Only a plain use of the item is tried, since a question about it would have one answer for all items.
		keep, known := c.plain(args[1]).(bool)
		if !known {
			return unknown{}
		}
		if keep {
			kept = append(kept, item)
		}
	}
	if name == operators.Filter {
		return kept
	}
	return cmp.Or[any](map[string]any{
		operators.All: len(kept) == len(items), operators.Exists: len(kept) > 0, operators.ExistsOne: len(kept) == 1,
	}[name], unknown{})
}

// plain evaluates an expression that needs no question.
func (c *oneCase) plain(e ast.Expr) any {
	apart := &oneCase{names: c.names, answers: map[string]int{}, budget: c.budget}
	value := apart.eval(e)
	if len(apart.counts) == 0 {
		return value
	}
	return unknown{}
}

// onField knows a size's bounds, and what holds for every item of a list or for none.
func (c *oneCase) onField(f field, name string, args []ast.Expr) any {
	if name == "size" && f.old.Format == "" {
		return sizeOf(f.old)
	}
	quantifier := name == operators.All || name == operators.Exists
	if !quantifier || len(args) != 2 || f.old.Type != "array" || f.old.Element() == nil || f.now.Element() == nil {
		return unknown{}
	}
	names := maps.Clone(c.names)
	names[args[0].AsIdent()] = field{f.path + "[" + args[0].AsIdent() + "]", f.old.Element(), f.now.Element()}
	wanted := name == operators.All
	if always(names, c.budget, func(item *oneCase) bool { return item.truth(args[1]) == wanted }) {
		return wanted
	}
	return unknown{}
}
