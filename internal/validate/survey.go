package validate

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reeve/reeve/internal/crd/admission"
	"github.com/reeve/reeve/internal/crd/catalog"
	"github.com/reeve/reeve/internal/finding"
	"github.com/reeve/reeve/internal/parallel"
	"github.com/reeve/reeve/internal/source"
	"github.com/reeve/reeve/internal/validate/repository"
)

// scope is what an object is judged by. All inputs share one, unless they define something in two ways, as overlays
// for two clusters do. Then a build that has such a definition goes by its own.
type scope struct {
	crds   catalog.Catalog
	server admission.Server
}

func (r *Run) scopeOf(object repository.Object) scope {
	if own, ok := r.scopes[object.Build]; ok {
		return own
	}
	return r.scopes[nil]
}

const policyGroup = "admissionregistration.k8s.io"

// admissionKinds are those that the server's admission plugins read.
var admissionKinds = []schema.GroupKind{
	{Kind: "Namespace"}, {Kind: "LimitRange"},
	{Group: "scheduling.k8s.io", Kind: "PriorityClass"}, {Group: "node.k8s.io", Kind: "RuntimeClass"},
	{Group: "storage.k8s.io", Kind: "StorageClass"}, {Group: "networking.k8s.io", Kind: "IngressClass"},
	{Group: policyGroup, Kind: "ValidatingAdmissionPolicy"},
	{Group: policyGroup, Kind: "ValidatingAdmissionPolicyBinding"},
	{Group: policyGroup, Kind: "MutatingAdmissionPolicy"},
	{Group: policyGroup, Kind: "MutatingAdmissionPolicyBinding"},
}

// survey reads the inputs for what bears on other objects, which may come before it or after.
func (r *Run) survey(crds catalog.Catalog) {
	var installed []repository.Object
	own := map[*repository.Build][]catalog.Entry{}
	for _, object := range r.objectsOf(append(slices.Clone(admissionKinds), catalog.Kind)) {
		if object.GroupVersionKind().GroupKind() != catalog.Kind {
			installed = append(installed, object)
		} else if entry, err := catalog.Load(object.Object); err == nil && catalog.Defines(object.Object) {
			crds.Put(entry)
			own[object.Build] = append(own[object.Build], entry)
		}
	}
	for _, object := range r.options.ProfileCRDs {
		if entry, err := catalog.Load(object); err == nil && crds[entry.GroupKind()].Definition == nil {
			crds.Put(entry)
		}
	}
	installed = slices.DeleteFunc(installed, func(o repository.Object) bool {
		return kindPatterns(r.options.SkipKinds).match(o.GroupVersionKind())
	})
	installed = r.withParameters(installed)
	r.policies = policiesIn(installed)
	agreed, contested := r.splitContested(installed)

	r.scopes = map[*repository.Build]scope{nil: r.newScope(crds, agreed)}
	for build, entries := range own {
		if slices.ContainsFunc(entries, func(e catalog.Entry) bool { return crds[e.GroupKind()].Rivals != nil }) {
			contested[build] = slices.Clip(contested[build])
		}
	}
	delete(contested, nil)
	for build, objects := range contested {
		ownCRDs := maps.Clone(crds)
		for _, entry := range own[build] {
			ownCRDs[entry.GroupKind()] = entry
		}
		r.scopes[build] = r.newScope(ownCRDs, slices.Concat(objects, agreed))
	}
}

func (r *Run) newScope(crds catalog.Catalog, objects []repository.Object) scope {
	cluster := admission.Cluster{Namespace: r.options.Namespace}
	for _, entry := range crds {
		cluster.Definitions = append(cluster.Definitions, entry.Definition)
	}
	for _, object := range objects {
		cluster.Objects = append(cluster.Objects, object.Content)
	}
	return scope{crds: crds, server: r.options.NewServer(cluster)}
}

// objectsOf returns the inputs of some kinds, with their variables filled in. It decodes only what may be one.
func (r *Run) objectsOf(kinds []schema.GroupKind) (found []repository.Object) {
	var names []string
	for _, kind := range kinds {
		names = append(names, kind.Kind)
	}
	r.total = 0
	candidates := func(yield func(repository.Input) bool) {
		for input := range r.inputs.Inputs {
			r.total++
			if input.Mentions(names...) && !yield(input) {
				return
			}
		}
	}
	decode := func(input repository.Input) []repository.Object {
		objects, _ := input.Objects() // The second reading reports the faults.
		return objects
	}
	for objects := range parallel.Map(candidates, decode) {
		for _, object := range objects {
			if !object.Excluded && slices.Contains(kinds, object.GroupVersionKind().GroupKind()) {
				object.Settle()
				found = append(found, object)
			}
		}
	}
	return found
}

func isPolicy(o repository.Object) bool { return strings.HasSuffix(o.Kind(), "AdmissionPolicy") }
func isBinding(o repository.Object) bool {
	return strings.HasSuffix(o.Kind(), "AdmissionPolicyBinding")
}

func binds(binding, policy repository.Object) bool {
	return binding.Kind() == policy.Kind()+"Binding" && binding.Text("spec", "policyName") == policy.Name()
}

func parameterKind(policy repository.Object) schema.GroupKind {
	apiVersion, kind := policy.Text("spec", "paramKind", "apiVersion"), policy.Text("spec", "paramKind", "kind")
	return schema.FromAPIVersionAndKind(apiVersion, kind).GroupKind()
}

// withParameters adds the parameters of the policies. It takes out each binding that lacks its policy or parameter,
// since the cluster may have those, and the server would deny every request without them.
func (r *Run) withParameters(objects []repository.Object) (kept []repository.Object) {
	var policies, parameters []repository.Object
	var kinds []schema.GroupKind
	for _, object := range objects {
		if isPolicy(object) {
			policies = append(policies, object)
		}
		kind := parameterKind(object)
		if isPolicy(object) && kind.Kind != "" {
			kinds = append(kinds, kind)
		}
	}
	if len(kinds) > 0 {
		parameters = r.objectsOf(kinds)
	}
	for _, object := range objects {
		why := ""
		if isBinding(object) {
			why = lackOf(object, policies, parameters)
		}
		if isPolicy(object) && !slices.ContainsFunc(objects, func(o repository.Object) bool {
			return binds(o, object)
		}) {
			why = "no binding for it is among the inputs"
		}
		if why == "" {
			kept = append(kept, object)
		} else {
			r.warn(object, "PolicyNotApplied",
				fmt.Sprintf("%s %s is not applied: %s", object.Kind(), object.Name(), why))
		}
	}
	return append(kept, parameters...)
}

// lackOf says what a binding needs and the inputs do not have, or returns "".
func lackOf(binding repository.Object, policies, parameters []repository.Object) string {
	at := slices.IndexFunc(policies, func(policy repository.Object) bool { return binds(binding, policy) })
	if at < 0 {
		return "its policy is not among the inputs"
	}
	kind, name := parameterKind(policies[at]), binding.Text("spec", "paramRef", "name")
	named := func(o repository.Object) bool {
		return o.GroupVersionKind().GroupKind() == kind && (name == "" || o.Name() == name)
	}
	if kind.Kind != "" && !slices.ContainsFunc(parameters, named) {
		return "its parameter, a " + kind.Kind + ", is not among the inputs"
	}
	return ""
}

// splitContested returns one of each object that the inputs agree on, and the others by their builds.
func (r *Run) splitContested(
	objects []repository.Object,
) ([]repository.Object, map[*repository.Build][]repository.Object) {
	var agreed []repository.Object
	contested := map[*repository.Build][]repository.Object{}
	copies := map[identity][]repository.Object{}
	identify := func(o repository.Object) identity {
		return identity{o.GroupVersionKind().GroupKind(), o.Namespace(), o.Name()}
	}
	for _, object := range objects {
		copies[identify(object)] = append(copies[identify(object)], object)
	}
	hasPolicies := slices.ContainsFunc(objects, isBinding)
	for _, first := range objects {
		all := copies[identify(first)]
		delete(copies, identify(first))
		other := slices.IndexFunc(all, func(o repository.Object) bool {
			return !reflect.DeepEqual(whatAdmissionReads(o, hasPolicies), whatAdmissionReads(first, hasPolicies))
		})
		if len(all) > 0 && other < 0 {
			agreed = append(agreed, first)
		}
		if other < 0 {
			continue
		}
		for _, object := range all {
			contested[object.Build] = append(contested[object.Build], object)
		}
		r.warn(first, "Conflict",
			fmt.Sprintf("%s %s differs from the one at %s, so each bears only on its own kustomization",
				first.Kind(), first.Name(), describePlace(all[other])))
	}
	return agreed, contested
}

func describePlace(object repository.Object) string {
	place := source.At(object.File, object.Line).String()
	if object.Build != nil {
		place += " (built from " + object.Build.Dir + ")"
	}
	return place
}

// whatAdmissionReads leaves out of an object what may differ between its copies to no effect.
func whatAdmissionReads(object repository.Object, hasPolicies bool) map[string]any {
	content := maps.Clone(object.Content)
	delete(content, "metadata")
	if object.Kind() != "Namespace" {
		return content
	}
	labels, _ := object.Get("metadata", "labels").(map[string]any)
	read := map[string]any{}
	for name, value := range labels {
		if hasPolicies || strings.HasPrefix(name, "pod-security.kubernetes.io/") {
			read[name] = value
		}
	}
	return read
}

func (r *Run) warn(about repository.Object, code, message string) {
	warning := finding.Finding{
		Severity: finding.Warning, Code: code, Message: message, File: about.File, Line: about.Line,
	}
	if !slices.Contains(r.warnings, warning) {
		r.warnings = append(r.warnings, warning)
	}
}
