package play

import (
	"fmt"
	"path/filepath"
	"unicode/utf8"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/templar"
	"github.com/reeve/reeve/internal/ansible/value"
)

// rendering is a template file under way.
type rendering struct {
	// name is as it was asked for, and path where it was found.
	name, path string
	lookup     bool
}

// FindFile implements module.Task.
func (r *run) FindFile(dir, name string) (string, error) {
	if r.searchDir != "" {
		dir = r.searchDir
	}
	return r.engine.find(search{place: r.place(), dir: dir, name: name}, r.wrote)
}

// RenderFile implements module.Task.
func (r *run) RenderFile(name string, vars *value.Dict, o module.TemplateOptions) (value.Value, error) {
	v, err := r.render(name, templar.FileOptions{Vars: vars, Syntax: jinja.Syntax{
		BlockStart: o.BlockStart, BlockEnd: o.BlockEnd, VariableStart: o.VariableStart, VariableEnd: o.VariableEnd,
		CommentStart: o.CommentStart, CommentEnd: o.CommentEnd, NewlineSequence: o.NewlineSequence,
		NoTrimBlocks: o.NoTrimBlocks, LstripBlocks: o.LstripBlocks,
	}})
	if err != nil {
		return nil, err
	}
	return value.StrValue(v), nil
}

func (r *run) render(name string, options templar.FileOptions) (value.Value, error) {
	path, err := r.FindFile("templates", name)
	if err != nil {
		return nil, err
	}
	file, err := r.engine.templateFile(path, r.wrote)
	if err != nil {
		return nil, err
	}
	outer := r.template
	r.template = rendering{name: name, path: path, lookup: options.Lookup}
	defer func() { r.template = outer }()
	return r.templar.RenderFile(file, options)
}

func (e *Engine) templateFile(path string, recheck bool) (*templar.File, error) {
	return e.templateFiles.load(&e.project, path, path, recheck, func(data []byte) (*templar.File, error) {
		if !utf8.Valid(data) {
			return nil, fmt.Errorf("the template %s is not UTF-8 text", path)
		}
		return e.templates.NewFile(path, string(data)), nil
	})
}

// Include implements templar.Host.
func (r *run) Include(name string) (*templar.File, error) {
	request := search{place: r.place(), kind: searchModuleInclude, name: name}
	if r.template.path != "" {
		request.dir = filepath.Dir(r.template.path)
	} else {
		request.kind = searchInlineInclude
	}
	if r.template.lookup {
		request.kind = searchLookupInclude
	}
	path, err := r.engine.find(request, r.wrote)
	if err != nil {
		return nil, err
	}
	return r.engine.templateFile(path, r.wrote)
}

// Unknown implements templar.Host.
func (r *run) Unknown(kind jinja.Kind, name string) (*jinja.Func, error) {
	if r.engine.fallback == nil {
		return nil, nil
	}
	return r.engine.fallback.Func(kind, name, r.where())
}
