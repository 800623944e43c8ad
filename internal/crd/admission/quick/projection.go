package quick

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	apiservercel "k8s.io/apiserver/pkg/cel"
	"k8s.io/apiserver/pkg/cel/common"
)

// fieldsRead returns the names of the fields that a rule selects, with false for those that it only tests with has().
// It returns nil if the rule may look at an object in another way, as comparing two does.
func fieldsRead(rule *ast.AST) map[string]bool {
	names, selective := map[string]bool{}, true
	note := func(escaped string, read bool) {
		name, _ := apiservercel.Unescape(escaped)
		names[name], names[escaped] = names[name] || read, names[escaped] || read
	}
	ast.PreOrderVisit(rule.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		switch e.Kind() {
		case ast.SelectKind:
			note(e.AsSelect().FieldName(), !e.AsSelect().IsTestOnly())
		case ast.CallKind:
			call := e.AsCall()
			if call.FunctionName() == operators.OptSelect {
				note(fmt.Sprint(call.Args()[1].AsLiteral().Value()), true)
			}
			operands := append([]ast.Expr{call.Target()}, call.Args()...)
			takesObject := slices.ContainsFunc(operands, func(operand ast.Expr) bool {
				return holdsObject(rule.GetType(operand.ID()))
			})
			// An object that passes for dyn could be compared unseen.
			selective = selective && (!takesObject || passesOn(call) && !isDyn(rule.GetType(e.ID())))
		case ast.ListKind, ast.MapKind:
			empty := e.Kind() == ast.ListKind && e.AsList().Size() == 0
			selective = selective && (empty || !isDyn(rule.GetType(e.ID())))
		}
	}))
	if !selective {
		return nil
	}
	return names
}

// passesOn reports whether a function hands on or counts the objects that it is given, and never looks into them.
func passesOn(call ast.CallExpr) bool {
	switch call.FunctionName() {
	case operators.Index, operators.OptIndex, operators.OptSelect, operators.Conditional, "size", "hasValue":
		return true
	case operators.Add: // Only as filter and map use it. Adding to a list that has keys compares those.
		left := call.Args()[0]
		return left.Kind() == ast.IdentKind && (left.AsIdent() == "@result" || left.AsIdent() == "__result__")
	}
	return false
}

func holdsObject(t *types.Type) bool {
	return t.Kind() == types.StructKind || slices.ContainsFunc(t.Parameters(), holdsObject)
}

func isDyn(t *types.Type) bool {
	return t.Kind() == types.DynKind || t.Kind() == types.AnyKind || slices.ContainsFunc(t.Parameters(), isDyn)
}

// projection is the part of a value that a rule can tell. A nil projection is the whole value.
type projection struct {
	fields []projectedField
	items  *projection
}

type projectedField struct {
	name string
	// read is false for a field of which only the presence matters.
	read  bool
	below *projection
}

func project(view common.Schema, names map[string]bool) *projection {
	if names == nil || view.IsXEmbeddedResource() || view.AdditionalProperties() != nil {
		return nil
	}
	if view.Type() == "array" && view.Items() != nil {
		return &projection{items: project(view.Items(), names)}
	}
	if view.Type() != "object" {
		return nil
	}
	p := &projection{}
	for name, property := range view.Properties() {
		if read, named := names[name]; named {
			p.fields = append(p.fields, projectedField{name, read, project(property, names)})
		}
	}
	return p
}

// appendKey appends text that is equal for two values only if their projections are.
func (p *projection) appendKey(key []byte, value any) []byte {
	if len(key) > longestKey {
		return key // It will not be remembered, and so matches nothing.
	}
	switch value := value.(type) {
	case string:
		return append(append(strconv.AppendInt(append(key, 's'), int64(len(value)), 10), ':'), value...)
	case int64:
		return append(strconv.AppendInt(append(key, 'i'), value, 10), ';')
	case bool:
		return strconv.AppendBool(key, value)
	case []any:
		var items *projection
		if p != nil {
			items = p.items
		}
		key = append(key, '[')
		for _, item := range value {
			key = items.appendKey(key, item)
		}
		return append(key, ']')
	case map[string]any:
		return append(p.appendFields(append(key, '{'), value), '}')
	}
	return fmt.Appendf(key, "%T %v;", value, value)
}

func (p *projection) appendFields(key []byte, fields map[string]any) []byte {
	if p == nil {
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			key = p.appendKey(p.appendKey(key, name), fields[name])
		}
		return key
	}
	for _, field := range p.fields {
		value, present := fields[field.name]
		switch {
		case !present:
			key = append(key, '-')
		case field.read || value == nil:
			key = field.below.appendKey(key, value)
		default:
			key = append(key, '+')
		}
	}
	return key
}
