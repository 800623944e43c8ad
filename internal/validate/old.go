package validate

import (
	"cmp"
	"fmt"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reeve/reeve/internal/manifest"
)

// oldObjects stands for the cluster's storage.
type oldObjects struct {
	byIdentity map[identity]map[string]any
	used       atomic.Bool
}

type identity struct {
	kind            schema.GroupKind
	namespace, name string
}

func (r *Run) readOld() (*oldObjects, error) {
	objects, err := manifest.Read([]string{r.options.Old}, r.options.Stdin)
	if err != nil {
		return nil, err
	}
	if len(objects) == 0 {
		return nil, fmt.Errorf("%s holds no old object", r.options.Old)
	}
	old := &oldObjects{byIdentity: map[identity]map[string]any{}}
	for _, object := range objects {
		old.byIdentity[r.identify(object)] = object.Content
	}
	return old, nil
}

func (r *Run) identify(object manifest.Object) identity {
	id := identity{kind: object.GroupVersionKind().GroupKind(), name: object.Name()}
	if entry, custom := r.catalog[id.kind]; !custom || entry.Namespaced() {
		id.namespace = cmp.Or(object.Namespace(), r.options.Namespace)
	}
	return id
}

// oldOf returns the stored object that an input replaces, or nil.
func (r *Run) oldOf(object manifest.Object) map[string]any {
	if r.old == nil {
		return nil
	}
	old := r.old.byIdentity[r.identify(object)]
	if old != nil {
		r.old.used.Store(true)
	}
	return old
}

// OldUnused reports, after a run, that old objects were given and no input
// replaced any of them, so that no update was checked.
func (r *Run) OldUnused() bool { return r.old != nil && !r.old.used.Load() }
