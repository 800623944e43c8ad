package patch

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/spell"
)

var errObjectTooLarge = errors.New("the object grows past the 3 MiB that the API server takes")

// operation is one step of a JSON patch (RFC 6902).
type operation struct {
	source   manifest.Tree
	op, path string
	decoded  jsonpatch.Patch
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

func jsonPatchChange(tree manifest.Tree) (func(*merger, Object, *shape) (Object, error), error) {
	var operations []operation
	for _, step := range tree.Children() {
		o := operation{source: step}
		o.op, _ = step.At("op").Value.(string)
		o.path, _ = step.At("path").Value.(string)
		known := []string{"add", "remove", "replace", "move", "copy", "test"}
		if !slices.Contains(known, o.op) {
			return nil, step.Errorf("a JSON patch's op is one of %s, not %q%s", strings.Join(known, ", "), o.op,
				spell.Hint(o.op, known))
		}
		if !strings.HasPrefix(o.path, "/") {
			return nil, step.Errorf("a JSON patch's path begins with a slash, as /spec/replicas does")
		}
		var err error
		if o.decoded, err = jsonpatch.DecodePatch([]byte(fingerprint([]any{step.Value}))); err != nil {
			return nil, step.Errorf("%s %s lacks its value or from", o.op, o.path)
		}
		operations = append(operations, o)
	}
	return func(m *merger, object Object, schema *shape) (_ Object, err error) {
		for _, o := range operations {
			m.source = manifest.Tree{File: o.source.File, Line: o.source.Line}
			if object, err = o.apply(m, object, schema); err != nil {
				return nil, err
			}
		}
		return object, nil
	}, nil
}

func (o operation) steps() []string {
	steps := strings.Split(o.path, "/")[1:]
	for i, step := range steps {
		steps[i] = pointerEscapes.Replace(step)
	}
	return steps
}

// apply departs from the RFC only in appending: that creates a missing list,
// and does not add a mapping that the list has. Strings may repeat, as arguments do.
func (o operation) apply(m *merger, object Object, schema *shape) (Object, error) {
	steps, before := o.steps(), manifest.Object{Content: object}
	decoded := o.decoded
	parent := steps[:len(steps)-1]
	if o.op == "add" && steps[len(steps)-1] == "-" {
		item := o.source.At("value").Value
		switch items := before.Get(parent...).(type) {
		case nil:
			create := map[string]any{"op": "add", "path": strings.TrimSuffix(o.path, "/-"), "value": []any{item}}
			decoded, _ = jsonpatch.DecodePatch([]byte(fingerprint([]any{create})))
		case []any:
			if formOf(item) == mapping && fingerprints(items)[fingerprint(item)] {
				return object, nil
			}
		}
	}
	after, err := applyJSON(decoded, object)
	if err != nil {
		return nil, m.errorf("%s %s: %s", o.op, o.path, o.explain(before, err))
	}
	if o.op == "add" || o.op == "replace" {
		// An add at an index inserts, and so replaces nothing.
		if o.op == "replace" || formOf(before.Get(steps[:len(steps)-1]...)) != list {
			m.warnOfDroppedBelow(steps, before.Get(steps...), o.source.At("value").Value, schema.at(steps))
		}
	}
	return after, m.checkChanges(object, after, schema)
}

func applyJSON(patch jsonpatch.Patch, object Object) (after Object, err error) {
	encoded, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	options := jsonpatch.NewApplyOptions()
	options.AccumulatedCopySizeLimit = manifest.MaxObjectBytes
	if encoded, err = patch.ApplyWithOptions(encoded, options); err != nil {
		return nil, err
	}
	if len(encoded) > manifest.MaxObjectBytes {
		return nil, errObjectTooLarge
	}
	err = utiljson.Unmarshal(encoded, &after)
	return after, err
}

// explain names the first step of the path that the object lacks, if that is the cause.
func (o operation) explain(object manifest.Object, cause error) string {
	steps := o.steps()
	if o.op == "add" || o.op == "move" || o.op == "copy" {
		steps = steps[:len(steps)-1]
	}
	for i, step := range steps {
		if object.Get(steps[:i+1]...) == nil {
			siblings, _ := object.Get(steps[:i]...).(map[string]any)
			return "there is no /" + strings.Join(steps[:i+1], "/") + spell.Hint(step,
				slices.Collect(maps.Keys(siblings)))
		}
	}
	return cause.Error()
}

// at follows a JSON pointer's steps.
func (s *shape) at(steps []string) *shape {
	for _, step := range steps {
		if s.is(list) {
			s = s.element
		} else {
			s, _ = s.field(step)
		}
	}
	return s
}

// warnOfDroppedBelow warns of every list in a replaced value that loses entries.
func (m *merger) warnOfDroppedBelow(path []string, before, after any, s *shape) {
	switch before := before.(type) {
	case []any:
		items, _ := after.([]any)
		var keys []string
		if s != nil {
			keys = s.keys
		}
		m.path = path
		m.warnOfDropped(before, items, keys, "; add at the path's /- to append instead")
		m.path = nil
	case map[string]any:
		fields, _ := after.(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(before)) {
			field, _ := s.field(name)
			m.warnOfDroppedBelow(append(slices.Clip(path), name), before[name], fields[name], field)
		}
	}
}

// checkChanges holds what is new in a value to its shape, and lets the vendor's own faults be.
func (m *merger) checkChanges(before, after any, s *shape) error {
	if s == nil {
		return nil
	}
	if formOf(before) != formOf(after) {
		if err := m.checkForm(after, s); err != nil {
			return err
		}
	}
	switch after := after.(type) {
	case map[string]any:
		fields, _ := before.(map[string]any)
		return m.checkFields(fields, after, s)
	case []any:
		items, _ := before.([]any)
		return m.checkItems(items, after, s)
	}
	return nil
}

func (m *merger) checkFields(before, after map[string]any, s *shape) error {
	for _, name := range slices.Sorted(maps.Keys(after)) {
		m.enter(name)
		field, err := m.fieldShape(before, name, s)
		if err == nil {
			err = m.checkChanges(before[name], after[name], field)
		}
		if err != nil {
			return err
		}
		m.leave()
	}
	return nil
}

func (m *merger) checkItems(before, after []any, s *shape) error {
	unchanged := fingerprints(before)
	for i, item := range after {
		if unchanged[fingerprint(item)] {
			continue
		}
		var former any
		if len(before) == len(after) {
			former = before[i]
		}
		m.enter(strconv.Itoa(i))
		if err := m.checkChanges(former, item, s.element); err != nil {
			return err
		}
		m.leave()
	}
	return nil
}
