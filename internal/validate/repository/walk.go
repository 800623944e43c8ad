package repository

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/patch"
	"github.com/reeve/reeve/internal/source"
)

// folder is one that the user named.
type folder struct{ given, real string }

// within reports whether a real path is the folder or lies below it.
func within(folder, path string) bool {
	rest, ok := strings.CutPrefix(path, folder)
	return ok && (rest == "" || os.IsPathSeparator(rest[0]) || os.IsPathSeparator(folder[len(folder)-1]))
}

// shown returns a real path as the user would write it, and whether it lies in a folder that they named.
func (r *Repository) shown(real string) (path string, named bool) {
	for _, f := range r.folders {
		if within(f.real, real) {
			return filepath.Join(f.given, real[len(f.real):]), true
		}
	}
	if relative, err := filepath.Rel(realPath("."), real); err == nil {
		return relative, false
	}
	return real, false
}

// walk adds the manifests and kustomizations below a folder, in lexical order.
// It passes over what is hidden, and follows no link to a folder.
func (r *Repository) walk(dir string) {
	if r.excluded(dir) {
		r.skip(dir, SkipExcluded, "")
		return
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		r.fail(source.At(dir, 0).Wrap(err))
		return
	}
	if slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return entry.Name() == "Chart.yaml" }) {
		r.skip(dir, skipChart, fmt.Sprintf("check it with `helm template %s --include-crds | reeve validate -`", dir))
		return
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		switch {
		case strings.HasPrefix(entry.Name(), "."):
		case entry.IsDir():
			r.walk(path)
		case !manifest.HasExtension(path) && !patch.IsKustomizationFile(path):
		case r.excluded(path):
			r.skip(path, SkipExcluded, "")
		case patch.IsKustomizationFile(path):
			r.addKustomization(path)
		default:
			r.files = append(r.files, file{path: path, found: true})
		}
	}
}

// Globs match paths as the lines of a .gitignore do.
type Globs []glob

type glob struct {
	// base is the absolute folder at which the pattern starts, or "" for the working folder and the named ones.
	base    string
	pattern string
}

// Add takes a pattern that starts at a folder, or at the working folder and each named one for "".
// One without a slash matches a name at any depth, and one that matches a folder matches all that is in it.
func (g *Globs) Add(base, pattern string) error {
	clean := filepath.ToSlash(filepath.Clean(pattern))
	if pattern == "" || !doublestar.ValidatePattern(clean) {
		return fmt.Errorf("%q is not a valid glob", pattern)
	}
	if !strings.Contains(strings.TrimSuffix(pattern, "/"), "/") {
		clean = "**/" + clean
	}
	if base != "" {
		base, clean = realPath(base), strings.TrimPrefix(clean, "/")
	}
	*g = append(*g, glob{base: base, pattern: clean})
	return nil
}

func (r *Repository) excluded(path string) bool {
	if len(r.options.Exclude) == 0 {
		return false
	}
	real := realPath(path)
	below := func(base string) (names []string) {
		if relative, err := filepath.Rel(base, real); err == nil && within(base, real) && relative != "." {
			names = append(names, relative)
		}
		return names
	}
	for _, g := range r.options.Exclude {
		var names []string
		switch {
		case g.base != "":
			names = below(g.base)
		case filepath.IsAbs(g.pattern):
			absolute, _ := filepath.Abs(path)
			names = []string{real, absolute}
		default:
			names = below(realPath("."))
			for _, f := range r.folders {
				names = append(names, below(f.real)...)
			}
			if !filepath.IsAbs(path) {
				names = append(names, filepath.Clean(path))
			}
		}
		if slices.ContainsFunc(names, g.matches) {
			return true
		}
	}
	return false
}

func (g glob) matches(name string) bool {
	name = filepath.ToSlash(name)
	return doublestar.MatchUnvalidated(g.pattern, name) || doublestar.MatchUnvalidated(g.pattern+"/**", name)
}
