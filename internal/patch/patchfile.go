package patch

import (
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/spell"
)

// ReadPatches reads patch files. Each document is a strategic merge, a JSON
// patch, or entries as in a kustomization's patches. The fallback, if not "",
// is the Kind/name for patches that are not in an entry with its own target.
func ReadPatches(paths []string, fallback string, stdin io.Reader) ([]Edit, error) {
	var aim aim
	if fallback != "" {
		target, err := parseTarget(fallback)
		if err != nil {
			return nil, err
		}
		aim.target = &target
	}
	return readEdits(paths, stdin, aim.document)
}

// aim is what is said around a patch about the objects that it is for.
type aim struct {
	target   *target
	optional bool
}

func (a aim) document(tree manifest.Tree) ([]Edit, error) {
	if tree.At("patches").Value != nil && tree.At("metadata").Value == nil {
		tree = tree.At("patches")
	}
	entries := []manifest.Tree{tree}
	if formOf(tree.Value) == list {
		entries = tree.Children()
	}
	if len(entries) == 0 || !isEntry(entries[0]) {
		return a.patch(tree)
	}
	var edits []Edit
	for _, entry := range entries {
		more, err := a.entry(entry)
		if err != nil {
			return nil, err
		}
		edits = append(edits, more...)
	}
	return edits, nil
}

func isEntry(tree manifest.Tree) bool {
	has := func(key string) bool { return tree.At(key).Value != nil }
	return !has("op") && !has("kind") && (has("target") || has("patch") || has("path") && !has("value"))
}

func (a aim) entry(entry manifest.Tree) (edits []Edit, err error) {
	known := []string{"target", "patch", "path", "optional"}
	for _, field := range entry.Children() {
		if !slices.Contains(known, field.Key) {
			return nil, field.Errorf("unknown field %q: an entry has %s%s", field.Key, strings.Join(known, ", "),
				spell.Hint(field.Key, known))
		}
	}
	if a.optional, err = flag(entry, "optional"); err != nil {
		return nil, err
	}
	at := entry.At("target")
	if at.Value != nil {
		if a.target, err = entryTarget(at); err != nil {
			return nil, err
		}
	}
	patch := entry.At("patch")
	path, hasPath := entry.At("path").Value.(string)
	if hasPath == (patch.Value != nil) {
		return nil, entry.Errorf("an entry needs either patch or path")
	}
	if hasPath {
		if !filepath.IsAbs(path) {
			path = filepath.Join(filepath.Dir(entry.File), path)
		}
		return readEdits([]string{path}, nil, a.patch)
	}
	if text, ok := patch.Value.(string); ok {
		return a.inlinePatch(patch, text)
	}
	return a.patch(patch)
}

func entryTarget(at manifest.Tree) (*target, error) {
	var found target
	var err error
	switch value := at.Value.(type) {
	case string:
		found, err = parseTarget(value)
	case map[string]any:
		found, err = selectorTarget(value)
	default:
		return nil, at.Errorf("target: expected Kind/name or a mapping, not %s", formOf(value))
	}
	if err != nil {
		return nil, at.Errorf("target: %w", err)
	}
	return &found, nil
}

// inlinePatch reads a patch written as a block of text, which starts below its key.
func (a aim) inlinePatch(at manifest.Tree, text string) ([]Edit, error) {
	var edits []Edit
	for document := range manifest.Split(at.File, strings.NewReader(text)) {
		document.Line += at.Line
		tree, err := document.Tree()
		if err != nil {
			return nil, err
		}
		more, err := a.patch(tree)
		if err != nil {
			return nil, err
		}
		edits = append(edits, more...)
	}
	return edits, nil
}

func (a aim) patch(tree manifest.Tree) ([]Edit, error) {
	edit := Edit{target: soleObject, optional: a.optional, source: tree}
	var err error
	switch patch := tree.Value.(type) {
	case []any:
		edit.change, err = jsonPatchChange(tree)
	case map[string]any:
		key := keyWithSlash(patch)
		if key != "" {
			return nil, tree.At(key).Errorf("%q is no field of an object: pass a values file with --values", key)
		}
		named := IDOf(patch)
		if named.Kind != "" && named.Name != "" {
			edit.target = namedTarget(named)
		}
		var optional bool
		optional, err = flag(tree, optionalKey)
		edit.optional = edit.optional || optional
		edit.change = strategicChange(patch)
	default:
		err = tree.Errorf("expected a strategic merge or a JSON patch, not %s", formOf(patch))
	}
	if a.target != nil {
		edit.target = *a.target
	}
	return []Edit{edit}, err
}

func keyWithSlash(patch map[string]any) string {
	for _, key := range slices.Sorted(maps.Keys(patch)) {
		if strings.Contains(key, "/") && !isDirective(key) {
			return key
		}
	}
	return ""
}

// strategicChange merges a patch whose apiVersion, kind, name and namespace
// only say what it is for. The object keeps its own.
func strategicChange(patch map[string]any) func(*merger, Object, *shape) (Object, error) {
	return func(m *merger, object Object, schema *shape) (Object, error) {
		own := withoutKeys(patch, optionalKey)
		own["apiVersion"], own["kind"] = object["apiVersion"], object["kind"]
		if given, ok := patch["metadata"].(map[string]any); ok {
			metadata := withoutKeys(given, "name", "namespace")
			current, _ := object["metadata"].(map[string]any)
			metadata["name"], metadata["namespace"] = current["name"], current["namespace"]
			own["metadata"] = metadata
		}
		return mergeChange(own, true)(m, object, schema)
	}
}
