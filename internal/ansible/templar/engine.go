// Package templar is Ansible's templating before version 2.19, over package
// jinja: which strings are templates, when text turns back into a list, dict or
// boolean, how variables that hold templates are read, and what stays unsafe.
//
// An [Engine] compiles values, conditions and files, once, for every run to
// share. A [Templar] belongs to one run and evaluates them against its variables.
package templar

import (
	"sync"

	"github.com/reeve/reeve/internal/ansible/jinja"
)

// Options set up an [Engine].
type Options struct {
	// Libraries are laid over Jinja's own filters, tests and globals.
	Libraries []jinja.Library
	// Native is Ansible's jinja2_native.
	Native bool
	// Extensions is Ansible's jinja2_extensions, such as "jinja2.ext.do".
	// Only do and loopcontrols have an effect.
	Extensions []string
}

// Engine compiles templates. It is safe for concurrent use.
type Engine struct {
	env              *jinja.Environment
	native           bool
	do, loopControls bool

	// met holds the templates that were first met in a run, such as a lookup's terms.
	met struct {
		sync.RWMutex
		scripts map[metKey]*script
		bytes   int
	}
}

type metKey struct {
	text      string
	condition bool
}

// The cache of templates met in runs starts afresh when their text passes
// metBytes, counting each as metOverhead more than its length.
const (
	metBytes    = 1 << 20
	metOverhead = 128
)

// New returns an engine.
func New(options Options) *Engine {
	e := &Engine{env: jinja.NewEnvironment(options.Libraries...), native: options.Native}
	for _, extension := range options.Extensions {
		switch extension {
		case "jinja2.ext.do", "jinja2.ext.ExprStmtExtension":
			e.do = true
		case "jinja2.ext.loopcontrols", "jinja2.ext.LoopControlExtension":
			e.loopControls = true
		}
	}
	return e
}

// Environment returns the filters, tests and globals.
func (e *Engine) Environment() *jinja.Environment { return e.env }

func (e *Engine) meet(key metKey) *script {
	e.met.RLock()
	s := e.met.scripts[key]
	e.met.RUnlock()
	if s != nil {
		return s
	}
	s = e.inline(jinja.Source{Text: key.text}, key.condition)
	e.met.Lock()
	defer e.met.Unlock()
	cost := len(key.text) + metOverhead
	e.met.bytes += cost
	if e.met.bytes > metBytes || e.met.scripts == nil {
		e.met.scripts, e.met.bytes = map[metKey]*script{}, cost
	}
	e.met.scripts[key] = s
	return s
}
