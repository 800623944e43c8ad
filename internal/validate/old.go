package validate

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reeve/reeve/internal/git"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/validate/repository"
)

// oldObjects stands for the cluster's storage.
type oldObjects struct {
	byIdentity map[identity][]oldObject
	// fromRevision says that they are manifests that were applied, and not what a cluster holds.
	fromRevision bool
	used         atomic.Bool
}

type identity struct {
	kind            schema.GroupKind
	namespace, name string
}

type oldObject struct {
	content map[string]any
	// home tells the copies of an object for several clusters apart. It is "" for an object from a file of old ones.
	home string
}

func (r *Run) readOld(ctx context.Context) (*oldObjects, error) {
	old := &oldObjects{byIdentity: map[identity][]oldObject{}}
	root := git.Root(r.options.Paths[0])
	_, err := os.Stat(r.options.Old)
	if err != nil && r.options.Old != manifest.Stdin && root != "" {
		if !git.IsRevision(ctx, root, r.options.Old) {
			return nil, fmt.Errorf("--old %s: there is no such file, and git has no such revision", r.options.Old)
		}
		old.fromRevision = true
		return old, r.readRevision(ctx, root, old)
	}
	objects, err := manifest.Read([]string{r.options.Old}, r.options.Stdin)
	if err != nil {
		return nil, err
	}
	if len(objects) == 0 {
		return nil, fmt.Errorf("%s holds no old object", r.options.Old)
	}
	for _, object := range objects {
		old.byIdentity[r.identify(object.Content)] = []oldObject{{content: object.Content}}
	}
	return old, nil
}

// readRevision reads the inputs as they were, builds and all. What could not be read or built then is new now.
func (r *Run) readRevision(ctx context.Context, root string, old *oldObjects) error {
	export, err := os.MkdirTemp("", "reeve-old-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(export)
	if err := git.Export(ctx, root, r.options.Old, export); err != nil {
		return fmt.Errorf("--old: %w", err)
	}
	options := r.options.Options
	options.Root, options.Paths, options.Exclude = export, nil, nil
	for _, path := range r.options.Paths {
		relative := relativeTo(root, path)
		if path == manifest.Stdin || !filepath.IsLocal(relative) {
			return fmt.Errorf("--old %s is a revision, and %s is not in its repository", r.options.Old, path)
		}
		options.Paths = append(options.Paths, filepath.Join(export, relative))
	}
	inputs, err := repository.Open(ctx, options)
	if err != nil {
		return err
	}
	for input := range inputs.Inputs {
		objects, _ := input.Objects()
		for _, object := range objects {
			content := object.Content
			if object.Substituted() || object.Encrypted() {
				content = object.Settled()
			}
			id := r.identify(content)
			old.byIdentity[id] = append(old.byIdentity[id], oldObject{content: content, home: homeOf(export, object)})
		}
	}
	return inputs.Close()
}

func relativeTo(root, path string) string {
	absolute, _ := filepath.Abs(path)
	relative, _ := filepath.Rel(root, absolute)
	return relative
}

// homeOf names the folders and files by way of which an object reaches its cluster.
func homeOf(root string, object repository.Object) string {
	var steps []string
	for _, path := range object.Route() {
		steps = append(steps, relativeTo(root, path))
	}
	return strings.Join(steps, "\n")
}

func (r *Run) identify(content map[string]any) identity {
	object := manifest.Object{Content: content}
	id := identity{kind: object.GroupVersionKind().GroupKind(), name: object.Name()}
	if entry, custom := r.scopes[nil].crds[id.kind]; !custom || entry.Namespaced() {
		id.namespace = cmp.Or(object.Namespace(), r.options.Namespace)
	}
	return id
}

// oldOf returns the stored object that an input replaces, or nil. In a revision, that is the one of its name that
// came the same way. An object in a new overlay is for a new cluster, but a plain file may have been moved.
func (r *Run) oldOf(object repository.Object, content map[string]any) map[string]any {
	copies := r.old.byIdentity[r.identify(content)]
	if r.old.fromRevision && (len(copies) > 1 || object.Build != nil) {
		home := homeOf(git.Root(r.options.Paths[0]), object)
		copies = slices.DeleteFunc(slices.Clone(copies), func(old oldObject) bool { return old.home != home })
	}
	if len(copies) == 0 {
		return nil
	}
	r.old.used.Store(true)
	return copies[0].content
}

// OldUnused reports, after a run, that a file of old objects was given and no input
// replaced any of them, so that no update was checked.
func (r *Run) OldUnused() bool { return r.old != nil && !r.old.fromRevision && !r.old.used.Load() }
