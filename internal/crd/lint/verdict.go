package lint

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	v1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/reeve/reeve/internal/crd/admission"
	"github.com/reeve/reeve/internal/crd/cost"
	"github.com/reeve/reeve/internal/crd/definition"
	"github.com/reeve/reeve/internal/finding"
	"github.com/reeve/reeve/internal/source"
	"github.com/reeve/reeve/internal/spell"
)

var (
	keywords = definition.Keys[v1.JSONSchemaProps]()
	crdKeys  = slices.Concat(keywords, definition.Keys[v1.CustomResourceDefinitionSpec](),
		definition.Keys[v1.CustomResourceDefinitionNames](),
		definition.Keys[v1.CustomResourceDefinitionVersion](), definition.Keys[v1.CustomResourceColumnDefinition](),
		definition.Keys[v1.CustomResourceValidation](), definition.Keys[v1.ValidationRule]())
)

// verdict records what the server says, and reports whether the CRD could be decoded.
func (l *linter) verdict(ctx context.Context) bool {
	if l.source.APIVersion() == definition.V1beta1 {
		l.add(finding.Error, "removed-api-version", nil, l.source.LineOf("apiVersion"),
			"no server has taken "+definition.V1beta1+" since Kubernetes 1.22",
			"run `reeve crd upgrade --write` on this file")
		return false
	}
	var verdict admission.Verdict
	var err error
	if l.crd, err = definition.Decode(l.source); err == nil {
		verdict, err = admission.New(l.crd.CustomResourceDefinition).Install(ctx)
	}
	if err != nil {
		line := l.source.Line
		if placed, ok := errors.AsType[*source.Error](err); ok {
			line, err = placed.Line, placed.Err
		}
		l.add(finding.Error, "malformed", nil, line, err.Error(),
			"correct the value; `kubectl explain crd.spec` shows what each field takes")
		return false
	}
	for _, path := range l.crd.Unknown {
		l.add(finding.Error, "unknown-field", nil, l.source.LineOf(path), fmt.Sprintf("unknown field %q", path),
			mendKey(path[strings.LastIndex(path, ".")+1:], crdKeys))
	}
	overBudget := map[string]bool{}
	for _, cause := range verdict.Causes {
		f := l.cause(cause)
		if f.Code == "cel-cost" {
			overBudget[f.Version] = true
		}
	}
	for _, warning := range verdict.Warnings {
		// The server's warning of a format has no path, so [linter.format] gives it instead.
		if !strings.HasPrefix(warning, "unrecognized format") {
			l.add(finding.Warning, "server-warning", nil, l.source.Line, warning, "change what the server names")
		}
	}
	for _, root := range l.crd.Roots() {
		if l.options.Costs || overBudget[root.Version.Name] {
			l.shares(root)
		}
	}
	return true
}

func mendKey(key string, known []string) string {
	if slices.Contains(known, key) {
		return "check its indentation: " + key + " belongs elsewhere"
	}
	nearest := spell.Nearest(key, known)
	if nearest != "" {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return "remove it, or check its indentation"
}

// asWritten turns a path in the server's internal form, which hoists what all
// versions share, into the path in a v1 file.
var asWritten = [][2]string{
	{"spec.validation", "spec.versions[0].schema"},
	{"spec.subresources", "spec.versions[0].subresources"},
	{"spec.additionalPrinterColumns", "spec.versions[0].additionalPrinterColumns"},
	{"spec.selectableFields", "spec.versions[0].selectableFields"},
	{"spec.conversion.webhookClientConfig", "spec.conversion.webhook.clientConfig"},
	{"spec.conversion.conversionReviewVersions", "spec.conversion.webhook.conversionReviewVersions"},
}

func (l *linter) cause(cause admission.Cause) definition.Finding {
	path := cause.Field
	for _, move := range asWritten {
		if rest, ok := strings.CutPrefix(path, move[0]); ok {
			path = move[1] + rest
		}
	}
	node, keyword := l.nodeAt(path)
	message := cause.Message
	// The server quotes whole rules and schemas as Go structures.
	if strings.HasPrefix(message, "Invalid value: {") || strings.HasPrefix(message, "Invalid value: [{") {
		message = cause.Detail
	}
	message = strings.Replace(message, ":  in body ", ": ", 1) // a default has no path of its own to put here
	place := path
	if node != nil {
		place = strings.TrimSuffix(node.Label()+": "+keyword, ": ")
	}
	code, mend := l.classify(path, node, keyword, cause)
	if code == "no-schema" {
		message += ": every version needs a schema"
	}
	l.add(finding.Error, code, node, l.source.LineOf(path), place+": "+strings.ReplaceAll(message, "\n", "\n    "),
		mend)
	return l.findings[len(l.findings)-1]
}

var (
	schemaPath = regexp.MustCompile(`^spec\.versions\[(\d+)\]\.schema\.openAPIV3Schema(.*)`)
	schemaStep = regexp.MustCompile(`^\.(?:properties\[(.*?)\]|items|additionalProperties)(\.|$)`)
	rulePath   = regexp.MustCompile(`^x-kubernetes-validations\[(\d+)\]\.(\w+)`)
)

// nodeAt returns the deepest node on a path in the CRD, or nil, and the rest of the path.
func (l *linter) nodeAt(path string) (node *definition.Node, keyword string) {
	match := schemaPath.FindStringSubmatch(path)
	if match == nil {
		return nil, ""
	}
	index, _ := strconv.Atoi(match[1])
	node, rest := l.crd.Root(index), match[2]
	for node != nil {
		step := schemaStep.FindStringSubmatch(rest)
		if step == nil {
			break
		}
		next := node.Element()
		if strings.HasPrefix(rest, ".properties") {
			next = node.Property(step[1])
		}
		if next == nil {
			break
		}
		node, rest = next, rest[len(step[0])-len(step[2]):]
	}
	return node, strings.TrimPrefix(rest, ".")
}

func (l *linter) classify(
	path string, node *definition.Node, keyword string, cause admission.Cause,
) (code, mend string) {
	says := func(text string) bool { return strings.Contains(cause.Message, text) }
	rule := rulePath.FindStringSubmatch(keyword)
	switch {
	case path == "metadata.name" && (says("spec.names.plural") || l.crd.Name == ""):
		return "name-mismatch", fmt.Sprintf("name it %s.%s", l.crd.Spec.Names.Plural, l.crd.Spec.Group)
	case node == nil && strings.HasSuffix(path, ".openAPIV3Schema"):
		return "no-schema",
			"describe the fields under schema.openAPIV3Schema, or let `reeve crd upgrade` add an open schema"
	case node == nil:
	case rule != nil && says("cost"):
		index, _ := strconv.Atoi(rule[1])
		return "cel-cost", cost.Mend(node, node.XValidations[index].Rule+" "+node.XValidations[index].MessageExpression)
	case says("cost total"):
		return "cel-cost", "bound the lists, maps and strings under the rules with the largest shares"
	case rule != nil && says("uncorrelatable"):
		return "cel-compile", "give the list x-kubernetes-list-type: map and keys, or move the rule onto the list"
	case rule != nil && (rule[2] == "rule" || rule[2] == "messageExpression"):
		return "cel-compile", mendRule(node, cause.Message)
	case strings.HasPrefix(keyword, "default"):
		return "bad-default", "change the default, or the constraint that it breaks"
	case keyword == "type" && says("must not be empty"):
		return "not-structural", "give it a type, or x-kubernetes-preserve-unknown-fields: true to take any value"
	case keyword == "items" && says("must be specified"):
		return "not-structural", "describe the list's items under items"
	case says("structural"), says("because it is defined in"):
		return "not-structural", "declare fields, types and descriptions outside allOf, anyOf, oneOf and not"
	case says("metadata is implicitly specified"), says("at the root"), says("mutual exclusive"):
		return "not-structural", "remove what the message names"
	case keyword == "uniqueItems":
		return "invalid", "use x-kubernetes-list-type: set instead"
	}
	if says("Required value") {
		return "invalid", "add the field"
	}
	return "invalid", "change or remove the value, as the message says"
}

var undefinedField = regexp.MustCompile(`undefined field '(\w+)'`)

func mendRule(node *definition.Node, message string) string {
	match := undefinedField.FindStringSubmatch(message)
	if match != nil {
		var names []string
		for below := range node.All() {
			names = append(names, below.Name)
		}
		return "name only fields that the schema declares" + spell.Hint(match[1], names)
	}
	return "correct the expression: self is " + node.Label() + ", of type " + node.TypeName()
}

// shares reports each rule's part of the two budgets.
func (l *linter) shares(root *definition.Node) {
	for node := range root.All() {
		for i, estimate := range l.options.estimator.Rules(node) {
			percent := float64(estimate) * 100
			mend := "none needed"
			if estimate > cost.RuleLimit/10 {
				mend = cost.Mend(node, node.XValidations[i].Rule)
			}
			l.add(finding.Info, "cel-share", node,
				l.source.LineAt(node.Location("x-kubernetes-validations", strconv.Itoa(i))...),
				fmt.Sprintf("a rule on %s costs %d: %.1f%% of a rule's budget, %.1f%% of the schema's",
					node.Label(), estimate, percent/cost.RuleLimit, percent/cost.SchemaLimit), mend)
		}
	}
}
