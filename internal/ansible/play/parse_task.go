package play

import (
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/keyvalue"
	"github.com/reeve/reeve/internal/ansible/py/pyyaml"
	"github.com/reeve/reeve/internal/ansible/templar"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/spell"
)

// rawParams is the argument that takes text which is not key=value, for a
// module that names no other.
const rawParams = "_raw_params"

var taskKeywords = []string{
	"action", "args", "async", "changed_when", "delay", "failed_when", "listen", "local_action",
	"loop", "loop_control", "poll", "register", "retries", "until",
}

// includeKeywords are all that a dynamic include takes, besides with_*.
var includeKeywords = []string{
	"action", "args", "collections", "debugger", "ignore_errors", "listen", "loop", "loop_control",
	"name", "no_log", "register", "run_once", "tags", "timeout", "vars", "when",
}

func (p *parser) task(t *Task) {
	var actions []pyyaml.Field
	for _, field := range t.Node.Fields {
		if !p.keyword(&t.keywords, field) && !p.taskKeyword(t, field) {
			actions = append(actions, field)
		}
	}
	switch len(actions) {
	case 0:
		p.fail(t.Node, "no module/action detected in task")
	case 1:
		p.action(t, actions[0])
		p.checkTask(t, keyOf(actions[0]))
	default:
		stray := actions[1]
		if p.engine.modules.find(keyOf(stray)) != nil {
			stray = actions[0]
		}
		p.fail(stray.Key, "conflicting action statements: %s, %s%s", keyOf(actions[0]), keyOf(actions[1]),
			spell.Hint(keyOf(stray), slices.Concat(taskKeywords, sharedKeywords, idleKeywords)))
	}
}

// taskKeyword reads a keyword that only tasks have, and reports whether the field is one.
func (p *parser) taskKeyword(t *Task, field pyyaml.Field) bool {
	node := field.Value
	key := keyOf(field)
	switch key {
	case "args":
	case "name":
		t.Name, t.name = textOf(node), p.expr(node)
	case "register":
		t.Register = textOf(node)
		if node.Value != nil {
			if err := checkVariableName(t.Register); err != nil {
				p.fail(node, "Invalid variable name in 'register': %w", err)
			}
		}
	case "until":
		t.until = p.conditions(node)
	case "changed_when":
		t.changedWhen = p.conditions(node)
	case "failed_when":
		t.failedWhen = p.conditions(node)
	case "retries":
		t.retries = p.expr(node)
	case "delay":
		t.delay = p.expr(node)
	case "async":
		t.async = p.expr(node)
	case "poll":
		t.poll = p.expr(node)
	case "listen":
		t.listen = textsOf(node)
	case "loop_control":
		p.loopControl(&t.control, node)
	default:
		lookup, with := strings.CutPrefix(key, "with_")
		if !with && key != "loop" {
			return false
		}
		if t.loop != nil {
			p.fail(field.Key, "duplicate loop in task: %s", key)
		}
		if text, ok := node.Value.(string); ok && with {
			node = &pyyaml.Node{Value: strings.TrimSpace(text), Position: node.Position, Style: node.Style}
		}
		t.loop = p.expr(node)
		if with {
			t.LoopLookup = lookup
			if t.loop == nil {
				p.fail(field.Key, "you must specify a value when using %s", key)
			}
		}
	}
	return true
}

func (p *parser) loopControl(c *loopControl, node *pyyaml.Node) {
	if !isDict(node) {
		p.fail(node, "loop_control must be a dictionary, and cannot be a variable itself")
	}
	for _, field := range node.Fields {
		key := keyOf(field)
		switch key {
		case "loop_var":
			c.loopVar = p.expr(field.Value)
		case "index_var":
			c.indexVar = p.expr(field.Value)
		case "label":
			c.label = p.expr(field.Value)
		case "pause":
			c.pause = p.expr(field.Value)
		case "extended":
			c.extended = p.expr(field.Value)
		case "extended_allitems":
			c.allItems = p.expr(field.Value)
		case "break_when":
			c.breakWhen = p.conditions(field.Value)
		default:
			p.fail(field.Key, "'%s' is not a valid attribute for a LoopControl%s", key,
				spell.Hint(key, []string{
					"loop_var", "index_var", "label", "pause", "extended", "extended_allitems", "break_when",
				}))
		}
	}
}

// action reads the module and its arguments, in any of the ways to write them.
func (p *parser) action(t *Task, field pyyaml.Field) {
	given := field.Value
	var fields []pyyaml.Field
	t.Action = keyOf(field)
	if t.Action == "action" || t.Action == "local_action" {
		if isDict(given) {
			fields = slices.DeleteFunc(slices.Clone(given.Fields), func(f pyyaml.Field) bool {
				return keyOf(f) == "module" || keyOf(f) == "args" && isDict(f.Value)
			})
			nested := given.Get("args")
			if nested != nil {
				fields = append(fields, nested.Fields...)
			}
			given = given.Get("module")
		}
		line := strings.TrimSpace(textOf(given))
		end, _ := keyvalue.WordEnd(line)
		t.Action, given = line[:end], &pyyaml.Node{Value: line[end:], Position: field.Value.Position}
	}
	t.Module = p.engine.modules.find(t.Action)
	if t.Module == nil {
		p.foreign = append(p.foreign, t)
	}
	t.kind = kindOf(t.Module)
	t.imports = t.kind.isImport()
	fields = slices.Concat(p.argsKeyword(t), p.arguments(t, given), fields)
	i := slices.IndexFunc(fields, func(f pyyaml.Field) bool { return keyOf(f) == "apply" })
	if i >= 0 && t.kind.isInclude() {
		t.apply = p.apply(fields[i].Value)
		fields = slices.Delete(fields, i, i+1)
	}
	if t.Module == bareIncludeModule {
		fields = p.takeParams(t, fields)
	}
	args := dictNode(field.Value.Position, fields)
	t.Args, t.args = args.Value.(*value.Dict), p.compile(args)
	if t.Module == assertModule {
		t.that = p.conditions(args.Get("that"))
	}
}

// takeParams makes variables of the further arguments of the old `include`, and returns its own.
func (p *parser) takeParams(t *Task, fields []pyyaml.Field) (own []pyyaml.Field) {
	params := &varSet{}
	for _, field := range fields {
		if t.Module.Param(keyOf(field)) != nil {
			own = append(own, field)
		} else {
			params.Set(keyOf(field), p.compile(field.Value))
		}
	}
	t.vars = overlay(t.vars, params)
	return own
}

func (p *parser) argsKeyword(t *Task) []pyyaml.Field {
	node := t.Node.Get("args")
	if node == nil || node.Value == nil {
		return nil
	}
	if text, ok := node.Value.(string); ok && templar.IsTemplate(text) {
		t.wholeArgs = p.compile(node)
	} else if !isDict(node) {
		p.fail(node, "args must be a dictionary, or a template that gives one")
	}
	return node.Fields
}

func (p *parser) arguments(t *Task, node *pyyaml.Node) []pyyaml.Field {
	text, ok := value.AsString(node.Value)
	if !ok {
		if node.Value != nil && !isDict(node) {
			p.fail(node, "the arguments of %s must be a dictionary or key=value text, not a %s",
				t.Action, value.TypeName(node.Value))
		}
		return node.Fields
	}
	freeForm := ""
	if t.Module != nil {
		freeForm = t.Module.FreeForm
	}
	var takes func(string) bool
	if freeForm != "" && t.kind == kindModule {
		takes = isCommandOption
	}
	pairs, rest, err := keyvalue.Split(text, takes)
	if err != nil {
		p.fail(node, "%w", err)
	}
	switch {
	case rest == "":
	case freeForm != "":
		pairs.Set(freeForm, rest)
	case templar.IsTemplate(rest):
		t.wholeArgs = p.compile(&pyyaml.Node{Value: rest, Position: node.Position})
	case t.Module == nil || t.Module.AnyArgs:
		pairs.Set(rawParams, rest)
	default:
		p.fail(node, "%s takes only key=value arguments, and %q is not one; quote a value that has spaces",
			t.Action, rest)
	}
	var fields []pyyaml.Field
	for key, item := range pairs.All() {
		if _, unsafe := node.Value.(*value.Text); unsafe {
			item = value.MarkUnsafe(item)
		}
		fields = append(fields, fieldAt(node.Position, key, item))
	}
	return fields
}

func (p *parser) apply(node *pyyaml.Node) *keywords {
	if !isDict(node) {
		p.fail(node, "apply must be a dictionary of keywords")
	}
	applied := &keywords{}
	for _, field := range node.Fields {
		if !p.keyword(applied, field) && keyOf(field) != "name" {
			p.unknownKeyword(field, "Block")
		}
	}
	return applied
}

// checkTask refuses what Ansible refuses when it loads an include or import.
func (p *parser) checkTask(t *Task, actionKey string) {
	if !t.kind.isImport() && !t.kind.isInclude() {
		return
	}
	if t.kind.isImport() && t.loop != nil {
		p.fail(t.Node, "you cannot use loops on %s; use %s",
			t.Action, strings.Replace(t.Action, "import", "include", 1))
	}
	named := false
	for key := range t.Args.All() {
		param := t.Module.Param(value.Str(key))
		if param == nil {
			p.fail(t.Node, "Invalid options for %s: %s", t.Action, value.Str(key))
		} else if param.Required {
			named = true
		}
	}
	if !named {
		p.fail(t.Node, "%s needs the argument %s", t.Action, t.Module.Params[0].Name)
	}
	if t.kind.isImport() {
		return
	}
	if t.Module == bareIncludeModule {
		// The old `include` handed its keywords down.
		handed := t.keywords
		handed.when, handed.vars = nil, nil
		t.apply = &handed
		return
	}
	for _, field := range t.Node.Fields {
		key := keyOf(field)
		if key != actionKey && !slices.Contains(includeKeywords, key) && !strings.HasPrefix(key, "with_") {
			p.fail(field.Key, "'%s' is not a valid attribute for %s; put it under apply, or on a block", key, t.Action)
		}
	}
}
