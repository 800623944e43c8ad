package dev

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/reeve/reeve/internal/dev/files"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/project"
)

// inputPaths are where [readInputs] looks, but for files beside the watches file.
func (s *session) inputPaths() []string {
	root := s.inputs.project.Root
	return absolute(slices.Concat(s.Files, s.Preload, s.Project.CRDs, []string{s.Stubs, filepath.Join(root, "config"), filepath.Join(root, "deploy")}))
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
	if found := s.inputs.project; found.WatchesFile != "" {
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
	if slices.ContainsFunc(absolute([]string{s.DataDir, filepath.Dir(s.cluster.Kubeconfig())}), func(dir string) bool { return files.Within(path, dir) }) {
		return true
	}
	info, err := os.Stat(path)
	if err != nil || info.IsDir() {
		return false
	}
	// A pipe to tee hides its file from us, but such a file lies at the top, where an operator has only YAML and ansible.cfg.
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
	return slices.Contains(absolute([]string{s.inputs.project.Root}), filepath.Dir(path))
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
		if err := s.regrant(ctx); err != nil {
			s.screen.Fault("the operator keeps its rules: " + err.Error())
		}
		if slices.ContainsFunc(saved, isInput) || slices.ContainsFunc(saved, s.atTop) {
			applied = s.reapply(ctx, applied)
		}
		// An edit that was held back is tried again at any save, which may be of the CRD that it needs.
		if pending = append(pending, slices.DeleteFunc(saved, isInput)...); s.rig != nil && len(pending) > 0 && s.reloadOperator(ctx, applied.project, pending) {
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
func (s *session) reapply(ctx context.Context, before *inputs) *inputs {
	now, err := readInputs(s.Options, s.stdin)
	if err != nil {
		s.screen.Fault(err.Error())
		return before
	}
	for _, note := range now.notes {
		if !slices.Contains(before.notes, note) {
			s.screen.Note(note)
		}
	}
	s.cluster.SetStubs(now.stubs)
	// What was refused is tried again at the next save, which may be of the CRD that refused it.
	if !s.applyResources(ctx, nil, edited(now.groundwork, before.groundwork)) {
		now.groundwork = nil
	}
	if !s.applyResources(ctx, edited(now.extras, before.extras), edited(now.resources, before.resources)) {
		now.resources = nil
	}
	return now
}

func (s *session) reloadOperator(ctx context.Context, found *project.Project, saved []string) (reloaded bool) {
	next, err := s.guard.after(found, saved)
	if err == nil {
		s.runs.forget()
		err = s.rig.Reload(ctx)
	}
	if err != nil {
		s.screen.Fault(err.Error())
		s.screen.Note("the last good version keeps running")
		return false
	}
	s.guard = next
	s.checkKinds()
	return true
}
