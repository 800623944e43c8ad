package patch

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/spell"
)

var errSettingForm = errors.New("expected Kind/name:path=value, such as Deployment/web:spec.replicas=3")

// setting is one field and its value as typed, whose type depends on the field's.
type setting struct {
	steps manifest.Path
	value string
}

// ParseSetting reads Kind/name:path=value. A path is such as
// spec.containers[name=web].args[0] or metadata.labels[example.com/tier],
// and "+=" appends. Messages leave the value out, as it may be a secret.
func ParseSetting(argument string) (Edit, error) {
	equals := indexOutsideBrackets(argument, '=', false)
	if equals < 0 {
		return Edit{}, fmt.Errorf("--set %s: %w", argument, errSettingForm)
	}
	field := argument[:equals]
	source := manifest.Tree{File: "--set " + field}
	colon := indexOutsideBrackets(field, ':', true)
	if colon < 0 {
		return Edit{}, source.Errorf("%w", errSettingForm)
	}
	target, err := parseTarget(field[:colon])
	if err != nil {
		return Edit{}, source.Errorf("%w", err)
	}
	path, appends := strings.CutSuffix(field[colon+1:], "+")
	steps, err := manifest.ParsePath(path)
	if err != nil || len(steps) > manifest.MaxDepth || slices.Contains(steps.Names(), "") {
		return Edit{}, source.Errorf("%w", errSettingForm)
	}
	if appends {
		steps[len(steps)-1].Name += "+"
	}
	s := setting{steps: steps, value: argument[equals+1:]}
	return Edit{target: target, source: source, change: func(m *merger, object Object, schema *shape) (Object, error) {
		return s.inMap(m, object, schema)
	}}, nil
}

func indexOutsideBrackets(s string, wanted byte, last bool) int {
	found, inside := -1, false
	for i := 0; i < len(s) && (last || found < 0); i++ {
		c := s[i]
		switch {
		case c == '\\':
			i++
		case c == '[' || c == ']':
			inside = c == '['
		case c == wanted && !inside:
			found = i
		}
	}
	return found
}

func unquote(s string) string {
	if len(s) >= 2 && s[0] == s[len(s)-1] && (s[0] == '"' || s[0] == '\'') {
		return s[1 : len(s)-1]
	}
	return s
}

func (s setting) rest() setting { return setting{steps: s.steps[1:], value: s.value} }

// in returns current with the setting made below it.
func (s setting) in(m *merger, current any, schema *shape) (any, error) {
	items, isList := current.([]any)
	fields, isMap := current.(map[string]any)
	switch {
	case isList || schema.is(list):
		return s.inList(m, items, schema)
	case current != nil && !isMap || schema != nil && schema.form != mapping:
		return nil, m.errorf("it has no fields, so no %q", s.steps[0].Name)
	}
	return s.inMap(m, fields, schema)
}

func (s setting) inMap(m *merger, current map[string]any, schema *shape) (map[string]any, error) {
	fields, err := s.atKey(m, current, schema)
	if err == nil {
		name := s.steps[0].Name
		m.settleAlternatives(fields, current, map[string]any{name: fields[name]}, schema)
	}
	return fields, err
}

func (s setting) atKey(m *merger, current map[string]any, schema *shape) (map[string]any, error) {
	key := s.steps[0].Name
	name, appends := strings.CutSuffix(key, "+")
	m.enter(key)
	defer m.leave()
	field, err := m.fieldShape(current, name, schema)
	if err != nil {
		return nil, err
	}
	fields := make(map[string]any, len(current)+1)
	maps.Copy(fields, current)
	if len(s.steps) > 1 {
		below, err := s.rest().in(m, current[name], field)
		if current[name] != nil || !isEmpty(below) {
			fields[name] = below
		}
		return fields, err
	}
	var value any
	if appends && !strings.HasPrefix(s.value, "[") {
		value, err = s.typed(m, nil, field.item())
		value = []any{value}
	} else {
		value, err = s.typed(m, current[name], field)
	}
	if err != nil {
		return nil, err
	}
	return fields, m.mergeField(fields, key, value, schema)
}

func (s setting) inList(m *merger, current []any, schema *shape) ([]any, error) {
	i, err := findItem(m, current, s.steps[0])
	if err != nil {
		return nil, err
	}
	m.enter(s.steps[0].Name)
	defer m.leave()
	items := slices.Clone(current)
	if len(s.steps) > 1 {
		items[i], err = s.rest().in(m, items[i], schema.item())
		return items, err
	}
	value, err := s.typed(m, items[i], schema.item())
	if value == nil || err != nil {
		return slices.Delete(items, i, i+1), err
	}
	items[i], err = m.merge(items[i], value, schema.item())
	return items, err
}

// findItem returns the index of the one item that the step names.
func findItem(m *merger, items []any, s manifest.Step) (int, error) {
	if i, err := strconv.Atoi(s.Name); err == nil {
		if i < 0 || i >= len(items) {
			return 0, m.errorf("there is no item %d, as the list has %d", i, len(items))
		}
		return i, nil
	}
	key, wanted, ok := strings.Cut(s.Name, "=")
	if !ok || !s.Bracketed {
		return 0, m.errorf("it is a list: choose an item with [0] or [name=...], or append with +=")
	}
	wanted = unquote(wanted)
	named := func(item any) bool { return slices.Contains(fieldValues([]any{item}, key), wanted) }
	i := slices.IndexFunc(items, named)
	switch {
	case i < 0:
		return 0, m.errorf("no item has %s%s", s.Name, spell.Hint(wanted, fieldValues(items, key)))
	case slices.ContainsFunc(items[i+1:], named):
		return 0, m.errorf("several items have %s: choose one by its index", s.Name)
	}
	return i, nil
}

// typed reads the value as YAML, but as it stands for a field that holds a
// string, so that a tag of 1.10 or a label of true needs no quotes.
func (s setting) typed(m *merger, current any, schema *shape) (any, error) {
	if s.value == "null" {
		return nil, nil
	}
	if schema.is(text) || schema == nil && formOf(current) == text || s.value == "" {
		return unquote(s.value), nil
	}
	tree, err := manifest.Document{Line: 1, Text: []byte(s.value)}.Tree()
	read := formOf(tree.Value)
	switch {
	case strings.ContainsAny(s.value[:1], `[{"'`):
		if err != nil {
			return nil, m.errorf("%v", errors.Unwrap(err))
		}
		return tree.Value, nil
	case read == integer || read == number || read == boolean:
		return tree.Value, nil
	}
	return s.value, nil
}
