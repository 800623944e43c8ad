package lint

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	apiservercel "k8s.io/apiserver/pkg/cel"
	"k8s.io/apiserver/pkg/cel/environment"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/reeve/reeve/internal/crd/definition"
	"github.com/reeve/reeve/internal/finding"
	"github.com/reeve/reeve/internal/spell"
)

// advise warns of what the server accepts but its users will regret.
func (l *linter) advise(root *definition.Node) {
	status := root.Property("status")
	if status != nil && !definition.HasStatusSubresource(root.Version) {
		l.warnf("status-subresource", status, "add `subresources: {status: {}}` to version "+root.Version.Name,
			"status has no subresource, so users can write it and each write raises metadata.generation")
	}
	// A generated CRD takes its lists from Go types, many of them other projects', in which atomic is the default.
	l.typesLists = l.typesLists || l.crd.Annotations["controller-gen.kubebuilder.io/version"] != ""
	for node := range root.All() {
		l.typesLists = l.typesLists || node.XListType != nil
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

// size warns of a CRD that plain `kubectl apply` cannot install, because it copies the whole object into an annotation.
func (l *linter) size() {
	const copyKey = "kubectl.kubernetes.io/last-applied-configuration"
	copied, _ := json.Marshal(l.source.Content) // It was decoded from text.
	size := len(copyKey) + len(copied) + len("\n")
	if l.crd.Annotations == nil {
		size += len(`"annotations":{},`)
	}
	for key, value := range l.crd.Annotations {
		if key == copyKey {
			size -= len(value) // The copy leaves out an earlier one.
		} else {
			size += len(key) + len(value)
		}
	}
	if size > apivalidation.TotalAnnotationSizeLimitB {
		l.add(finding.Warning, "too-large-to-apply", nil, l.source.Line,
			fmt.Sprintf("`kubectl apply` cannot install %s: its copy in an annotation would take %d bytes, and the "+
				"limit is %d",
				l.crd.Name, size, apivalidation.TotalAnnotationSizeLimitB),
			"tell users to install it with `kubectl apply --server-side`, or shorten its descriptions")
	}
}

// optionalParent warns that leaving an object out skips its defaults and its required fields. Below the top level an
// optional object is mostly a feature that is off, or one of several choices, so only the conventions ask for more.
func (l *linter) optionalParent(node *definition.Node) {
	if node.Role != definition.Property || node.IsRequired() || node.Default != nil {
		return
	}
	top := node.Lineage()[1]
	if top.Name == "status" || node.Path() != "spec" && !l.options.Conventions || isChoice(node) {
		return
	}
	defaulted, required := promises(node)
	switch {
	case len(defaulted) == 0:
	case len(required) > 0:
		l.warnf("default-under-optional", node,
			"make "+node.Path()+" required, or give it a default that has its required fields",
			"%s is optional, and without it no default is set for %s", node.Path(), strings.Join(defaulted, ", "))
	default:
		l.warnf("default-under-optional", node, "give "+node.Path()+" `default: {}`",
			"%s is optional, and without it no default is set for %s", node.Path(), strings.Join(defaulted, ", "))
	}
	if len(required) > 0 {
		l.warnf("required-under-optional", node,
			"list "+node.Name+" under its parent's required, unless leaving all of it out is meant to be valid",
			"%s is optional, so a resource without it is accepted although it requires %s", node.Path(),
			strings.Join(required, ", "))
	}
}

// isChoice reports whether a field's parent has a say of its own on when the field must be there.
func isChoice(node *definition.Node) bool {
	escaped, _ := apiservercel.Escape(node.Name)
	for _, rule := range node.Parent.XValidations {
		if strings.Contains(rule.Rule, "has(self."+escaped+")") && !strings.Contains(rule.Rule, "oldSelf") {
			return true
		}
	}
	return slices.ContainsFunc(slices.Concat(node.Parent.OneOf, node.Parent.AnyOf),
		func(choice v1.JSONSchemaProps) bool {
			return slices.Contains(choice.Required, node.Name)
		})
}

// promises returns the fields that an object, once it is there, is sure to have.
func promises(node *definition.Node) (defaulted, required []string) {
	for _, name := range node.PropertyNames() {
		child := node.Property(name)
		switch {
		case child.Default != nil && definition.Literal(child.Default) == `""`: // Absent or empty is all one.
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
		builtIn := (node.Role == definition.Root || node.XEmbeddedResource) &&
			slices.Contains([]string{"apiVersion", "kind", "metadata"}, name)
		if !declared && !builtIn {
			l.add(finding.Warning, "required-undeclared", node, l.source.LineAt(node.Location("required")...),
				fmt.Sprintf("%s requires %s but does not declare it, so the server drops the field and then misses it",
					node.Label(), name),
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
		l.warnf("server-warning", node, "remove the format, which the server does not check, or use a pattern",
			"%s: unrecognized format %q", node.Label(), node.Format)
	}
}

var conditionFields = []string{"type", "status", "reason", "message", "lastTransitionTime"}

func (l *linter) list(node *definition.Node) {
	if node.Type != "array" {
		return
	}
	// Authors who give some lists a type have chosen to leave the others atomic.
	isConditions := node.Name == "conditions" && node.Parent.Path() == "status"
	if node.XListType == nil && (isConditions || !l.typesLists || l.options.Conventions) {
		l.warnf("list-type", node,
			"set x-kubernetes-list-type to map (with x-kubernetes-list-map-keys), set, or atomic if that is meant",
			"%s has no list type, so server-side apply replaces it as a whole and duplicates are allowed", node.Path())
	}
	item := node.Element()
	if !isConditions || item == nil {
		return
	}
	if node.XListType != nil && (node.ListType() != "map" || !slices.Equal(node.XListMapKeys, []string{"type"})) {
		l.warnf("conditions", node, "set x-kubernetes-list-type: map and x-kubernetes-list-map-keys: [type]",
			"%s is not a map list keyed by type", node.Path())
	}
	missing := slices.DeleteFunc(slices.Clone(conditionFields), func(name string) bool {
		return item.Property(name) != nil
	})
	if len(missing) > 0 && !item.IsOpen() {
		l.warnf("conditions", node, "declare the fields of metav1.Condition", "%s lacks the standard %s", node.Path(),
			strings.Join(missing, ", "))
	}
}

// droppedKeywords finds misspelt keywords where the server's strict decoding does not look.
func (l *linter) droppedKeywords(node *definition.Node) {
	if !slices.ContainsFunc(node.Lineage(), func(n *definition.Node) bool {
		return n.Role == definition.Item || n.Role == definition.Value
	}) {
		return
	}
	written, _ := l.source.Get(node.Location()...).(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(written)) {
		if !slices.Contains(keywords, key) {
			l.add(finding.Warning, "dropped-keyword", node, l.source.LineAt(node.Location(key)...),
				fmt.Sprintf("%s: the server drops the unknown keyword %q without a word", node.Path(), key),
				mendKey(key, keywords))
		}
	}
}

func (l *linter) conventions(node *definition.Node) {
	switch {
	case node.Type == "boolean":
		l.warnf("no-bools", node, "use a string with an enum", "%s is a boolean, which cannot gain a third state",
			node.Path())
	case node.Type == "number":
		l.warnf("no-floats", node, "use an integer in a smaller unit, or a quantity",
			"%s is a float, which does not survive every encoding", node.Path())
	case node.Type == "integer" && strings.HasPrefix(node.Format, "uint"):
		l.warnf("no-unsigned", node, "use int32 or int64 with minimum: 0",
			"%s is unsigned, which not every client's language has", node.Path())
	case node.Role == definition.Value:
		l.warnf("no-maps", node.Parent, "use a map list of named items",
			"%s is a map, whose keys the schema cannot describe", node.Parent.Path())
	}
}
