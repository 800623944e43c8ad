package patch

import (
	"bytes"
	"fmt"
	"reflect"

	"github.com/rogpeppe/go-internal/diff"
	"go.yaml.in/yaml/v2"

	"github.com/reeve/reeve/internal/manifest"
)

// Marshal returns objects as a YAML stream, in the style of kubectl and
// kustomize. It calls their encoder directly: these objects need no trip through JSON.
func Marshal(objects []Object) ([]byte, error) {
	documents, err := inParallel(objects, marshal)
	return bytes.Join(documents, []byte("---\n")), err
}

func marshal(object Object) ([]byte, error) {
	if object == nil {
		return nil, nil
	}
	encoded, err := yaml.Marshal(object)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", IDOf(object), err)
	}
	return encoded, nil
}

// Diff returns a unified diff for each object that differs from its result, as
// [Patcher.Results] gives them. Nil stands for an absent object. It masks the values of Secrets.
func Diff(objects, results []Object) ([]byte, error) {
	var changed []int
	for i := range objects {
		if !reflect.DeepEqual(objects[i], results[i]) {
			changed = append(changed, i)
		}
	}
	diffs, err := inParallel(changed, func(i int) ([]byte, error) { return diffObject(objects[i], results[i]) })
	return bytes.Join(diffs, nil), err
}

func diffObject(before, after Object) ([]byte, error) {
	oldName, newName := "a/"+IDOf(before).String(), "b/"+IDOf(after).String()
	if after == nil {
		newName = "/dev/null"
	} else if before == nil {
		oldName = "/dev/null"
	}
	oldText, err := marshal(manifest.MaskSecret(before, after, "(hidden)", "(hidden, before)"))
	if err != nil {
		return nil, err
	}
	newText, err := marshal(manifest.MaskSecret(after, before, "(hidden)", "(hidden, after)"))
	_, unified, _ := bytes.Cut(diff.Diff(oldName, oldText, newName, newText), []byte("\n"))
	return unified, err
}
