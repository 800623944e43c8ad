package templar

import (
	"sync"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/value"
)

// File is a template file. It is parsed once for each syntax that it is used
// with, and runs may share it.
type File struct {
	engine     *Engine
	path, text string
	// usual is the script for the default syntax.
	usual *script

	mutex   sync.Mutex
	scripts map[jinja.Syntax]*script
}

// NewFile returns the template with the given text. The path is for messages.
func (e *Engine) NewFile(path, text string) *File {
	f := &File{engine: e, path: path, text: text}
	f.usual = f.newScript(jinja.Syntax{})
	return f
}

// Path returns the path that the file was made with.
func (f *File) Path() string { return f.path }

// Source returns the text that the file was made with.
func (f *File) Source() string { return f.text }

// List parses the file with the default syntax, or that of its header.
func (f *File) List() (listing Listing) {
	listing.add(f.usual)
	return listing
}

func (f *File) newScript(syntax jinja.Syntax) *script {
	return f.engine.script(jinja.Source{Text: f.text, Start: value.Position{File: f.path, Line: 1}, Syntax: syntax})
}

func (f *File) script(syntax jinja.Syntax) *script {
	syntax.Do, syntax.LoopControls, syntax.LiteralBackslashes = false, false, false
	if syntax == (jinja.Syntax{}) {
		return f.usual
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.scripts == nil {
		f.scripts = map[jinja.Syntax]*script{}
	}
	if f.scripts[syntax] == nil {
		f.scripts[syntax] = f.newScript(syntax)
	}
	return f.scripts[syntax]
}

// included returns the file as another template includes it, with that one's syntax.
func (f *File) included(syntax jinja.Syntax) (*jinja.Template, error) {
	s := f.script(syntax)
	if err := s.compile(); err != nil {
		return nil, err
	}
	return s.template, nil
}

// FileOptions say how to render a [File]. The zero value is as the template module does.
type FileOptions struct {
	Syntax jinja.Syntax
	// Vars lie over the run's variables, also for the variables and lookups that the file uses.
	Vars *value.Dict
	// Include finds the files that it includes, in place of [Host.Include].
	Include func(name string) (*File, error)
	// Lookup follows the template lookup, whose result need not be text.
	// Convert and Native are that lookup's convert_data and jinja2_native.
	Lookup, Convert, Native bool
}

// RenderFile renders a template file.
func (t *Templar) RenderFile(f *File, options FileOptions) (value.Value, error) {
	if options.Vars.Len() > 0 {
		t.overlays = append(t.overlays, options.Vars)
		defer func() { t.overlays = t.overlays[:len(t.overlays)-1] }()
	}
	s := f.script(options.Syntax)
	mode := toText
	if options.Lookup {
		if v, ok := t.scalarVariable(s); ok {
			return t.lookedUp(v, options), nil
		}
		if t.engine.native && options.Native {
			mode = toNative
		} else if options.Convert {
			mode = toData
		}
	}
	var result value.Value = f.text
	if err := s.compile(); err != nil || !options.Lookup || !s.literal {
		if result, _, err = t.render(s, mode, options.Include); err != nil {
			return nil, err
		}
	}
	return t.lookedUp(result, options), nil
}

// lookedUp applies the template lookup's last step. Without convert_data, or under jinja2_native
// unless the lookup asks for it too, even a result that has become data is printed, and stays text.
func (t *Templar) lookedUp(result value.Value, options FileOptions) value.Value {
	if options.Lookup && t.engine.native && !options.Native {
		return jinja.Verbatim(value.StrValue(result))
	}
	if options.Lookup && !options.Convert {
		return value.WithClass(value.StrValue(result), value.Unconverted)
	}
	return result
}
