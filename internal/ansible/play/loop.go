package play

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
)

// loopSettings is loop_control, evaluated.
type loopSettings struct {
	loopVar, indexVar  value.Value
	pause              float64
	extended, allItems bool
}

func (x *executor) loopSettings() (s loopSettings, err error) {
	c := &x.task.control
	loopVar, loopErr := x.text(c.loopVar, "item")
	indexVar, indexErr := x.text(c.indexVar, "")
	pause, pauseErr := x.number(c.pause, 0)
	extended, extendedErr := x.flag(c.extended, false)
	allItems, allErr := x.flag(c.allItems, true)
	s = loopSettings{loopVar: loopVar, pause: pause, extended: extended, allItems: allItems}
	if indexVar != "" {
		s.indexVar = indexVar
	}
	return s, cmp.Or(loopErr, indexErr, pauseErr, extendedErr, allErr)
}

// loop runs the current task for each of its items.
func (x *executor) loop() outcome {
	items, err := x.loopItems()
	if isUndefined(err) {
		// `when: x is defined` guards `loop: "{{ x }}"`.
		if done, skip := x.skip(); skip && done.skipped {
			return done
		}
	}
	if err != nil {
		return broken(err)
	}
	if len(items.Items) == 0 {
		return skipped("skipped_reason", "No items in the list", "results", value.NewList())
	}
	settings, err := x.loopSettings()
	if err != nil {
		return broken(err)
	}
	whole := outcome{skipped: true, ignored: true, items: make([]outcome, 0, min(len(items.Items), 64))}
	for i := range items.Items {
		if err := context.Cause(x.ctx); err != nil {
			return broken(err)
		}
		if i > 0 && settings.pause > 0 {
			if err := x.sleep(settings.pause); err != nil {
				return broken(err)
			}
		}
		done := x.loopItem(settings.variables(items, i), i)
		if done.endsLoop() {
			return done
		}
		whole.add(done)
		if stop, err := x.firstFalse(x.task.control.breakWhen); err != nil {
			return broken(err)
		} else if done.next != proceed || stop == nil && x.task.control.breakWhen != nil {
			if done.next == proceed && i < len(items.Items)-1 {
				x.shared.Record.Doubt("break_when ended the loop early")
			}
			break
		}
	}
	whole.summarise()
	x.noLog = slices.ContainsFunc(whole.items, func(item outcome) bool { return item.noLog })
	return whole
}

// loopItem runs the task with an item's variables, the first of which is the item.
func (x *executor) loopItem(variables []value.Entry, index int) outcome {
	for _, entry := range variables {
		x.setLocal(entry.Key, entry.Value)
	}
	done := x.onceCharged()
	if done.endsLoop() {
		return done
	}
	for _, entry := range variables {
		done.result.Set(entry.Key, entry.Value)
	}
	x.showResult(&done)
	if done.include != nil {
		done.include.loopVars = variables
	}
	label, err := x.keyword(x.task.control.label)
	if err != nil {
		done.result.Set("msg", value.Unsafe("Failed to template loop_control.label: "+err.Error()))
		done.fail(err)
	}
	done.noLog = x.noLog
	done.ignored = done.failed && x.ignoresErrors()
	if x.shared.Record != nil || done.failed {
		done.label = x.reporter.itemLabel(label, variables[0].Value, index)
		x.reporter.recordItem(&done)
	}
	return done
}

func (s *loopSettings) variables(items *value.List, i int) []value.Entry {
	variables := []value.Entry{{Key: s.loopVar, Value: items.Items[i]}, {Key: "ansible_loop_var", Value: s.loopVar}}
	if s.indexVar != nil {
		variables = append(variables, value.Entry{Key: s.indexVar, Value: int64(i)}, value.Entry{
			Key: "ansible_index_var", Value: s.indexVar,
		})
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
	o.items, o.size = append(o.items, item), o.size+item.size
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
	case o.failed || slices.ContainsFunc(o.items, func(item outcome) bool { return item.result.Dig("failed") == true }):
		o.result.Set("failed", true)
		o.result.Set("msg", "One or more items failed")
	case o.skipped:
		o.result.Set("msg", "All items skipped")
	default:
		o.result.Set("msg", "All items completed")
	}
}

func (x *executor) loopItems() (*value.List, error) {
	if x.task.LoopLookup != "" {
		items, err := x.withItems()
		return value.NewList(items...), err
	}
	v, err := x.templar.Run(x.task.loop)
	items, ok := v.(*value.List)
	if err == nil && !ok {
		err = module.Failf("Invalid data passed to 'loop', it requires a list, got this instead: %s. "+
			"Hint: if a lookup gave just one item, use query() or wantlist=True", value.Str(value.Masked(v)))
	}
	return items, err
}

// withItems runs the lookup of a with_* loop.
func (x *executor) withItems() ([]value.Value, error) {
	lookup, err := x.lookup(x.task.LoopLookup)
	if err != nil {
		return nil, err
	}
	name := shortName(lookup.Name)
	v, err := x.templar.Run(x.task.loop)
	if name == "first_found" {
		if isUndefined(err) {
			v, err = x.definedParts(x.task.loop.Raw()), nil
		}
		action := x.task.Action
		if strings.Contains(action, "template") {
			x.searchDir = "templates"
		} else if strings.Contains(action, "var") {
			x.searchDir = "vars"
		}
		defer func() { x.searchDir = "" }()
	}
	if err != nil {
		return nil, err
	}
	terms, ok := value.Items(v)
	_, isDict := v.(*value.Dict)
	if isDict && (name == "list" || name == "indexed_items") {
		return nil, fmt.Errorf("with_%s expects a list", name)
	}
	if isDict && name != "dict" && name != "first_found" {
		terms, err = value.ToList(v)
	} else if !ok {
		terms = []value.Value{v}
	}
	if err != nil {
		return nil, err
	}
	items, err := x.runLookup(lookup, terms, nil)
	return value.MarkUnsafe(value.NewList(items...)).(*value.List).Items, err
}

// definedParts templates a value, leaving out the items of lists that need an undefined variable.
func (s *scope) definedParts(raw value.Value) value.Value {
	if v, err := s.templar.Template(raw); err == nil {
		return v
	}
	switch raw := raw.(type) {
	case *value.List:
		kept := value.NewList()
		for _, item := range raw.Items {
			v := s.definedParts(item)
			if v != nil {
				kept.Items = append(kept.Items, v)
			}
		}
		return kept
	case *value.Dict:
		kept := value.NewDict(raw.Len())
		for key, item := range raw.All() {
			kept.Set(key, s.definedParts(item))
		}
		return kept
	}
	return nil
}
