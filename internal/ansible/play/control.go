package play

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/templar"
	"github.com/reeve/reeve/internal/ansible/value"
)

const builtin = "ansible.builtin."

var (
	fileParams = []module.Param{{Name: "file", Type: module.Str, Required: true}}

	// These have no Run: the runner itself acts on them.
	setFactModule      = &module.Module{Name: builtin + "set_fact", AnyArgs: true, FreeForm: rawParams, CheckMode: true}
	metaModule         = &module.Module{Name: builtin + "meta", Params: []module.Param{{Name: "free_form"}}, FreeForm: "free_form", CheckMode: true}
	includeTasksModule = &module.Module{Name: builtin + "include_tasks", Params: fileParams, FreeForm: "file", CheckMode: true}
	bareIncludeModule  = &module.Module{Name: builtin + "include", Params: fileParams, FreeForm: "file", CheckMode: true}
	importTasksModule  = &module.Module{Name: builtin + "import_tasks", Params: fileParams, FreeForm: "file", CheckMode: true}
	includeRoleModule  = &module.Module{Name: builtin + "include_role", Params: roleParams(false), CheckMode: true}
	importRoleModule   = &module.Module{Name: builtin + "import_role", Params: roleParams(true), CheckMode: true}

	debugModule = &module.Module{Name: builtin + "debug", CheckMode: true, Params: []module.Param{
		{Name: "msg"}, {Name: "var"}, {Name: "verbosity", Type: module.Int},
	}}
	assertModule = &module.Module{Name: builtin + "assert", CheckMode: true, Params: []module.Param{
		{Name: "that", Required: true}, {Name: "fail_msg", Aliases: []string{"msg"}, Default: "Assertion failed"},
		{Name: "success_msg", Default: "All assertions passed"}, {Name: "quiet", Type: module.Bool},
	}}
	includeVarsModule = &module.Module{Name: builtin + "include_vars", FreeForm: "file", CheckMode: true, Params: includeVarsParams}
	validateModule    = &module.Module{Name: builtin + "validate_argument_spec", CheckMode: true, Params: []module.Param{
		{Name: "argument_spec", Type: module.Dict, Required: true}, {Name: "provided_arguments", Type: module.Dict}, {Name: "validate_args_context", Type: module.Dict},
	}}

	// controlModules act on the run, and on nothing outside it.
	controlModules []*module.Module
)

// The modules' code refers back to them, which Go allows only from init.
func init() {
	debugModule.Run, assertModule.Run, includeVarsModule.Run, validateModule.Run = debug, assert, includeVars, validateArguments
	setupParams := []module.Param{
		{Name: "filter", Type: module.List}, {Name: "gather_subset"}, {Name: "gather_timeout"}, {Name: "fact_path"}, {Name: "parallel"},
	}
	controlModules = []*module.Module{
		setFactModule, metaModule, includeTasksModule, bareIncludeModule, importTasksModule, includeRoleModule, importRoleModule,
		debugModule, assertModule, includeVarsModule, validateModule,
		{Name: builtin + "fail", CheckMode: true, Run: fail, Params: []module.Param{{Name: "msg", Default: "Failed as requested from task"}}},
		{Name: builtin + "setup", CheckMode: true, Run: setup, Params: setupParams},
		{Name: builtin + "gather_facts", CheckMode: true, Run: setup, Params: setupParams},
		{Name: builtin + "add_host", CheckMode: true, Run: addHost, AnyArgs: true},
		{Name: builtin + "group_by", CheckMode: true, Run: groupBy, Params: []module.Param{
			{Name: "key", Type: module.Str, Required: true}, {Name: "parents", Type: module.List, Default: "all"},
		}},
		{Name: builtin + "set_stats", CheckMode: true, Run: setStats, Params: []module.Param{
			{Name: "data", Type: module.Dict}, {Name: "per_host", Type: module.Bool, Default: false}, {Name: "aggregate", Type: module.Bool, Default: true},
		}},
	}
}

func roleParams(public bool) []module.Param {
	return []module.Param{
		{Name: "name", Aliases: []string{"role"}, Type: module.Str, Required: true},
		{Name: "tasks_from", Type: module.Str}, {Name: "vars_from", Type: module.Str},
		{Name: "defaults_from", Type: module.Str}, {Name: "handlers_from", Type: module.Str},
		{Name: "public", Type: module.Bool, Default: public},
		{Name: "allow_duplicates", Type: module.Bool, Default: true},
		{Name: "rolespec_validate", Type: module.Bool, Default: true},
	}
}

func ownPlugins() Plugins {
	return Plugins{Modules: controlModules, Lookups: ownLookups(), Libraries: []jinja.Library{{Globals: globals()}}}
}

func isControl(m *module.Module) bool { return slices.Contains(controlModules, m) }

func kindOf(m *module.Module) kind {
	switch m {
	case setFactModule:
		return kindSetFact
	case includeVarsModule:
		return kindIncludeVars
	case metaModule:
		return kindMeta
	case includeTasksModule, bareIncludeModule:
		return kindIncludeTasks
	case includeRoleModule:
		return kindIncludeRole
	case importTasksModule:
		return kindImportTasks
	case importRoleModule:
		return kindImportRole
	}
	return kindModule
}

func (r *run) setFact(args *value.Dict) outcome {
	done := outcome{facts: value.NewDict(args.Len())}
	for _, entry := range args.Entries() {
		if entry.Key == "cacheable" {
			done.cacheable, _ = module.ParseBool(entry.Value)
			continue
		}
		key, err := r.templar.Template(entry.Key)
		if err != nil {
			return broken(err)
		}
		name, ok := key.(string)
		if !ok {
			name = value.Str(key)
			key = name
		}
		if err := checkVariableName(name); err != nil {
			return broken(err)
		}
		done.facts.Set(key, r.factValue(entry.Value))
	}
	if done.facts.Len() == 0 {
		return broken(errors.New("no key/value pairs provided, at least one is required for set_fact"))
	}
	done.result = value.DictOf("ansible_facts", done.facts, "failed", false, "changed", false)
	return done
}

// factValue makes booleans of the four words that classic templating would leave as text.
func (r *run) factValue(v value.Value) value.Value {
	if text, ok := value.AsString(v); ok && len(text) <= len("false") && !r.engine.settings.Native {
		switch strings.ToLower(text) {
		case "true", "yes":
			return true
		case "false", "no":
			return false
		}
	}
	return v
}

func (r *run) meta(args module.Args) outcome {
	action := args.Str("free_form")
	if written, ok := r.task.Args.Dig("free_form").(string); ok && templar.IsTemplate(written) {
		return broken(fmt.Errorf("the action of meta cannot be a template: %s", written))
	}
	done := outcome{result: value.DictOf("changed", false, "msg", action)}
	switch action {
	case "noop", "refresh_inventory", "reset_connection", "clear_host_errors":
	case "clear_facts":
		r.hostFacts, r.injected, r.gatherAt, r.gathered = nil, nil, time.Time{}, false
	case "flush_handlers":
		if done.flush = true; r.frame.handler {
			return broken(errors.New("flush_handlers cannot be used as a handler"))
		}
	case "end_play", "end_host", "end_batch":
		done.next = endPlay
	case "end_role":
		if done.next = endRole; r.frame.role == nil || r.frame.handler {
			return broken(errors.New("end_role can be used only in a role's tasks"))
		}
	default:
		return broken(fmt.Errorf("invalid meta action requested: %s", action))
	}
	return done
}

func debug(_ context.Context, call *module.Call) (*value.Dict, error) {
	r := call.Task.(*run)
	expression := call.Args.Value("var")
	_, hasMsg := r.task.Args.Get("msg")
	switch {
	case expression != nil && call.Args.Has("msg"):
		return nil, brokenError{errors.New("parameters are mutually exclusive: msg|var")}
	case call.Args.Int("verbosity") > int64(r.options.Verbosity):
		return value.DictOf("skipped_reason", "Verbosity threshold not met.", "skipped", true), nil
	case expression != nil:
		return r.debugVariable(expression)
	case call.Args.Has("msg") || hasMsg && r.task.Args.Dig("msg") == nil:
		return value.DictOf("msg", call.Args.Value("msg")), nil
	}
	return value.DictOf("msg", "Hello world!"), nil
}

func (r *run) debugVariable(expression value.Value) (*value.Dict, error) {
	const notDefined = "VARIABLE IS NOT DEFINED!"
	text, ok := value.AsString(expression)
	if !ok {
		// Data is no expression, so it names no variable.
		if kind := value.TypeName(expression); kind == "list" || kind == "dict" {
			expression = "<class '" + kind + "'>"
		}
		return value.DictOf(expression, notDefined), nil
	}
	source := "{{" + text + "}}"
	if _, isData := expression.(*value.Text); isData && checkVariableName(text) != nil {
		return nil, errors.New("var is marked as unsafe, and cannot be evaluated: write the expression without {{ }}")
	} else if templar.IsTemplate(text) {
		source = text
	}
	v, err := r.templar.Template(source)
	if isUndefined(err) {
		v, err = notDefined, nil
	}
	return value.DictOf(expression, v), err
}

func fail(_ context.Context, call *module.Call) (*value.Dict, error) {
	return value.DictOf("failed", true, "msg", call.Args.Value("msg")), nil
}

func assert(_ context.Context, call *module.Call) (*value.Dict, error) {
	r := call.Task.(*run)
	r.quiet = call.Args.Bool("quiet")
	for _, name := range []string{"fail_msg", "success_msg"} {
		if kind := value.TypeName(call.Args.Value(name)); kind != "str" && kind != "list" {
			return nil, brokenError{fmt.Errorf("%s must be a string or a list of strings, not a %s", name, kind)}
		}
	}
	conditions := r.task.that
	_, writtenAsList := r.task.Args.Dig("that").(*value.List)
	if given := call.Args.Value("that"); conditions == nil || !writtenAsList && value.TypeName(given) != "str" {
		conditions = nil
		for _, item := range itemsOf(given) {
			conditions = append(conditions, r.engine.templates.CompileCondition(item, r.task.Position))
		}
	}
	failing, err := r.firstFalse(conditions)
	switch {
	case err != nil:
		return nil, brokenError{err}
	case failing != nil:
		assertion := failing.Raw()
		if !writtenAsList {
			assertion = r.templar.Shown(failing)
		}
		return value.DictOf("failed", true, "evaluated_to", false, "assertion", assertion, "msg", call.Args.Value("fail_msg")), nil
	}
	return value.DictOf("msg", call.Args.Value("success_msg")), nil
}

func setStats(_ context.Context, call *module.Call) (*value.Dict, error) {
	r := call.Task.(*run)
	if r.result.Stats == nil {
		r.result.Stats = &value.Dict{}
	}
	data := &value.Dict{}
	for key, v := range call.Args.Map("data").All() {
		key, err := r.templar.Template(key)
		if err == nil {
			err = checkVariableName(value.Str(key))
		}
		if err != nil {
			return nil, err
		}
		data.Set(key, v)
		if old, ok := r.result.Stats.Lookup(key); ok && call.Args.Bool("aggregate") {
			if sum, err := value.Operate(value.Add, old, v); err == nil {
				v = sum
			} else {
				v = mergeHashes(old, v)
			}
		}
		r.result.Stats.Set(key, v)
	}
	stats := value.DictOf("data", data, "per_host", call.Args.Value("per_host"), "aggregate", call.Args.Value("aggregate"))
	return value.DictOf("ansible_stats", stats), nil
}
