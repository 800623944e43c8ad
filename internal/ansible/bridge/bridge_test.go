package bridge

import (
	"context"
	"math"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reeve/reeve/internal/ansible/engine/core"
	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/plugin"
	"github.com/reeve/reeve/internal/ansible/py/pytime"
	"github.com/reeve/reeve/internal/ansible/templar"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/record"
	"github.com/reeve/reeve/internal/testenv"
)

// project is an engine for a directory of plugins.
type project struct {
	*play.Engine
	bridge *Bridge
}

func open(t testing.TB, dir string) project {
	t.Helper()
	root, err := filepath.Abs(dir)
	if err != nil {
		t.Fatal(err)
	}
	settings := play.Settings{Root: root, Gathering: "explicit"}
	bridge := New(settings, plugin.NewFinder(settings))
	engine := play.NewEngine(settings, core.Plugins(), play.Plugins{Fallback: bridge})
	t.Cleanup(engine.Close)
	return project{engine, bridge}
}

// withPython opens testdata/project, if there is an Ansible to run it.
func withPython(t testing.TB) project {
	t.Helper()
	testenv.Program(t, "ansible-playbook")
	return open(t, "testdata/project")
}

func (p project) run(ctx context.Context, tasks string, options play.Options) *play.Result {
	return p.PlaybookText("play.yml", []byte("- hosts: localhost\n  tasks: ["+tasks+"]")).Run(ctx, options)
}

// evaluate returns the value of an expression, given variables in pairs.
func (p project) evaluate(ctx context.Context, expression string, vars ...value.Value) (value.Value, error) {
	result := p.run(ctx, `{set_fact: {result: "{{ [`+expression+`] }}"}}`,
		play.Options{ExtraVars: value.DictOf(vars...)})
	if result.Failed() {
		return nil, result.Failures[0]
	}
	return result.Facts.Dig("result").(*value.List).Items[0], nil
}

func (p project) must(t *testing.T, expression string, vars ...value.Value) value.Value {
	t.Helper()
	v, err := p.evaluate(t.Context(), expression, vars...)
	if err != nil {
		t.Fatalf("%s: %v", expression, err)
	}
	return v
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("the error is %v, and should hold %q", err, part)
		}
	}
}

func TestPlugins(t *testing.T) {
	p := withPython(t)
	for name, test := range map[string]func(*testing.T, project){
		"every kind": everyKind, "values": valuesCrossExactly, "resource text": resourceTextStaysText,
		"errors": errorsNameTheCause, "host": hostReachesPlugins, "state": stateEndsWithTheRun,
		"secrets": secretsStayOutOfMessages,
	} {
		t.Run(name, func(t *testing.T) { test(t, p) })
	}
	if p.bridge.pool.live != 1 {
		t.Errorf("one run at a time used %d workers", p.bridge.pool.live)
	}
	if caches, _ := filepath.Glob("testdata/project/*/__pycache__"); caches != nil {
		t.Errorf("Python wrote into the project: %v", caches)
	}
}

func everyKind(t *testing.T, p project) {
	for _, failure := range p.Playbook("plugins.yml").Run(t.Context(), play.Options{}).Failures {
		t.Error(failure)
	}
	const roles = "include_role: {name: first}, include_role: {name: second}, include_role: {name: namesakes}"
	for _, failure := range p.run(t.Context(), roles, play.Options{}).Failures {
		t.Errorf("each role should get its own plugin of a name: %v", failure)
	}
	if got := value.Str(p.must(t, "'a/b' | basename")); got != "b" {
		t.Errorf("a role's own basename reached a play without that role, and gave %q", got)
	}
}

func valuesCrossExactly(t *testing.T, p project) {
	moment := time.Date(2024, 2, 29, 1, 2, 3, 4000, time.UTC)
	set, _ := value.NewSet([]value.Value{int64(1)})
	echo := &call{target: p.bridge.target(plugin.Filter, "echo", play.Where{Dirs: []string{p.Settings().Root}})}
	for _, v := range []value.Value{
		nil, true, int64(math.MinInt64), new(big.Int).Lsh(big.NewInt(-3), 100), 1.0, 1e-7, math.Copysign(0, -1),
		math.Inf(-1), math.NaN(),
		"", "é😀\n\x00\"", value.Bytes("\xff\x00"), value.Tuple{}, set, value.NewList("tuple", value.Tuple{"list"}),
		value.DictOf("z", nil, int64(1), 2.0, value.Tuple{"k"}, &value.Dict{}, "a", false),
		pytime.DateTime{Time: moment}, pytime.DateTime{Time: moment.In(time.FixedZone("", 3600)), Aware: true},
		pytime.Date{Time: moment.Truncate(24 * time.Hour)}, pytime.Delta(-5),
	} {
		back, err := echo.run(t.Context(), "args", value.Tuple{v}, "kwargs", &value.Dict{})
		if err != nil || value.Repr(back) != value.Repr(v) {
			t.Errorf("%s came back as %s, %v", value.Repr(v), value.Repr(back), err)
		}
		// Reading a variable makes lists of its tuples, so v is given in a way that is not evaluated.
		if seen := value.Str(p.must(t, "v | show", "v",
			templar.Final{Value: v})); seen != "got (("+value.Repr(v)+",), {})" {
			t.Errorf("Python saw %s as %s", value.Repr(v), seen)
		}
	}
	if back, err := echo.run(t.Context(), "args", value.Tuple{"a\xffb"}, "kwargs", &value.Dict{}); back != "a\xffb" {
		t.Errorf("text that is not UTF-8 came back as %q, %v", back, err)
	}
}

func resourceTextStaysText(t *testing.T, p project) {
	const text = "{{ 6 * 7 }}"
	vars := value.DictOf("note", value.FromField(text, "spec.note"), "reversed",
		value.FromField("}} 7 * 6 {{", "spec.reversed"),
		"plain", value.FromField("x", "spec.plain"))
	for expression, want := range map[string]string{
		"note | echo":                  text,
		"reversed | backwards":         text,
		"note | as_key | list | first": text + "!",
		"(note | as_bytes).decode()":   text,
		"'note' | variable":            text,
		"lookup('probe', 'template', 'note', allow_unsafe=true)[0]": "<" + text + ">",
		"{'k': plain} | dump | trim":                                "k: x",
	} {
		result := p.run(t.Context(), `{set_fact: {a: "{{ `+expression+` }}"}}, {set_fact: {b: "{{ a }}"}}`,
			play.Options{ExtraVars: vars})
		if got := value.Str(result.Facts.Dig("b")); got != want {
			t.Errorf("%s gave %q, and not %q: %v", expression, got, want, result.Failures)
		}
	}
	back := p.must(t, "{'k': note, 'other': plain} | echo", "note", vars.Dig("note"), "plain",
		vars.Dig("plain")).(*value.Dict)
	if got, want := back.Dig("other").(*value.Text).Spans,
		vars.Dig("plain").(*value.Text).Spans; !slices.Equal(got, want) {
		t.Errorf("text that passed through has the spans %v, and had %v", got, want)
	}
}

func secretsStayOutOfMessages(t *testing.T, p project) {
	said := func(task string, text value.Value) string {
		var all strings.Builder
		run := &module.Run{Record: record.Start(record.Run{})}
		run.Record.Listen(func(event record.Event) { all.WriteString(event.Text + "\n") })
		result := p.run(module.WithRun(t.Context(), run), task, play.Options{ExtraVars: value.DictOf("text", text)})
		for _, failure := range result.Failures {
			all.WriteString(failure.Error())
		}
		return all.String()
	}
	for task, kept := range map[string]string{
		`debug: {msg: "{{ text | blurt('refusal') }}"}`:   "AnsibleFilterError",
		`debug: {msg: "{{ text | blurt('crash') }}"}`:     "KeyError (filter_plugins/probes.py:",
		`debug: {msg: "{{ text | blurt('undefined') }}"}`: "undefined",
		`debug: {msg: "{{ text | blurt('exit') }}"}`:      "the Python worker ended",
		`debug: {msg: "{{ text | blurt('return') }}"}`:    "undefined",
		`blurt: {text: "{{ text }}"}`:                     value.Mask,
	} {
		if got := said(task, value.Secret("sesame")); strings.Contains(got, "emases") || !strings.Contains(got, kept) {
			t.Errorf("given a secret, %s said: %s", task, got)
		}
	}
	if got := said(`debug: {msg: "{{ text | blurt('crash') }}"}`, "sesame"); strings.Count(got, "emases") < 2 {
		t.Errorf("given no secret, a plugin's warning and error became: %s", got)
	}
	got := said(`debug: {msg: "{{ missing | blurt(text) }}"}`, value.Secret("sesame"))
	if !strings.Contains(got, "'missing' is undefined") {
		t.Errorf("an undefined variable was not named: %s", got)
	}
}

func errorsNameTheCause(t *testing.T, p project) {
	for expression, parts := range map[string][]string{
		"'this' | refuse":     {"play.yml:2", "refuse: cannot take this"},
		"0 | inverse":         {"ZeroDivisionError", "probes.py:"},
		"missing | backwards": {"'missing' is undefined"},
		"1 is over_1000":      {"no test named 'over_1000'"},
		"[1] | total":         {"no filter named 'total'"},
	} {
		_, err := p.evaluate(t.Context(), expression)
		wantError(t, err, parts...)
	}
}

// countingCluster counts how often it is distrusted.
type countingCluster struct{ distrusted int }

func (c *countingCluster) Distrust()       { c.distrusted++ }
func (*countingCluster) Secrets() [][]byte { return nil }

func hostReachesPlugins(t *testing.T, p project) {
	cluster, recorder := &countingCluster{}, record.Start(record.Run{})
	var warnings []string
	recorder.Listen(func(event record.Event) {
		if event.Kind == record.Warned {
			warnings = append(warnings, event.Text)
		}
	})
	ctx := module.WithRun(t.Context(), &module.Run{
		Environment: func() ([]string, error) { return []string{"KUBECONFIG=/from/host"}, nil },
		Cluster:     cluster, Record: recorder,
	})
	result := p.run(ctx, `{report: {}, register: r}, {assert: {that: [
    "r.kubeconfig == '/from/host'", "lookup('probe', 'environment', 'KUBECONFIG') == '/from/host'",
    "not q('probe', 'warn', 'mind')"]}}`,
		play.Options{ExtraVars: value.DictOf("ansible_python_interpreter", "/bin/false")})
	if result.Failed() || cluster.distrusted != 3 || !slices.Equal(warnings, []string{"mind"}) {
		t.Errorf("failures %v, acted outside %d times, warnings %q", result.Failures, cluster.distrusted, warnings)
	}
	if got := value.Str(p.must(t, "lookup('probe', 'environment', 'KUBECONFIG')")); got == "/from/host" {
		t.Error("one run's environment reached the next")
	}
}

func stateEndsWithTheRun(t *testing.T, p project) {
	inOneRun := func(expression string) value.Value {
		v, err := p.evaluate(module.WithRun(t.Context(), &module.Run{}), expression)
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
	before := inOneRun("0 | surroundings")
	if value.Equal(before, inOneRun("['first' | litter, 0 | surroundings][1]")) {
		t.Error("the plugin changed nothing")
	}
	after := inOneRun("0 | surroundings")
	if !value.Equal(before, after) {
		t.Errorf("the next run found\n%s\nand not\n%s", value.Repr(after), value.Repr(before))
	}
}

func TestPythonStartsOnlyForAPlugin(t *testing.T) {
	dir := t.TempDir()
	fake, started := filepath.Join(dir, "python"), filepath.Join(dir, "started")
	if err := os.WriteFile(fake, []byte("#!/bin/sh\n: >"+started+"\necho no luck >&2"), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv(plugin.InterpreterVariable, fake)
	p := open(t, "testdata/project")
	p.must(t, "'native' | upper if true else 0 | echo")
	_, err := p.evaluate(t.Context(), "1 | uper")
	wantError(t, err, "no filter named 'uper'", "upper")
	_, err = p.evaluate(t.Context(), "lookup('gret')")
	wantError(t, err, "couldn't resolve lookup 'gret'")
	wantError(t, p.run(t.Context(), "{repot: {}}", play.Options{}).Failures[0], "couldn't resolve module 'repot'")
	if dry := p.run(t.Context(), "{report: {}}", play.Options{DryRun: true}); len(dry.NotRun) != 1 {
		t.Errorf("a dry run held back %v", dry.NotRun)
	}
	if faults := p.Playbook("plugins.yml").Faults(); faults != nil {
		t.Error(faults)
	}
	if _, err := os.Stat(started); err == nil {
		t.Fatal("Python was started")
	}
	_, err = p.evaluate(t.Context(), "1 | echo")
	wantError(t, err, "the filter 'echo'", "no luck")
}

func TestWithoutPython(t *testing.T) {
	t.Setenv(plugin.InterpreterVariable, "")
	t.Setenv("PATH", t.TempDir())
	p := open(t, "testdata/project")
	_, err := p.evaluate(t.Context(), "1 | echo")
	wantError(t, err, "the filter 'echo'", "probes.py", "no python3 on PATH", "pip install", plugin.InterpreterVariable)
	result := p.run(t.Context(), "{git: {}, ignore_errors: true}", play.Options{})
	if !result.Failed() {
		t.Fatal("ignore_errors hid that a module cannot run")
	}
	wantError(t, result.Failures[0], "the module 'ansible.builtin.git'", "pip install")
}

func TestWithoutAnsibleCore(t *testing.T) {
	bare := filepath.Join(t.TempDir(), "python")
	if err := os.WriteFile(bare, []byte("#!/bin/sh\nexec "+testenv.Program(t, "python3")+` -I -S "$@"`),
		0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv(plugin.InterpreterVariable, bare)
	_, err := open(t, "testdata/project").evaluate(t.Context(), "lookup('greet')")
	wantError(t, err, "the lookup 'greet'", bare+": it has no ansible-core", "pip install")
}
