package play

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
)

// prepare templates the current task's arguments and keywords. The arguments are not decoded yet.
func (s *scope) prepare(m *module.Module) (call module.Call, err error) {
	t, f := s.task, s.frame
	call.Task, s.inputs = s, nil
	call.Unread = t.Register == "" && t.until == nil && t.changedWhen == nil && t.failedWhen == nil &&
		!s.options.FullResults
	if err = s.checkLocal(); err != nil {
		return call, err
	}
	if call.Args.Dict, err = s.arguments(m); err != nil {
		return call, err
	}
	if call.Check, err = s.flag(cmp.Or(t.checkMode, f.checkMode), s.options.Check); err != nil {
		return call, err
	}
	if call.Diff, err = s.flag(cmp.Or(t.diff, f.diff), s.options.Diff); err != nil {
		return call, err
	}
	call.Environment, err = s.environment()
	return call, err
}

// checkLocal refuses a task that is meant for another host or for the background.
func (s *scope) checkLocal() error {
	t, f := s.task, s.frame
	host, err := s.keyword(cmp.Or(t.delegateTo, f.delegateTo))
	if err != nil {
		return err
	}
	if value.Truthy(host) && !s.inventory.isLocal(value.Str(host)) && !isControl(t.Module) {
		return fmt.Errorf("delegate_to: %s is not supported: tasks run on localhost only", value.Str(host))
	}
	if t.async != nil {
		if t.Module != nil && slices.Contains([]string{"copy", "template", "script", "unarchive"},
			shortName(t.Module.Name)) {
			return module.Failf("This action (%s) does not support async.", t.Action)
		}
		if poll, err := s.number(t.poll, 15); err != nil || poll == 0 {
			return cmp.Or(err, errors.New("async with poll: 0 is not supported: a task cannot outlive its run"))
		}
	}
	become, err := s.flag(cmp.Or(t.become, f.become), false)
	if become && !isControl(t.Module) {
		s.Warn(fmt.Sprintf("become has no effect: tasks run as this process's user (uid %d)", os.Geteuid()))
	}
	return err
}

// arguments returns the current task's arguments, over those of `args` and of module_defaults.
func (s *scope) arguments(m *module.Module) (*value.Dict, error) {
	own, err := s.templar.Run(s.task.args)
	if err != nil {
		return nil, err
	}
	args := own.(*value.Dict)
	if s.task.wholeArgs != nil {
		whole, err := s.templar.Run(s.task.wholeArgs)
		if err != nil {
			return nil, err
		}
		dict, ok := whole.(*value.Dict)
		if !ok {
			return nil, fmt.Errorf("invalid or malformed argument: '%s'; the arguments of %s must be a dictionary",
				value.Str(whole), s.task.Action)
		}
		args = overlay(dict, args)
	}
	if len(s.frame.moduleDefaults)+len(s.task.moduleDefaults) > 0 {
		defaults, err := s.defaultsFor(m)
		if err != nil {
			return nil, err
		}
		args = overlay(defaults, args)
	}
	shell := s.engine.settings.Executable
	if shell != "" && m.Name == builtin+"shell" {
		args = overlay(value.DictOf("executable", shell), args)
	}
	if args == s.task.Args {
		return args, nil
	}
	cleaned, _ := s.withoutOmitted(args)
	return cleaned.(*value.Dict), nil
}

// defaultsFor returns the module_defaults of a module, over those of its groups.
func (s *scope) defaultsFor(m *module.Module) (*value.Dict, error) {
	var ofGroup, ofModule *expr
	for _, entry := range extend(s.frame.moduleDefaults, s.task.moduleDefaults) {
		key := value.Str(entry.Raw().(*value.Dict).Entries()[0].Key)
		if name, ok := strings.CutPrefix(key, "group/"); ok && strings.HasPrefix(shortName(m.Name), shortName(name)) {
			ofGroup = entry
		} else if key == s.task.Action || s.engine.modules.find(key) == m {
			ofModule = entry
		}
	}
	defaults := &value.Dict{}
	for _, entry := range []*expr{ofGroup, ofModule} {
		if entry == nil {
			continue
		}
		v, err := s.templar.Run(entry)
		if err != nil {
			return nil, err
		}
		dict, _ := v.(*value.Dict).Entries()[0].Value.(*value.Dict)
		for key, item := range dict.All() {
			// Membership of a group is judged by name, so a module takes only what it knows.
			if entry != ofGroup || m.AnyArgs || m.Param(value.Str(key)) != nil {
				defaults.Set(key, item)
			}
		}
	}
	return defaults, nil
}

// overlay returns the entries of both dicts, with those of over winning.
func overlay(under, over *value.Dict) *value.Dict {
	if under.Len() == 0 {
		return over
	}
	both := under.Clone()
	for key, v := range over.All() {
		both.Set(key, v)
	}
	return both
}

func (s *scope) isOmit(v value.Value) bool {
	text, ok := value.AsString(v)
	return ok && text == s.engine.omit.(string)
}

// withoutOmitted drops every dict entry whose value is omit, copying only what it changes.
func (s *scope) withoutOmitted(v value.Value) (cleaned value.Value, changed bool) {
	switch v := v.(type) {
	case *value.Dict:
		kept := v
		for _, entry := range v.Entries() {
			item, itemChanged := s.withoutOmitted(entry.Value)
			omitted := s.isOmit(item)
			if (omitted || itemChanged) && kept == v {
				kept = v.Clone()
			}
			if omitted {
				kept.Delete(entry.Key)
			} else if itemChanged {
				kept.Set(entry.Key, item)
			}
		}
		return kept, kept != v
	case *value.List:
		kept := v
		for i, item := range v.Items {
			if item, changed := s.withoutOmitted(item); changed {
				if kept == v {
					kept = value.NewList(slices.Clone(v.Items)...)
				}
				kept.Items[i] = item
			}
		}
		return kept, kept != v
	}
	return v, false
}

// environment returns the current task's, as NAME=value.
func (s *scope) environment() ([]string, error) {
	if len(s.frame.environment)+len(s.task.environment) == 0 {
		return nil, nil
	}
	merged := &value.Dict{}
	for _, e := range extend(s.frame.environment, s.task.environment) {
		v, err := s.keyword(e)
		if err != nil {
			return nil, err
		}
		for _, item := range itemsOf(v) {
			dict, ok := item.(*value.Dict)
			if !ok && value.Truthy(item) {
				s.Warn("could not parse environment value, skipping it: it must be a dictionary")
			}
			for name, setting := range dict.All() {
				if !s.isOmit(setting) {
					merged.Set(name, setting)
				}
			}
		}
	}
	s.inputs = append(s.inputs, merged)
	var settings []string
	for name, setting := range merged.All() {
		settings = append(settings, value.Str(name)+"="+value.Str(setting))
	}
	return settings, nil
}

// keyword evaluates a keyword. It gives nil for one that is unset or omitted.
func (s *scope) keyword(e *expr) (value.Value, error) {
	if e == nil {
		return nil, nil
	}
	v, err := s.templar.Run(e)
	if err != nil || s.isOmit(v) {
		return nil, err
	}
	return v, nil
}

func (s *scope) flag(e *expr, standard bool) (bool, error) {
	return typedKeyword(s, e, module.Bool, standard)
}

func (s *scope) number(e *expr, standard float64) (float64, error) {
	return typedKeyword(s, e, module.Float, standard)
}

func typedKeyword[T bool | float64](s *scope, e *expr, to module.Type, standard T) (T, error) {
	v, err := s.keyword(e)
	if v == nil {
		return standard, err
	}
	converted, err := module.Convert(v, to)
	if err != nil {
		return standard, fmt.Errorf("the keyword value %s is not a valid %s: %w", value.Repr(e.Raw()), to, err)
	}
	return converted.(T), nil
}

func (s *scope) text(e *expr, standard string) (string, error) {
	v, err := s.keyword(e)
	if v == nil {
		return standard, err
	}
	return value.Str(v), nil
}

// label evaluates text that is only shown, and leaves it as written if that fails.
func (s *scope) label(e *expr) string {
	if v, err := s.templar.Run(e); err == nil {
		return s.show(v)
	}
	return value.Str(e.Raw())
}

// itemsOf returns the items of a list, nothing for None, or else the value itself.
func itemsOf(v value.Value) []value.Value {
	if items, ok := value.Items(v); ok || v == nil {
		return items
	}
	return []value.Value{v}
}
