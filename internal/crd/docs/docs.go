// Package docs writes the Markdown reference of a CRD.
package docs

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	v1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/utils/ptr"

	"github.com/reeve/reeve/internal/crd/definition"
)

// Markdown returns the reference: for each version, a table of fields for every object.
func Markdown(crd *definition.Definition) string {
	var page strings.Builder
	names := crd.Spec.Names
	fmt.Fprintf(&page, "# %s\n\n", text(names.Kind))
	fmt.Fprintf(&page, "- Group: %s\n- Plural: %s\n- Scope: %s\n", code(crd.Spec.Group), code(names.Plural),
		text(string(crd.Spec.Scope)))
	if len(names.ShortNames) > 0 {
		fmt.Fprintf(&page, "- Short names: %s\n", codes(names.ShortNames))
	}
	for i := range crd.Spec.Versions {
		version := &crd.Spec.Versions[i]
		fmt.Fprintf(&page, "\n## %s\n\n%s\n", text(crd.Spec.Group+"/"+version.Name), summary(version))
		root := crd.Root(i)
		if root != nil {
			for node := range root.All() {
				section(&page, node)
			}
		}
	}
	return page.String()
}

func summary(version *v1.CustomResourceDefinitionVersion) string {
	facts := []string{"Served."}
	if !version.Served {
		facts[0] = "Not served."
	}
	if version.Storage {
		facts = append(facts, "Objects are stored in this version.")
	}
	if definition.HasStatusSubresource(version) {
		facts = append(facts, "It has the status subresource.")
	}
	if version.Subresources != nil && version.Subresources.Scale != nil {
		facts = append(facts, "It scales by "+code(version.Subresources.Scale.SpecReplicasPath)+".")
	}
	if version.Deprecated {
		facts = append(facts, strings.TrimSpace("**Deprecated.** "+text(ptr.Deref(version.DeprecationWarning, ""))))
	}
	return strings.Join(facts, " ")
}

// section describes the fields of an object. The object itself has a row in its parent's section.
func section(page *strings.Builder, node *definition.Node) {
	if node.Role == definition.Root {
		if node.Description != "" {
			fmt.Fprintf(page, "\n%s\n", text(node.Description))
		}
		all := constraints(node)
		if len(all) > 0 {
			fmt.Fprintf(page, "\n- %s\n", strings.Join(all, "\n- "))
		}
	}
	if len(node.Properties) == 0 {
		return
	}
	if node.Role != definition.Root {
		fmt.Fprintf(page, "\n### %s\n", code(node.Path()))
	}
	page.WriteString("\n| Field | Type | Required | Default | Description | Constraints |\n|---|---|---|---|---|---|\n")
	for _, name := range node.PropertyNames() {
		row(page, node.Property(name))
	}
}

// row describes a field, and then its items or values if they have anything of their own to say.
func row(page *strings.Builder, node *definition.Node) {
	limits := constraints(node)
	if node.Role == definition.Property || len(limits) > 0 || node.Description != "" || node.Default != nil {
		required := ""
		if node.IsRequired() {
			required = "yes"
		}
		cells := []string{
			code(node.Path()), typeOf(node), required, code(definition.Literal(node.Default)), text(node.Description),
			strings.Join(limits, "<br>"),
		}
		// A table is split at its bars before anything else is read, even inside code.
		for i, cell := range cells {
			cells[i] = strings.ReplaceAll(cell, "|", `\|`)
		}
		fmt.Fprintf(page, "| %s |\n", strings.Join(cells, " | "))
	}
	element := node.Element()
	if element != nil {
		row(page, element)
	}
}

func typeOf(node *definition.Node) string {
	element := node.Element()
	switch {
	case element == nil:
		return text(node.TypeName())
	case element.Role == definition.Item:
		return "array of " + typeOf(element)
	default:
		return "map of " + typeOf(element)
	}
}

func constraints(node *definition.Node) []string {
	var all []string
	add := func(holds bool, fact string) {
		if holds {
			all = append(all, fact)
		}
	}
	var values []string
	for i := range node.Enum {
		values = append(values, definition.Literal(&node.Enum[i]))
	}
	add(len(values) > 0, "one of "+codes(values))
	add(node.Pattern != "", "pattern: "+code(node.Pattern))
	add(node.Format != "", "format: "+code(node.Format))
	all = append(all, bounds(node)...)
	add(node.Nullable, "may be null")
	add(node.ListType() == "set", "items are unique")
	add(node.ListType() == "map", "items are keyed by "+codes(node.XListMapKeys))
	add(node.IsOpen(), "keeps undeclared fields")
	add(node.XEmbeddedResource, "a whole resource, with apiVersion and kind")
	add(len(node.AllOf) > 0, "allOf: "+code(asJSON(node.AllOf)))
	add(len(node.AnyOf) > 0 && !node.XIntOrString, "anyOf: "+code(asJSON(node.AnyOf)))
	add(len(node.OneOf) > 0, "oneOf: "+code(asJSON(node.OneOf)))
	add(node.Not != nil, "not: "+code(asJSON(node.Not)))
	for _, rule := range node.XValidations {
		fact := "rule: " + code(rule.Rule)
		message := cmp.Or(text(rule.Message), code(rule.MessageExpression))
		if message != "" {
			fact += " (" + message + ")"
		}
		all = append(all, fact)
	}
	return all
}

func bounds(node *definition.Node) []string {
	var all []string
	number := func(keyword string, value *float64, exclusive bool) {
		if value == nil {
			return
		}
		fact := keyword + ": " + strconv.FormatFloat(*value, 'f', -1, 64)
		if exclusive {
			fact += " (exclusive)"
		}
		all = append(all, fact)
	}
	count := func(keyword string, value *int64) {
		if value != nil {
			all = append(all, fmt.Sprintf("%s: %d", keyword, *value))
		}
	}
	number("minimum", node.Minimum, node.ExclusiveMinimum)
	number("maximum", node.Maximum, node.ExclusiveMaximum)
	number("multipleOf", node.MultipleOf, false)
	count("minLength", node.MinLength)
	count("maxLength", node.MaxLength)
	count("minItems", node.MinItems)
	count("maxItems", node.MaxItems)
	count("minProperties", node.MinProperties)
	count("maxProperties", node.MaxProperties)
	return all
}
