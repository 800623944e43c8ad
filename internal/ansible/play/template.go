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
func (s *scope) FindFile(dir, name string) (string, error) {
	if s.searchDir != "" {
		dir = s.searchDir
	}
	return s.engine.find(search{place: s.place(), dir: dir, name: name}, s.wrote)
}

// RenderFile implements module.Task.
func (s *scope) RenderFile(name string, vars *value.Dict, o module.TemplateOptions) (value.Value, error) {
	v, err := s.render(name, templar.FileOptions{Vars: vars, Syntax: jinja.Syntax{
		BlockStart: o.BlockStart, BlockEnd: o.BlockEnd, VariableStart: o.VariableStart, VariableEnd: o.VariableEnd,
		CommentStart: o.CommentStart, CommentEnd: o.CommentEnd, NewlineSequence: o.NewlineSequence,
		NoTrimBlocks: o.NoTrimBlocks, LstripBlocks: o.LstripBlocks,
	}})
	if err != nil {
		return nil, err
	}
	s.noteArguments()
	v = value.StrValue(v)
	s.inputs = append(s.inputs, v)
	return v, nil
}

func (s *scope) render(name string, options templar.FileOptions) (value.Value, error) {
	path, err := s.FindFile("templates", name)
	if err != nil {
		return nil, err
	}
	decrypted := s.decryptedTemplates
	file, err := s.templateFile(path)
	if err != nil {
		return nil, err
	}
	s.noteTemplate(file, options.Syntax)
	outer := s.template
	s.template = rendering{name: name, path: path, lookup: options.Lookup}
	defer func() { s.template = outer }()
	rendered, err := s.templar.RenderFile(file, options)
	if s.decryptedTemplates > decrypted {
		rendered = value.Secret(rendered)
	}
	return rendered, err
}

// templateFile loads a template for the task, and counts it if it is Ansible Vault's.
func (s *scope) templateFile(path string) (*templar.File, error) {
	file, err := s.engine.templateFile(path, s.wrote)
	if _, encrypted := s.engine.project.encrypted.get(path); encrypted {
		s.decryptedTemplates++
	}
	return file, err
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
func (s *scope) Include(name string) (*templar.File, error) {
	request := search{place: s.place(), kind: searchModuleInclude, name: name}
	if s.template.path != "" {
		request.dir = filepath.Dir(s.template.path)
	} else {
		request.kind = searchInlineInclude
	}
	if s.template.lookup {
		request.kind = searchLookupInclude
	}
	path, err := s.engine.find(request, s.wrote)
	if err != nil {
		return nil, err
	}
	file, err := s.templateFile(path)
	if err == nil {
		s.noteTemplate(file, jinja.Syntax{})
	}
	return file, err
}

// Unknown implements templar.Host.
func (s *scope) Unknown(kind jinja.Kind, name string) (*jinja.Func, error) {
	if s.engine.fallback == nil {
		return nil, nil
	}
	return s.engine.fallback.Func(kind, name, s.where())
}
