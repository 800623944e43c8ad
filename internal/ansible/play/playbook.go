package play

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/py/pyyaml"
	"github.com/reeve/reeve/internal/ansible/value"
)

// play is a parsed play, or an import_playbook.
type play struct {
	keywords
	position value.Position
	// dir holds the playbook.
	dir string
	// rolesDir, if set, is searched for roles too.
	rolesDir string
	// imported names the playbook that this entry stands for, if it is an import.
	imported *expr

	name, hosts, gatherFacts, forceHandlers *expr
	gatherSubset, factPath                  *expr
	varsFiles                               []*expr
	roles                                   []*roleEntry
	preTasks, tasks, postTasks, handlers    []*Task
	foreign                                 []*Task
	// hostVars are from the inventory, and the group_vars and host_vars beside the playbook, weakest first.
	hostVars []*varSet
}

// idlePlayKeywords change nothing when the only host is the local one.
var idlePlayKeywords = []string{"gather_timeout", "max_fail_percentage", "order", "serial", "strategy", "user"}

func (e *Engine) playbook(path string) ([]*play, error) {
	return e.playbooks.load(&e.project, path, path, false, func(data []byte) ([]*play, error) {
		return e.parsePlaybook(path, data)
	})
}

func (e *Engine) parsePlaybook(path string, data []byte) ([]*play, error) {
	node, err := e.parse(path, data)
	if err != nil {
		return nil, err
	}
	if len(node.Items) == 0 {
		return nil, value.Position{File: path,
			Line: 1}.Errorf("a playbook must be a list of plays, each beginning with \"- hosts:\"")
	}
	e.noteShadows(filepath.Dir(path))
	hostVars, err := e.localLayers(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	p := e.parser(path)
	var plays []*play
	for _, item := range node.Items {
		parsed := p.play(item)
		parsed.hostVars = hostVars
		plays = append(plays, parsed)
	}
	return plays, p.err
}

func (p *parser) play(node *pyyaml.Node) *play {
	parsed := &play{position: node.Position, dir: p.dir}
	if !isDict(node) {
		p.fail(node, "a play must be a dictionary, and this is a %s", value.TypeName(node.Value))
	}
	for _, field := range node.Fields {
		if !p.playKeyword(parsed, field) && !p.keyword(&parsed.keywords, field) {
			p.unknownKeyword(field,
				"Play", "hosts", "gather_facts", "vars_files", "roles", "pre_tasks", "tasks", "post_tasks", "handlers")
		}
	}
	switch {
	case parsed.imported != nil:
	case parsed.hosts == nil:
		p.fail(node, "the field 'hosts' is required but was not set; write `hosts: localhost`")
	case node.Get("when") != nil:
		p.fail(node.Get("when"), "'when' is not a valid attribute for a Play")
	}
	parsed.foreign, p.foreign = p.foreign, nil
	return parsed
}

func (p *parser) playKeyword(parsed *play, field pyyaml.Field) bool {
	node := field.Value
	key := keyOf(field)
	switch strings.TrimPrefix(key, "ansible.builtin.") {
	case "import_playbook":
		parsed.imported = p.expr(node)
	case "name":
		parsed.name = p.expr(node)
	case "hosts":
		parsed.hosts = p.expr(node)
	case "gather_facts":
		parsed.gatherFacts = p.expr(node)
	case "force_handlers":
		parsed.forceHandlers = p.expr(node)
	case "vars_files":
		parsed.varsFiles = p.exprs(node)
	case "vars_prompt":
		if value.Truthy(node.Value) {
			p.fail(field.Key, "vars_prompt is not supported: nobody is there to answer; pass the values as extra vars")
		}
	case "gather_subset":
		parsed.gatherSubset = p.expr(node)
	case "fact_path":
		parsed.factPath = p.expr(node)
	case "roles":
		parsed.roles = p.roleEntries(node)
	case "pre_tasks":
		parsed.preTasks = p.tasks(node)
	case "tasks":
		parsed.tasks = p.tasks(node)
	case "post_tasks":
		parsed.postTasks = p.tasks(node)
	case "handlers":
		parsed.handlers = p.tasks(node)
	default:
		return slices.Contains(idlePlayKeywords, key)
	}
	return true
}

// roleEntry is an item of a play's roles or of a role's dependencies.
type roleEntry struct {
	keywords
	position value.Position
	name     *expr
	params   *varSet
	// identity is equal for the entries of one role that Ansible runs only once.
	identity string
}

func (p *parser) roleEntries(node *pyyaml.Node) []*roleEntry {
	if node != nil && node.Value != nil && !isList(node) {
		p.fail(node, "expected a list of roles, and found a %s", value.TypeName(node.Value))
	}
	var entries []*roleEntry
	for _, item := range oneOrMany(node) {
		entries = append(entries, p.roleEntry(item))
	}
	return entries
}

func (p *parser) roleEntry(node *pyyaml.Node) *roleEntry {
	entry := &roleEntry{position: node.Position, params: &varSet{}}
	if !isDict(node) {
		entry.name = p.compile(node)
		return entry
	}
	var traits []string
	for _, field := range node.Fields {
		key := keyOf(field)
		switch {
		case key == "role" || key == "name" && node.Get("role") == nil:
			entry.name = p.compile(field.Value)
			continue
		case key == "name":
			continue
		case !p.keyword(&entry.keywords, field):
			entry.params.Set(key, p.compile(field.Value))
		case key != "when" && key != "tags" && key != "vars":
			continue
		}
		traits = append(traits, key+"="+value.Repr(field.Value.Value))
	}
	if entry.name == nil {
		p.fail(node, "a role's entry must have the key 'role' or 'name'")
	}
	slices.Sort(traits)
	entry.identity = strings.Join(traits, "\n")
	return entry
}
