package lint

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apiserver/pkg/cel/environment"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/reeve/reeve/internal/crd/definition"
	"github.com/reeve/reeve/internal/finding"
	"github.com/reeve/reeve/internal/spell"
)

// advise warns of what the server accepts but its users will regret.
func (l *linter) advise(root *definition.Node) {
	if status := root.Property("status"); status != nil && !definition.HasStatusSubresource(root.Version) {
		l.warnf("status-subresource", status, "add `subresources: {status: {}}` to version "+root.Version.Name,
			"status has no subresource, so users can write it and each write raises metadata.generation")
	}
	for node := range root.All() {
		l.bypass(node)
		l.optionalParent(node)
		l.undeclared(node)
		l.list(node)
		l.format(node)
		l.droppedKeywords(node)
		if l.options.Conventions {
			l.conventions(node)
		}
	}
}

// optionalParent warns that leaving an object out skips its defaults and its required fields.
func (l *linter) optionalParent(node *definition.Node) {
	if node.Role != definition.Property || node.IsRequired() || node.Default != nil || node.Lineage()[1].Name == "status" {
		return
	}
	defaulted, required := promises(node)
	switch {
	case len(defaulted) == 0:
	case len(required) > 0:
		l.warnf("default-under-optional", node, "make "+node.Path()+" required, or give it a default that has its required fields",
			"%s is optional, and without it no default is set for %s", node.Path(), strings.Join(defaulted, ", "))
	default:
		l.warnf("default-under-optional", node, "give "+node.Path()+" `default: {}`",
			"%s is optional, and without it no default is set for %s", node.Path(), strings.Join(defaulted, ", "))
	}
	if len(required) > 0 {
		l.warnf("required-under-optional", node, "list "+node.Name+" under its parent's required, unless leaving all of it out is meant to be valid",
			"%s is optional, so a resource without it is accepted although it requires %s", node.Path(), strings.Join(required, ", "))
	}
}

// promises returns the fields that an object, once it is there, is sure to have.
func promises(node *definition.Node) (defaulted, required []string) {
	for _, name := range node.PropertyNames() {
		switch child := node.Property(name); {
		case child.Default != nil:
			defaulted = append(defaulted, name)
		case child.IsRequired():
			required = append(required, name)
			below, _ := promises(child)
			for _, path := range below {
				defaulted = append(defaulted, name+"."+path)
			}
		}
	}
	return defaulted, required
}

func (l *linter) undeclared(node *definition.Node) {
	if node.IsOpen() || node.AdditionalProperties != nil {
		return
	}
	for _, name := range node.Required {
		_, declared := node.Properties[name]
		builtIn := (node.Role == definition.Root || node.XEmbeddedResource) && slices.Contains([]string{"apiVersion", "kind", "metadata"}, name)
		if !declared && !builtIn {
			l.add(finding.Warning, "required-undeclared", node, l.source.LineAt(node.Location("required")...),
				fmt.Sprintf("%s requires %s but does not declare it, so the server drops the field and then misses it", node.Label(), name),
				"declare it under properties"+spell.Hint(name, node.PropertyNames()))
		}
	}
}

func (l *linter) format(node *definition.Node) {
	if node.Format == "" {
		return
	}
	schema := &spec.Schema{SchemaProps: spec.SchemaProps{Type: []string{node.Type}, Format: node.Format}}
	if len(validation.GetUnrecognizedFormats(schema, environment.DefaultCompatibilityVersion())) > 0 {
		l.warnf("server-warning", node, "remove the format, which the server does not check, or use a pattern", "%s: unrecognized format %q", node.Label(), node.Format)
	}
}

var conditionFields = []string{"type", "status", "reason", "message", "lastTransitionTime"}

func (l *linter) list(node *definition.Node) {
	if node.Type != "array" {
		return
	}
	if node.XListType == nil {
		l.warnf("list-type", node, "set x-kubernetes-list-type to map (with x-kubernetes-list-map-keys), set, or atomic if that is meant",
			"%s has no list type, so server-side apply replaces it as a whole and duplicates are allowed", node.Path())
	}
	item := node.Element()
	if node.Name != "conditions" || item == nil || node.Parent.Path() != "status" {
		return
	}
	if node.XListType != nil && (node.ListType() != "map" || !slices.Equal(node.XListMapKeys, []string{"type"})) {
		l.warnf("conditions", node, "set x-kubernetes-list-type: map and x-kubernetes-list-map-keys: [type]", "%s is not a map list keyed by type", node.Path())
	}
	missing := slices.DeleteFunc(slices.Clone(conditionFields), func(name string) bool { return item.Property(name) != nil })
	if len(missing) > 0 && !item.IsOpen() {
		l.warnf("conditions", node, "declare the fields of metav1.Condition", "%s lacks the standard %s", node.Path(), strings.Join(missing, ", "))
	}
}

// droppedKeywords finds misspelt keywords where the server's strict decoding does not look.
func (l *linter) droppedKeywords(node *definition.Node) {
	if !slices.ContainsFunc(node.Lineage(), func(n *definition.Node) bool { return n.Role == definition.Item || n.Role == definition.Value }) {
		return
	}
	written, _ := l.source.Get(node.Location()...).(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(written)) {
		if !slices.Contains(keywords, key) {
			l.add(finding.Warning, "dropped-keyword", node, l.source.LineAt(node.Location(key)...),
				fmt.Sprintf("%s: the server drops the unknown keyword %q without a word", node.Path(), key), mendKey(key, keywords))
		}
	}
}

func (l *linter) conventions(node *definition.Node) {
	switch {
	case node.Type == "boolean":
		l.warnf("no-bools", node, "use a string with an enum", "%s is a boolean, which cannot gain a third state", node.Path())
	case node.Type == "number":
		l.warnf("no-floats", node, "use an integer in a smaller unit, or a quantity", "%s is a float, which does not survive every encoding", node.Path())
	case node.Type == "integer" && strings.HasPrefix(node.Format, "uint"):
		l.warnf("no-unsigned", node, "use int32 or int64 with minimum: 0", "%s is unsigned, which not every client's language has", node.Path())
	case node.Role == definition.Value:
		l.warnf("no-maps", node.Parent, "use a map list of named items", "%s is a map, whose keys the schema cannot describe", node.Parent.Path())
	}
}
