package conformance

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/reeve/reeve/internal/ansible/engine/core"
	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/ansible/value/pyjson"
)

type recordedCase struct {
	Name    string            `json:"name"`
	Vars    json.RawMessage   `json:"vars"`
	Files   map[string]string `json:"files"`
	Tasks   string            `json:"tasks"`
	Expect  answer            `json:"expect"`
	Newer   answer            `json:"expect_2_20"`
	Differs string            `json:"differs"`
}

type answer struct {
	Result json.RawMessage `json:"result"`
	Fails  bool            `json:"fails"`
}

func TestOwnCases(t *testing.T) {
	runFiles(t, casesIn(t, "testdata")...)
}

// TestRules runs the cases that each try one rule or one way to fail.
func TestRules(t *testing.T) {
	runFiles(t, casesIn(t, "testdata/rules")...)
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
	runFiles(t, filepath.Join(root, "ansible", "cases.jsonl"))
}

func TestMain(m *testing.M) {
	// The setting in which the cases were recorded. The modules have read the umask already, so a new one takes a new start.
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

func runFiles(t *testing.T, paths ...string) {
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
			t.Run(c.Name, c.check)
		}
	}
}

func (c *recordedCase) check(t *testing.T) {
	root := c.write(t)
	t.Chdir(root)
	extra, err := pyjson.Decode(c.Vars)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	settings := play.Settings{Root: root}
	if _, configured := c.Files["ansible.cfg"]; configured {
		t.Setenv("ANSIBLE_CONFIG", filepath.Join(root, "ansible.cfg"))
		if settings, err = play.LoadSettings(root); err != nil {
			t.Fatal(err)
		}
	}
	plan := play.NewEngine(settings, core.Plugins()).Playbook("playbook.yml")
	result := plan.Run(ctx, play.Options{ExtraVars: extra.(*value.Dict)})
	if ctx.Err() != nil {
		t.Fatal("the run did not end")
	}
	if result.Failed() {
		if failure := result.Failures[0]; strings.Contains(failure.Msg, "internal error") || strings.Contains(failure.Msg, "not implement") {
			t.Fatalf("the engine is at fault: %v", failure)
		}
	}
	fault := c.judge(result)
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
	for name, text := range c.Files {
		write(name, text)
	}
	write("roles/main/tasks/main.yml", c.Tasks)
	write("playbook.yml", "- hosts: localhost\n  gather_facts: false\n  roles: [main]\n")
	return root
}

// judge returns what is wrong with a run's result, or "".
func (c *recordedCase) judge(result *play.Result) string {
	want := c.Expect.Result
	if result.Failed() {
		if !c.Expect.Fails {
			return fmt.Sprintf("failed: %v\nwant: %s", result.Failures[0], canonicalJSON(want))
		}
		return ""
	}
	stored, ok := result.Facts.Get("result")
	if !ok {
		return "the run neither failed nor set result"
	}
	if c.Expect.Fails {
		want = c.Newer.Result
	}
	if got := canonical(stored); want == nil {
		return "got: " + got + "\nwant: a failure"
	} else if got != canonicalJSON(want) {
		return "\n got: " + got + "\nwant: " + canonicalJSON(want)
	}
	return ""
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
