package play

import (
	"crypto/rand"
	"path/filepath"
	"strings"
	"sync"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/templar"
	"github.com/reeve/reeve/internal/ansible/value"
)

// Engine loads and runs the roles and playbooks of one project.
type Engine struct {
	settings  Settings
	templates *templar.Engine
	modules   registry[module.Module]
	lookups   registry[module.Lookup]
	fallback  Fallback
	shadows   shadows
	repeats   repeats
	// keywords are those that the settings give to every play.
	keywords keywords
	// omit is the value of the variable omit, which no resource can guess.
	omit      value.Value
	inventory func() (*declared, error)

	project       project
	dataFiles     parsedFiles[string, string]
	playbooks     parsedFiles[string, []*play]
	taskFiles     parsedFiles[string, *taskFile]
	varsFiles     parsedFiles[string, *varSet]
	templateFiles parsedFiles[string, *templar.File]
	roles         memo[roleRequest, loadedRole]
	uses          memo[useKey, *roleUse]
	found         memo[search, found]
	decrypted     memo[string, string]
}

const omitPrefix, omitDigits = "__omit_place_holder__", 40

// NewEngine returns an engine with the control modules and the given plugins.
// Of two plugins with one name the later wins.
func NewEngine(settings Settings, plugins ...Plugins) *Engine {
	if root, err := filepath.Abs(settings.Root); err == nil {
		settings.Root = root
	}
	e := &Engine{
		settings: settings,
		modules:  registry[module.Module]{},
		lookups:  registry[module.Lookup]{},
		omit:     omitPrefix + strings.ToLower(rand.Text() + rand.Text())[:omitDigits],
	}
	e.inventory = sync.OnceValues(e.loadInventory)
	e.project.keyring = settings.Vault
	e.project.add(settings.Root)
	e.dataFiles.followEdits, e.varsFiles.followEdits, e.templateFiles.followEdits = true, true, true
	var libraries []jinja.Library
	for _, set := range append([]Plugins{ownPlugins()}, plugins...) {
		for _, m := range set.Modules {
			e.modules.add(m, m.Name, m.Aliases)
		}
		for _, lookup := range set.Lookups {
			e.lookups.add(lookup, lookup.Name, lookup.Aliases)
		}
		libraries = append(libraries, set.Libraries...)
		if set.Fallback != nil {
			e.fallback = set.Fallback
		}
	}
	e.templates = templar.New(templar.Options{
		Libraries: libraries, Native: settings.Native, Extensions: settings.Extensions,
	})
	e.keywords = e.settingsAsKeywords()
	return e
}

// Close ends the processes that the engine keeps. Runs that are under way can still finish.
func (e *Engine) Close() {
	if e.fallback != nil {
		e.fallback.Close()
	}
}

// Freeze keeps each template and file of variables as it was first read. It is for a
// program that watches the files itself, and makes a new engine once an edit has proved sound.
func (e *Engine) Freeze() { e.project.frozen.Store(true) }

// Settings returns those that the engine was made with.
func (e *Engine) Settings() Settings { return e.settings }

// Templates returns the engine's templating, which lists its filters and tests.
func (e *Engine) Templates() *templar.Engine { return e.templates }

// Module returns the native module that a name means, or nil.
func (e *Engine) Module(name string) *module.Module { return e.modules.find(name) }

// Lookup returns the native lookup that a name means, or nil.
func (e *Engine) Lookup(name string) *module.Lookup { return e.lookups.find(name) }

// ModuleNames returns every name of a native module, short and full, in order.
func (e *Engine) ModuleNames() []string { return e.modules.names() }

// LookupNames returns every name of a native lookup, short and full, in order.
func (e *Engine) LookupNames() []string { return e.lookups.names() }

// Plan is a playbook that is parsed when first needed.
type Plan struct {
	engine *Engine
	plays  func() ([]*play, error)
}

// Playbook returns the plan of a playbook file.
func (e *Engine) Playbook(path string) *Plan {
	path = under(e.settings.Root, path)
	e.project.add(filepath.Dir(path))
	return &Plan{engine: e, plays: func() ([]*play, error) { return e.playbook(path) }}
}

// PlaybookText is [Engine.Playbook] for a playbook that has been read already.
func (e *Engine) PlaybookText(path string, text []byte) *Plan {
	path = under(e.settings.Root, path)
	e.project.add(filepath.Dir(path))
	return &Plan{engine: e, plays: sync.OnceValues(func() ([]*play, error) { return e.parsePlaybook(path, text) })}
}

// Role returns the plan of one play on localhost with the role in a directory.
// The directory's parent is searched for other roles.
func (e *Engine) Role(dir string) *Plan {
	dir = under(e.settings.Root, dir)
	at := value.Position{File: dir}
	plays := []*play{{
		position: at,
		dir:      e.settings.Root,
		rolesDir: filepath.Dir(dir),
		hosts:    e.templates.Compile(localhost, at),
		roles:    []*roleEntry{{position: at, name: e.templates.Compile(value.Unsafe(dir), at)}},
	}}
	return &Plan{engine: e, plays: sync.OnceValues(func() (_ []*play, err error) {
		plays[0].hostVars, err = e.localLayers()
		return plays, err
	})}
}

// TemplateFile returns the template at a path.
func (e *Engine) TemplateFile(path string) (*templar.File, error) { return e.templateFile(path, false) }

// TaskFile returns the tasks at a path, for a file that no plan reaches.
func (e *Engine) TaskFile(path string) ([]*Task, error) {
	file, err := e.taskFile(path, false)
	if err != nil {
		return nil, err
	}
	return file.tasks, nil
}

// VarsFile returns the variables in the file at a path.
func (e *Engine) VarsFile(path string) (map[string]*templar.Program, error) {
	vars, err := e.varsFile(path, false)
	return (&Task{keywords: keywords{vars: vars}}).Vars(), err
}
