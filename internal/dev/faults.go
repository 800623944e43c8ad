package dev

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"github.com/reeve/reeve/internal/check"
	"github.com/reeve/reeve/internal/project"
)

// knownFaults counts the faults that check finds in a version of the operator.
// Those of the running version hold back no edit: they may lie where no run goes.
type knownFaults map[fault]int

// fault has no line, since an edit above it moves it.
type fault struct{ file, message string }

// after returns the faults of the version that has some files saved, and as an error those that are new.
func (known knownFaults) after(found *project.Project, saved []string) (knownFaults, error) {
	faults, err := check.Faults(found, saved)
	now := knownFaults{}
	for _, f := range faults {
		file, _ := filepath.Abs(f.File) // It fails only without a working directory, and then nothing was read.
		key := fault{file, f.Message}
		now[key]++
		if now[key] > known[key] {
			err = errors.Join(err, errors.New(f.String()))
		}
	}
	// A file that was not saved may not have been read this time.
	next := maps.Clone(known)
	maps.DeleteFunc(next, func(old fault, _ int) bool { return slices.Contains(saved, old.file) })
	maps.Copy(next, now)
	return next, err
}
