package repository

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/fetch"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/patch"
	"github.com/reeve/reeve/internal/source"
)

// Build is what kustomize made of a folder.
type Build struct {
	Dir string
	// file is the folder's kustomization, or "" where Flux would write one.
	file string
	// appliedBy is the Flux Kustomization that applies the folder, if any.
	appliedBy *fluxKustomization
	documents []manifest.Document
	// layers are the kustomizations that went into it, the outermost first.
	layers []manifest.Tree
}

// String names the build in a report, and tells it from the others.
func (b *Build) String() string {
	switch {
	case b == nil:
		return ""
	case b.appliedBy == nil:
		return b.Dir
	}
	return fmt.Sprintf("%s for Kustomization %s", b.Dir, b.appliedBy.Name())
}

// place is where a fault of the build as a whole is reported.
func (b *Build) place() source.Position {
	if b.file == "" {
		return b.appliedBy.Place([]string{"spec", "path"})
	}
	return source.At(b.file, 1)
}

// builder is the disk as kustomize sees it during one build.
type builder struct {
	*plan
	*Build
	dir  string
	read []string
	// leftOut is what was taken out of the kustomizations, because it needs a network or a program.
	leftOut []Input
	// fault is why a file was withheld, which kustomize would call missing.
	fault error
}

func (p *plan) build(ctx context.Context, build *Build) {
	p.options.Progress("building " + build.Dir)
	b := &builder{plan: p, Build: build, dir: realPath(build.Dir)}
	text, err := patch.Loader{Fetch: p.options.Fetch, ReadFile: b.readFile}.Build(ctx, b.dir)
	if ctx.Err() != nil {
		return // The build may still be running.
	}
	var faults []error
	if err != nil {
		faults = b.explain(err)
	}
	for _, path := range b.read {
		// What a folder without a kustomization holds can still be checked piece by piece.
		if err == nil || build.file != "" || blames(faults, path) {
			p.used[path], p.applied[path] = true, p.applied[path] || build.appliedBy != nil
		}
	}
	for _, notice := range b.leftOut {
		if err != nil {
			notice.Detail += fmt.Sprintf(", without which %s cannot be built", build.Dir)
		}
		p.report(notice.File+notice.Detail, notice)
	}
	if err != nil {
		for _, fault := range faults {
			p.report(fault.Error(), Input{Fault: fault})
		}
		return
	}
	build.documents = slices.Collect(manifest.Split(build.Dir, bytes.NewReader(text)))
	p.builds = append(p.builds, build)
	for _, document := range build.documents {
		p.followAll(ctx, fluxIn(Input{Document: document, Build: build, repository: p.Repository}))
	}
}

func blames(faults []error, path string) bool {
	return slices.ContainsFunc(faults, func(fault error) bool {
		placed, ok := errors.AsType[*source.Error](fault)
		return ok && realPath(placed.File) == path
	})
}

func (p *plan) report(key string, notice Input) {
	if !p.reported[key] {
		p.reported[key], p.notices = true, append(p.notices, notice)
	}
}

// remotePlugin finds a URL in the settings of one of kustomize's own plugins, which it would fetch by itself.
var remotePlugin = regexp.MustCompile(`(?s)apiVersion"?: *"?builtin.*(path"?:|-|=) *["']?https?://`)

func (b *builder) readFile(path string) ([]byte, error) {
	outermost := patch.IsKustomizationFile(path) && filepath.Dir(path) == b.dir
	if outermost && b.file == "" && filepath.Base(path) == "kustomization.yaml" {
		return b.amend(b.generated())
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	b.read = append(b.read, realPath(path))
	name, _ := b.shown(path)
	if !b.options.RemoteBases && bytes.Contains(text, []byte("builtin")) && remotePlugin.Match(text) {
		b.leaveOut(source.At(name, 0), skipRemote, "a file that a plugin reads")
		return nil, fs.ErrPermission
	}
	if !patch.IsKustomizationFile(path) {
		return text, nil
	}
	tree, err := parseKustomization(name, text)
	if err != nil {
		b.fault = err
		return nil, err
	}
	fields, ok := tree.Value.(map[string]any)
	if !ok {
		return text, nil // Kustomize words this fault itself.
	}
	b.layers = append(b.layers, tree)
	fields = b.withoutOutsiders(filepath.Dir(path), tree, maps.Clone(fields))
	if outermost {
		return b.amend(fields)
	}
	return manifest.Marshal(fields)
}

// amend has the outermost kustomization record where each object comes from, and adds what Flux would.
func (b *builder) amend(fields map[string]any) ([]byte, error) {
	given, _ := fields["buildMetadata"].([]any)
	if !slices.Contains(given, "originAnnotations") {
		fields["buildMetadata"] = append(slices.Clone(given), "originAnnotations")
	}
	if b.appliedBy != nil {
		b.appliedBy.amend(b.dir, fields)
		components, _ := b.appliedBy.Get("spec", "components").([]any)
		for _, component := range components {
			if path, ok := component.(string); ok && patch.RemoteAddress(path) != "" {
				b.fault = b.appliedBy.Place([]string{"spec", "components"}).Errorf("Flux takes only local components")
				return nil, b.fault
			}
		}
	}
	return manifest.Marshal(fields)
}

// generated returns the kustomization that Flux writes for a folder that has none: it lists every manifest below it,
// and in place of a folder's files, that folder's own kustomization.
func (b *builder) generated() map[string]any {
	resources := []any{}
	_ = filepath.WalkDir(b.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == b.dir {
			return nil // The walk of the user's folder has reported it.
		}
		_, chartErr := os.Stat(filepath.Join(path, "Chart.yaml"))
		passed := strings.HasPrefix(entry.Name(), ".") || chartErr == nil || b.excluded(path)
		switch {
		case entry.IsDir() && passed:
			return fs.SkipDir
		case entry.IsDir() && kustomizationIn(path) != "":
			k := b.kustomizations[path]
			if k == nil || !k.isComponent() {
				resources = append(resources, "."+path[len(b.dir):])
			}
			return fs.SkipDir
		case !passed && (filepath.Ext(path) == ".yaml" || filepath.Ext(path) == ".yml"):
			text, _ := os.ReadFile(path)
			if bytes.Contains(text, []byte("apiVersion")) {
				resources = append(resources, "."+path[len(b.dir):])
			}
		}
		return nil
	})
	return map[string]any{"resources": resources}
}

func (b *builder) leaveOut(at source.Position, why, detail string) {
	b.leftOut = append(b.leftOut,
		Input{Document: manifest.Document{File: at.File, Line: at.Line}, Skip: why, Detail: detail})
}

// withoutOutsiders takes out of a kustomization what needs a network or a program, so that the rest can be checked.
func (b *builder) withoutOutsiders(dir string, tree manifest.Tree, fields map[string]any) map[string]any {
	for _, field := range tree.Children() {
		if field.Key == "helmCharts" || field.Key == "helmChartInflationGenerator" {
			b.leaveOut(source.At(field.File, field.Line), skipHelmCharts,
				"pipe `kustomize build --enable-helm` to reeve")
			delete(fields, field.Key)
			continue
		}
		items, isList := field.Value.([]any)
		if !isList {
			address := b.remoteIn(field.Key, field.Value)
			if address != "" {
				b.leaveOut(source.At(field.File, field.Line), skipRemote, fetch.Name(address))
				delete(fields, field.Key)
			}
			continue
		}
		kept := make([]any, 0, len(items))
		for _, item := range field.Children() {
			at, address := source.At(item.File, item.Line), b.remoteIn(field.Key, item.Value)
			switch {
			case address != "":
				b.leaveOut(at, skipRemote, fetch.Name(address))
			case slices.Contains(pluginFields, field.Key) && needsProgram(dir, item.Value):
				b.leaveOut(at, skipPlugin, "an entry of "+field.Key)
			default:
				kept = append(kept, item.Value)
			}
		}
		fields[field.Key] = kept
	}
	return fields
}

// pathFields hold paths, or mappings that have paths in those of their fields that are listed here too.
var pathFields = slices.Concat(resourceFields, pluginFields, []string{
	"crds", "configurations", "patches", "patchesJson6902", "patchesStrategicMerge", "replacements", "openapi",
	"configMapGenerator", "secretGenerator", "path", "files", "envs", "env",
})

// remoteIn returns an address in a field's value that may not be fetched, or "".
func (b *builder) remoteIn(field string, value any) (address string) {
	// Kustomize ignores the case of a field's name.
	named := func(name string) bool { return strings.EqualFold(name, field) }
	if b.options.RemoteBases || !slices.ContainsFunc(pathFields, named) {
		return ""
	}
	switch value := value.(type) {
	case string:
		if !strings.Contains(value, "\n") {
			return patch.RemoteAddress(value)
		}
	case []any:
		for _, item := range value {
			address += b.remoteIn(field, item)
		}
	case map[string]any:
		for key, item := range value {
			address += b.remoteIn(key, item)
		}
	}
	return address
}

// needsProgram reports whether an entry configures a plugin that is not one of kustomize's own.
func needsProgram(dir string, entry any) bool {
	path, _ := entry.(string)
	text, err := os.ReadFile(filepath.Join(dir, path))
	if err != nil {
		text = []byte(path) // The settings may stand in the entry itself.
	}
	objects, _ := manifest.Parse(path, text)
	return slices.ContainsFunc(objects, func(o manifest.Object) bool {
		return o.APIVersion() != "builtin" || o.Kind() == "HelmChartInflationGenerator"
	})
}

// explain returns the faults behind a failed build. Kustomize gives no line, so its inputs are read again for one.
func (b *builder) explain(failure error) (faults []error) {
	if b.fault != nil {
		return []error{b.fault}
	}
	data := b.generatorFiles()
	for _, path := range b.read {
		name, _ := b.shown(path)
		if !patch.IsKustomizationFile(path) && manifest.HasExtension(path) && !data[path] {
			faults = append(faults, faultsIn(name, strings.Contains(failure.Error(), filepath.Base(path)))...)
		}
	}
	if len(faults) > 0 || len(b.leftOut) > 0 && b.placeOfMissing() == b.place() {
		return faults
	}
	message := strings.ReplaceAll(strings.TrimPrefix(failure.Error(), b.dir+": "), b.dir, b.Dir)
	return []error{b.placeOfMissing().Errorf("kustomize cannot build %s: %s", b.Build, message)}
}

func faultsIn(name string, blamed bool) (faults []error) {
	objects, err := manifest.ReadFile(name)
	for _, fault := range manifest.Faults(err) {
		if !errors.Is(fault, manifest.ErrNotObject) { // A JSON patch is a list.
			faults = append(faults, fault)
		}
	}
	for _, object := range objects {
		for _, duplicate := range object.Duplicates {
			faults = append(faults, source.At(name, duplicate.Line).Errorf("%s", duplicate.Message))
		}
		if blamed && (object.Kind() == "" || object.Name() == "") {
			faults = append(faults, object.Errorf("metadata", "kustomize needs a kind and a metadata.name"))
		}
	}
	return faults
}

// generatorFiles returns the real paths of the files that become the data of ConfigMaps and Secrets.
func (b *builder) generatorFiles() map[string]bool {
	files := map[string]bool{}
	for _, tree := range b.layers {
		k := kustomization{dir: realPath(filepath.Dir(tree.File))}
		k.note([]any{tree.At("configMapGenerator").Value, tree.At("secretGenerator").Value}, false)
		for _, path := range k.files {
			files[path] = true
		}
	}
	return files
}

// placeOfMissing returns the line of a resource that does not exist, or else the place of the whole build.
func (b *builder) placeOfMissing() source.Position {
	for _, tree := range b.layers {
		for _, field := range resourceFields {
			for _, entry := range tree.At(field).Children() {
				path, _ := entry.Value.(string)
				if _, err := os.Stat(filepath.Join(filepath.Dir(tree.File), path)); err != nil &&
					patch.RemoteAddress(path) == "" {
					return source.At(entry.File, entry.Line)
				}
			}
		}
	}
	return b.place()
}
