package dev

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/reeve/reeve/internal/dev/files"
	"github.com/reeve/reeve/internal/harness"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/project"
)

// inputPaths are where [harness.Sources.Read] looks, but for files beside the watches file.
func (s *session) inputPaths() []string {
	root := s.inputs.Project.Root
	own := []string{s.Stubs, filepath.Join(root, "config"), filepath.Join(root, "deploy")}
	return absolute(slices.Concat(s.Files, s.Preload, s.Project.CRDs, own))
}

func absolute(paths []string) (found []string) {
	for _, path := range paths {
		if full, err := filepath.Abs(path); err == nil && path != "" && path != manifest.Stdin {
			found = append(found, full)
		}
	}
	return found
}

// watchFiles returns nil if nothing is to be reloaded.
func (s *session) watchFiles() *files.Watcher {
	if s.Once && len(s.Command) == 0 {
		return nil
	}
	paths := s.inputPaths()
	found := s.inputs.Project
	if found.WatchesFile != "" {
		paths = append(paths, absolute(append([]string{found.Root, found.WatchesFile}, s.roles...))...)
	}
	watcher, err := files.Watch(paths, s.isOwnOutput)
	if err != nil {
		s.screen.Note("edits will not be reloaded: " + err.Error())
	}
	return watcher
}

// isOwnOutput keeps what the session writes into the project from reloading it for ever.
func (s *session) isOwnOutput(path string) bool {
	ownDirs := absolute([]string{s.DataDir, filepath.Dir(s.cluster.Kubeconfig())})
	if slices.ContainsFunc(ownDirs, func(dir string) bool { return files.Within(path, dir) }) {
		return true
	}
	info, err := os.Stat(path)
	if err != nil || info.IsDir() {
		return false
	}
	// A pipe to tee hides its file from us, but such a file lies at the top,
	// where an operator has only YAML and ansible.cfg.
	if s.atTop(path) && !manifest.HasExtension(path) && !slices.Contains([]string{".cfg", ".j2"}, filepath.Ext(path)) {
		return true
	}
	return slices.ContainsFunc([]io.Writer{s.Stdout, s.Stderr}, func(stream io.Writer) bool {
		file, ok := stream.(*os.File)
		if !ok {
			return false
		}
		own, err := file.Stat()
		return err == nil && os.SameFile(info, own)
	})
}

func (s *session) atTop(path string) bool {
	return slices.Contains(absolute([]string{s.inputs.Project.Root}), filepath.Dir(path))
}

func (s *session) reloadOnSave(ctx context.Context, watcher *files.Watcher) {
	applied, inputPaths := s.inputs, s.inputPaths()
	isInput := func(path string) bool {
		return slices.ContainsFunc(inputPaths, func(input string) bool { return files.Within(path, input) })
	}
	// pending are the operator's files that were saved since the running version was loaded.
	var pending []string
	for {
		saved, err := watcher.Next(ctx)
		if ctx.Err() != nil {
			return
		} else if err != nil {
			s.screen.Note("an edit may have been missed: " + err.Error())
			continue
		}
		s.screen.Step(s.describe(saved))
		if err := s.updatePermissions(ctx); err != nil {
			s.screen.Fault("the operator keeps its rules: " + err.Error())
		}
		if slices.ContainsFunc(saved, isInput) || slices.ContainsFunc(saved, s.atTop) {
			applied = s.reapply(ctx, applied)
		}
		// An edit that was held back is tried again at any save, which may be of the CRD that it needs.
		pending = append(pending, slices.DeleteFunc(saved, isInput)...)
		if s.harness != nil && len(pending) > 0 && s.reloadOperator(ctx, applied.Project, pending) {
			pending = nil
		}
	}
}

func (s *session) describe(saved []string) string {
	name := saved[0]
	if here, err := os.Getwd(); err == nil && files.Within(name, here) {
		name, _ = filepath.Rel(here, name)
	}
	if len(saved) > 1 {
		name += fmt.Sprintf(" and %d more", len(saved)-1)
	}
	return "reloading " + name
}

// reapply applies the objects that were edited, and returns what is now on the cluster.
func (s *session) reapply(ctx context.Context, before *harness.Inputs) *harness.Inputs {
	now, err := s.Read()
	if err != nil {
		s.screen.Fault(err.Error())
		return before
	}
	for _, note := range now.Notes {
		if !slices.Contains(before.Notes, note) {
			s.screen.Note(note)
		}
	}
	s.useStubs(now.Stubs)
	// What was refused is tried again at the next save, which may be of the CRD that refused it.
	if !s.accepted(ctx, s.applier.WithStatus().Apply(ctx, edited(now.Preloaded, before.Preloaded)...)) {
		now.Preloaded = nil
	}
	if !s.applyResources(ctx, edited(now.Extras, before.Extras), edited(now.Resources, before.Resources)) {
		now.Resources = nil
	}
	return now
}

// edited returns the objects that are not among those before.
func edited(now, before []manifest.Object) []manifest.Object {
	return slices.DeleteFunc(slices.Clone(now), func(object manifest.Object) bool {
		same := func(old manifest.Object) bool { return reflect.DeepEqual(old.Content, object.Content) }
		return slices.ContainsFunc(before, same)
	})
}

func (s *session) reloadOperator(ctx context.Context, found *project.Project, saved []string) (reloaded bool) {
	next, err := s.knownFaults.after(found, saved)
	if err == nil {
		s.runs.forget()
		err = s.harness.Reload(ctx)
	}
	if err != nil {
		s.screen.Fault(err.Error())
		s.screen.Note("the last good version keeps running")
		return false
	}
	s.knownFaults = next
	s.checkKinds()
	return true
}
