package starlark

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/textfile"
)

// dialect allows what Python allows, since the limits on a call end a loop or a recursion that would not.
var dialect = &syntax.FileOptions{Set: true, While: true, TopLevelControl: true, GlobalReassign: true, Recursion: true}

// Check returns the first fault in a file's syntax or names. It runs none of the file.
func Check(path string) error {
	_, err := compile(path)
	return err
}

func compile(path string) (*starlark.Program, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	if len(text) > jinja.MaxSource {
		tooLarge := &value.LimitError{What: "the size of the file in bytes", Limit: jinja.MaxSource}
		return nil, &value.SourceError{Position: value.Position{File: path}, Err: tooLarge}
	}
	file, err := dialect.Parse(path, text, 0)
	if err != nil {
		return nil, syntaxError(err, string(text))
	}
	for _, statement := range file.Stmts {
		if load, ok := statement.(*syntax.LoadStmt); ok {
			return nil, positionOf(load.Load).Errorf("a plugin cannot load files, and the modules need no load")
		}
	}
	addSizeChecks(file)
	program, err := starlark.FileProgram(file, predeclared.Has)
	if err != nil {
		return nil, syntaxError(err, string(text))
	}
	return program, nil
}

// load runs a file's top level, and returns its frozen globals. No run has a part in it, as all share the result.
func load(path string) (globals starlark.StringDict, err error) {
	program, err := compile(path)
	if err != nil {
		return nil, err
	}
	_, err = jinja.Invoke(context.Background(), func(from *jinja.Call) (value.Value, error) {
		c := newCall(from)
		c.loading = true
		globals, err = program.Init(&c.thread, predeclared)
		globals.Freeze()
		return nil, c.explain(err, value.Position{File: path})
	})
	return globals, err
}

func positionOf(at syntax.Position) value.Position {
	return value.Position{File: at.Filename(), Line: int(at.Line), Column: int(at.Col)}
}

// pythonisms are what people leave in when they port a plugin, and what Starlark has instead.
var pythonisms = []struct {
	line   *regexp.Regexp
	advice string
}{
	{regexp.MustCompile(`^\s*(import|from)\b`), "delete the import: json, re and the other modules are always there"},
	{regexp.MustCompile(`^\s*class\b`), "Starlark has no classes: each top-level function is a plugin"},
	{regexp.MustCompile(`^\s*raise\b`), "write fail(MESSAGE) in place of raise"},
	{regexp.MustCompile(`^\s*try\b`), "Starlark has no exceptions: test the value first"},
	{regexp.MustCompile(`^\s*del\b`), "write d.pop(KEY) in place of del"},
	{regexp.MustCompile(`\bis\s+(not|None|True|False)\b`), "write == or != in place of is"},
	{regexp.MustCompile(`\bf["']`), `write "{}".format(x) in place of an f-string`},
	{regexp.MustCompile(`[\w)]\s*\*\*\s*[\w(]`), "write pow(a, b) in place of a ** b"},
}

func syntaxError(err error, text string) error {
	var at syntax.Position
	var message string
	if unparsed, ok := errors.AsType[syntax.Error](err); ok {
		at, message = unparsed.Pos, unparsed.Msg
	} else if unresolved, ok := errors.AsType[resolve.ErrorList](err); ok {
		return positionOf(unresolved[0].Pos).Errorf("%s", unresolved[0].Msg)
	} else {
		return err
	}
	lines := strings.Split(text, "\n")
	for _, p := range pythonisms {
		if at.Line > 0 && int(at.Line) <= len(lines) && p.line.MatchString(lines[at.Line-1]) {
			return positionOf(at).Errorf("%s; %s", message, p.advice)
		}
	}
	return positionOf(at).Errorf("%s", message)
}

func shortName(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }
