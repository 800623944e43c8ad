package repository

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// plan decides what to build, so that each object is judged as it would reach a cluster and no piece of one is.
type plan struct {
	*Repository
	// used holds the real paths of the files that builds have read.
	used map[string]bool
	// followed holds a key for each way in which a folder has been built for Flux.
	followed map[string]bool
	// applied holds the real paths that were read by a build for Flux.
	applied map[string]bool
	// reported keeps a fault that several builds share from being reported for each.
	reported map[string]bool
	// included are the folders that GitRepositories fill from others. It is nil until it is needed.
	included []string
}

// start is where the search for objects may begin: a kustomization that no other includes, or a file.
type start struct {
	real          string
	kustomization *kustomization
	flux          []*fluxKustomization
}

func (r *Repository) buildAll(ctx context.Context) {
	p := &plan{
		Repository: r,
		used:       map[string]bool{}, followed: map[string]bool{}, applied: map[string]bool{},
		reported: map[string]bool{},
	}
	declared := p.declaredFlux()
	if len(r.kustomizations) == 0 && len(declared) == 0 {
		return
	}
	listed := map[string]bool{}
	for _, k := range r.kustomizations {
		for _, path := range slices.Concat(k.includes, k.files) {
			listed[path] = true
		}
	}
	for _, s := range p.starts(declared, listed) {
		switch {
		case ctx.Err() != nil:
			return
		case p.used[s.real]:
		case s.kustomization == nil:
			p.followAll(ctx, s.flux)
		case s.kustomization.isComponent():
			r.skip(s.kustomization.file, skipComponent, "")
		default:
			p.build(ctx, &Build{Dir: filepath.Dir(s.kustomization.file), file: s.kustomization.file})
		}
	}
	// Flux's own folder is found first, and then turns out to be part of what it applies.
	r.builds = slices.DeleteFunc(r.builds, func(b *Build) bool {
		return b.appliedBy == nil && p.applied[realPath(b.file)]
	})
	slices.SortStableFunc(r.builds, func(a, b *Build) int { return strings.Compare(a.Dir, b.Dir) })
	p.reportMissingPaths()
	p.dropPieces(listed)
	r.resolveVariables()
}

// declaredFlux returns the Flux Kustomizations of each file as it stands, by its real path.
func (p *plan) declaredFlux() map[string][]*fluxKustomization {
	declared := map[string][]*fluxKustomization{}
	for input := range p.Inputs {
		found := fluxIn(input)
		if found != nil {
			declared[realPath(input.File)] = append(declared[realPath(input.File)], found...)
		}
	}
	return declared
}

// starts puts last what lies in a folder that Flux applies from outside. It is mostly used by then, with all that the
// Flux Kustomizations above it add.
func (p *plan) starts(declared map[string][]*fluxKustomization, listed map[string]bool) []start {
	var starts []start
	var targets []string
	for _, real := range slices.Sorted(maps.Keys(declared)) {
		if !listed[real] {
			starts = append(starts, start{real: real, flux: declared[real]})
		}
		for _, flux := range declared[real] {
			target := p.target(flux)
			if target != "" && !within(target, real) {
				targets = append(targets, target)
			}
		}
	}
	reached := map[string]bool{}
	for dir := range p.kustomizations {
		if !listed[dir] {
			p.reach(dir, reached)
		}
	}
	for dir, k := range p.kustomizations {
		// Kustomizations that include each other in a circle are reached from nowhere, and must not pass unseen.
		if !listed[dir] || !reached[dir] {
			starts = append(starts, start{real: realPath(k.file), kustomization: k})
		}
	}
	rank := map[string]int{}
	for _, s := range starts {
		for _, target := range targets {
			if within(target, s.real) {
				rank[s.real]++
			}
		}
		if s.kustomization != nil && s.kustomization.isComponent() {
			rank[s.real] = len(targets) + 1
		}
	}
	slices.SortFunc(starts, func(a, b start) int {
		return cmp.Or(rank[a.real]-rank[b.real], strings.Compare(a.real, b.real))
	})
	return starts
}

func (p *plan) reach(dir string, reached map[string]bool) {
	if reached[dir] || p.kustomizations[dir] == nil {
		return
	}
	reached[dir] = true
	for _, included := range p.kustomizations[dir].includes {
		p.reach(included, reached)
	}
}

// dropPieces leaves in the files only those that are no part of a kustomization. A file that the user named stays.
func (p *plan) dropPieces(listed map[string]bool) {
	p.files = slices.DeleteFunc(p.files, func(f file) bool {
		real := realPath(f.path)
		switch {
		case !f.found:
			return false
		case p.used[real] || listed[real]:
			return true
		case p.leftOver(real):
			p.skip(f.path, skipPatch, "")
			return true
		}
		return false
	})
}
