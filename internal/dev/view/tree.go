package view

import (
	"fmt"
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/reeve/reeve/internal/harness"
	"github.com/reeve/reeve/internal/harness/track"
	"github.com/reeve/reeve/internal/term"
)

// Name is how an object is called in all output: its kind, namespace and name.
func Name(object *track.Object) string {
	return object.GetKind() + " " + path.Join(object.GetNamespace(), object.GetName())
}

// tree returns a resource's lines, after an empty one.
func tree(resource harness.Resource, style term.Style) []string {
	lines := []string{"", style.Bold(printable(Name(resource.Resource))) + "  " + verdict(resource, style)}
	stem := "   "
	if len(resource.Children) > 0 {
		stem = style.Dim("│") + "  "
	}
	text := conditions(resource.Resource, style)
	if text != "" {
		lines = append(lines, stem+text)
	}
	for line := range strings.Lines(resource.Failure()) {
		lines = append(lines, stem+style.Red(printable(strings.TrimRight(line, "\n"))))
	}
	return append(lines, children(resource.Family, style)...)
}

func verdict(resource harness.Resource, style term.Style) string {
	switch {
	case resource.Failure() != "":
		return style.Red("✗ failed")
	case resource.Resource.GetDeletionTimestamp() != nil:
		return style.Cyan("… deleting")
	case resource.Pending:
		return style.Cyan(strings.TrimSpace("… reconciling  " + printable(resource.Activity())))
	}
	return style.Green("✓ reconciled")
}

func conditions(resource *track.Object, style term.Style) string {
	all := track.Conditions(resource)
	slices.SortFunc(all, func(a, b metav1.Condition) int { return strings.Compare(a.Type, b.Type) })
	var words []string
	for _, condition := range all {
		words = append(words, condition.Type+"="+string(condition.Status))
	}
	return style.Dim(printable(strings.Join(words, "  ")))
}

func children(family track.Family, style term.Style) []string {
	names := make([]string, len(family.Children))
	kindWidth, nameWidth := 0, 0
	for i, child := range family.Children {
		names[i] = child.GetName()
		if child.GetNamespace() != family.Resource.GetNamespace() {
			names[i] = path.Join(child.GetNamespace(), child.GetName())
		}
		kindWidth, nameWidth = max(kindWidth, len(child.GetKind())), max(nameWidth, len(names[i]))
	}
	var lines []string
	for i, child := range family.Children {
		branch := "├─ "
		if i == len(family.Children)-1 {
			branch = "└─ "
		}
		line := printable(fmt.Sprintf("%-*s  %-*s  ", kindWidth, child.GetKind(), nameWidth, names[i]))
		lines = append(lines, style.Dim(branch)+strings.TrimRight(line+style.Dim(printable(state(child))), " "))
	}
	return lines
}

// state is the one thing about a child that `kubectl get` would be asked for.
func state(child *track.Object) string {
	text := func(path ...string) string { s, _, _ := unstructured.NestedString(child.Object, path...); return s }
	count := func(path ...string) int64 { n, _, _ := unstructured.NestedInt64(child.Object, path...); return n }
	switch child.GroupVersionKind().GroupKind().String() {
	case "Deployment.apps", "StatefulSet.apps", "ReplicaSet.apps":
		return fmt.Sprintf("%d/%d ready", count("status", "readyReplicas"), count("spec", "replicas"))
	case "DaemonSet.apps":
		return fmt.Sprintf("%d/%d ready", count("status", "numberReady"), count("status", "desiredNumberScheduled"))
	case "Job.batch":
		return fmt.Sprintf("%d/%d complete", count("status", "succeeded"), max(1, count("spec", "completions")))
	case "CronJob.batch":
		return text("spec", "schedule")
	case "Service":
		return text("spec", "type")
	}
	return text("status", "phase")
}
