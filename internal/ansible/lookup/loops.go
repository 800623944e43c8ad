package lookup

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/lists"
	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/py/pyrandom"
	"github.com/reeve/reeve/internal/ansible/value"
)

func list(terms []value.Value) ([]value.Value, error) { return terms, nil }

func items(terms []value.Value) ([]value.Value, error) { return lists.Flatten(terms, 1, false), nil }

func indexedItems(terms []value.Value) ([]value.Value, error) {
	indexed := lists.Flatten(terms, 1, false)
	for i, item := range indexed {
		indexed[i] = value.Tuple{int64(i), item}
	}
	return indexed, nil
}

func dict(terms []value.Value) (pairs []value.Value, err error) {
	for _, term := range terms {
		mapping, ok := term.(*value.Dict)
		if !ok {
			return nil, fmt.Errorf("with_dict expects a dict, got %s", value.TypeName(term))
		}
		for key, item := range mapping.All() {
			pairs = append(pairs, value.DictOf("key", key, "value", item))
		}
	}
	return pairs, nil
}

// combined makes rows from the terms, each taken as a list. A list in a row is spliced into it.
func combined(
	name string, terms []value.Value, combine func([][]value.Value) ([]value.Value, error),
) ([]value.Value, error) {
	if len(terms) == 0 {
		return nil, fmt.Errorf("with_%s requires at least one element in each list", name)
	}
	columns := make([][]value.Value, len(terms))
	for i, term := range terms {
		columns[i] = []value.Value{term}
		if _, isText := value.AsString(term); !isText && value.Iterable(term) {
			var err error
			if columns[i], err = value.ToList(term); err != nil {
				return nil, err
			}
		}
	}
	rows, err := combine(columns)
	for i, row := range rows {
		rows[i] = value.NewList(lists.Flatten(row.(value.Tuple), 1, false)...)
	}
	return rows, err
}

func nested(terms []value.Value) ([]value.Value, error) {
	return combined("nested", terms, lists.Product)
}

func together(terms []value.Value) ([]value.Value, error) {
	return combined("together", terms, func(columns [][]value.Value) ([]value.Value, error) {
		return lists.ZipLongest(columns, nil)
	})
}

func subelements(terms []value.Value) ([]value.Value, error) {
	const usage = "subelements lookup expects a list of two or three items"
	if len(terms) < 2 || len(terms) > 3 {
		return nil, errors.New(usage)
	}
	elements, isList := value.Items(terms[0])
	if _, isInt := terms[0].(int64); isInt {
		elements, isList = terms[:1], true // Ansible takes a lone number for a list of one.
	}
	byName, isDict := terms[0].(*value.Dict)
	path, isText := value.AsString(terms[1])
	if !isList && !isDict || !isText {
		return nil, errors.New(usage + ", first a dict or a list, second a string pointing to the subkey")
	}
	flags, hasFlags := terms[len(terms)-1].(*value.Dict)
	if len(terms) == 3 && !hasFlags {
		return nil, errors.New(usage + ", the optional third item must be a dict with flags ['skip_missing']")
	}
	if skipped(terms[0]) {
		return nil, nil
	}
	for _, element := range byName.All() {
		elements = append(elements, element)
	}
	skipMissing, _ := module.ParseBool(flags.Dig("skip_missing"))
	steps := strings.Split(path, ".")
	keys := value.Strings(steps).Items
	var pairs []value.Value
	for _, element := range slices.DeleteFunc(slices.Clone(elements), skipped) {
		dict, isDict := element.(*value.Dict)
		if !isDict {
			return nil, fmt.Errorf("subelements lookup expects a dictionary, got '%s'", value.Str(element))
		}
		// Unlike the filter, the lookup takes anything but a dict on the way for a missing key.
		_, reached := dict.Dig(steps[:len(steps)-1]...).(*value.Dict)
		if skipMissing && !reached {
			continue
		}
		found, err := lists.Subelements([]value.Value{element}, keys, skipMissing)
		if err := cmp.Or(err, value.CheckItems(len(pairs))); err != nil {
			return nil, err
		}
		// Unlike the filter, the lookup takes the list out of its element.
		element = withoutPath(element, keys)
		for _, pair := range found {
			pairs = append(pairs, value.Tuple{element, pair.(value.Tuple)[1]})
		}
	}
	return pairs, nil
}

func withoutPath(v value.Value, keys []value.Value) value.Value {
	dict, _ := v.(*value.Dict)
	dict = dict.Clone()
	inner, _ := dict.Lookup(keys[0])
	if len(keys) > 1 {
		dict.Set(keys[0], withoutPath(inner, keys[1:]))
	} else {
		dict.Delete(keys[0])
	}
	return dict
}

// skipped reports whether v is the result of a task that did not run.
func skipped(v value.Value) bool {
	result, _ := v.(*value.Dict)
	flag, ok := result.Get("skipped")
	return ok && flag != false
}

func randomChoice(terms []value.Value) ([]value.Value, error) {
	if len(terms) == 0 {
		return nil, nil
	}
	return []value.Value{terms[new(pyrandom.Random).Below(len(terms))]}, nil
}

func flattened(terms []value.Value) ([]value.Value, error) {
	if _, err := value.Inspect(value.Tuple(terms)); err != nil {
		return nil, err
	}
	// A null ends the terms, but stays where it is inside a list.
	for i, term := range terms {
		word, _ := value.AsString(term)
		if term == nil || word == "None" || word == "null" {
			terms = terms[:i]
			break
		}
	}
	return lists.Flatten(terms, value.MaxDepth, false), nil
}
