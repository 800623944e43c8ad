package repository

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/reeve/reeve/internal/manifest"
)

// kustomization is what can be told of one without building it.
type kustomization struct {
	// file is as the user would write it, and dir is real.
	file, dir string
	text      []byte
	tree      manifest.Tree
	// includes are the real folders of its bases and components, and files the real paths of all else that it names.
	includes, files []string
}

// kustomizationIn returns the kustomization file of a folder, or "".
func kustomizationIn(dir string) string {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return filepath.Join(dir, name)
		}
	}
	return ""
}

func parseKustomization(name string, text []byte) (manifest.Tree, error) {
	for document := range manifest.Split(name, bytes.NewReader(text)) {
		return document.Tree()
	}
	return manifest.Tree{File: name}, nil
}

func (r *Repository) addKustomization(path string) {
	k := &kustomization{file: path, dir: realPath(filepath.Dir(path))}
	// Building it reports a fault.
	k.text, _ = os.ReadFile(path)
	k.tree, _ = parseKustomization(path, k.text)
	// A file may be called kustomization.yaml and hold the Flux object of that name.
	apiVersion, _ := k.tree.At("apiVersion").Value.(string)
	if strings.HasPrefix(apiVersion, fluxGroup) {
		r.files = append(r.files, file{path: path})
		return
	}
	for _, field := range k.tree.Children() {
		k.note(field.Value, slices.Contains(resourceFields, field.Key) || slices.Contains(pluginFields, field.Key))
	}
	r.kustomizations[k.dir] = k
}

var (
	resourceFields = []string{"resources", "bases", "components"}
	pluginFields   = []string{"generators", "transformers", "validators"}
)

// note records each text in a value that names a file, or where that may be, a folder.
func (k *kustomization) note(value any, folders bool) {
	switch value := value.(type) {
	case map[string]any:
		for _, item := range value {
			k.note(item, false)
		}
	case []any:
		for _, item := range value {
			k.note(item, folders)
		}
	case string:
		path := filepath.Join(k.dir, value[strings.Index(value, "=")+1:]) // A generator's file may be KEY=PATH.
		info, err := os.Stat(path)
		switch {
		case err != nil:
		case !info.IsDir():
			k.files = append(k.files, realPath(path))
		case folders && realPath(path) != k.dir:
			k.includes = append(k.includes, realPath(path))
		}
	}
}

func (k *kustomization) isComponent() bool { return k.tree.At("kind").Value == "Component" }

// leftOver reports whether a file that no kustomization lists is most likely a piece of one, and no whole object:
// a kustomization above it has its name in a comment, or the way from there to it has the word "patch".
func (r *Repository) leftOver(real string) bool {
	for dir := filepath.Dir(real); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		k := r.kustomizations[dir]
		if k != nil {
			relative := filepath.ToSlash(real[len(dir)+1:])
			words := strings.FieldsFunc(strings.ToLower(relative), func(r rune) bool { return r < 'a' || r > 'z' })
			return slices.Contains(words, "patch") || slices.Contains(words, "patches") ||
				bytes.Contains(k.text, []byte(" "+relative)) || bytes.Contains(k.text, []byte("./"+relative))
		}
	}
	return false
}
