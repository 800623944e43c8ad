package main

import (
	"runtime"
	"strings"
	"testing"

	"github.com/reeve/reeve/internal/project"
	"github.com/reeve/reeve/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestOnlyRandomValuesAreExcused(t *testing.T) {
	for name, c := range map[string]struct {
		theirs, ours, again any
		different           bool
	}{
		"equal":                   {"a", "a", "a", false},
		"fixed":                   {"a", "b", "b", true},
		"type":                    {"1", 1, 1, true},
		"random number":           {30001, 30002, 30003, false},
		"missing random":          {nil, "x1", "x2", true},
		"random word":             {"key = 'x0'\nport = 1", "key = 'x1'\nport = 1", "key = 'x2'\nport = 1", false},
		"beside a random word":    {"key = 'x0'\nport = 2", "key = 'x1'\nport = 1", "key = 'x2'\nport = 1", true},
		"punctuation":             {"key a,b end", "key c end", "key d!e,f end", false},
		"beside punctuation":      {"key a,b stop", "key c end", "key d!e,f end", true},
		"longer list":             {[]any{"a", "b"}, []any{"a"}, []any{"a"}, true},
		"field that reeve lacks":  {map[string]any{"a": 1}, map[string]any{}, map[string]any{}, true},
		"field that reeve adds":   {map[string]any{}, map[string]any{"a": 1}, map[string]any{"a": 2}, true},
		"random item of the list": {[]any{"a", "x0"}, []any{"a", "x1"}, []any{"a", "x2"}, false},
	} {
		one := func(v any) objects { return objects{"ConfigMap/ns/a": {"data": v}} }
		if got := compareObjects(one(c.theirs), one(c.ours), one(c.again)).differences; len(got) > 0 != c.different {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestObjectsArePairedByNameUnlessThatIsRandom(t *testing.T) {
	got := compareObjects(
		objects{"Job/ns/run-x0": {"size": 1}, "Job/ns/theirs": {}},
		objects{"Job/ns/run-x1": {"size": 1}, "Job/ns/ours": {}},
		objects{"Job/ns/run-x2": {"size": 1}, "Job/ns/ours": {}},
	).differences
	if want := "Job/ns/ours: only with reeve, Job/ns/theirs: only with Ansible"; strings.Join(got, ", ") != want {
		t.Errorf("got %q, want %s", got, want)
	}
}

func TestResourcePruneMakesTheSameObjects(t *testing.T) {
	testenv.Program(t, "ansible-playbook")
	c := &comparison{reeve: testenv.Reeve(t), keep: t.TempDir(), rounds: 2}
	if err := c.load(project.Location{Dir: "../../examples/resourceprune"}); err != nil {
		t.Fatal(err)
	}
	var output strings.Builder
	if err := c.compare(t.Context(), &output); err != nil {
		t.Fatalf("%v\n%s", err, &output)
	}
	if !strings.Contains(output.String(), "objects: 5,") || runtime.GOOS == "linux" && !strings.Contains(output.String(), "ratio") {
		t.Errorf("got %s", &output)
	}
}
