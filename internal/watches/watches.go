// Package watches reads watches.yaml, which says which role serves which kind.
package watches

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/py/pyyaml"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/textfile"
)

// File is a watches file.
type File struct {
	Path    string
	Watches []*Watch
	// Unknown are the keys that mean nothing. Like ansible-operator, reeve runs in spite of them.
	Unknown []*value.SourceError
	// Text is the file after environment variables were expanded.
	Text string
}

// Watch is one entry, with its defaults filled in.
type Watch struct {
	schema.GroupVersionKind
	Position value.Position
	Target
	// ReconcilePeriod is 0 where the flag decides.
	ReconcilePeriod time.Duration

	ManageStatus                bool
	WatchDependentResources     bool
	WatchClusterScopedResources bool
	WatchAnnotationsChanges     bool
	SnakeCaseParameters         bool
	// MarkUnsafe is false only where the file says so, and then spec is evaluated as templates.
	MarkUnsafe bool
	Selector   labels.Selector
	Blacklist  []schema.GroupVersionKind
	Finalizer  *Finalizer

	Prune      bool
	WatchReads bool
	Immutable  []Field
	// Identity, if set, replaces the one made from the operator's name and TargetName.
	Identity string
	// TargetName is the role's name, or the playbook's path in the operator's directory.
	TargetName string
	// ReadyWithChildren is `readiness: children`.
	ReadyWithChildren bool
}

// Target is what to run. Exactly one of Role, a directory, and Playbook, a file, is set.
type Target struct {
	Role, Playbook string
	Vars           *value.Dict
}

// name is the same wherever the operator's directory is.
func (t Target) name(root string) string {
	relative, err := filepath.Rel(root, t.Playbook)
	if t.Playbook == "" || err != nil || !filepath.IsLocal(relative) {
		return filepath.Base(t.Role + t.Playbook)
	}
	return filepath.ToSlash(relative)
}

// Finalizer is what runs on deletion. Its Target is the watch's own where it names none.
type Finalizer struct {
	Name string
	Target
}

// Load reads a watches file. Paths in it are resolved against settings.Root.
// It returns every fault that it finds, each a *value.SourceError, and with
// them the watches that are sound.
func Load(path string, settings play.Settings) (*File, error) {
	data, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	file := &File{Path: path, Text: expand(string(data))}
	root, err := pyyaml.Parse(path, []byte(firstDocument(file.Text)))
	if err != nil {
		return nil, err
	}
	d := &decoder{file: file, settings: settings}
	for _, node := range d.list("the file", root) {
		before := len(d.faults)
		watch := d.watch(node)
		sameKind := func(other *Watch) bool { return other.GroupVersionKind == watch.GroupVersionKind }
		if i := slices.IndexFunc(file.Watches, sameKind); i >= 0 {
			d.fail(node, "duplicate GVK: %s is already watched at line %d", watch.GroupVersionKind,
				file.Watches[i].Position.Line)
		}
		if len(d.faults) == before {
			file.Watches = append(file.Watches, watch)
		}
	}
	return file, errors.Join(d.faults...)
}

// expand replaces $NAME and ${NAME}. An unset name stays, in braces, as under ansible-operator.
func expand(text string) string {
	return os.Expand(text, func(name string) string {
		if set, ok := os.LookupEnv(name); ok {
			return set
		}
		return fmt.Sprintf("${%s}", name)
	})
}
