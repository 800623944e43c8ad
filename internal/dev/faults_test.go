package dev

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reeve/reeve/internal/project"
)

func TestOnlyNewFaultsHoldAnEditBack(t *testing.T) {
	dir := t.TempDir()
	save := func(name, text string) []string {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		return []string{path}
	}
	const (
		main, first, second = "roles/main/tasks/main.yml", "roles/v1/tasks/main.yml", "roles/v2/tasks/main.yml"

		include = "- include_role: {name: 'v{{ version }}'}\n"
		good    = "- debug: {msg: '{{ 1 | int }}'}\n"
		bad     = "- debug: {msg: '{{ 1 | itn }}'}\n"
	)
	save("watches.yaml", "- {version: v1, kind: ConfigMap, role: main}")
	save(main, include+bad)
	save(first, bad)
	save(second, good)
	found, err := project.Open(project.Location{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	known, _ := knownFaults{}.after(found, nil)
	for _, step := range []struct{ what, file, text, want string }{
		{"an old fault moves", main, include + good + bad, ""},
		{"it is made a second time", main, include + bad + bad, "main/tasks/main.yml:3"},
		{"it is mended", main, include + good, ""},
		{"it comes back", main, include + bad, "main/tasks/main.yml:2"},
		{"a warning is no fault", main, include + "- shell: echo {{ note }}\n", ""},
		{"an old fault in a role that was not read meanwhile", first, good + bad, ""},
		{"a new one in a role that fits a computed name", second, bad, "v2/tasks/main.yml:1"},
	} {
		next, err := known.after(found, save(step.file, step.text))
		if (err == nil) != (step.want == "") || err != nil && !strings.Contains(err.Error(), step.want) {
			t.Errorf("%s: got %v, want %q", step.what, err, step.want)
		}
		if err == nil {
			known = next
		}
	}
}
