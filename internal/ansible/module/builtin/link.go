package builtin

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/reeve/reeve/internal/ansible/py/pypath"
)

// link makes path a symbolic link, or for the state "hard" a hard one.
func (t *task) link(path, state string, made *changes) error {
	source, create := t.Args.Str("src"), os.Symlink
	current, _ := os.Readlink(path)
	linked := source == current
	if state == "hard" {
		source, create = t.resolve(source), os.Link
		linked = sameFile(source, path)
	}
	found := stateOf(path)
	if source == "" && found != state {
		return errors.New("src is required for creating new links")
	}
	if source != "" && !t.Args.Bool("force") {
		if err := t.refuseLink(path, source, state, linked); err != nil {
			return err
		}
	}
	if source != "" && !linked {
		made.note("state", found, state)
		if found == "link" {
			made.note("src", current, source)
		}
		if t.Check {
			return nil
		}
		if err := swapInLink(path, source, create); err != nil {
			return failf("Error while linking: %w", err)
		}
	}
	if t.Args.Bool("follow") && state == "link" {
		if !pypath.Exists(path) {
			return nil
		}
		path = followLinks(path)
	}
	return t.settle(path, "preserve", made)
}

// refuseLink says why a link needs force, if it does.
func (t *task) refuseLink(path, source, state string, linked bool) error {
	if state == "link" {
		source = besideLink(path, source)
	}
	found := stateOf(path)
	switch {
	case !pypath.Exists(source):
		return fmt.Errorf(`src file does not exist, use "force=yes" if you really want to create the link: %s`, source)
	case linked || found == "absent" || found == "link" && state == "link":
		return nil
	case state == "link":
		return fmt.Errorf("refusing to convert from %s to symlink for %s", found, t.shown(path))
	default:
		return failf("Cannot link, %s exists at destination %s", found, t.shown(path))
	}
}

// swapInLink replaces what is at path in one step. A directory must be empty.
func swapInLink(path, source string, create func(source, path string) error) error {
	staged := filepath.Join(filepath.Dir(path), ".ansible_tmp"+rand.Text())
	if err := create(source, staged); err != nil {
		return err
	}
	defer os.Remove(staged)
	if stateOf(path) == "directory" {
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	return os.Rename(staged, path)
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Lstat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}
