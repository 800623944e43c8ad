// Package cost gives the server's estimate of a CEL rule's cost, which its
// errors only hint at, and finds the missing bounds that drive it up.
package cost

import (
	"crypto/sha256"
	"encoding/json"
	"math"
	"math/bits"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	v1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel/model"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	apiservercel "k8s.io/apiserver/pkg/cel"
	"k8s.io/apiserver/pkg/cel/environment"

	"github.com/reeve/reeve/internal/crd/definition"
)

// The server's budgets for one rule, and for all those of one version's schema.
const (
	RuleLimit   = validation.StaticEstimatedCostLimit
	SchemaLimit = validation.StaticEstimatedCRDCostLimit
)

// Estimator remembers what it has compiled, since the versions and variants of
// an API repeat most of their rules. It is safe for concurrent use.
type Estimator struct{ compiled sync.Map }

// estimate is a rule's cost for one value, and how many values fit in a request.
type estimate struct{ each, fitting uint64 }

// Of estimates a rule as if it were on the node. One that does not compile costs nothing.
func Of(node *definition.Node, rule string) uint64 {
	schema, alone := *node.JSONSchemaProps, *node
	schema.XValidations, alone.JSONSchemaProps = v1.ValidationRules{{Rule: rule}}, &schema
	return new(Estimator).Rules(&alone)[0]
}

// Rules estimates each of the node's own rules.
func (e *Estimator) Rules(node *definition.Node) []uint64 {
	costs := make([]uint64, len(node.XValidations))
	if len(costs) == 0 {
		return costs
	}
	isResource := node.Role == definition.Root || node.XEmbeddedResource
	text, _ := json.Marshal(node.JSONSchemaProps) // it was decoded from JSON
	once, _ := e.compiled.LoadOrStore(sha256.Sum256(strconv.AppendBool(text, isResource)),
		sync.OnceValue(func() []estimate { return compile(node.JSONSchemaProps, isResource) }))
	for i, rule := range once.(func() []estimate)() {
		costs[i] = times(rule.each, occurrences(node, rule.fitting))
	}
	return costs
}

func compile(written *v1.JSONSchemaProps, isResource bool) []estimate {
	var internal apiextensions.JSONSchemaProps
	if v1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(written, &internal, nil) != nil {
		return nil
	}
	structural, err := schema.NewStructural(&internal)
	if err != nil {
		return nil
	}
	compiled, _ := cel.Compile(structural, model.SchemaDeclType(structural, isResource), celconfig.PerCallLimit,
		environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()), cel.NewExpressionsEnvLoader())
	estimates := make([]estimate, len(compiled))
	for i, result := range compiled {
		estimates[i] = estimate{result.MaxCost, result.MaxCardinality}
	}
	return estimates
}

// occurrences is how often the node can be in one resource: the product of its
// parents' bounds, or else as often as it fits in a request.
func occurrences(node *definition.Node, fitting uint64) uint64 {
	count := uint64(1)
	for ; node.Parent != nil; node = node.Parent {
		if node.Role == definition.Property {
			continue
		}
		bound := node.Parent.MaxItems
		if node.Role == definition.Value {
			bound = node.Parent.MaxProperties
		}
		if bound == nil {
			return fitting
		}
		count = times(count, uint64(max(*bound, 0)))
	}
	return count
}

func times(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	if high == 0 {
		return low
	}
	return math.MaxUint64
}

var word = regexp.MustCompile(`\w+`)

// Mend says which bounds would make a rule on the node cheaper: those missing
// from the lists and maps around it, and from the values that it names.
func Mend(node *definition.Node, rule string) string {
	var missing []string
	note := func(n *definition.Node) {
		keyword := missingBound(n)
		if keyword != "" {
			missing = append(missing, keyword+" to "+n.Path())
		}
	}
	for _, parent := range node.Parent.Lineage() {
		note(parent)
	}
	words := word.FindAllString(rule, -1)
	var visit func(*definition.Node)
	visit = func(n *definition.Node) {
		note(n)
		for _, child := range n.Children() {
			escaped, _ := apiservercel.Escape(child.Name)
			if child.Role != definition.Property || slices.Contains(words, escaped) ||
				slices.Contains(words, child.Name) {
				visit(child)
			}
		}
	}
	visit(node)
	if len(missing) == 0 {
		return "lower maxItems, maxProperties or maxLength on and around " + node.Label()
	}
	return "add " + strings.Join(missing, ", ")
}

func missingBound(n *definition.Node) string {
	switch {
	case n.Type == "array" && n.MaxItems == nil:
		return "maxItems"
	case n.Type == "object" && n.Element() != nil && n.MaxProperties == nil:
		return "maxProperties"
	case (n.Type == "string" || n.XIntOrString) && n.MaxLength == nil && len(n.Enum) == 0:
		return "maxLength"
	}
	return ""
}
