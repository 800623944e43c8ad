package scenario

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reeve/reeve/internal/harness/outside"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/operator/runner"
	"github.com/reeve/reeve/internal/project"
	"github.com/reeve/reeve/internal/release/rbac"
	"github.com/reeve/reeve/internal/suite"
)

// operatorDir is an operator under test, as its files describe it.
type operatorDir struct {
	*project.Project
	// loaded is nil, and there are no watches, in a directory with no watches file.
	loaded  *project.Operator
	watches []*runner.Watch
	// derived is nil until it is needed.
	derived *rbac.Derived
	// scripts are its scenarios that were loaded.
	scripts []Script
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
	named := r.options.Project.WatchesFile
	if named != "" {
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

// operatorOf returns the operator in whose directory a suite lies. Where there is none,
// there is the cluster alone, with any CRDs that the suite's folder or its parent has.
func (r *Runner) operatorOf(document manifest.Object) (*operatorDir, error) {
	folder := filepath.Dir(document.File)
	for dir := folder; ; dir = filepath.Join(dir, "..") {
		if r.isRoot(dir) {
			return r.operatorAt(dir)
		}
		if absolute, err := filepath.Abs(dir); err != nil || absolute == filepath.Dir(absolute) {
			break
		}
	}
	parent := filepath.Join(folder, "..")
	if hasAny(parent, "config", "deploy") {
		return r.operatorAt(parent)
	}
	return r.operatorAt(folder)
}

func (r *Runner) operatorAt(root string) (*operatorDir, error) {
	key, err := filepath.Abs(root)
	if r.operators[key] != nil || err != nil {
		return r.operators[key], err
	}
	location := r.options.Project
	location.Dir = root
	found, err := project.Open(location)
	if err != nil {
		return nil, err
	}
	s := &operatorDir{Project: found}
	if found.WatchesFile != "" {
		if s.loaded, err = found.Load(); err != nil {
			return nil, err
		}
		s.watches = s.loaded.Program.Watches
	}
	for _, object := range slices.Concat(found.Inputs, found.Samples) {
		if s.serves(object) {
			s.samples = append(s.samples, &sample{Object: object})
		} else {
			s.inputs = append(s.inputs, object)
		}
	}
	r.operators[key] = s
	return s, nil
}

func (s *operatorDir) derive(ctx context.Context) (_ *rbac.Derived, err error) {
	if s.derived == nil {
		s.derived, err = rbac.Derive(ctx, s.loaded, outside.Stubs{})
	}
	return s.derived, err
}

// watchOf returns the watch of a kind in any version, or nil.
func (s *operatorDir) watchOf(kind schema.GroupKind) *runner.Watch {
	for _, watch := range s.watches {
		if watch.GroupKind() == kind {
			return watch
		}
	}
	return nil
}

// serves reports whether an object is meant for the operator. One with a mistyped group is, so that it fails.
func (s *operatorDir) serves(object manifest.Object) bool {
	set := labels.Set{}
	fields, _ := object.Get("metadata", "labels").(map[string]any)
	for key, text := range fields {
		set[key] = fmt.Sprint(text)
	}
	return slices.ContainsFunc(s.watches, func(w *runner.Watch) bool {
		return w.Kind == object.Kind() && w.Selector.Matches(set)
	})
}
