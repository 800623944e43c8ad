package validate

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/crd/admission"
	"github.com/reeve/reeve/internal/validate/repository"
)

// doubt makes warnings of the causes that may be due to a stand-in.
func doubt(verdict *admission.Verdict, doubtful func(admission.Cause) bool) {
	verdict.Causes = slices.DeleteFunc(verdict.Causes, func(cause admission.Cause) bool {
		if !doubtful(cause) {
			return false
		}
		verdict.AddWarning("", cause.String()+" (which may be due to a value that is not known)")
		return true
	})
}

// standInCauses returns a test for the causes that name no field with a stand-in, and yet may be due to one.
func (r *Run) standInCauses(
	template *repository.Template, verdict admission.Verdict, ask func(map[string]any) admission.Verdict,
) func(admission.Cause) bool {
	var paths [][]string
	for _, blank := range template.Blanks {
		if blank.IsStandIn() {
			paths = append(paths, blank.Path)
		}
	}
	if paths == nil || verdict.Accepted() {
		return func(admission.Cause) bool { return false }
	}
	// A rule may compare two fields and blame the other one. Its cause then goes away with another value.
	var others []admission.Verdict
	for _, content := range template.Variants() {
		other := ask(content)
		if !slices.ContainsFunc(other.Causes, hidesOthers) {
			others = append(others, other)
		}
	}
	return func(cause admission.Cause) bool {
		name, byPolicy := deniedBy(cause)
		switch {
		case hidesOthers(cause) || slices.Contains(valueFreeReasons, cause.Reason):
			return false
		case byPolicy:
			return slices.ContainsFunc(paths, r.policies[name].mayRead)
		case strings.Contains(cause.Message, "violates PodSecurity"):
			return slices.ContainsFunc(paths, func(path []string) bool {
				return podSecurityField.MatchString(strings.Join(path, "."))
			})
		case cause.Field == "" || cause.Field == admission.RootField:
			return true
		}
		return slices.ContainsFunc(others, func(other admission.Verdict) bool {
			return !slices.ContainsFunc(other.Causes, func(c admission.Cause) bool {
				return c.Field == cause.Field && c.Reason == cause.Reason
			})
		})
	}
}

// hidesOthers reports whether the server stopped short of some checks.
func hidesOthers(cause admission.Cause) bool {
	return cause.IsRemark() || cause.Reason == admission.ReasonBadRequest
}

var (
	// valueFreeReasons are those of causes that no value of a field could mend.
	valueFreeReasons = []string{
		admission.ReasonUnknownField, admission.ReasonDuplicateField, admission.ReasonNotFound,
		reasonNoSchema, reasonNoVerdict, reasonBadSubstitution,
	}
	podSecurityField = regexp.MustCompile(`securityContext|\.host[A-Z]|^metadata\.(namespace|annotations)|^spec\.os\.`)
	policyDenial     = regexp.MustCompile(`(?:AdmissionPolicy|policy) '([^']+)'.* denied request`)
	// objectField matches a use of the object in CEL, with the fields that it selects. The last may be a method.
	objectField = regexp.MustCompile(`\bobject\b((?:\.\??[A-Za-z0-9]+\b)*)(\s*\()?`)
)

func deniedBy(cause admission.Cause) (policy string, found bool) {
	match := policyDenial.FindStringSubmatch(cause.Message)
	if match == nil {
		return "", false
	}
	return match[1], true
}

// policies are by name.
type policies map[string]policy

// policy is what the verdicts of an admission policy depend on.
type policy struct {
	// reads are the fields of an object that it selects, each with all that is below it.
	reads [][]string
	// hasStandIn says that there is one in the policy, a binding of it, or an object of its parameters' kind.
	hasStandIn bool
}

func policiesIn(installed []repository.Object) policies {
	all, unsureKinds := policies{}, map[string]bool{}
	var mutated [][]string
	for _, object := range installed {
		unsureKinds[object.Kind()] = unsureKinds[object.Kind()] || object.HasStandIn
		if object.Kind() == "MutatingAdmissionPolicy" {
			mutated = append(mutated, fieldsRead(object)...)
		}
	}
	for _, object := range installed {
		name := object.Text("spec", "policyName")
		if isPolicy(object) {
			name = object.Name()
		} else if !strings.HasSuffix(object.Kind(), "AdmissionPolicyBinding") {
			continue
		}
		p := all[name]
		p.reads = slices.Concat(p.reads, fieldsRead(object), mutated)
		p.hasStandIn = p.hasStandIn || object.HasStandIn || unsureKinds[object.Text("spec", "paramKind", "kind")] ||
			unsureKinds["Namespace"] && mentions(object, "namespaceSelector", "namespaceObject")
		all[name] = p
	}
	return all
}

func mentions(object repository.Object, words ...string) bool {
	spec := fmt.Sprint(object.Get("spec"))
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(spec, word) })
}

// fieldsRead returns the fields that a policy or binding selects objects by, or names in its expressions.
func fieldsRead(object repository.Object) [][]string {
	fields := [][]string{{"metadata", "namespace"}}
	if mentions(object, "objectSelector") {
		fields = append(fields, []string{"metadata", "labels"})
	}
	if mentions(object, "resourceNames", "request.name") {
		fields = append(fields, []string{"metadata", "name"})
	}
	// A message is prose, in which the word "object" selects nothing.
	for _, part := range []string{"matchConditions", "variables", "validations", "mutations"} {
		items, _ := object.Get("spec", part).([]any)
		for _, item := range items {
			entry, _ := item.(map[string]any)
			code := fmt.Sprintln(entry["expression"], entry["applyConfiguration"], entry["jsonPatch"])
			for _, match := range objectField.FindAllStringSubmatch(code, -1) {
				path := strings.Split(strings.ReplaceAll(match[1], "?", ""), ".")[1:]
				if match[2] != "" && len(path) > 0 {
					path = path[:len(path)-1]
				}
				fields = append(fields, path)
			}
		}
	}
	return fields
}

// mayRead is true of any field for a policy that is not known.
func (p policy) mayRead(path []string) bool {
	if path[0] == "stringData" && p.mayRead([]string{"data"}) {
		return true // The server merges the two in a Secret.
	}
	return p.reads == nil || slices.ContainsFunc(p.reads, func(read []string) bool {
		shared := min(len(read), len(path))
		return slices.Equal(read[:shared], path[:shared])
	})
}

// restsOnStandIn reports whether a cause is the denial of a policy that itself has a value that is not known.
func (all policies) restsOnStandIn(cause admission.Cause) bool {
	name, _ := deniedBy(cause)
	return all[name].hasStandIn
}
