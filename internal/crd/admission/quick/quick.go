// Package quick tells, at less cost than the server's own walk, that a new object passes a CRD's schema and CEL rules.
//
// Every check is still the server's: its OpenAPI validators and its compiled programs. But the server builds a
// validator and a view of the schema for each value that it meets, and here each is built once. A check is also not run
// again on values that it has already passed. Nothing here rejects: on any doubt the caller asks the server's walk.
package quick

import (
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

// Check is one place in a schema. It is safe for concurrent use.
type Check struct {
	own        *ownCheck
	rules      []*rule
	properties map[string]*Check
	// elements checks a list's items, or a map's values.
	elements *Check
}

// New takes one schema in its two forms. It returns nil if that has a part that only the server's walk knows.
func New(structural *schema.Structural, openAPI *spec.Schema) *Check {
	nestedRules := false
	visitor := schema.Visitor{NestedValueValidation: func(nested *schema.NestedValueValidation) bool {
		nestedRules = nestedRules || len(nested.XValidations) > 0
		return false
	}}
	visitor.Visit(structural.DeepCopy())
	if nestedRules {
		return nil
	}
	return newCheck(structural, *openAPI, true)
}

func newCheck(structural *schema.Structural, openAPI spec.Schema, isResource bool) *Check {
	rules, compiled := compileRules(structural, isResource)
	c := &Check{rules: rules, properties: map[string]*Check{}}
	below := func(structural *schema.Structural, openAPI spec.Schema) *Check {
		check := newCheck(structural, openAPI, structural.XEmbeddedResource)
		compiled = compiled && check != nil
		return check
	}
	for name, property := range structural.Properties {
		c.properties[name] = below(&property, openAPI.Properties[name])
	}
	others := openAPI.AdditionalProperties
	switch {
	case structural.Items != nil:
		c.elements = below(structural.Items, *openAPI.Items.Schema)
		openAPI.Items = nil
	case others != nil && others.Schema != nil:
		c.elements = below(structural.AdditionalProperties.Structural, *others.Schema)
		openAPI.AdditionalProperties = nil
	}
	if others == nil || others.Allows { // Otherwise the names of the properties are what is checked.
		openAPI.Properties = nil
	}
	c.own = newOwnCheck(&openAPI)
	if !compiled {
		return nil
	}
	return c
}

// Passes reports whether a pruned and defaulted object surely passes. A nil Check is sure of nothing.
func (c *Check) Passes(object map[string]any) bool {
	return c != nil && c.passes(object, &walk{})
}

// walk is the state of one call to Passes.
type walk struct {
	cost uint64
	key  []byte
}

func (c *Check) passes(value any, w *walk) bool {
	if !c.own.passes(value, w) {
		return false
	}
	switch value := value.(type) {
	case nil:
		return true
	case map[string]any:
		for name, item := range value {
			below, declared := c.properties[name]
			if !declared {
				below = c.elements
			}
			if below != nil && !below.passes(item, w) {
				return false
			}
		}
	case []any:
		for _, item := range value {
			if c.elements != nil && !c.elements.passes(item, w) {
				return false
			}
		}
	}
	for _, rule := range c.rules {
		if !rule.passes(value, w) || w.cost >= celconfig.RuntimeCELCostBudget {
			return false
		}
	}
	return true
}
