package patch

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/spell"
)

// The directives of a strategic merge.
const (
	patchDirective      = "$patch"
	retainKeysDirective = "$retainKeys"
	deleteFromDirective = "$deleteFromPrimitiveList/"
	orderDirective      = "$setElementOrder/"
)

// merger makes one change to one object.
type merger struct {
	source manifest.Tree
	object ID
	warn   func(string)
	// inPatchOrder puts a list's new item after the one that precedes it in
	// the patch, as kubectl and kustomize do, and not at the end.
	inPatchOrder bool
	// path leads to the value in hand, as the source spells it.
	path []string
}

func (m *merger) enter(step string) { m.path = append(m.path, step) }
func (m *merger) leave()            { m.path = m.path[:len(m.path)-1] }

// errorf words a fault of the value in hand, with its line, object and field.
func (m *merger) errorf(format string, args ...any) error {
	var field strings.Builder
	for _, step := range m.path {
		if _, err := strconv.Atoi(step); err == nil || strings.ContainsAny(step, ".=") {
			field.WriteString("[" + step + "]")
		} else {
			field.WriteString("." + step)
		}
	}
	where := m.object.String()
	if field.Len() > 0 {
		where += ": " + strings.TrimPrefix(field.String(), ".")
	}
	return m.source.At(m.path...).Errorf("%s: %s", where, fmt.Sprintf(format, args...))
}

func (m *merger) warnf(format string, args ...any) {
	if m.warn != nil {
		m.warn(m.errorf(format, args...).Error())
	}
}

// mergeChange returns the change that a strategic merge makes. A nil patch deletes the object.
func mergeChange(patch map[string]any, inPatchOrder bool) func(*merger, Object, *shape) (Object, error) {
	return func(m *merger, object Object, schema *shape) (Object, error) {
		if patch == nil || patch[patchDirective] == "delete" {
			return nil, nil
		}
		m.inPatchOrder = inPatchOrder
		return m.mergeMap(object, patch, schema)
	}
}

// merge returns current with patch merged into it.
func (m *merger) merge(current, patch any, s *shape) (any, error) {
	if err := m.checkForm(patch, s); err != nil {
		return nil, err
	}
	if err := m.checkReplacement(current, patch); err != nil {
		return nil, err
	}
	switch patch := patch.(type) {
	case map[string]any:
		fields, _ := current.(map[string]any)
		return m.mergeMap(fields, patch, s)
	case []any:
		items, _ := current.([]any)
		return m.mergeList(items, patch, s)
	}
	return patch, nil
}

func (m *merger) checkForm(value any, s *shape) error {
	if s.allows(value) {
		return nil
	}
	actual, mend := formOf(value), ""
	if s.form == text && actual != mapping && actual != list {
		mend = ": put it in quotes"
	}
	return m.errorf("expected %s, not %s%s", s.form, actual, mend)
}

// fieldShape refuses a field that the kind does not have, unless the object
// has it already: its vendor may know a newer Kubernetes than this build.
func (m *merger) fieldShape(current map[string]any, name string, s *shape) (*shape, error) {
	field, known := s.field(name)
	if _, present := current[name]; !known && !present {
		return nil, m.errorf("unknown field %q%s", name, spell.Hint(name, slices.Collect(maps.Keys(s.fields))))
	}
	return field, nil
}

func (m *merger) mergeMap(current, patch map[string]any, s *shape) (map[string]any, error) {
	merged := make(map[string]any, len(current)+len(patch))
	directive := patch[patchDirective]
	switch directive {
	case nil, "merge":
		maps.Copy(merged, current)
	case "replace":
	default:
		return nil, m.errorf("$patch is %v: expected merge, replace or delete", directive)
	}
	// Sorting makes faults repeatable, and puts "args" before "args+".
	keys := slices.Sorted(maps.Keys(patch))
	for _, directives := range []bool{false, true} {
		for _, key := range keys {
			if isDirective(key) != directives {
				continue
			}
			m.enter(key)
			if err := m.mergeField(merged, key, patch[key], s); err != nil {
				return nil, err
			}
			m.leave()
		}
	}
	if len(current) > 0 {
		m.settleAlternatives(merged, current, patch, s)
	}
	return merged, nil
}

func isDirective(key string) bool {
	return key == patchDirective || key == retainKeysDirective ||
		strings.HasPrefix(key, deleteFromDirective) || strings.HasPrefix(key, orderDirective)
}

// mergeField merges one entry of a patch into fields, which is the caller's own copy.
func (m *merger) mergeField(fields map[string]any, key string, patch any, s *shape) error {
	if isDirective(key) {
		return m.applyDirective(fields, key, patch, s)
	}
	name, appends := strings.CutSuffix(key, "+")
	if _, literal := fields[key]; literal {
		name, appends = key, false
	}
	if err := m.checkKey(fields, name, patch); err != nil {
		return err
	}
	field, err := m.fieldShape(fields, name, s)
	if err != nil {
		return err
	}
	var merged any
	switch {
	case appends:
		merged, err = m.appendTo(fields[name], patch, field)
	case deletes(patch):
		delete(fields, name)
		return nil
	default:
		merged, err = m.merge(fields[name], patch, field)
	}
	// A patch that only deletes below a missing field does not create that field.
	if _, present := fields[name]; present || !isEmpty(merged) || !appends && asksForEmpty(patch) {
		fields[name] = merged
	}
	return err
}

func deletes(patch any) bool {
	fields, _ := patch.(map[string]any)
	return patch == nil || fields[patchDirective] == "delete"
}

func isEmpty(value any) bool {
	fields, isMap := value.(map[string]any)
	items, isList := value.([]any)
	return isMap && len(fields) == 0 || isList && len(items) == 0
}

func asksForEmpty(patch any) bool {
	fields, _ := patch.(map[string]any)
	return isEmpty(patch) || fields[patchDirective] == "replace"
}

// applyDirective carries out the directives that kubectl writes into patches.
func (m *merger) applyDirective(fields map[string]any, key string, argument any, s *shape) error {
	if key == patchDirective {
		return nil
	}
	listed, ok := argument.([]any)
	if !ok {
		return m.errorf("expected a list, not %s", formOf(argument))
	}
	if key == retainKeysDirective {
		kept := fingerprints(listed)
		maps.DeleteFunc(fields, func(name string, _ any) bool { return !kept[fingerprint(name)] })
		return nil
	}
	_, name, _ := strings.Cut(key, "/")
	field, err := m.fieldShape(fields, name, s)
	items, ok := fields[name].([]any)
	if err != nil || !ok {
		return err
	}
	if strings.HasPrefix(key, orderDirective) {
		fields[name] = reorder(items, listed, field)
		return nil
	}
	gone := fingerprints(listed)
	fields[name] = slices.DeleteFunc(slices.Clone(items), func(item any) bool { return gone[fingerprint(item)] })
	return nil
}
