package play

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/py/pyyaml"
	"github.com/reeve/reeve/internal/ansible/templar"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/spell"
)

// parser turns the YAML of one file into tasks. It keeps the first fault and
// carries on, so that its methods need not return errors.
type parser struct {
	engine  *Engine
	dir     string
	err     error
	foreign []*Task
}

func (e *Engine) parser(path string) *parser { return &parser{engine: e, dir: filepath.Dir(path)} }

func (p *parser) fail(at *pyyaml.Node, format string, args ...any) {
	if p.err == nil {
		p.err = at.Position.Errorf(format, args...)
	}
}

// taskFile returns the tasks of a file.
func (e *Engine) taskFile(path string, recheck bool) (*taskFile, error) {
	return e.taskFiles.load(&e.project, path, path, recheck, func(data []byte) (*taskFile, error) {
		node, err := e.parse(path, data)
		if err != nil {
			return nil, err
		}
		p := e.parser(path)
		tasks := p.tasks(node)
		return &taskFile{tasks: tasks, foreign: p.foreign}, p.err
	})
}

func (p *parser) tasks(node *pyyaml.Node) []*Task {
	if node == nil || !value.Truthy(node.Value) {
		return nil
	}
	if !isList(node) {
		p.fail(node, "expected a list of tasks, and found a %s; begin each task with \"- \"",
			value.TypeName(node.Value))
		return nil
	}
	tasks := make([]*Task, 0, len(node.Items))
	for _, item := range node.Items {
		if item.Value == nil {
			continue
		}
		if !isDict(item) {
			p.fail(item, "a task must be a dictionary, and this is a %s", value.TypeName(item.Value))
			continue
		}
		task := &Task{Position: item.Position, Node: item, dir: p.dir}
		if item.Get("block") != nil || item.Get("rescue") != nil || item.Get("always") != nil {
			p.block(task)
		} else {
			p.task(task)
		}
		tasks = append(tasks, task)
	}
	return tasks
}

func (p *parser) block(t *Task) {
	t.kind = kindBlock
	for _, field := range t.Node.Fields {
		key := keyOf(field)
		switch key {
		case "name":
			t.Name = textOf(field.Value)
		case "block":
			t.Block = p.tasks(field.Value)
			if field.Value.Value == nil {
				p.fail(field.Key, "block must hold a list of tasks; is the indentation right?")
			}
		case "rescue":
			t.Rescue = p.tasks(field.Value)
		case "always":
			t.Always = p.tasks(field.Value)
		default:
			if !p.keyword(&t.keywords, field) {
				p.unknownKeyword(field, "Block", "block", "rescue", "always")
			}
		}
	}
	if len(t.Block) == 0 && len(t.Rescue)+len(t.Always) > 0 {
		p.fail(t.Node, "'rescue' and 'always' cannot be used without 'block'")
	}
	t.imports = slices.ContainsFunc(slices.Concat(t.Block, t.Rescue, t.Always), func(inner *Task) bool {
		return inner.imports
	})
}

// sharedKeywords are those that tasks, blocks, roles and plays all take, and
// that mean something on one local host.
var sharedKeywords = []string{
	"name", "when", "tags", "vars", "environment", "module_defaults", "collections", "ignore_errors",
	"no_log", "check_mode", "diff", "timeout", "notify", "become", "delegate_to",
}

// idleKeywords change nothing when the only host is the local one.
var idleKeywords = []string{
	"any_errors_fatal", "become_exe", "become_flags", "become_method", "become_user", "connection", "debugger",
	"delegate_facts", "ignore_unreachable", "port", "remote_user", "run_once", "throttle",
}

// keyword reads a field into k, and reports whether it is one of the shared keywords.
func (p *parser) keyword(k *keywords, field pyyaml.Field) bool {
	node := field.Value
	key := keyOf(field)
	switch key {
	case "when":
		k.when = p.conditions(node)
	case "tags":
		k.tags = p.tags(node)
	case "vars":
		k.vars = p.vars(node)
	case "environment":
		k.environment = p.exprs(node)
	case "module_defaults":
		k.moduleDefaults = p.moduleDefaults(node)
	case "collections":
		k.collections = textsOf(node)
	case "ignore_errors":
		k.ignoreErrors = p.expr(node)
	case "no_log":
		k.noLog = p.expr(node)
	case "check_mode":
		k.checkMode = p.expr(node)
	case "diff":
		k.diff = p.expr(node)
	case "timeout":
		k.timeout = p.expr(node)
	case "notify":
		k.notify = p.expr(node)
	case "become":
		k.become = p.expr(node)
	case "delegate_to":
		k.delegateTo = p.expr(node)
	default:
		return slices.Contains(idleKeywords, key)
	}
	return true
}

func (p *parser) unknownKeyword(field pyyaml.Field, of string, own ...string) {
	key := keyOf(field)
	p.fail(field.Key, "'%s' is not a valid attribute for a %s%s",
		key, of, spell.Hint(key, slices.Concat(own, sharedKeywords, idleKeywords)))
}

func (p *parser) compile(node *pyyaml.Node) *expr { return p.engine.templates.CompileNode(node) }

// expr returns nil for a null, which leaves a keyword unset.
func (p *parser) expr(node *pyyaml.Node) *expr {
	if node == nil || node.Value == nil {
		return nil
	}
	return p.compile(node)
}

func (p *parser) exprs(node *pyyaml.Node) []*expr {
	var exprs []*expr
	for _, item := range oneOrMany(node) {
		exprs = append(exprs, p.compile(item))
	}
	return exprs
}

func (p *parser) conditions(node *pyyaml.Node) []*condition {
	var conditions []*condition
	for _, item := range oneOrMany(node) {
		conditions = append(conditions, p.engine.templates.CompileConditionNode(item))
	}
	return conditions
}

func (p *parser) tags(node *pyyaml.Node) []*expr {
	if node.Value == nil {
		p.fail(node, "tags must be specified as a list")
	}
	text, ok := node.Value.(string)
	if !ok || templar.IsTemplate(text) {
		return p.exprs(node)
	}
	var tags []*expr
	for tag := range strings.SplitSeq(text, ",") {
		tags = append(tags, p.engine.templates.Compile(strings.TrimSpace(tag), node.Position))
	}
	return tags
}

// moduleDefaults returns each entry as a dict of its own, so that only those
// of the module at hand are templated.
func (p *parser) moduleDefaults(node *pyyaml.Node) []*expr {
	var entries []*expr
	for _, item := range oneOrMany(node) {
		if !isDict(item) {
			p.fail(item, "module_defaults must be a dictionary or a list of them, keyed by module or group")
		}
		for _, field := range item.Fields {
			entries = append(entries, p.compile(dictNode(field.Key.Position, []pyyaml.Field{field})))
		}
	}
	return entries
}

func (p *parser) vars(node *pyyaml.Node) *varSet {
	vars := &varSet{}
	for _, item := range oneOrMany(node) {
		if !isDict(item) {
			p.fail(item, "vars must be a dictionary, and this is a %s", value.TypeName(item.Value))
		}
		for _, field := range item.Fields {
			if err := checkVariableName(keyOf(field)); err != nil {
				p.fail(field.Key, "%w", err)
			}
			vars.Set(keyOf(field), p.compile(field.Value))
		}
	}
	return vars
}

func keyOf(field pyyaml.Field) string { return value.Str(field.Key.Value) }

func isDict(node *pyyaml.Node) bool {
	_, ok := node.Value.(*value.Dict)
	return ok
}

func isList(node *pyyaml.Node) bool {
	_, ok := node.Value.(*value.List)
	return ok
}

// oneOrMany returns the items of a list, nothing for a null, or else the node itself.
func oneOrMany(node *pyyaml.Node) []*pyyaml.Node {
	switch {
	case node == nil || node.Value == nil:
		return nil
	case isList(node):
		return node.Items
	}
	return []*pyyaml.Node{node}
}

func textOf(node *pyyaml.Node) string {
	if node == nil || node.Value == nil {
		return ""
	}
	return value.Str(node.Value)
}

func textsOf(node *pyyaml.Node) []string {
	var texts []string
	for _, item := range oneOrMany(node) {
		texts = append(texts, textOf(item))
	}
	return texts
}

// dictNode returns the dict of some fields. Of two with one key the later wins.
func dictNode(at value.Position, fields []pyyaml.Field) *pyyaml.Node {
	dict := value.NewDict(len(fields))
	node := &pyyaml.Node{Value: dict, Position: at}
	for _, field := range fields {
		dict.Set(field.Key.Value, field.Value.Value)
		if dict.Len() > len(node.Fields) {
			node.Fields = append(node.Fields, field)
		} else {
			node.Fields[slices.IndexFunc(node.Fields,
				func(f pyyaml.Field) bool { return value.Equal(f.Key.Value, field.Key.Value) })] = field
		}
	}
	return node
}

func fieldAt(at value.Position, key, v value.Value) pyyaml.Field {
	return pyyaml.Field{Key: &pyyaml.Node{Value: key, Position: at}, Value: &pyyaml.Node{Value: v, Position: at}}
}
