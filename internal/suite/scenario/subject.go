package scenario

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/operator/runner"
	"github.com/reeve/reeve/internal/project"
	"github.com/reeve/reeve/internal/suite"
)

// subject is an operator under test, as its files describe it.
type subject struct {
	*project.Project
	watches []*runner.Watch
	// samples are the objects that it reconciles, and inputs the others that come with them.
	samples []*sample
	inputs  []manifest.Object
	// lastSuite is the last of its suites that was loaded.
	lastSuite *suite.Suite
}

// sample is a sample resource.
type sample struct {
	manifest.Object
	// covered says that a suite has its checks.
	covered bool
}

func (s *sample) String() string { return s.Kind() + "/" + s.Name() }

func (s *sample) namespace() string { return cmp.Or(s.Namespace(), metav1.NamespaceDefault) }

func isWatchesFile(path string) bool {
	return filepath.Base(path) == "watches.yaml" || filepath.Base(path) == "watches.yml"
}

// rootsBelow returns the operators' directories at or below the paths.
func (r *Runner) rootsBelow(paths []string) (roots []string) {
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			continue
		}
		if r.options.Project.WatchesFile != "" {
			if r.isRoot(path) {
				roots = append(roots, path)
			}
			continue
		}
		files, _ := manifest.Files(path) // Discovery reports what cannot be read.
		for _, file := range files {
			if isWatchesFile(file) {
				roots = append(roots, filepath.Dir(file))
			}
		}
	}
	return roots
}

func (r *Runner) isRoot(dir string) bool {
	signs := []string{"watches.yaml", "watches.yml"}
	if named := r.options.Project.WatchesFile; named != "" {
		signs = append(signs, "config", "deploy", filepath.Base(named))
	}
	return hasAny(dir, signs...)
}

func hasAny(dir string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	})
}

// subjectOf returns the operator in whose directory a suite lies. Where there is none,
// the subject is the cluster alone, with any CRDs that the suite's folder or its parent has.
func (r *Runner) subjectOf(document manifest.Object) (*subject, error) {
	folder := filepath.Dir(document.File)
	for dir := folder; ; dir = filepath.Join(dir, "..") {
		if r.isRoot(dir) {
			return r.subjectAt(dir)
		}
		if absolute, err := filepath.Abs(dir); err != nil || absolute == filepath.Dir(absolute) {
			break
		}
	}
	if parent := filepath.Join(folder, ".."); hasAny(parent, "config", "deploy") {
		return r.subjectAt(parent)
	}
	return r.subjectAt(folder)
}

func (r *Runner) subjectAt(root string) (*subject, error) {
	key, err := filepath.Abs(root)
	if known := r.subjects[key]; known != nil || err != nil {
		return known, err
	}
	location := r.options.Project
	location.Dir = root
	found, err := project.Open(location)
	if err != nil {
		return nil, err
	}
	s := &subject{Project: found}
	if found.WatchesFile != "" {
		program, err := runner.Load(found.Root, found.WatchesFile)
		if err != nil {
			return nil, err
		}
		s.watches = program.Watches
	}
	for _, object := range slices.Concat(found.Inputs, found.Samples) {
		if s.serves(object) {
			s.samples = append(s.samples, &sample{Object: object})
		} else {
			s.inputs = append(s.inputs, object)
		}
	}
	r.subjects[key] = s
	return s, nil
}

// watchOf returns the watch of a kind in any version, or nil.
func (s *subject) watchOf(kind schema.GroupKind) *runner.Watch {
	for _, watch := range s.watches {
		if watch.GroupKind() == kind {
			return watch
		}
	}
	return nil
}

// serves reports whether an object is meant for the operator. One with a mistyped group is, so that it fails.
func (s *subject) serves(object manifest.Object) bool {
	set := labels.Set{}
	fields, _ := object.Get("metadata", "labels").(map[string]any)
	for key, text := range fields {
		set[key] = fmt.Sprint(text)
	}
	return slices.ContainsFunc(s.watches, func(w *runner.Watch) bool { return w.Kind == object.Kind() && w.Selector.Matches(set) })
}
