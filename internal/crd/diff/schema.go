package diff

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	v1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/utils/ptr"

	"github.com/reeve/reeve/internal/crd/definition"
)

// nodes is one place in the old and the new schema.
type nodes struct {
	*comparison
	old, now *definition.Node
}

// changef records a change at a keyword of the new node. The message follows the node's path.
func (n nodes) changef(class Class, code, keyword, format string, args ...any) {
	n.addf(class, code, n.now.Location(keyword), "%s: %s", n.now.Label(),
		fmt.Sprintf(format, args...)).Field = n.now.Path()
}

func (c *comparison) node(old, now *definition.Node) {
	n := nodes{c, old, now}
	if old.TypeName() != now.TypeName() {
		n.changef(Breaking, "type-changed", "type", "the type changed from %s to %s", old.TypeName(), now.TypeName())
		return
	}
	if old.Description != now.Description || old.Title != now.Title ||
		!reflect.DeepEqual(old.Example, now.Example) || !reflect.DeepEqual(old.ExternalDocs, now.ExternalDocs) {
		n.changef(Safe, "description-changed", "description", "the description changed")
	}
	n.defaults()
	n.enum()
	n.bounds()
	n.text()
	n.junctors()
	n.rules()
	n.topology()
	n.pruning()
	n.required()
	n.children()
}

func (n nodes) children() {
	for _, name := range n.old.PropertyNames() {
		old, now := n.old.Property(name), n.now.Property(name)
		switch {
		case now != nil:
			n.node(old, now)
		case !n.isBuiltIn(name):
			n.addf(Breaking, "field-removed", n.now.Location(), "%s: the field was removed",
				old.Path()).Field = old.Path()
		}
	}
	for _, name := range n.now.PropertyNames() {
		if _, had := n.old.Properties[name]; !had && !slices.Contains(n.now.Required, name) {
			added := n.now.Property(name)
			n.addf(Safe, "field-added", added.Location(), "%s: a new optional field", added.Path()).Field = added.Path()
		}
	}
	old, now := n.old.Element(), n.now.Element()
	switch {
	case old != nil && now != nil:
		n.node(old, now)
	case old != nil:
		n.changef(Breaking, "field-removed", "type", "its entries are no longer described")
	case now != nil && n.old.IsOpen():
		n.changef(Breaking, "type-changed", "additionalProperties",
			"its entries took any value and must now be of type %s", now.TypeName())
	case now != nil:
		n.changef(Safe, "field-added", "additionalProperties", "it now takes entries of type %s", now.TypeName())
	}
}

// isBuiltIn reports whether a field is kept whether or not the schema declares it.
func (n nodes) isBuiltIn(name string) bool {
	return n.now.Role == definition.Root && slices.Contains([]string{"apiVersion", "kind", "metadata"}, name)
}

func (n nodes) required() {
	report := func(class Class, code, name, what string) {
		path := strings.TrimPrefix(n.now.Path()+definition.Selector(name), ".")
		n.addf(class, code, n.now.Location("required"), "%s: %s", path, what).Field = path
	}
	for _, name := range without(n.now.Required, n.old.Required) {
		switch {
		case n.isBuiltIn(name):
		case n.now.Properties[name].Default != nil:
			report(Risky, "required-added", name, "the field is now required, and its default fills it in")
		default:
			report(Breaking, "required-added", name, "the field is now required")
		}
	}
	for _, name := range without(n.old.Required, n.now.Required) {
		if n.now.Property(name) != nil || n.old.Property(name) == nil {
			report(Safe, "required-removed", name, "the field is no longer required")
		}
	}
}

func (n nodes) defaults() {
	old, now := definition.Literal(n.old.Default), definition.Literal(n.now.Default)
	switch {
	case old == now:
	case old == "":
		n.changef(Risky, "default-changed", "default",
			"the default %s was added, and stored objects without the field get it too", now)
	case now == "":
		n.changef(Breaking, "default-changed", "default", "the default %s was removed", old)
	default:
		n.changef(Breaking, "default-changed", "default", "the default changed from %s to %s", old, now)
	}
	switch {
	case n.old.Nullable && !n.now.Nullable:
		n.changef(Breaking, "nullable-changed", "nullable", "it is no longer nullable")
	case !n.old.Nullable && n.now.Nullable:
		n.changef(Risky, "nullable-changed", "nullable", "it is now nullable, so null is stored where it was dropped")
	}
}

func (n nodes) topology() {
	old, now := n.old.ListType(), n.now.ListType()
	switch {
	case old != now && now == "atomic":
		n.changef(Risky, "list-type-changed", "x-kubernetes-list-type",
			"the list type changed from %s to atomic, so server-side apply replaces the whole list", old)
	case old != now:
		n.changef(Breaking, "list-type-changed", "x-kubernetes-list-type",
			"the list type changed from %s to %s, which refuses duplicates and merges differently", old, now)
	case len(without(n.old.XListMapKeys, n.now.XListMapKeys))+len(without(n.now.XListMapKeys, n.old.XListMapKeys)) > 0:
		n.changef(Breaking, "list-type-changed", "x-kubernetes-list-map-keys", "the list's keys changed from %v to %v",
			n.old.XListMapKeys, n.now.XListMapKeys)
	case (n.old.XListType == nil) != (n.now.XListType == nil):
		n.changef(Safe, "list-type-changed", "x-kubernetes-list-type", "the list type is atomic, whether stated or not")
	}
	old, now = ptr.Deref(n.old.XMapType, "granular"), ptr.Deref(n.now.XMapType, "granular")
	if old != now {
		n.changef(Risky, "map-type-changed", "x-kubernetes-map-type", "the map type changed from %s to %s", old, now)
	}
}

func (n nodes) pruning() {
	const preserve = "x-kubernetes-preserve-unknown-fields"
	switch {
	case n.old.IsOpen() && !n.now.IsOpen():
		n.changef(Breaking, "pruning-changed", preserve, "undeclared fields were kept and are now dropped")
	case !n.old.IsOpen() && n.now.IsOpen():
		n.changef(Safe, "pruning-changed", preserve, "undeclared fields are now kept")
	}
	allowsAny := func(extra *v1.JSONSchemaPropsOrBool) bool {
		return extra != nil && extra.Allows && extra.Schema == nil
	}
	old, now := allowsAny(n.old.AdditionalProperties), allowsAny(n.now.AdditionalProperties)
	switch {
	case old && !now && !n.now.IsOpen():
		n.changef(Breaking, "pruning-changed", "additionalProperties", "it no longer takes any entry")
	case !old && now:
		n.changef(Safe, "pruning-changed", "additionalProperties", "it now takes any entry")
	}
	switch {
	case !n.old.XEmbeddedResource && n.now.XEmbeddedResource:
		n.changef(Breaking, "embedded-changed", "x-kubernetes-embedded-resource",
			"it must now be a resource, with apiVersion and kind")
	case n.old.XEmbeddedResource && !n.now.XEmbeddedResource:
		n.changef(Risky, "embedded-changed", "x-kubernetes-embedded-resource",
			"it is no longer a resource, so apiVersion, kind and metadata stay only if the schema keeps them")
	}
}
