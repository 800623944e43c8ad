package scenario

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/project"
	"github.com/reeve/reeve/internal/record"
	"github.com/reeve/reeve/internal/spell"
)

// ref names an object on the cluster.
type ref struct {
	kind
	namespace, name string
}

// refOf finds the kind of an object that a record names. One that the cluster no longer has gets the usual plural.
func (c *cluster) refOf(r record.Ref) ref {
	named := schema.FromAPIVersionAndKind(r.APIVersion, r.Kind)
	isNamed := func(k kind) bool { return k.groupKind() == named.GroupKind() }
	if !slices.ContainsFunc(c.served, isNamed) {
		_ = c.discover() // The usual plural stands in.
	}
	resource, _ := meta.UnsafeGuessKindToResource(named)
	i := slices.IndexFunc(c.served, isNamed)
	if i >= 0 {
		resource.Resource = c.served[i].Resource
	}
	return ref{kind{resource, r.Kind, r.Namespace != ""}, r.Namespace, r.Name}
}

func (r ref) String() string { return describe(r.kind.name, r.namespace, r.name) }

func describe(kind, namespace, name string) string {
	return kind + " " + strings.TrimPrefix(namespace+"/"+name, "/")
}

// is reports whether the object is of one of these built-in kinds.
func (r ref) is(kinds ...string) bool {
	return (r.Group == "" || r.Group == "apiextensions.k8s.io") && slices.Contains(kinds, r.kind.name)
}

func (c *cluster) objects(r ref) dynamic.ResourceInterface {
	return c.dynamic.Resource(r.GroupVersionResource).Namespace(r.namespace)
}

// get returns nil for an object that is not there.
func (c *cluster) get(ctx context.Context, r ref) (*unstructured.Unstructured, error) {
	object, err := c.objects(r).Get(ctx, r.name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return object, err
}

// delete is kubectl's, with no grace period.
func (c *cluster) delete(ctx context.Context, r ref) error {
	return c.objects(r).Delete(ctx, r.name, metav1.DeleteOptions{
		GracePeriodSeconds: new(int64(0)), PropagationPolicy: new(metav1.DeletePropagationBackground),
	})
}

// mention is how a suite names an object: Kind/name or Kind/namespace/name,
// with Kind.group where two groups have the kind.
type mention struct {
	kind, group, namespace, name string
	line                         int
}

func readMention(f manifest.Fields, key, text string) mention {
	parts := strings.Split(text, "/")
	if len(parts) < 2 || len(parts) > 3 || slices.Contains(parts, "") {
		f.Faultf(key, "%q names no object: write Kind/name or Kind/namespace/name", text)
		return mention{}
	}
	m := mention{name: parts[len(parts)-1], line: f.LineAt(key)}
	m.kind, m.group, _ = strings.Cut(parts[0], ".")
	if len(parts) == 3 {
		m.namespace = parts[1]
	}
	return m
}

func readMentions(f manifest.Fields, key string) (mentions []mention) {
	for _, text := range f.Strings(key) {
		mentions = append(mentions, readMention(f, key, text))
	}
	return mentions
}

// resolve finds the kind. An unknown one is an error, or a misspelt absence would pass.
func (f *fixture) resolve(m mention) (ref, error) {
	matches := f.kindsNamed(m)
	if len(matches) == 0 {
		if err := f.discover(); err != nil {
			return ref{}, err
		}
		matches = f.kindsNamed(m)
	}
	if len(matches) == 0 {
		var names []string
		for _, k := range f.served {
			names = append(names, k.name)
		}
		name := strings.TrimSuffix(m.kind+"."+m.group, ".")
		return ref{}, at(m.line, fmt.Errorf("the cluster has no kind %s%s", name, spell.Hint(m.kind, names)))
	}
	r := ref{kind: slices.MinFunc(matches, func(a, b kind) int { return cmp.Compare(f.rank(a), f.rank(b)) }), name: m.name}
	if r.namespaced {
		r.namespace = cmp.Or(m.namespace, f.namespace)
	}
	return r, nil
}

func (f *fixture) kindsNamed(m mention) []kind {
	return slices.DeleteFunc(slices.Clone(f.served), func(k kind) bool {
		return k.name != m.kind || m.group != "" && k.Group != m.group
	})
}

// rank puts the core group first, then the operator's own kinds, then the rest.
func (f *fixture) rank(k kind) int {
	if k.Group == "" {
		return 0
	}
	for _, crd := range f.operator.CRDs {
		if project.Defines(crd) == k.groupKind() {
			return 1
		}
	}
	return 2
}
