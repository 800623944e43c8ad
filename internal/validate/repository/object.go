package repository

import (
	"path/filepath"
	"strings"
	"sync"

	"github.com/reeve/reeve/internal/manifest"
)

// Object is one that a file holds or a build made. File and Line are those of its source, where it has one.
type Object struct {
	manifest.Object
	Build *Build
	// Excluded says that the object was built from a file that the user has excluded.
	Excluded bool
	// HasStandIn says that [Object.Settle] made up a value.
	HasStandIn bool

	// origin is the object as its file has it, before the build.
	origin manifest.Object
	// templated says that the document has a "${".
	templated  bool
	repository *Repository
}

// Objects decodes the document. With an error it still returns the objects that are sound.
func (in Input) Objects() ([]Object, error) {
	decoded, err := in.Document.Objects()
	objects := make([]Object, len(decoded))
	for i, object := range decoded {
		objects[i] = Object{
			Object: object, origin: object, Build: in.Build, templated: in.Mentions("${"), repository: in.repository,
		}
		if in.Build != nil {
			objects[i].findOrigin()
		}
	}
	return objects, err
}

// Route returns the way by which the object reaches a cluster: the folder of each build that leads to it, the
// outermost first, after the file of a Flux Kustomization that no build made. For a plain object it is its file.
func (o Object) Route() []string {
	switch {
	case o.Build == nil:
		return []string{o.File}
	case o.parent() == nil:
		return []string{o.Build.Dir}
	}
	return append(o.parent().Route(), o.Build.Dir)
}

const originAnnotation = "config.kubernetes.io/origin"

// findOrigin takes off the annotation in which kustomize names the object's file, and finds the object there.
func (o *Object) findOrigin() {
	noted, _ := manifest.Parse("", []byte(o.Text("metadata", "annotations", originAnnotation)))
	if metadata, ok := o.Get("metadata").(map[string]any); ok {
		annotations, _ := metadata["annotations"].(map[string]any)
		delete(annotations, originAnnotation)
		if annotations != nil && len(annotations) == 0 {
			delete(metadata, "annotations")
		}
		parent := o.parent()
		if parent != nil {
			parent.addCommonMetadata(metadata)
		}
	}
	at := o.Build.place()
	o.origin = manifest.Object{File: at.File, Line: at.Line}
	if len(noted) == 1 && noted[0].Get("repo") == nil {
		path := func(field string) string {
			shown, _ := o.repository.shown(filepath.Join(realPath(o.Build.Dir), noted[0].Text(field)))
			return shown
		}
		if noted[0].Get("path") != nil {
			o.matchIn(path("path"))
		} else if noted[0].Get("configuredIn") != nil {
			o.matchGenerator(path("configuredIn"))
		}
	}
	o.File, o.Line = o.origin.File, o.origin.Line
	o.Excluded = o.repository.excluded(o.File)
}

// matchIn picks the object of a file that this one was made from. A build may have changed its name and namespace.
func (o *Object) matchIn(file string) {
	best := -1
	for _, candidate := range o.repository.sources.ofKind(file, o.Kind()) {
		score := 0
		if strings.Contains(o.Name(), candidate.Name()) {
			score = 2 * len(candidate.Name())
		}
		if candidate.Namespace() == o.Namespace() {
			score++
		}
		if score > best {
			o.origin, best = candidate, score
		}
	}
}

// matchGenerator places a generated ConfigMap or Secret at its entry in a kustomization.
func (o *Object) matchGenerator(file string) {
	field := map[string]string{"ConfigMap": "configMapGenerator", "Secret": "secretGenerator"}[o.Kind()]
	longest := -1
	for _, tree := range o.Build.layers {
		for _, entry := range tree.At(field).Children() {
			name, _ := entry.At("name").Value.(string)
			if filepath.Clean(tree.File) == file && strings.Contains(o.Name(), name) && len(name) > longest {
				o.origin, longest = manifest.Object{File: file, Line: entry.Line}, len(name)
			}
		}
	}
}

// sources holds the files that builds have read, each decoded once, when it is first asked for.
type sources struct{ byFile sync.Map }

func (s *sources) ofKind(file, kind string) []manifest.Object {
	read, _ := s.byFile.LoadOrStore(file, sync.OnceValue(func() map[string][]manifest.Object {
		objects, _ := manifest.ReadFile(file) // A download has no file, and its objects no line.
		byKind := map[string][]manifest.Object{}
		for _, object := range objects {
			byKind[object.Kind()] = append(byKind[object.Kind()], object)
		}
		return byKind
	}))
	return read.(func() map[string][]manifest.Object)()[kind]
}
