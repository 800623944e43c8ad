package definition

import (
	"encoding/json"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	v1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/utils/ptr"
)

// Role is what a node is to its parent.
type Role int

// The roles of a node.
const (
	Root     Role = iota // the whole resource
	Property             // a named field of an object
	Item                 // every item of a list
	Value                // every value of a map
)

// Node is one place in a version's schema.
type Node struct {
	*v1.JSONSchemaProps
	Parent *Node
	Role   Role
	// Name is set for a Property.
	Name    string
	Version *v1.CustomResourceDefinitionVersion

	versionIndex int
}

// Root returns the schema of the version at an index, or nil if it has none.
func (d *Definition) Root(index int) *Node {
	version := &d.Spec.Versions[index]
	if version.Schema == nil || version.Schema.OpenAPIV3Schema == nil {
		return nil
	}
	return &Node{JSONSchemaProps: version.Schema.OpenAPIV3Schema, Version: version, versionIndex: index}
}

// Roots returns the schemas of the versions that have one.
func (d *Definition) Roots() []*Node {
	var roots []*Node
	for i := range d.Spec.Versions {
		root := d.Root(i)
		if root != nil {
			roots = append(roots, root)
		}
	}
	return roots
}

func (n *Node) child(schema *v1.JSONSchemaProps, role Role, name string) *Node {
	return &Node{
		JSONSchemaProps: schema, Parent: n, Role: role, Name: name, Version: n.Version, versionIndex: n.versionIndex,
	}
}

// Property returns a declared field, or nil.
func (n *Node) Property(name string) *Node {
	schema, ok := n.Properties[name]
	if !ok {
		return nil
	}
	return n.child(&schema, Property, name)
}

// PropertyNames returns the names of the declared fields, sorted.
func (n *Node) PropertyNames() []string { return slices.Sorted(maps.Keys(n.Properties)) }

// Element returns the items of a list or the values of a map, or nil.
func (n *Node) Element() *Node {
	switch {
	case n.Items != nil && n.Items.Schema != nil:
		return n.child(n.Items.Schema, Item, "")
	case n.AdditionalProperties != nil && n.AdditionalProperties.Schema != nil:
		return n.child(n.AdditionalProperties.Schema, Value, "")
	}
	return nil
}

// Children returns the fields by name, then the element.
func (n *Node) Children() []*Node {
	var all []*Node
	for _, name := range n.PropertyNames() {
		all = append(all, n.Property(name))
	}
	element := n.Element()
	if element != nil {
		all = append(all, element)
	}
	return all
}

// All yields the node and everything below it, parents first.
func (n *Node) All() iter.Seq[*Node] {
	return func(yield func(*Node) bool) { n.walk(yield) }
}

func (n *Node) walk(yield func(*Node) bool) bool {
	return yield(n) && !slices.ContainsFunc(n.Children(), func(child *Node) bool { return !child.walk(yield) })
}

// Lineage returns the nodes from the root down to n.
func (n *Node) Lineage() []*Node {
	var nodes []*Node
	for ; n != nil; n = n.Parent {
		nodes = append(nodes, n)
	}
	slices.Reverse(nodes)
	return nodes
}

// Path names the node in a resource, as in spec.queues[*].name. The root's is "".
func (n *Node) Path() string {
	var path strings.Builder
	for _, node := range n.Lineage()[1:] {
		if node.Role == Property {
			path.WriteString(Selector(node.Name))
		} else {
			path.WriteString("[*]")
		}
	}
	return strings.TrimPrefix(path.String(), ".")
}

// Selector returns the step of a path that leads to a field or a map's key.
func Selector(name string) string {
	quoted := strconv.Quote(name)
	if name == "" || strings.ContainsAny(name, ".[]* ") || len(quoted) != len(name)+2 {
		return "[" + quoted + "]"
	}
	return "." + name
}

// Label is the path for use in a sentence.
func (n *Node) Label() string {
	if n.Role == Root {
		return "the resource"
	}
	return n.Path()
}

// Location returns the keys and indexes that lead to the node in the CRD, followed by more.
func (n *Node) Location(more ...string) []string {
	path := []string{"spec", "versions", strconv.Itoa(n.versionIndex), "schema", "openAPIV3Schema"}
	for _, node := range n.Lineage()[1:] {
		switch node.Role {
		case Item:
			path = append(path, "items")
		case Value:
			path = append(path, "additionalProperties")
		default:
			path = append(path, "properties", node.Name)
		}
	}
	return append(path, more...)
}

// IsRequired reports whether the node's parent lists it as required.
func (n *Node) IsRequired() bool {
	return n.Role == Property && slices.Contains(n.Parent.Required, n.Name)
}

// IsCertain reports whether a field has a value whenever its parent has one.
func (n *Node) IsCertain() bool {
	return n.Role == Property && !n.Nullable && (n.IsRequired() || n.Default != nil)
}

// IsOpen reports whether the node keeps fields that it does not declare.
func (n *Node) IsOpen() bool { return ptr.Deref(n.XPreserveUnknownFields, false) }

// ListType returns atomic, set or map.
func (n *Node) ListType() string { return ptr.Deref(n.XListType, "atomic") }

// TypeName returns the node's type, with a name for the two kinds that have none.
func (n *Node) TypeName() string {
	switch {
	case n.XIntOrString:
		return "integer or string"
	case n.Type == "":
		return "any"
	}
	return n.Type
}

// HasStatusSubresource reports whether a version serves /status.
func HasStatusSubresource(version *v1.CustomResourceDefinitionVersion) bool {
	return version.Subresources != nil && version.Subresources.Status != nil
}

// Literal returns a default, an example or a value of an enum as compact JSON, or "" for nil.
func Literal(value *v1.JSON) string {
	if value == nil {
		return ""
	}
	// The round trip undoes the encoder's escaping of <, > and &.
	var decoded any
	decoder := json.NewDecoder(strings.NewReader(string(value.Raw)))
	decoder.UseNumber()
	_ = decoder.Decode(&decoded) // Raw is valid JSON, or empty for null.
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(decoded)
	return strings.TrimSpace(text.String())
}
