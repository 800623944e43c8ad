package patch

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
	"sigs.k8s.io/yaml"
)

// target selects objects.
type target struct {
	text    string
	matches func(ID, Object) bool
	// exact and namePrefix narrow the search: every match has what they set.
	exact      ID
	namePrefix string
	// like is what the author wrote, to compare with when nothing matches.
	like ID
	// sole is set when the author named no object, which will do if there is only one.
	sole bool
}

var soleObject = target{text: "the patch", sole: true, matches: func(ID, Object) bool { return true }}

const globMarks = `*?[\`

// parseTarget reads Kind/name or Kind/namespace/name, where each part is a
// glob and the kind may be followed by a dot and its API group.
func parseTarget(text string) (target, error) {
	parts := strings.Split(text, "/")
	if len(parts) < 2 || len(parts) > 3 || parts[0] == "" || parts[len(parts)-1] == "" {
		return target{}, fmt.Errorf("%q names no object: expected Kind/name or Kind/namespace/name", text)
	}
	for _, part := range parts {
		if _, err := path.Match(part, ""); err != nil {
			return target{}, fmt.Errorf("%s: %q is not a valid glob", text, part)
		}
	}
	kind, group, hasGroup := strings.Cut(parts[0], ".")
	like, namespace := ID{Kind: kind, Name: parts[len(parts)-1]}, "*"
	if len(parts) == 3 {
		like.Namespace, namespace = parts[1], parts[1]
	}
	t := target{text: text, like: like, exact: literalParts(like, globMarks)}
	end := strings.IndexAny(like.Name, globMarks)
	if end >= 0 {
		t.namePrefix = like.Name[:end]
	}
	t.matches = func(id ID, _ Object) bool {
		actual, _ := id.GroupVersion()
		return glob(kind, id.Kind) && glob(like.Name, id.Name) && glob(namespace, id.Namespace) &&
			(!hasGroup || glob(group, actual))
	}
	return t, nil
}

func glob(pattern, text string) bool {
	matched, _ := path.Match(pattern, text)
	return matched
}

// literalParts blanks the parts of an ID that are patterns.
func literalParts(id ID, marks string) ID {
	for _, part := range []*string{&id.Kind, &id.Namespace, &id.Name} {
		if strings.ContainsAny(*part, marks) {
			*part = ""
		}
	}
	return id
}

// namedTarget selects the object that a strategic merge names in its own text.
func namedTarget(named ID) target {
	group, _ := named.GroupVersion()
	return target{text: named.String(), like: named, exact: ID{Kind: named.Kind, Name: named.Name},
		matches: func(id ID, _ Object) bool {
			actual, _ := id.GroupVersion()
			return id.Kind == named.Kind && id.Name == named.Name && (named.APIVersion == "" || group == actual) &&
				(named.Namespace == "" || named.Namespace == cmp.Or(id.Namespace, "default"))
		}}
}

var plainName = regexp.MustCompile(`^[\w:-]*`)

// selectorTarget reads the target of an entry in a kustomization's patches.
func selectorTarget(fields map[string]any) (target, error) {
	var selector types.Selector
	text, err := json.Marshal(fields)
	if err == nil {
		err = yaml.UnmarshalStrict(text, &selector)
	}
	if err != nil {
		return target{}, err
	}
	patterns, err := types.NewSelectorRegex(&selector)
	if err != nil {
		return target{}, err
	}
	byLabel, err := labels.Parse(selector.LabelSelector)
	if err != nil {
		return target{}, fmt.Errorf("labelSelector: %w", err)
	}
	byAnnotation, err := labels.Parse(selector.AnnotationSelector)
	if err != nil {
		return target{}, fmt.Errorf("annotationSelector: %w", err)
	}
	like := ID{Kind: selector.Kind, Namespace: selector.Namespace, Name: selector.Name}
	const regexMarks = `\+*?()|[]{}^$`
	t := target{
		text: "the target " + string(text), like: like, exact: literalParts(ID{Kind: like.Kind, Name: like.Name},
			regexMarks+"."),
	}
	if !strings.ContainsAny(like.Name, regexMarks) {
		t.namePrefix = plainName.FindString(like.Name)
	}
	t.matches = func(id ID, object Object) bool {
		group, version := id.GroupVersion()
		metadata := unstructured.Unstructured{Object: object}
		return patterns.MatchGvk(resid.Gvk{Group: group, Version: version, Kind: id.Kind}) &&
			patterns.MatchName(id.Name) && patterns.MatchNamespace(cmp.Or(id.Namespace, "default")) &&
			byLabel.Matches(labels.Set(metadata.GetLabels())) &&
			byAnnotation.Matches(labels.Set(metadata.GetAnnotations()))
	}
	return t, nil
}
