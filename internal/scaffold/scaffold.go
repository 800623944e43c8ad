// Package scaffold writes a new operator, or adds a kind to one.
package scaffold

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"github.com/reeve/reeve/internal/ansible/py/pyyaml"
	"github.com/reeve/reeve/internal/crd/definition"
	"github.com/reeve/reeve/internal/crd/editor"
	"github.com/reeve/reeve/internal/manifest"
)

// files are templates with [[ ]] for delimiters, since Jinja has the braces. KIND in a path is the singular.
//
//go:embed files
var files embed.FS

const watchesFile = "watches.yaml"

// shared are the files that an operator has once, whatever its kinds. One that is there is kept.
var shared = []string{"README.md", "requirements.yml"}

// edit is text to be added to a file.
type edit struct {
	path   string
	text   []byte
	extend bool
}

// Write adds the kind to the operator in dir, which need not exist, and says
// what it did. It replaces nothing, and writes nothing if a file is in the way.
func Write(dir string, api API) (steps []string, err error) {
	var edits []edit
	err = fs.WalkDir(files, "files", func(source string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		name := strings.ReplaceAll(strings.TrimPrefix(source, "files/"), "KIND", api.Singular)
		e := edit{path: filepath.Join(dir, name)}
		if e.text, err = fill(source, api); err != nil {
			return err
		}
		if name == watchesFile {
			e, err = addWatch(e, api)
		} else if exists(e.path) {
			if slices.Contains(shared, name) {
				return nil
			}
			err = fmt.Errorf("%s exists already; nothing was written", e.path)
		}
		edits = append(edits, e)
		return err
	})
	if err != nil {
		return nil, err
	}
	schemas, err := editorSchemas(dir, api)
	if err != nil {
		return nil, err
	}
	for _, e := range append(edits, schemas...) {
		step, err := e.apply()
		if err != nil {
			return steps, err
		}
		steps = append(steps, step)
	}
	return steps, nil
}

// editorSchemas returns the JSON Schema that the sample's first line points editors to, unless it is there.
func editorSchemas(dir string, api API) (edits []edit, err error) {
	text, err := fill("files/config/crd/KIND.yaml", api)
	if err != nil {
		return nil, err
	}
	objects, err := manifest.Parse("the CRD", text)
	if err != nil {
		return nil, err
	}
	crd, err := definition.Decode(objects[0])
	if err != nil {
		return nil, err
	}
	schemas, err := editor.Files(crd)
	for _, schema := range schemas {
		if path := filepath.Join(dir, ".schemas", schema.Path); !exists(path) {
			edits = append(edits, edit{path: path, text: schema.Text})
		}
	}
	return edits, err
}

func fill(source string, api API) ([]byte, error) {
	parsed, err := template.New(filepath.Base(source)).Delims("[[", "]]").ParseFS(files, source)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	err = parsed.Execute(&text, api)
	return text.Bytes(), err
}

var firstEntry = regexp.MustCompile(`(?m)^\x{feff}?( *)- `)

// addWatch turns the writing of a watches file into an addition to the one that is there, in its style.
func addWatch(e edit, api API) (edit, error) {
	if other := strings.TrimSuffix(e.path, ".yaml") + ".yml"; !exists(e.path) && exists(other) {
		e.path = other
	}
	old, err := os.ReadFile(e.path)
	if errors.Is(err, fs.ErrNotExist) {
		return e, nil
	}
	if err != nil {
		return e, err
	}
	before, err := pyyaml.Parse(e.path, old)
	if err != nil {
		return e, err
	}
	for _, watch := range before.Items {
		if is(watch, "group", api.Group) && is(watch, "kind", api.Kind) {
			return e, fmt.Errorf("%s: %s is watched already; nothing was written", watch.Position, api.Kind)
		}
	}
	entry := string(e.text)
	if match := firstEntry.FindSubmatch(old); match != nil {
		entry = regexp.MustCompile(`(?m)^(.)`).ReplaceAllString(entry, string(match[1])+"$1")
	}
	if len(old) > 0 && !bytes.HasSuffix(old, []byte("\n")) {
		entry = "\n" + entry
	}
	if bytes.Contains(old, []byte("\r\n")) {
		entry = strings.ReplaceAll(entry, "\n", "\r\n")
	}
	if after, err := pyyaml.Parse(e.path, slices.Concat(old, []byte(entry))); err != nil ||
		len(after.Items) != len(before.Items)+1 {
		return e, fmt.Errorf("%s does not end in a list of \"- \" entries, so one cannot be added; nothing was written",
			e.path)
	}
	return edit{path: e.path, text: []byte(entry), extend: true}, nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func is(watch *pyyaml.Node, key, text string) bool {
	node := watch.Get(key)
	return node != nil && node.Value == text
}

func (e edit) apply() (step string, err error) {
	verb, flags := "created ", os.O_WRONLY|os.O_CREATE|os.O_EXCL
	if e.extend {
		verb, flags = "extended ", os.O_WRONLY|os.O_APPEND
	}
	if err := os.MkdirAll(filepath.Dir(e.path), fs.ModePerm); err != nil {
		return "", err
	}
	file, err := os.OpenFile(e.path, flags, 0o666)
	if err != nil {
		return "", err
	}
	_, err = file.Write(e.text)
	return verb + e.path, errors.Join(err, file.Close())
}
