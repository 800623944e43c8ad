package immutable

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	apiservercel "k8s.io/apiserver/pkg/cel"

	"github.com/reeve/reeve/internal/crd/definition"
)

// Policy returns a ValidatingAdmissionPolicy and its binding, which protect
// fields without touching the CRD, and notes on what they cannot do. It can
// reach what a CRD's own rules cannot: labels, annotations and undeclared fields.
//
// There is one policy for a CRD, so a later one replaces an earlier one.
// Errors are of the type [FieldError].
func Policy(
	crd *definition.Definition, paths []string, options Options,
) (objects []map[string]any, remarks []string, err error) {
	var validations []any
	resources := []any{crd.Spec.Names.Plural}
	for _, path := range paths {
		fields, without, err := locate(crd, path)
		if err != nil {
			return nil, nil, FieldError{crd.Source.Errorf("", "%w", err)}
		}
		f := fields[0]
		remarks = append(remarks, notes(f, without, options)...)
		expression := comparer{options}.unchanged(reach{value: "variables.now"}, reach{value: "variables.old"}, f.steps,
			1)
		sub := f.root.Version.Subresources
		if sub != nil && sub.Scale != nil && strings.HasPrefix(sub.Scale.SpecReplicasPath+".", "."+f.String()+".") {
			resources = appendNew(resources, crd.Spec.Names.Plural+"/scale")
			validations = append(validations,
				check("!variables.scaling || variables.now.spec == variables.old.spec", f))
		}
		if f.steps[0].name == "status" {
			resources = appendNew(resources, crd.Spec.Names.Plural+"/status")
		}
		if f.root.Version.Subresources != nil && f.root.Version.Subresources.Scale != nil {
			expression = "variables.scaling || (" + expression + ")"
		}
		validations = append(validations, check(expression, f))
	}
	name := policyName(crd.Spec.Names.Plural + "." + crd.Spec.Group)
	return []map[string]any{
		admissionObject("ValidatingAdmissionPolicy", name, map[string]any{
			"failurePolicy": "Fail",
			"matchConstraints": map[string]any{"resourceRules": []any{map[string]any{
				"apiGroups": []any{
					crd.Spec.Group,
				}, "apiVersions": []any{"*"}, "operations": []any{"UPDATE"}, "resources": resources,
			}}},
			"variables":   variables(crd),
			"validations": validations,
		}),
		admissionObject("ValidatingAdmissionPolicyBinding", name,
			map[string]any{"policyName": name, "validationActions": []any{"Deny"}}),
	}, remarks, nil
}

// variables hides the objects' types from the server's checker, which would
// warn of undeclared fields and of names that it escapes.
func variables(crd *definition.Definition) []any {
	all := []any{
		map[string]any{"name": "now", "expression": "dyn(object)"},
		map[string]any{"name": "old", "expression": "dyn(oldObject)"},
	}
	for _, version := range crd.Spec.Versions {
		if version.Subresources != nil && version.Subresources.Scale != nil {
			return append(all, map[string]any{
				"name": "scaling", "expression": "has(request.subResource) && request.subResource == 'scale'",
			})
		}
	}
	return all
}

func appendNew(list []any, item any) []any {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

func check(expression string, f field) map[string]any {
	return map[string]any{"expression": expression, "message": f.String() + " is immutable", "reason": "Invalid"}
}

func admissionObject(kind, name string, spec map[string]any) map[string]any {
	return map[string]any{
		"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": map[string]any{
			"name": name,
		}, "spec": spec,
	}
}

func policyName(crd string) string {
	name := "immutable." + crd
	if len(name) <= validation.DNS1123SubdomainMaxLength {
		return name
	}
	return fmt.Sprintf("immutable.%x", sha256.Sum256([]byte(crd)))
}

// comparer writes a policy's expressions. A policy sees plain maps and lists:
// no name is escaped, null is a value, and lists know nothing of their keys.
type comparer struct{ Options }

var identifier = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

func (r reach) member(s step) reach {
	nullable := s.node == nil || s.node.Nullable
	escaped, _ := apiservercel.Escape(s.name)
	if escaped != s.name || !identifier.MatchString(s.name) {
		return r.entry(quote(s.name), nullable)
	}
	next := r.to(r.value+"."+s.name, "has("+r.value+"."+s.name+")")
	if nullable {
		return next.to(next.value, next.value+" != null")
	}
	return next
}

// unchanged claims that what the steps lead to is the same below two values.
// The depth keeps the variables of nested loops apart.
func (c comparer) unchanged(now, old reach, steps []step, depth int) string {
	for ; len(steps) > 0 && !steps[0].each; steps = steps[1:] {
		now, old = now.member(steps[0]), old.member(steps[0])
	}
	if len(steps) > 0 {
		return unlessAbsent(c.eachUnchanged(now, old.value, steps, depth), old)
	}
	same := strings.Join(append(slices.Clone(now.tests), now.value+" == "+old.value), " && ")
	if c.SetOnce || len(old.tests) == 0 {
		return unlessAbsent(same, old)
	}
	return fmt.Sprintf("%s ? %s : !%s", old.exists(), same, now.exists())
}

func (c comparer) eachUnchanged(now reach, old string, steps []step, depth int) string {
	element := steps[0].node
	o, n := fmt.Sprint("o", depth), fmt.Sprint("n", depth)
	if element.Role == definition.Value {
		was, is := reach{value: old}.entry(o, element.Nullable), now.entry(o, element.Nullable)
		was.tests = was.tests[1:]
		inner := "(" + c.unchanged(reach{value: is.value}, reach{value: was.value}, steps[1:], depth+1) + ")"
		return fmt.Sprintf("%s.all(%s, %s)", old, o, unlessAbsent(c.kept(is, inner), was))
	}
	var keys []string
	for _, key := range element.Parent.XListMapKeys {
		keyStep := step{name: key, node: element}
		keys = append(keys, reach{value: n}.member(keyStep).value+" == "+reach{value: o}.member(keyStep).value)
	}
	match := strings.Join(keys, " && ")
	inner := c.unchanged(reach{value: n}, reach{value: o}, steps[1:], depth+1)
	claim := fmt.Sprintf("%s.exists(%s, %s && (%s))", now.value, n, match, inner)
	if c.AllowRemoval {
		claim = fmt.Sprintf("%s.all(%s, !(%s) || (%s))", now.value, n, match, inner)
	}
	return fmt.Sprintf("%s.all(%s, %s)", old, o, c.kept(now, claim))
}

// kept claims that a value is still there, unless it may be removed, and that the claim holds of it.
func (c comparer) kept(now reach, claim string) string {
	if c.AllowRemoval {
		return unlessAbsent(claim, now)
	}
	return strings.Join(append(slices.Clone(now.tests), claim), " && ")
}
