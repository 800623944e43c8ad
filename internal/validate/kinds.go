package validate

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/agnivade/levenshtein"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/reeve/reeve/internal/crd/catalog"
	"github.com/reeve/reeve/internal/spell"
)

var apiService = schema.GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"}

// builtinKinds holds the kinds of Kubernetes itself, in versions served or not.
var builtinKinds = sync.OnceValue(func() map[schema.GroupKind]bool {
	kinds := map[schema.GroupKind]bool{catalog.Kind: true, apiService: true}
	for kind, goType := range scheme.Scheme.AllKnownTypes() {
		if strings.HasPrefix(goType.PkgPath(), "k8s.io/api/") {
			kinds[kind.GroupKind()] = true
		}
	}
	return kinds
})

func isBuiltin(kind schema.GroupKind) bool { return builtinKinds()[kind] }

// builtinHint names the built-in kind that was probably meant, or returns "".
func builtinHint(kind schema.GroupKind) string {
	var inGroup, groups []string
	for known := range builtinKinds() {
		if known.Group == kind.Group {
			inGroup = append(inGroup, known.Kind)
		} else if known.Kind == kind.Kind {
			groups = append(groups, known.Group)
		}
	}
	if len(groups) > 0 {
		return fmt.Sprintf("; did you mean the group %q?", slices.Min(groups))
	}
	return spell.Hint(kind.Kind, inGroup)
}

// shouldBeBuiltin reports whether a kind that is not built in cannot be another project's either. Its group is one of
// Kubernetes' own, or it has the name of a built-in kind in a group that is a slip of the hand away from that kind's.
func shouldBeBuiltin(kind schema.GroupKind) bool {
	for known := range builtinKinds() {
		// A CRD's group must have a dot.
		misspelt := !strings.Contains(kind.Group, ".") || levenshtein.ComputeDistance(kind.Group, known.Group) <= 2 ||
			strings.HasPrefix(known.Group, kind.Group)
		if known.Group == kind.Group || known.Kind == kind.Kind && misspelt {
			return true
		}
	}
	return false
}

// kindPatterns are those of --skip-kind: Kind, Kind.group, or group/version/Kind as kubeconform has it.
type kindPatterns []string

func (p kindPatterns) match(kind schema.GroupVersionKind) bool {
	return slices.ContainsFunc(p, func(pattern string) bool {
		return strings.EqualFold(pattern, kind.Kind) || strings.EqualFold(pattern, kind.Kind+"."+kind.Group) ||
			strings.EqualFold(pattern, kind.GroupVersion().String()+"/"+kind.Kind)
	})
}
