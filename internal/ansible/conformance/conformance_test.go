package conformance

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/reeve/reeve/internal/ansible/engine/core"
	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/py/pyjson"
	"github.com/reeve/reeve/internal/ansible/value"
)

type recordedCase struct {
	Name    string            `json:"name"`
	Vars    json.RawMessage   `json:"vars"`
	Files   map[string]string `json:"files"`
	Tasks   string            `json:"tasks"`
	Expect  answer            `json:"expect"`
	Newer   answer            `json:"expect_2_20"`
	Differs string            `json:"differs"`
	// PlaybookOnly says why an operator would give another answer.
	PlaybookOnly string `json:"playbook_only"`
}

type answer struct {
	Result json.RawMessage `json:"result"`
	Fails  bool            `json:"fails"`
	// Error is the kind of a failure, and Task the place of the task that failed.
	Error string `json:"error"`
	Task  string `json:"task"`
	Msg   string `json:"msg"`
}

func TestOwnCases(t *testing.T) {
	runFiles(t, asPlaybook, casesIn(t, "testdata")...)
}

// TestRules runs the cases that each try one rule or one way to fail.
func TestRules(t *testing.T) {
	runFiles(t, asPlaybook, casesIn(t, "testdata/rules")...)
}

func casesIn(t *testing.T, dir string) []string {
	files, err := filepath.Glob(dir + "/*.jsonl")
	if err != nil || len(files) == 0 {
		t.Fatalf("no cases in %s: %v", dir, err)
	}
	return files
}

func TestCorpus(t *testing.T) {
	root := os.Getenv("REEVE_CORPUS")
	if root == "" {
		t.Skip("needs the corpus: set REEVE_CORPUS")
	}
	runFiles(t, asPlaybook, filepath.Join(root, "ansible", "cases.jsonl"))
}

func TestMain(m *testing.M) {
	// This is the setting in which the cases were recorded.
	// The modules have read the umask already, so a new one takes a new start.
	if syscall.Umask(0o022) != 0o022 {
		panic(syscall.Exec(os.Args[0], os.Args, os.Environ()))
	}
	time.Local = time.UTC
	for name, setting := range map[string]string{"TZ": "UTC", "WATCH_NAMESPACE": "demo", "LC_ALL": "C.UTF-8"} {
		if err := os.Setenv(name, setting); err != nil {
			panic(err)
		}
	}
	m.Run()
}

// way runs the project in root, with a case's extra vars.
type way func(ctx context.Context, t *testing.T, c *recordedCase, root string, extra *value.Dict) *play.Result

func asPlaybook(ctx context.Context, t *testing.T, c *recordedCase, root string, extra *value.Dict) *play.Result {
	settings := play.Settings{Root: root}
	if _, configured := c.Files["ansible.cfg"]; configured {
		var err error
		if settings, err = play.LoadSettings(root); err != nil {
			t.Fatal(err)
		}
	}
	return play.NewEngine(settings, core.Plugins()).Playbook("playbook.yml").Run(ctx, play.Options{ExtraVars: extra})
}

func runFiles(t *testing.T, run way, paths ...string) {
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for line := range bytes.Lines(data) {
			var c recordedCase
			if err := json.Unmarshal(line, &c); err != nil {
				t.Fatalf("%s: %v", path, err)
			}
			t.Run(c.Name, func(t *testing.T) { c.check(t, run) })
		}
	}
}

func (c *recordedCase) check(t *testing.T, run way) {
	root := c.write(t)
	t.Chdir(root)
	extra, err := pyjson.Decode(c.Vars)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	t.Setenv("ANSIBLE_CONFIG", filepath.Join(root, "ansible.cfg"))
	result := run(ctx, t, c, root, extra.(*value.Dict))
	if ctx.Err() != nil {
		t.Fatal("the run did not end")
	}
	for _, failure := range result.Failures {
		if strings.Contains(failure.Msg, "internal error") || strings.Contains(failure.Msg, "not implement") {
			t.Fatalf("the engine is at fault: %v", failure)
		}
	}
	fault := c.judge(result, root)
	switch {
	case c.Differs == "" && fault != "":
		t.Errorf("%s\ntasks:\n%s", fault, c.Tasks)
	case c.Differs != "" && fault == "" && result.Failed() == c.Expect.Fails:
		t.Errorf("the case now agrees with Ansible: remove its mark, and from the docs: %s", c.Differs)
	case c.Differs != "" && fault != "" && c.Newer.Result != nil:
		t.Errorf("the case differs from both versions: %s", fault)
	}
}

func (c *recordedCase) write(t *testing.T) string {
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	write := func(name, text string) {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	write("playbook.yml", "- hosts: localhost\n  gather_facts: false\n  roles: [main]\n")
	for name, text := range c.Files {
		write(name, text)
	}
	write("roles/main/tasks/main.yml", c.Tasks)
	return root
}

// judge returns what is wrong with a run's result, or "".
func (c *recordedCase) judge(result *play.Result, root string) string {
	want := c.Expect.Result
	if result.Failed() {
		if !c.Expect.Fails {
			return fmt.Sprintf("failed: %v\nwant: %s", result.Failures[0], canonicalJSON(want))
		}
		return c.Expect.judgeFailure(result.Failures[len(result.Failures)-1], root)
	}
	stored, ok := result.Facts.Get("result")
	if !ok {
		return "the run neither failed nor set result"
	}
	if c.Expect.Fails {
		want = c.Newer.Result
	}
	got := canonical(stored)
	if want == nil {
		return "got: " + got + "\nwant: a failure"
	}
	if got != canonicalJSON(want) {
		return "\n got: " + got + "\nwant: " + canonicalJSON(want)
	}
	return ""
}

type kind struct {
	name    string
	message *regexp.Regexp
}

// kinds tell failures apart by their messages. The first that matches counts.
var kinds = []kind{
	{"unknown", regexp.MustCompile(`no (filter|test) named|couldn't resolve|meta action|action of meta`)},
	{
		"syntax",
		regexp.MustCompile(`:\d+: ((un)?expected |the comment has no closing|.* cannot be (imported|used inside))`),
	},
	{"loop", regexp.MustCompile(`Invalid data passed to 'loop'|^with_\w+ expects`)},
}

// kindOf sorts a failure as record.py sorts Ansible's.
func kindOf(failure *play.Failure) string {
	_, undefined := errors.AsType[*value.Undefined](failure.Err)
	_, placed := errors.AsType[*value.SourceError](failure.Err)
	known := slices.IndexFunc(kinds, func(kind kind) bool { return kind.message.MatchString(failure.Msg) })
	switch {
	case play.IsMissing(failure.Err):
		return "missing"
	case known >= 0 && (failure.Task != "" || kinds[known].name == "unknown"):
		return kinds[known].name
	case failure.Task == "":
		return "load"
	case undefined:
		return "undefined"
	case placed && failure.Module != "include_vars":
		return "template"
	}
	return "module"
}

// judgeFailure returns how a failure differs from the recorded one, or "".
func (a *answer) judgeFailure(failure *play.Failure, root string) string {
	kind := kindOf(failure)
	task := fmt.Sprintf("%s:%d", strings.TrimPrefix(failure.Position.File, root+"/"), failure.Position.Line)
	// Ansible makes up the task that validates a role's arguments, and gives it any place.
	placed := a.Task != "" && !strings.Contains(a.Task, "/meta/") &&
		!strings.HasPrefix(a.Msg, "Validation of arguments")
	if a.Error == "" || kind == a.Error && (!placed || task == a.Task) {
		return ""
	}
	return fmt.Sprintf("\n got: a failure of the kind %s at %s: %s\nwant: one of the kind %s at %s: %s",
		kind, task, failure.Msg, a.Error, a.Task, a.Msg)
}

// canonical writes a value as JSON with sorted keys, in which 3, 3.0 and "3" all differ.
func canonical(v value.Value) string {
	text, err := pyjson.Dumps(v, pyjson.Options{})
	if err != nil {
		return err.Error()
	}
	return canonicalJSON([]byte(text))
}

func canonicalJSON(data []byte) string {
	v, err := pyjson.Decode(data)
	if err != nil {
		return err.Error()
	}
	text, err := pyjson.Dumps(v, pyjson.Options{SortKeys: true, Unicode: true})
	if err != nil {
		return err.Error()
	}
	return text
}
