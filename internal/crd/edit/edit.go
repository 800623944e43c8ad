// Package edit changes objects in a YAML or JSON file and keeps the rest of its
// text: comments, order, quoting, indentation and line ends.
package edit

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/runtime"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/source"
	"github.com/reeve/reeve/internal/textfile"
)

// Move says that the value at one path of keys and indexes is now at another,
// so that its text and comments go with it.
type Move struct{ From, To []string }

// Change is what an object should become. The zero value leaves it alone.
type Change struct {
	Content map[string]any
	Moves   []Move
}

const byteOrderMark = "\ufeff"

// Rewrite returns a file's text with each object as change wants it. It reads
// every rewritten document back, and fails rather than return one that differs
// from what was wanted. UTF-16 comes back as UTF-8.
func Rewrite(name string, data []byte, change func(manifest.Object) (Change, error)) ([]byte, error) {
	text, err := textfile.Decode(name, data)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	if bytes.HasPrefix(data, []byte(byteOrderMark)) {
		out.WriteString(byteOrderMark)
	}
	line := 1
	for document := range manifest.Split(name, bytes.NewReader(text)) {
		rewritten, err := rewriteDocument(document, change)
		if err != nil {
			return nil, err
		}
		start := 0
		for ; line < document.Line; line++ {
			start += bytes.IndexByte(text[start:], '\n') + 1
		}
		offset := bytes.Index(text[start:], document.Text)
		if offset < 0 {
			return nil, source.At(name, document.Line).Wrap(errCannotEdit)
		}
		out.Write(text[:start+offset])
		if bytes.HasSuffix(out.Bytes(), []byte("---")) && !bytes.Equal(rewritten, document.Text) {
			out.WriteByte('\n') // what parted the document from its marker was the document's own text
		}
		out.Write(rewritten)
		text = text[start+offset+len(document.Text):]
		line += bytes.Count(document.Text, []byte("\n"))
	}
	out.Write(text)
	return out.Bytes(), nil
}

var errCannotEdit = errors.New("this document's layout cannot be edited safely: write it as plain block YAML")

func rewriteDocument(document manifest.Document, change func(manifest.Object) (Change, error)) ([]byte, error) {
	objects, err := document.Objects()
	if err != nil {
		return nil, err
	}
	changes, changed := make([]Change, len(objects)), false
	for i, object := range objects {
		if changes[i], err = change(object); err != nil {
			return nil, err
		}
		changed = changed || changes[i].Content != nil && !reflect.DeepEqual(changes[i].Content, object.Content)
	}
	if !changed {
		return document.Text, nil
	}
	var was map[string]any
	var root yaml.Node
	if err := errors.Join(utilyaml.Unmarshal(document.Text, &was), yaml.Unmarshal(document.Text, &root)); err != nil {
		return nil, source.At(document.File, document.Line).Wrap(err)
	}
	want := combine(was, objects, changes)
	for _, expandAliases := range []bool{false, true} {
		tree := newMerger(root.Content[0], was, want.Moves, expandAliases)
		for _, render := range renderers(document.Text) {
			text, err := render(document.Text, tree, tree.result(want.Content))
			var got map[string]any
			if err == nil && utilyaml.Unmarshal(text, &got) == nil && reflect.DeepEqual(got, want.Content) {
				return withLineEndsOf(document.Text, text), nil
			}
		}
	}
	return nil, source.At(document.File, document.Line).Wrap(errCannotEdit)
}

// combine turns the changes to a document's objects into one, which matters for a List.
func combine(document map[string]any, objects []manifest.Object, changes []Change) Change {
	if len(objects) == 1 && document["kind"] == objects[0].Kind() {
		return changes[0]
	}
	all := Change{Content: runtime.DeepCopyJSON(document)}
	items, _ := all.Content["items"].([]any)
	if len(items) != len(objects) {
		return Change{} // nested Lists: no text will match this
	}
	for i, change := range changes {
		if change.Content != nil {
			items[i] = change.Content
		}
		at := []string{"items", strconv.Itoa(i)}
		for _, move := range change.Moves {
			all.Moves = append(all.Moves, Move{slices.Concat(at, move.From), slices.Concat(at, move.To)})
		}
	}
	return all
}

func withLineEndsOf(original, text []byte) []byte {
	first, _, _ := bytes.Cut(original, []byte("\n"))
	if bytes.HasSuffix(first, []byte("\r")) {
		return bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))
	}
	return text
}

// Replace gives a file new content in one step, or leaves it as it was. It
// keeps the file's permissions, and follows a link instead of replacing it.
func Replace(name string, data []byte) error {
	target, err := filepath.EvalSymlinks(name)
	if err != nil {
		return err
	}
	info, err := os.Stat(target)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() || info.Mode().Perm()&0o200 == 0 {
		return fmt.Errorf("%s is not a writable file", name)
	}
	temporary, err := os.CreateTemp(filepath.Dir(target), ".reeve-*")
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	defer os.Remove(temporary.Name())
	_, err = temporary.Write(data)
	if err := errors.Join(err, temporary.Chmod(info.Mode().Perm()), temporary.Sync(), temporary.Close()); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return os.Rename(temporary.Name(), target)
}
