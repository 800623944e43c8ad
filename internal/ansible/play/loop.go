package play

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/value"
)

// loopSettings is loop_control, evaluated.
type loopSettings struct {
	loopVar, indexVar  value.Value
	pause              float64
	extended, allItems bool
}

func (r *run) loopSettings() (s loopSettings, err error) {
	c := &r.task.control
	loopVar, loopErr := r.text(c.loopVar, "item")
	indexVar, indexErr := r.text(c.indexVar, "")
	pause, pauseErr := r.number(c.pause, 0)
	extended, extendedErr := r.flag(c.extended, false)
	allItems, allErr := r.flag(c.allItems, true)
	s = loopSettings{loopVar: loopVar, pause: pause, extended: extended, allItems: allItems}
	if indexVar != "" {
		s.indexVar = indexVar
	}
	return s, cmp.Or(loopErr, indexErr, pauseErr, extendedErr, allErr)
}

// loop runs the current task for each of its items.
func (r *run) loop() outcome {
	items, err := r.loopItems()
	if isUndefined(err) {
		// `when: x is defined` guards `loop: "{{ x }}"`.
		if done, skip := r.skip(); skip && done.skipped {
			return done
		}
	}
	if err != nil {
		return broken(err)
	}
	if len(items.Items) == 0 {
		return skipped("skipped_reason", "No items in the list", "results", value.NewList())
	}
	settings, err := r.loopSettings()
	if err != nil {
		return broken(err)
	}
	whole := outcome{skipped: true, ignored: true, items: make([]outcome, 0, len(items.Items))}
	for i := range items.Items {
		if err := context.Cause(r.ctx); err != nil {
			return broken(err)
		}
		if i > 0 && settings.pause > 0 {
			if err := r.sleep(settings.pause); err != nil {
				return broken(err)
			}
		}
		done := r.loopItem(settings.variables(items, i))
		if done.broken {
			return done
		}
		whole.add(done)
		if stop, err := r.firstFalse(r.task.control.breakWhen); err != nil {
			return broken(err)
		} else if done.next != proceed || stop == nil && r.task.control.breakWhen != nil {
			break
		}
	}
	whole.summarise()
	r.noLog = slices.ContainsFunc(whole.items, func(item outcome) bool { return item.noLog })
	return whole
}

// loopItem runs the task with an item's variables, the first of which is the item.
func (r *run) loopItem(variables []value.Entry) outcome {
	for _, entry := range variables {
		r.setLocal(entry.Key, entry.Value)
	}
	done := r.once()
	if done.broken {
		return done
	}
	for _, entry := range variables {
		done.result.Set(entry.Key, entry.Value)
	}
	r.showResult(&done)
	if done.include != nil {
		done.include.loopVars = variables
	}
	label, err := r.keyword(r.task.control.label)
	if err != nil {
		done.result.Set("msg", value.Unsafe("Failed to template loop_control.label: "+err.Error()))
		done.fail(err)
	}
	done.noLog = r.noLog
	done.ignored = done.failed && r.ignoresErrors()
	if r.options.Observe != nil || done.failed {
		if label == nil {
			label = variables[0].Value
		}
		done.label = value.Str(label)
		r.emit(ItemDone, &done, false)
	}
	return done
}

func (s *loopSettings) variables(items *value.List, i int) []value.Entry {
	variables := []value.Entry{{Key: s.loopVar, Value: items.Items[i]}, {Key: "ansible_loop_var", Value: s.loopVar}}
	if s.indexVar != nil {
		variables = append(variables, value.Entry{Key: s.indexVar, Value: int64(i)}, value.Entry{Key: "ansible_index_var", Value: s.indexVar})
	}
	if !s.extended {
		return variables
	}
	index, length := int64(i), int64(len(items.Items))
	details := value.DictOf("index", index+1, "index0", index, "first", i == 0, "last", index == length-1,
		"length", length, "revindex", length-index, "revindex0", length-index-1)
	if s.allItems {
		details.Set("allitems", items)
	}
	if index+1 < length {
		details.Set("nextitem", items.Items[i+1])
	}
	if i > 0 {
		details.Set("previtem", items.Items[i-1])
	}
	return append(variables, value.Entry{Key: "ansible_loop", Value: details})
}

func (o *outcome) add(item outcome) {
	o.items = append(o.items, item)
	o.changed = o.changed || item.changed
	o.skipped = o.skipped && item.skipped
	o.failed = o.failed || item.failed
	o.ignored = o.ignored && (item.ignored || !item.failed)
	o.err, o.next = cmp.Or(o.err, item.err), item.next
}

func (o *outcome) summarise() {
	results := make([]value.Value, len(o.items))
	for i := range o.items {
		results[i] = o.items[i].result
	}
	o.result = value.DictOf("results", value.NewList(results...), "skipped", o.skipped, "changed", o.changed)
	switch {
	case o.failed:
		o.result.Set("failed", true)
		o.result.Set("msg", "One or more items failed")
	case o.skipped:
		o.result.Set("msg", "All items skipped")
	default:
		o.result.Set("msg", "All items completed")
	}
}

func (r *run) loopItems() (*value.List, error) {
	if r.task.LoopLookup != "" {
		items, err := r.withItems()
		return value.NewList(items...), err
	}
	v, err := r.templar.Run(r.task.loop)
	items, ok := v.(*value.List)
	if err == nil && !ok {
		err = fmt.Errorf("Invalid data passed to 'loop', it requires a list, got this instead: %s. "+ //nolint:staticcheck // Ansible's wording.
			"Hint: if a lookup gave just one item, use query() or wantlist=True", value.Str(v))
	}
	return items, err
}

// withItems runs the lookup of a with_* loop.
func (r *run) withItems() ([]value.Value, error) {
	lookup, err := r.lookup(r.task.LoopLookup)
	if err != nil {
		return nil, err
	}
	name := shortName(lookup.Name)
	v, err := r.templar.Run(r.task.loop)
	if name == "first_found" {
		if isUndefined(err) {
			v, err = r.definedParts(r.task.loop.Raw()), nil
		}
		if action := r.task.Action; strings.Contains(action, "template") {
			r.searchDir = "templates"
		} else if strings.Contains(action, "var") {
			r.searchDir = "vars"
		}
		defer func() { r.searchDir = "" }()
	}
	if err != nil {
		return nil, err
	}
	terms, ok := value.Items(v)
	if _, isDict := v.(*value.Dict); isDict && name != "dict" && name != "first_found" {
		terms, err = value.ToList(v)
	} else if !ok {
		terms = []value.Value{v}
	}
	if err != nil {
		return nil, err
	}
	items, err := r.runLookup(lookup, terms, nil)
	return value.MarkUnsafe(value.NewList(items...)).(*value.List).Items, err
}

// definedParts templates a value, leaving out the items of lists that need an undefined variable.
func (r *run) definedParts(raw value.Value) value.Value {
	if v, err := r.templar.Template(raw); err == nil {
		return v
	}
	switch raw := raw.(type) {
	case *value.List:
		kept := value.NewList()
		for _, item := range raw.Items {
			if v := r.definedParts(item); v != nil {
				kept.Items = append(kept.Items, v)
			}
		}
		return kept
	case *value.Dict:
		kept := value.NewDict(raw.Len())
		for key, item := range raw.All() {
			kept.Set(key, r.definedParts(item))
		}
		return kept
	}
	return nil
}
