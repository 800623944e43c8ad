package dev

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"github.com/reeve/reeve/internal/check"
	"github.com/reeve/reeve/internal/project"
)

// guard counts the faults that check finds in a version of the operator.
// Those of the running version hold back no edit: they may lie where no run goes.
type guard map[fault]int

// fault has no line, since an edit above it moves it.
type fault struct{ file, message string }

func newGuard(found *project.Project) guard {
	g, _ := guard{}.after(found, nil) // What cannot be read is reported at the next save.
	return g
}

func faultOf(file, message string) fault {
	file, _ = filepath.Abs(file) // It fails only without a working directory, and then nothing was read.
	return fault{file, message}
}

// after returns the guard of the version that has some files saved, and that version's new faults.
func (g guard) after(found *project.Project, saved []string) (guard, error) {
	faults, err := check.Faults(found, saved)
	now := guard{}
	for _, f := range faults {
		key := faultOf(f.File, f.Message)
		if now[key]++; now[key] > g[key] {
			err = errors.Join(err, errors.New(f.String()))
		}
	}
	// A file that was not saved may not have been read this time.
	next := maps.Clone(g)
	maps.DeleteFunc(next, func(old fault, _ int) bool { return slices.Contains(saved, old.file) })
	maps.Copy(next, now)
	return next, err
}
