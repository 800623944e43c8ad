// Package lookup holds the plugins behind lookup(), query() and with_* loops,
// but for those that need the inside of a run or a cluster.
package lookup

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/keyvalue"
	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
)

const (
	builtin = "ansible.builtin."
	general = "community.general."
)

// Lookups returns every lookup of this package.
func Lookups() []*module.Lookup {
	return []*module.Lookup{
		{Name: builtin + "list", Run: onTerms(list)},
		{Name: builtin + "items", Run: onTerms(items)},
		{Name: builtin + "indexed_items", Run: onTerms(indexedItems)},
		{Name: builtin + "dict", Run: onTerms(dict)},
		{Name: builtin + "nested", Aliases: []string{general + "cartesian"}, Run: onTerms(nested)},
		{Name: builtin + "together", Run: onTerms(together)},
		{Name: builtin + "subelements", Run: onTerms(subelements)},
		{Name: builtin + "random_choice", Run: onTerms(randomChoice)},
		{Name: general + "flattened", Run: onTerms(flattened)},
		{Name: builtin + "sequence", Run: eachTerm(sequence)},
		{Name: builtin + "file", Check: module.TermsArePaths, Run: eachTerm(file)},
		{Name: builtin + "unvault", Check: module.TermsArePaths, Run: eachTerm(unvault)},
		{Name: builtin + "fileglob", Check: module.TermsArePaths, Run: eachTerm(fileGlob)},
		{Name: builtin + "first_found", Check: checkCandidates, Run: firstFound},
		{Name: builtin + "ini", Check: checkFileOption, Run: eachTerm(ini)},
		{Name: builtin + "csvfile", Check: checkFileOption, Run: csvFile},
		{Name: builtin + "env", Run: eachTerm(env)},
		{Name: builtin + "password", Check: module.TermsArePaths, Run: eachTerm(password)},
		{Name: general + "random_string", Run: randomString},
		{Name: builtin + "pipe", Check: checkCommands, Outside: true, InProcess: onlyDates, Run: eachTerm(pipe)},
		{Name: builtin + "lines", Check: checkCommands, Outside: true, Run: eachTerm(lines)},
		{Name: builtin + "url", Outside: true, Run: eachTerm(fetchURL)},
	}
}

type run = func(context.Context, *module.LookupCall) ([]value.Value, error)

// onTerms makes a lookup of a function of its terms alone.
func onTerms(f func(terms []value.Value) ([]value.Value, error)) run {
	return func(_ context.Context, call *module.LookupCall) ([]value.Value, error) { return f(call.Terms) }
}

// eachTerm makes a lookup that joins the results for each of its terms, which are strs.
func eachTerm(f func(ctx context.Context, call *module.LookupCall, term string) ([]value.Value, error)) run {
	return func(ctx context.Context, call *module.LookupCall) (all []value.Value, err error) {
		for _, term := range call.Terms {
			if undefined, ok := term.(*value.Undefined); ok {
				return nil, undefined
			}
			if _, isText := value.AsString(term); !isText && !value.IsNumber(term) {
				return nil, fmt.Errorf("expected a string, got %s", value.TypeName(term))
			}
			found, err := f(ctx, call, value.Str(term))
			if err != nil {
				return nil, err
			}
			all = append(all, found...)
		}
		return all, nil
	}
}

// options are the keyword arguments that a lookup takes.
type options []module.Param

func (o options) has(name string) bool {
	return slices.ContainsFunc(o, func(p module.Param) bool {
		return p.Name == name || slices.Contains(p.Aliases, name)
	})
}

// decode converts a call's keywords, with inline ones over them. As in Ansible, it ignores unknown keywords.
func (o options) decode(ctx context.Context, call *module.LookupCall, inline *value.Dict) (module.Args, error) {
	given := &value.Dict{}
	for _, entry := range slices.Concat(call.Options.Entries(), inline.Entries()) {
		if entry.Value != nil && o.has(value.Str(entry.Key)) {
			given.Set(entry.Key, entry.Value)
		}
	}
	return module.Decode(ctx, &module.Module{Name: "lookup", Params: o}, given)
}

// termWord is a word of a term, with the quotes that keep spaces in it.
var termWord = regexp.MustCompile(`(?:^|\s+)(?:(\w+)=("[^"]*"|'[^']*'|\S*)|\S+)`)

// parseTerm reads a term of the form "some words name=value …".
func (o options) parseTerm(ctx context.Context, call *module.LookupCall, term string) (string, module.Args, error) {
	var words string
	inline := &value.Dict{}
	for _, word := range termWord.FindAllStringSubmatch(term, -1) {
		name, text := word[1], word[2]
		switch {
		case name == "":
			words += word[0]
		case o.has(name):
			inline.Set(name, keyvalue.Unquote(keyvalue.Unescape(text)))
		default:
			return "", module.Args{}, fmt.Errorf("%s is not a valid option", name)
		}
	}
	args, err := o.decode(ctx, call, inline)
	return strings.TrimSpace(words), args, err
}

// playbookDir is what a command's directory and a password's path are relative to.
// An operator's is a scratch directory, which is made at first use.
func playbookDir(call *module.LookupCall) (string, error) {
	dir, err := call.Task.Var("playbook_dir")
	if err != nil {
		return "", err
	}
	return value.Str(dir), os.MkdirAll(value.Str(dir), fs.ModePerm)
}

func splitLines(text string) (lines []value.Value) {
	for line := range strings.Lines(text) {
		lines = append(lines, strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"))
	}
	return lines
}
