package engine_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"go/scanner"
	"go/token"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/reeve/reeve/internal/ansible/engine"
	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/py/pyjson"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/testenv"
)

// documentation is what ansible-doc says of a plugin.
type documentation struct {
	Doc struct {
		Options map[string]option
	}
	Return map[string]field
}

type option struct {
	Type, Elements string
	Suboptions     map[string]option
	Aliases        []string
	Required       bool
	Default        json.RawMessage
	// Choices is a list, or a dict that describes each.
	Choices json.RawMessage
}

// kind is the type under its short name, as a lookup's documentation may spell it out.
func (o option) kind() string {
	return cmp.Or(map[string]string{"boolean": "bool", "integer": "int", "dictionary": "dict"}[o.Type], o.Type)
}

type field struct {
	Returned string
	Contains map[string]field
}

// withoutEffect are the arguments that reeve takes and has no use for. docs/modules.md says why.
var withoutEffect = strings.Fields(`gather_timeout parallel prompt invalidate_cache io_buffer_size
	binary_path opt_dirs`)

// notArguments are names under which the documentation describes free text, terms and a lookup's result.
var notArguments = regexp.MustCompile(`^(_.*|free.form|key_value|others)$`)

// TestDocumentedArguments holds each native module and lookup to the installed Ansible's documentation of it.
func TestDocumentedArguments(t *testing.T) {
	e, words := engine.New(play.Settings{}), sourceWords(t)
	manual, err := os.ReadFile("../../../docs/modules.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range withoutEffect {
		if !bytes.Contains(manual, []byte("`"+name+"`")) {
			t.Errorf("docs/modules.md does not say that %s has no effect", name)
		}
	}
	for name, doc := range document(t, "module", e.ModuleNames()) {
		// The other collections' modules put the names of their arguments together.
		if !strings.HasPrefix(name, "ansible.") && !strings.HasPrefix(name, "kubernetes.core.") {
			continue
		}
		t.Run(name, func(t *testing.T) {
			m := e.Module(name)
			for argument, o := range doc.Doc.Options {
				if !m.AnyArgs && !notArguments.MatchString(argument) && argument != "apply" {
					checkArgument(t, m, argument, o, words)
				}
			}
			checkResult(t, doc.Return, words)
		})
	}
	for name, doc := range document(t, "lookup", e.LookupNames()) {
		for argument := range doc.Doc.Options {
			if !notArguments.MatchString(argument) && words[argument] == 0 &&
				!slices.Contains(withoutEffect, argument) {
				t.Errorf("the lookup %s ignores %s", name, argument)
			}
		}
	}
}

// undocumented are old names, and the collections that are not part of Ansible's distribution.
var undocumented = regexp.MustCompile(
	`^(\w+$|community\.kubernetes|operator_sdk|reeve)|\.(include|k8s_facts|openssl_certificate\w*)$`)

// documents holds ansible-doc's answers by the kind of plugin.
var documents = map[string][]byte{}

// document asks for the plugins of a kind in one run of ansible-doc.
func document(t *testing.T, kind string, names []string) (docs map[string]documentation) {
	names = slices.DeleteFunc(names, undocumented.MatchString)
	var err error
	if documents[kind] == nil {
		command := exec.CommandContext(t.Context(), testenv.Program(t, "ansible-doc"), "--json", "--type", kind)
		command.Args = append(command.Args, names...)
		documents[kind], err = command.Output()
	}
	if err == nil {
		err = json.Unmarshal(documents[kind], &docs)
	}
	if err != nil || len(docs) != len(names) {
		t.Fatalf("ansible-doc told of %d plugins of %d: %v", len(docs), len(names), err)
	}
	return docs
}

// sourceWords counts the string literals of the engine's code. An argument that
// is used is named twice: where it is declared, and where it is read.
func sourceWords(t *testing.T) map[string]int {
	words := map[string]int{}
	err := filepath.WalkDir("..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := os.ReadFile(path)
		var s scanner.Scanner
		s.Init(token.NewFileSet().AddFile(path, -1, len(source)), source, nil, 0)
		for _, kind, text := s.Scan(); kind != token.EOF; _, kind, text = s.Scan() {
			if kind == token.STRING {
				words[strings.Trim(text, `"`)]++
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return words
}

// malformed holds, by type, a value that Ansible refuses.
var malformed = map[string]value.Value{"bool": "perhaps", "int": "many", "float": "much", "dict": value.NewList("a")}

func checkArgument(t *testing.T, m *module.Module, name string, o option, words map[string]int) {
	param := m.Param(name)
	if param == nil {
		t.Errorf("%s is unknown", name)
		return
	}
	for _, alias := range o.Aliases {
		if m.Param(alias) != param {
			t.Errorf("%s is not an alias of %s", alias, name)
		}
	}
	composed := strings.HasSuffix(name, "_time_format")
	if words[param.Name] < 2 && !param.Unsupported && !composed && !slices.Contains(withoutEffect, name) {
		t.Errorf("%s is neither used nor refused", name)
	}
	alone := &module.Module{Name: m.Name, Params: []module.Param{*param}}
	refuses := func(given ...value.Value) bool {
		_, err := module.Decode(t.Context(), alone, value.DictOf(given...))
		return err != nil && strings.Contains(err.Error(), param.Name)
	}
	// set_stats is an action, which takes any word for a boolean and needs no data.
	if m.Name == "ansible.builtin.set_stats" {
		return
	}
	if o.Required != refuses() && param.Default == nil && param.Name != m.FreeForm {
		t.Errorf("%s: required is %v in Ansible", name, o.Required)
	}
	if bad, typed := malformed[o.Type]; typed && !refuses(name, bad) {
		t.Errorf("%s takes %s for a %s", name, value.Repr(bad), o.Type)
	}
	choices, _ := pyjson.Decode(o.Choices) // Most have none.
	if choices != nil && name != "newline_sequence" && !bytes.Contains(o.Choices, []byte("*regex*")) {
		listed, _ := value.ToList(choices)
		for _, choice := range listed {
			if refuses(name, choice) && !param.Unsupported {
				t.Errorf("%s refuses %s", name, value.Repr(choice))
			}
		}
		if !refuses(name, "something else") {
			t.Errorf("%s takes what is none of %s", name, value.Repr(choices))
		}
	}
	checkDefault(t, param, o)
}

// checkDefault compares flags, and any other default that the parameter states.
func checkDefault(t *testing.T, param *module.Param, o option) {
	written, _ := pyjson.Decode(o.Default) // Most have none.
	if written == nil || param.Default == nil && param.Type != module.Bool || param.Type == module.List {
		return
	}
	// These are false or true by what else the task says.
	if slices.Contains([]string{"local_follow", "public", "copy", "validate_certs", "invalidate_cache"}, param.Name) &&
		param.Default == nil {
		return
	}
	want, _ := module.Convert(written, param.Type)
	got, _ := module.Convert(cmp.Or(param.Default, value.Value(false)), param.Type)
	if !value.Equal(got, want) {
		t.Errorf("%s is %s by default, and %s in Ansible", param.Name, value.Repr(got), value.Repr(want))
	}
}

// absentFields are documented fields of results that reeve never has a value for.
var absentFields = []string{"secontext", "handler", "code"}

func checkResult(t *testing.T, fields map[string]field, words map[string]int) {
	for name, inner := range fields {
		if words[name] == 0 && !slices.Contains(absentFields, name) {
			t.Errorf("no result has the field %s", name)
		}
		checkResult(t, inner.Contains, words)
	}
}
