package plugin

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reeve/reeve/internal/ansible/play"
)

func TestFind(t *testing.T) {
	t.Setenv("PATH", "")
	const (
		root  = "../bridge/testdata/project/"
		tools = root + "collections/ansible_collections/acme/tools/plugins/"
	)
	finder := NewFinder(play.Settings{PluginPaths: map[string][]string{"library": {tools}}})
	where := play.Where{Dirs: []string{root + "roles/second", root + "roles/first", root}}
	for _, test := range []struct {
		kind Kind
		name string
		want Plugin
	}{
		{Filter, "owner", Plugin{Name: "owner", File: root + "roles/second/filter_plugins/own.py"}},
		{Filter, "ansible.legacy.echo", Plugin{Name: "echo", File: root + "filter_plugins/probes.py"}},
		{Filter, "ansible.builtin.echo", Plugin{}},
		{Filter, "not_a_filter", Plugin{}},
		{Filter, "vault", Plugin{Name: "ansible.builtin.vault", Collection: "ansible.builtin"}},
		{Filter, "acme.tools.total", Plugin{Name: "acme.tools.total", File: tools + "filter/numbers.py",
			Collection: "acme.tools"}},
		{Filter, "total", Plugin{Name: "acme.tools.total", File: tools + "filter/numbers.py", Collection: "acme.tools",
			Unsure: true}},
		{Filter, "acme.tools.totl", Plugin{}},
		{Test, "over_10", Plugin{Name: "over_10", File: root + "test_plugins/sizes.py", Unsure: true}},
		{Lookup, "greet", Plugin{Name: "greet", File: root + "lookup_plugins/greet.py"}},
		{Lookup, "../library/report", Plugin{}},
		{Module, "unchecked", Plugin{Name: "unchecked", File: root + "library/unchecked.py"}},
		{Module, "twice", Plugin{Name: "twice", File: root + "action_plugins/twice.py"}},
		{Module, "add", Plugin{Name: "add", File: tools + "modules/add.py"}},
		{Module, "acme.tools.old_add",
			Plugin{Name: "acme.tools.add", File: tools + "modules/add.py", Collection: "acme.tools"}},
		{Module, "acme.tools.circle", Plugin{}},
		{Module, "acme.absent.add", Plugin{}},
	} {
		if test.want.Name != "" {
			test.want.Kind = test.kind
		}
		if got, found := finder.Find(test.kind, test.name, where); found != (test.want.Name != "") ||
			found && got != test.want {
			t.Errorf("the %s %s is %+v, and should be %+v", test.kind, test.name, got, test.want)
		}
	}
}

func TestInterpreter(t *testing.T) {
	dir := t.TempDir()
	write := func(name, text string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	want := func(name string) {
		t.Helper()
		if got, err := Interpreter(); got != filepath.Join(dir, name) {
			t.Errorf("the interpreter is %q, and should be %s: %v", got, name, err)
		}
	}
	t.Setenv("PATH", dir)
	t.Setenv(InterpreterVariable, "")
	for _, name := range []string{"python3", "python3.99", "chosen"} {
		write(name, "")
	}
	want("python3")
	for script, name := range map[string]string{
		"#!" + dir + "/python3.99\n":                                   "python3.99",
		"#! " + dir + "/python3.99 -s\n":                               "python3.99",
		"#!/usr/bin/env python3.99\n":                                  "python3.99",
		"#!/bin/sh\n'''exec' \"" + dir + "/python3.99\" \"$0\" \"$@\"": "python3.99",
		"#!/usr/bin/env bash\n":                                        "python3",
		"#!/gone/python3.99\n":                                         "python3",
	} {
		write("ansible-playbook", script)
		want(name)
	}
	t.Setenv(InterpreterVariable, "chosen")
	want("chosen")
	t.Setenv(InterpreterVariable, "gone")
	_, err := Interpreter()
	if err == nil || !strings.Contains(err.Error(), InterpreterVariable) {
		t.Errorf("an interpreter that is gone gave %v", err)
	}
}
