// Package manifest reads and writes Kubernetes objects as YAML and JSON.
//
// It reads what kubectl reads, with the same result: YAML 1.1 scalars (an
// unquoted no is false), the last of two equal keys, and whole numbers as
// int64. Reading has two steps, so that a caller can stream and decode on many
// cores: [Documents] cuts the input into documents, and [Document.Objects]
// decodes one. [Read] and [Parse] do both. The lines of fields are worked out
// only when asked for.
package manifest

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"regexp"
	"strings"
)

// Limits on input. What exceeds one is refused with a [source.Error].
const (
	// MaxObjectBytes is the API server's limit on a request, measured as JSON.
	MaxObjectBytes = 3 << 20
	// MaxDepth bounds the nesting of maps and lists.
	MaxDepth = 1000
	// maxTextBytes bounds the text of one object, which indentation and
	// comments make longer than its JSON.
	maxTextBytes = 8 << 20
	// maxListBytes bounds the text of a List, which is never sent as a whole.
	maxListBytes = 64 << 20
)

// Read returns the objects in files, folders and "-" (stdin, which may be nil
// otherwise). A fault does not stop it: it returns every object that it could
// read, and one [*source.Error] for each fault, joined.
func Read(paths []string, stdin io.Reader) ([]Object, error) {
	return collect(Documents(paths, stdin))
}

// ReadFile is [Read] of one file or folder.
func ReadFile(path string) ([]Object, error) {
	return Read([]string{path}, nil)
}

// Parse is [Read] of bytes. The name stands for the file in positions.
func Parse(name string, data []byte) ([]Object, error) {
	return collect(Split(name, bytes.NewReader(data)))
}

func collect(documents iter.Seq[Document]) ([]Object, error) {
	var all []Object
	var faults []error
	for document := range documents {
		objects, err := document.Objects()
		all = append(all, objects...)
		faults = append(faults, Faults(err)...)
	}
	return all, errors.Join(faults...)
}

// anchor finds what may define a YAML anchor.
var anchor = regexp.MustCompile(`(?m)(^|[\s\[{,])&\w`)

// CheckAliases refuses only an alias bomb, for text that goes to a parser with no guard against one.
func CheckAliases(name string, data []byte) error {
	if !bytes.Contains(data, []byte("&")) {
		return nil
	}
	for document := range Split(name, bytes.NewReader(data)) {
		if !bytes.Contains(document.Text, []byte("&")) || !anchor.Match(document.Text) {
			continue
		}
		if _, _, err := document.decode(); err != nil && strings.Contains(err.Error(), "excessive aliasing") {
			return err
		}
	}
	return nil
}

// Faults splits an error from this package into its single faults, each a [*source.Error].
func Faults(err error) []error {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		return joined.Unwrap()
	}
	if err == nil {
		return nil
	}
	return []error{err}
}
