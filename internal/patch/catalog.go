package patch

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/reeve/reeve/internal/manifest"
)

// ID identifies an object.
type ID struct{ APIVersion, Kind, Namespace, Name string }

// IDOf returns an object's identity, with "" for what it lacks.
func IDOf(object Object) ID {
	o := manifest.Object{Content: object}
	return ID{APIVersion: o.APIVersion(), Kind: o.Kind(), Namespace: o.Namespace(), Name: o.Name()}
}

// String returns the ID as a values file names it.
func (id ID) String() string {
	if id.Namespace == "" {
		return id.Kind + "/" + id.Name
	}
	return id.Kind + "/" + id.Namespace + "/" + id.Name
}

// GroupVersion splits the apiVersion. The core group is "".
func (id ID) GroupVersion() (group, version string) {
	group, version, ok := strings.Cut(id.APIVersion, "/")
	if ok {
		return group, version
	}
	return "", id.APIVersion
}

// IsCRD reports whether the object is a CustomResourceDefinition.
func (id ID) IsCRD() bool {
	return id.Kind == "CustomResourceDefinition" && strings.HasPrefix(id.APIVersion, "apiextensions.k8s.io/")
}

// catalog holds the objects being patched, indexed so that an edit costs no
// more than the objects that it could match. A deleted object is nil.
type catalog struct {
	objects []Object
	ids     []ID
	// The indexes keep an object under its former names too; a target's own test drops those.
	byName, byNamespace, byKind map[string][]int
	sortedNames                 []string
	schemas                     map[ID]*shape
}

func newCatalog(objects []Object) *catalog {
	c := &catalog{
		objects: make([]Object, len(objects)), ids: make([]ID, len(objects)),
		byName: map[string][]int{}, byNamespace: map[string][]int{}, byKind: map[string][]int{},
		schemas: map[ID]*shape{},
	}
	for i, object := range objects {
		c.replace(i, object)
	}
	return c
}

func (c *catalog) replace(i int, object Object) {
	c.objects[i] = object
	id := IDOf(object)
	if id.IsCRD() {
		clear(c.schemas)
	}
	if object == nil || id == c.ids[i] {
		return
	}
	c.ids[i], c.sortedNames = id, nil
	c.byName[id.Name] = append(c.byName[id.Name], i)
	c.byNamespace[id.Namespace] = append(c.byNamespace[id.Namespace], i)
	c.byKind[id.Kind] = append(c.byKind[id.Kind], i)
}

// find returns the indexes of a target's objects, in order.
func (c *catalog) find(t target) []int {
	var found []int
	for _, i := range c.candidates(t) {
		if c.objects[i] != nil && t.matches(c.ids[i], c.objects[i]) {
			found = append(found, i)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// candidates returns the shortest of the lists that hold every match.
func (c *catalog) candidates(t target) []int {
	var lists [][]int
	if t.exact.Name != "" {
		lists = append(lists, c.byName[t.exact.Name])
	}
	if t.exact.Namespace != "" {
		lists = append(lists, c.byNamespace[t.exact.Namespace])
	}
	if lists == nil {
		lists = append(lists, c.withPrefix(t.namePrefix))
	}
	if t.exact.Kind != "" {
		lists = append(lists, c.byKind[t.exact.Kind])
	}
	return slices.MinFunc(lists, func(a, b []int) int { return len(a) - len(b) })
}

func (c *catalog) withPrefix(prefix string) []int {
	if c.sortedNames == nil {
		c.sortedNames = slices.Sorted(maps.Keys(c.byName))
	}
	var found []int
	first, _ := slices.BinarySearch(c.sortedNames, prefix)
	for _, name := range c.sortedNames[first:] {
		if !strings.HasPrefix(name, prefix) {
			break
		}
		found = append(found, c.byName[name]...)
	}
	return found
}

// nearest ends the message for a target that matches nothing.
func (c *catalog) nearest(t target) string {
	best, least := -1, 0.0
	for i, id := range c.ids {
		// A wrong kind counts for half a wrong name, as DaemonSet and Deployment are easily confused.
		far := distance(t.like.Name, id.Name) + min(distance(t.like.Kind, id.Kind), 0.5) + distance(t.like.Namespace,
			id.Namespace)/4
		if c.objects[i] != nil && (best < 0 || far < least) {
			best, least = i, far
		}
	}
	if best < 0 {
		return ""
	}
	id := c.ids[best]
	if t.like.Namespace == "" {
		id.Namespace = ""
	}
	if least == 0 {
		return fmt.Sprintf("; the nearest is %s (%s)", id, id.APIVersion)
	}
	return "; the nearest is " + id.String()
}

// distance runs from 0 for equal names to 1 for names with nothing in common.
func distance(wanted, actual string) float64 {
	const longestName = 253
	if wanted == "" || wanted == "*" {
		return 0
	}
	cut := func(s string) string { return strings.ToLower(s[:min(len(s), longestName)]) }
	wanted, actual = cut(wanted), cut(actual)
	return float64(levenshtein.ComputeDistance(wanted, actual)) / float64(max(len(wanted), len(actual)))
}

// schemaOf returns the shape of an object's kind: Kubernetes' own, or that of a
// CRD among the objects, or else one that knows only the metadata.
func (c *catalog) schemaOf(id ID) *shape {
	kind := ID{APIVersion: id.APIVersion, Kind: id.Kind}
	if schema, ok := c.schemas[kind]; ok {
		return schema
	}
	schema := builtinShape(kind)
	if schema == nil {
		schema = c.customShape(kind)
	}
	c.schemas[kind] = schema
	return schema
}

func (c *catalog) customShape(kind ID) *shape {
	for _, i := range c.byKind["CustomResourceDefinition"] {
		schema := crdShape(c.objects[i], kind)
		if schema != nil {
			return schema
		}
	}
	return resourceShape(&shape{form: mapping, open: true})
}
