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
	fileParam = module.Param{Name: "file", Type: module.Str, Required: true, Check: value.CheckPath}

	// These have no Run: the runner itself acts on them.
	setFactModule      = &module.Module{Name: builtin + "set_fact", AnyArgs: true, FreeForm: rawParams, CheckMode: true}
	metaModule         = freeForm("meta", module.Param{Name: "free_form"})
	includeTasksModule = freeForm("include_tasks", fileParam)
	bareIncludeModule  = freeForm("include", fileParam)
	importTasksModule  = freeForm("import_tasks", fileParam)
	includeRoleModule  = &module.Module{Name: builtin + "include_role", Params: roleParams, CheckMode: true}
	importRoleModule   = &module.Module{Name: builtin + "import_role", Params: roleParams, CheckMode: true}

	debugModule = &module.Module{Name: builtin + "debug", CheckMode: true, Params: []module.Param{
		{Name: "msg", Nullable: true}, {Name: "var"}, {Name: "verbosity", Type: module.Int},
	}}
	assertModule = &module.Module{Name: builtin + "assert", CheckMode: true, Params: []module.Param{
		{Name: "that", Required: true}, {Name: "fail_msg", Aliases: []string{"msg"}, Default: "Assertion failed"},
		{Name: "success_msg", Default: "All assertions passed"}, {Name: "quiet", Type: module.Bool},
	}}
	includeVarsModule = &module.Module{
		Name: builtin + "include_vars", FreeForm: "file", CheckMode: true, Params: includeVarsParams,
	}
	validateModule = &module.Module{Name: builtin + "validate_argument_spec", CheckMode: true, Params: []module.Param{
		{Name: "argument_spec", Type: module.Dict, Required: true}, {Name: "provided_arguments", Type: module.Dict},
		{Name: "validate_args_context", Type: module.Dict},
	}}

	// controlModules act on the run, and on nothing outside it.
	controlModules []*module.Module
)

// The modules' code refers back to them, which Go allows only from init.
func init() {
	debugModule.Run, assertModule.Run = debug, assert
	includeVarsModule.Run, validateModule.Run = includeVars, validateArguments
	setupParams := []module.Param{
		{Name: "filter", Type: module.List}, {Name: "gather_subset", Type: module.List},
		{Name: "fact_path", Type: module.Path}, {Name: "gather_timeout", Type: module.Int},
		{Name: "parallel", Type: module.Bool},
	}
	controlModules = []*module.Module{
		setFactModule, metaModule, includeTasksModule, bareIncludeModule, importTasksModule,
		includeRoleModule, importRoleModule,
		debugModule, assertModule, includeVarsModule, validateModule,
		{Name: builtin + "fail", CheckMode: true, Run: fail, Params: []module.Param{
			{Name: "msg", Default: "Failed as requested from task"},
		}},
		{Name: builtin + "setup", CheckMode: true, Run: setup, Params: setupParams},
		{Name: builtin + "gather_facts", CheckMode: true, Run: setup, Params: setupParams},
		{Name: builtin + "add_host", CheckMode: true, Run: addHost, AnyArgs: true},
		{Name: builtin + "group_by", CheckMode: true, Run: groupBy, Params: []module.Param{
			{Name: "key", Type: module.Str, Required: true}, {Name: "parents", Type: module.List, Default: "all"},
		}},
		{Name: builtin + "set_stats", CheckMode: true, Run: setStats, Params: []module.Param{
			{Name: "data"}, {Name: "per_host", Default: false}, {Name: "aggregate", Default: true},
		}},
	}
}

// freeForm returns a control module whose one parameter may be given without its name.
func freeForm(name string, param module.Param) *module.Module {
	return &module.Module{Name: builtin + name, Params: []module.Param{param}, FreeForm: param.Name, CheckMode: true}
}

var roleParams = []module.Param{
	{Name: "name", Aliases: []string{"role"}, Type: module.Str, Required: true, Check: value.CheckPath},
	{Name: "tasks_from", Type: module.Str, Check: value.CheckPath},
	{Name: "vars_from", Type: module.Str, Check: value.CheckPath},
	{Name: "defaults_from", Type: module.Str, Check: value.CheckPath},
	{Name: "handlers_from", Type: module.Str, Check: value.CheckPath},
	{Name: "public", Type: module.Bool},
	{Name: "allow_duplicates", Type: module.Bool, Default: true},
	{Name: "rolespec_validate", Type: module.Bool, Default: true},
}

func ownPlugins() Plugins {
	return Plugins{Modules: controlModules, Lookups: ownLookups(), Libraries: []jinja.Library{{Globals: globals()}}}
}

func isControl(m *module.Module) bool { return slices.Contains(controlModules, m) }

// gathersFacts tells the control modules that are real modules in Ansible, whose failures a condition can judge.
func gathersFacts(m *module.Module) bool {
	return m.Name == builtin+"setup" || m.Name == builtin+"gather_facts"
}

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

func (x *executor) setFact(args *value.Dict) outcome {
	done := outcome{facts: value.NewDict(args.Len())}
	for _, entry := range args.Entries() {
		if entry.Key == "cacheable" {
			flag, err := module.Convert(entry.Value, module.Bool)
			if err != nil {
				return broken(module.Failf("cacheable: %w", err))
			}
			done.cacheable = flag == true
			continue
		}
		key, err := x.templar.Template(entry.Key)
		if err != nil {
			return broken(err)
		}
		name, ok := key.(string)
		if !ok {
			name = value.Str(key)
			key = name
		}
		if err := checkVariableName(name); err != nil {
			return refused(err)
		}
		done.facts.Set(key, x.factValue(entry.Value))
	}
	if done.facts.Len() == 0 {
		return refused(errors.New("no key/value pairs provided, at least one is required for set_fact"))
	}
	done.result = value.DictOf("ansible_facts", done.facts, "failed", false, "changed", false)
	return done
}

// factValue makes booleans of the four words that classic templating would leave as text.
func (s *scope) factValue(v value.Value) value.Value {
	if text, ok := value.AsString(v); ok && len(text) <= len("false") && !s.engine.settings.Native {
		switch strings.ToLower(text) {
		case "true", "yes":
			return true
		case "false", "no":
			return false
		}
	}
	return v
}

func (x *executor) meta(args module.Args) outcome {
	action := args.Str("free_form")
	if written, ok := x.task.Args.Dig("free_form").(string); ok && templar.IsTemplate(written) {
		return broken(fmt.Errorf("the action of meta cannot be a template: %s", written))
	}
	done := outcome{result: value.DictOf("changed", false, "msg", action)}
	switch action {
	case "noop", "refresh_inventory", "reset_connection":
	case "clear_host_errors":
		x.clears++
	case "clear_facts":
		x.hostFacts, x.injected, x.gatherAt, x.gathered, x.lacksPython = nil, nil, time.Time{}, false, false
	case "flush_handlers":
		done.flush = true
		if x.frame.handler {
			return broken(errors.New("flush_handlers cannot be used as a handler"))
		}
	case "end_play", "end_host", "end_batch":
		done.next = endPlay
		x.shared.Record.Doubt("the play ended early")
	case "end_role":
		if x.frame.role == nil || x.frame.handler {
			return broken(errors.New("end_role can be used only in a role's tasks"))
		}
		done.next = endRole
		x.shared.Record.Doubt("the role ended early")
	default:
		return broken(fmt.Errorf("invalid meta action requested: %s", action))
	}
	return done
}

func debug(_ context.Context, call *module.Call) (*value.Dict, error) {
	s := call.Task.(*scope)
	expression := call.Args.Value("var")
	msg, hasMsg := call.Args.Get("msg")
	switch {
	case expression != nil && call.Args.Has("msg"):
		return nil, refusedError{errors.New("parameters are mutually exclusive: msg|var")}
	case call.Args.Int("verbosity") > int64(s.options.Verbosity):
		return value.DictOf("skipped_reason", "Verbosity threshold not met.", "skipped", true), nil
	case expression != nil:
		return s.debugVariable(expression)
	case hasMsg:
		return value.DictOf("msg", msg), nil
	}
	return value.DictOf("msg", "Hello world!"), nil
}

func (s *scope) debugVariable(expression value.Value) (*value.Dict, error) {
	const notDefined = "VARIABLE IS NOT DEFINED!"
	text, ok := value.AsString(expression)
	if !ok {
		// Data is no expression, so it names no variable.
		kind := value.TypeName(expression)
		if kind == "list" || kind == "dict" {
			expression = "<class '" + kind + "'>"
		}
		return value.DictOf(expression, notDefined), nil
	}
	source := "{{" + text + "}}"
	if _, isData := expression.(*value.Text); isData && checkVariableName(text) != nil {
		return value.DictOf(expression, value.Unsafe(source)), nil
	} else if templar.IsTemplate(text) {
		source = text
	}
	v, err := s.templar.Template(source)
	if isUndefined(err) {
		v, err = notDefined, nil
	}
	return value.DictOf(expression, v), err
}

func fail(_ context.Context, call *module.Call) (*value.Dict, error) {
	return value.DictOf("failed", true, "msg", call.Args.Value("msg")), nil
}

func assert(_ context.Context, call *module.Call) (*value.Dict, error) {
	s := call.Task.(*scope)
	s.quiet = call.Args.Bool("quiet")
	for _, name := range []string{"fail_msg", "success_msg"} {
		kind := value.TypeName(call.Args.Value(name))
		if kind != "str" && kind != "list" {
			return nil, brokenError{fmt.Errorf("%s must be a string or a list of strings, not a %s", name, kind)}
		}
	}
	conditions := s.task.that
	_, writtenAsList := s.task.Args.Dig("that").(*value.List)
	given := call.Args.Value("that")
	if conditions == nil || !writtenAsList && value.TypeName(given) != "str" {
		conditions = nil
		for _, item := range itemsOf(given) {
			conditions = append(conditions, s.engine.templates.CompileCondition(item, s.task.Position))
		}
	}
	failing, err := s.firstFalse(conditions)
	switch {
	case err != nil:
		return nil, brokenError{err}
	case failing != nil:
		assertion := failing.Raw()
		if !writtenAsList {
			assertion = s.templar.Shown(failing)
		}
		return value.DictOf("failed", true, "evaluated_to", false, "assertion", assertion,
			"msg", call.Args.Value("fail_msg")), nil
	}
	return value.DictOf("msg", call.Args.Value("success_msg")), nil
}

func setStats(_ context.Context, call *module.Call) (*value.Dict, error) {
	s := call.Task.(*scope)
	if s.stats == nil {
		s.stats = &value.Dict{}
	}
	if call.Args.Has("data") && call.Args.Map("data") == nil {
		return nil, module.Failf("The 'data' option needs to be a dictionary/hash")
	}
	// A word that is no boolean counts as false here.
	aggregate, _ := module.ParseBool(call.Args.Value("aggregate"))
	perHost, _ := module.ParseBool(call.Args.Value("per_host"))
	data := &value.Dict{}
	for key, v := range call.Args.Map("data").All() {
		key, err := s.templar.Template(key)
		if err == nil {
			err = checkVariableName(value.Str(key))
		}
		if err != nil {
			return nil, err
		}
		data.Set(key, v)
		if old, ok := s.stats.Lookup(key); ok && aggregate {
			if sum, err := value.Operate(value.Add, old, v); err == nil {
				v = sum
			} else {
				v = mergeHashes(old, v)
			}
		}
		s.stats.Set(key, v)
	}
	stats := value.DictOf("data", data, "per_host", perHost, "aggregate", aggregate)
	return value.DictOf("ansible_stats", stats), nil
}
