package repository

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/reeve/reeve/internal/git"
)

const fluxGroup = "kustomize.toolkit.fluxcd.io"

// fluxKustomization is Flux's order to build a folder and apply it.
type fluxKustomization struct {
	Object
	variables variables
}

func fluxIn(input Input) (found []*fluxKustomization) {
	if !input.Mentions(fluxGroup+"/") || !input.Mentions("Kustomization") || !input.Mentions("sourceRef") {
		return nil
	}
	objects, _ := input.Objects() // Checking the document reports its faults.
	for _, object := range objects {
		kind := object.GroupVersionKind()
		if kind.Group == fluxGroup && kind.Kind == "Kustomization" {
			found = append(found, &fluxKustomization{Object: object})
		}
	}
	return found
}

// target returns the real folder that a Flux Kustomization applies, if that is in a folder that the user named.
// Its source cannot be told from another repository's, except by having the path.
func (p *plan) target(flux *fluxKustomization) string {
	path := flux.path()
	if path == "/" && flux.Text("spec", "sourceRef", "name") != "flux-system" {
		return ""
	}
	for _, root := range p.roots(flux) {
		dir := realPath(filepath.Join(root, path))
		info, err := os.Stat(dir)
		if _, named := p.shown(dir); root != "" && err == nil && info.IsDir() && named && !p.excluded(dir) {
			return dir
		}
	}
	return ""
}

// roots returns the top of a Flux Kustomization's repository, or else "" and the folders that may be it.
func (p *plan) roots(flux *fluxKustomization) []string {
	file := realPath(flux.File)
	roots := []string{cmp.Or(p.options.Root, git.Root(file))}
	for _, f := range p.folders {
		if roots[0] == "" && within(f.real, file) {
			roots = append(roots, f.real, ".")
		}
	}
	return roots
}

// has reports whether a path is in the repository that holds a Flux Kustomization.
func (p *plan) has(flux *fluxKustomization, path string) bool {
	return slices.ContainsFunc(p.roots(flux), func(root string) bool {
		_, err := os.Stat(filepath.Join(root, path))
		return root != "" && err == nil
	})
}

func (f *fluxKustomization) path() string { return filepath.Clean("/" + f.Text("spec", "path")) }

func (f *fluxKustomization) source() string {
	return f.Text("spec", "sourceRef", "kind") + "/" + f.Text("spec", "sourceRef", "name")
}

// reportMissingPaths finds the Flux Kustomizations whose source is their own repository, and whose path is not in it.
// A source is taken for that if it is the one that flux bootstrap makes, or if another's path in it is here.
func (p *plan) reportMissingPaths() {
	own := map[string]bool{}
	var missing []*fluxKustomization
	for _, flux := range p.flux {
		path := flux.path()
		switch {
		case path == "/" || strings.Contains(path, "${") || strings.Contains(path, standInWord):
		case p.has(flux, path):
			own[flux.source()] = true
		case !flux.Excluded && p.pipes[flux.File] == nil:
			missing = append(missing, flux)
		}
	}
	for _, flux := range missing {
		top, _, _ := strings.Cut(flux.path()[1:], "/")
		bootstrapped := flux.source() == "GitRepository/flux-system" && (p.roots(flux)[0] != "" || p.has(flux, top))
		if (bootstrapped || own[flux.source()]) && !p.isIncluded(flux.path()) {
			fault := flux.Place([]string{"spec", "path"}).Errorf(
				"the path %s of Kustomization %s is not in this repository", flux.Text("spec", "path"), flux.Name())
			p.report(fault.Error(), Input{Fault: fault})
		}
	}
}

// isIncluded reports whether a GitRepository puts another's files at a path.
func (p *plan) isIncluded(path string) bool {
	if p.included == nil {
		p.included = []string{}
		for input := range p.Inputs {
			if input.Mentions("GitRepository") && input.Mentions("include") {
				p.included = append(p.included, includedBy(input)...)
			}
		}
	}
	return slices.ContainsFunc(p.included, func(dir string) bool { return within(dir, path) || within(path, dir) })
}

func includedBy(input Input) (dirs []string) {
	objects, _ := input.Objects() // Checking the document reports its faults.
	for _, object := range objects {
		items, _ := object.Get("spec", "include").([]any)
		for i := range items {
			at := strconv.Itoa(i)
			dirs = append(dirs, filepath.Clean("/"+cmp.Or(object.Text("spec", "include", at, "toPath"),
				object.Text("spec", "include", at, "repository", "name"))))
		}
	}
	return dirs
}

// deepestFlux ends a chain of Flux Kustomizations that changes itself each time round.
const deepestFlux = 16

func (f *fluxKustomization) depth() (depth int) {
	for ; f.parent() != nil; f = f.parent() {
		depth++
	}
	return depth
}

func (p *plan) followAll(ctx context.Context, found []*fluxKustomization) {
	for _, flux := range found {
		parent := flux.parent()
		if parent != nil && flux.templated {
			parent.variables = p.variablesOf(parent)
			flux.Content = flux.Settled()
		}
		p.flux = append(p.flux, flux)
		dir := p.target(flux)
		spec, _ := json.Marshal(flux.Get("spec")) // It was decoded from text.
		key := realPath(flux.File) + dir + string(spec)
		if dir == "" || p.followed[key] || flux.depth() > deepestFlux {
			continue
		}
		p.followed[key] = true
		shown, _ := p.shown(dir)
		build := &Build{Dir: shown, appliedBy: flux}
		file := kustomizationIn(shown)
		if p.kustomizations[dir] != nil {
			build.file = file
		} else if file != "" {
			continue // It is excluded, or Flux could not build it either.
		}
		p.build(ctx, build)
	}
}

// parent returns the Flux Kustomization that applies an object, or nil.
func (o Object) parent() *fluxKustomization {
	if o.Build == nil {
		return nil
	}
	return o.Build.appliedBy
}

// amend changes a folder's kustomization as Flux does before it builds.
func (f *fluxKustomization) amend(dir string, fields map[string]any) {
	for from, to := range map[string]string{
		"targetNamespace": "namespace", "namePrefix": "namePrefix", "nameSuffix": "nameSuffix",
	} {
		text := f.Text("spec", from)
		if text != "" {
			fields[to] = text
		}
	}
	for _, name := range []string{"patches", "images", "components"} {
		own, _ := fields[name].([]any)
		more, _ := f.Get("spec", name).([]any)
		if name == "components" {
			more = slices.DeleteFunc(slices.Clone(more), func(item any) bool {
				path, _ := item.(string)
				_, err := os.Stat(filepath.Join(dir, path))
				return err != nil && f.Get("spec", "ignoreMissingComponents") == true
			})
		}
		if len(more) > 0 {
			fields[name] = slices.Concat(own, more)
		}
	}
}

// addCommonMetadata sets the labels and annotations that Flux gives every object.
func (f *fluxKustomization) addCommonMetadata(metadata map[string]any) {
	for _, name := range []string{"labels", "annotations"} {
		common, _ := f.Get("spec", "commonMetadata", name).(map[string]any)
		own, isMap := metadata[name].(map[string]any)
		switch {
		case len(common) == 0:
		case isMap:
			maps.Copy(own, common)
		case metadata[name] == nil:
			metadata[name] = maps.Clone(common)
		}
	}
}
