package templar

import (
	"errors"
	"regexp"
	"strings"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/py/pyyaml"
	"github.com/reeve/reeve/internal/ansible/value"
)

// ErrUnsafeCondition refuses to evaluate data as an expression.
var ErrUnsafeCondition = errors.New("the conditional is marked as unsafe, and cannot be evaluated: " +
	"write the expression without {{ }}")

// Condition is one expression of when, until, failed_when, changed_when or
// assert. Runs may share it.
type Condition struct {
	raw value.Value
	at  value.Position
	// script is nil for a constant. With braces, its result is the expression.
	script *script
}

// CompileCondition prepares one expression; the caller splits a list of them.
func (e *Engine) CompileCondition(v value.Value, at value.Position) *Condition {
	c := &Condition{raw: v, at: at}
	if text, ok := v.(string); ok && text != "" {
		c.script = e.inline(jinja.Source{Text: text, Start: at}, !IsTemplate(text))
	}
	return c
}

// CompileConditionNode is [Engine.CompileCondition] for a value in a YAML file.
func (e *Engine) CompileConditionNode(node *pyyaml.Node) *Condition {
	return e.CompileCondition(node.Value, textStart(node, node.Position))
}

// Raw returns the condition as it was written.
func (c *Condition) Raw() value.Value { return c.raw }

// List parses the condition.
func (c *Condition) List() (listing Listing) {
	listing.add(c.script)
	return listing
}

// Test evaluates a condition. None and the empty string are true.
func (t *Templar) Test(c *Condition) (bool, error) {
	switch {
	case c.script == nil:
		holds, err := t.testValue(c.raw)
		return holds, locate(err, c)
	case c.script.condition:
		return t.test(c.script)
	}
	holds, err := t.testTemplated(c.script)
	return holds, locate(err, c)
}

// Shown returns a condition as a result reports it: with its braces rendered, if it has any.
func (t *Templar) Shown(c *Condition) value.Value {
	if c.script != nil && !c.script.condition {
		if rendered, err := t.evaluate(c.script); err == nil {
			return rendered
		}
	}
	return c.raw
}

// testValue is [Templar.Test] for a condition that was not compiled beforehand.
func (t *Templar) testValue(v value.Value) (bool, error) {
	text, isText := value.AsString(v)
	switch {
	case v == nil || isText && text == "":
		return true, nil
	case !isText:
		return value.Truthy(v), nil
	case value.IsUnsafe(v):
		return false, ErrUnsafeCondition
	case IsTemplate(text):
		return t.testTemplated(t.engine.meet(metKey{text: text}))
	}
	return t.test(t.engine.meet(metKey{text: text, condition: true}))
}

func (t *Templar) test(s *script) (bool, error) {
	result, _, err := t.render(s, toText, nil)
	return result == true, err
}

// testTemplated renders a condition with braces, and then evaluates what that gave.
func (t *Templar) testTemplated(s *script) (bool, error) {
	if v, ok := t.scalarVariable(s); ok {
		return value.Truthy(v), nil
	}
	result, read, err := t.render(s, t.conversion(), nil)
	expression, isText := value.AsString(result)
	if err != nil || !isText || expression == "" {
		return value.Truthy(result), err
	}
	if value.IsUnsafe(result) && (read != fromResource || !inert(value.AsText(result))) {
		return false, ErrUnsafeCondition
	}
	return t.test(t.engine.meet(metKey{text: expression, condition: true}))
}

var (
	inertWord    = regexp.MustCompile(`^[\w.:/@-]*$`)
	inertLiteral = regexp.MustCompile(`^(\d+(\.\d+)?|[Tt]rue|[Ff]alse)$`)
)

// inert reports whether a resource's text in an expression can only be a
// constant: it is a number, a boolean, or a plain word that has quotes to itself.
// Such conditions work under ansible-operator, where a resource is not unsafe.
func inert(text *value.Text) bool {
	for _, span := range text.Spans {
		if span.Field == "" {
			continue
		}
		before, word, after := text.S[:span.Start], text.S[span.Start:span.End], text.S[span.End:]
		quoted := func(quote, other string) bool {
			return strings.HasSuffix(before, quote) && strings.HasPrefix(after, quote) &&
				strings.Count(before, quote)%2 == 1 && !strings.ContainsAny(before, other+`\`)
		}
		if !inertLiteral.MatchString(word) && (!inertWord.MatchString(word) || !quoted(`'`, `"`) && !quoted(`"`, `'`)) {
			return false
		}
	}
	return true
}

// locate puts a fault that is in no file at the condition.
func locate(err error, c *Condition) error {
	located, ok := errors.AsType[*value.SourceError](err)
	if err == nil || ok && located.File != "" {
		return err
	}
	if ok {
		err = located.Err
	}
	return &value.SourceError{Position: c.at, Source: value.Str(c.raw), Err: err}
}
