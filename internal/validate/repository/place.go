package repository

import (
	"iter"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/source"
)

// Place returns the line that gave a field its value: in a patch if one did, or else in the object's own file.
// For a field that is in neither, it is the line of the nearest parent.
func (o Object) Place(path []string) source.Position {
	if o.Build == nil {
		return source.At(o.File, o.LineAt(path...))
	}
	steps, value := follow(o.origin.Content, o.Content, path)
	built := o.Get(path...)
	if built != nil && (len(steps) < len(path) || !reflect.DeepEqual(value, built)) {
		for patch := range o.patches() {
			if at, sets := o.setBy(patch, path); sets {
				return at
			}
		}
	}
	return source.At(o.origin.File, o.origin.LineAt(steps...))
}

// follow takes a path in a built value, and goes as far along it as it can in a source of that value.
// It returns the steps as the source has them, since a list's item may have moved, and the value where they end.
func follow(from, built any, path []string) (steps []string, value any) {
	for _, step := range path {
		built = childOf(built, step)
		if items, isList := from.([]any); isList {
			step = strconv.Itoa(sameItem(items, built, step))
		}
		fields, _ := from.(map[string]any)
		if _, present := fields[step]; !present && childOf(from, step) == nil {
			break
		}
		steps, from = append(steps, step), childOf(from, step)
	}
	return steps, from
}

func childOf(value any, step string) any {
	return manifest.Object{Content: map[string]any{"": value}}.Get("", step)
}

// sameItem returns the index of the item that became a built one, or -1.
func sameItem(items []any, built any, builtIndex string) int {
	i := slices.IndexFunc(items, func(item any) bool { return reflect.DeepEqual(item, built) })
	if i >= 0 {
		return i
	}
	for _, key := range []string{"mountPath", "name", "containerPort", "port"} {
		wanted := childOf(built, key)
		if wanted != nil {
			return slices.IndexFunc(items, func(item any) bool { return reflect.DeepEqual(childOf(item, key), wanted) })
		}
	}
	index, _ := strconv.Atoi(builtIndex)
	return index
}

// setBy reports whether a strategic merge or a JSON patch gives a field the value that it has, and where.
func (o Object) setBy(patch manifest.Tree, path []string) (source.Position, bool) {
	if _, isList := patch.Value.([]any); !isList {
		kind, _ := patch.At("kind").Value.(string)
		at, sets := o.setIn(patch, nil, path)
		return at, sets && (kind == "" || kind == o.Kind())
	}
	for _, operation := range slices.Backward(patch.Children()) {
		pointer, _ := operation.At("path").Value.(string)
		steps := strings.Split(pointer, "/")[1:]
		leads := len(steps) <= len(path) && slices.EqualFunc(steps, path[:len(steps)], func(step, wanted string) bool {
			return step == "-" || strings.NewReplacer("~1", "/", "~0", "~").Replace(step) == wanted
		})
		if !leads {
			continue
		}
		if at, sets := o.setIn(operation.At("value"), path[:len(steps)], path[len(steps):]); sets {
			return at, true
		}
	}
	return source.Position{}, false
}

// setIn is [Object.setBy] for a value that is put at a place in the object.
func (o Object) setIn(value manifest.Tree, place, rest []string) (source.Position, bool) {
	steps, given := follow(value.Value, o.Get(place...), rest)
	at := value.At(steps...)
	return source.At(at.File, at.Line), len(steps) == len(rest) &&
		reflect.DeepEqual(given, o.Get(slices.Concat(place, rest)...))
}

// patches yields those of the object's build, the last to be applied first.
func (o Object) patches() iter.Seq[manifest.Tree] {
	return func(yield func(manifest.Tree) bool) {
		all := func(documents iter.Seq[manifest.Document], below int) bool {
			for document := range documents {
				document.Line += below
				if tree, err := document.Tree(); err == nil && !yield(tree) {
					return false
				}
			}
			return true
		}
		// A block of text starts on the line below its key.
		inline := func(at source.Position, text string) bool {
			return all(manifest.Split(at.File, strings.NewReader(text)), at.Line)
		}
		flux := o.parent()
		if flux != nil {
			entries, _ := flux.Get("spec", "patches").([]any)
			for i := range slices.Backward(entries) {
				path := []string{"spec", "patches", strconv.Itoa(i), "patch"}
				if !inline(flux.Place(path), flux.Text(path...)) {
					return
				}
			}
		}
		for _, layer := range o.Build.layers {
			for _, entry := range patchEntries(layer) {
				text, _ := entry.Value.(string)
				if entry.Key == "patch" || strings.Contains(text, "\n") {
					if !inline(source.At(entry.File, entry.Line), text) {
						return
					}
				} else if !all(manifest.Documents([]string{filepath.Join(filepath.Dir(layer.File), text)}, nil), 0) {
					return
				}
			}
		}
	}
}

// patchEntries returns the path or the text of each patch of a kustomization, the last first.
func patchEntries(kustomization manifest.Tree) []manifest.Tree {
	entries := kustomization.At("patchesStrategicMerge").Children()
	for _, entry := range slices.Concat(kustomization.At("patches").Children(),
		kustomization.At("patchesJson6902").Children()) {
		for _, key := range []string{"path", "patch"} {
			if entry.At(key).Value != nil {
				entries = append(entries, entry.At(key))
			}
		}
	}
	slices.Reverse(entries)
	return entries
}
