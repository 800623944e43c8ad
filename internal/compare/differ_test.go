package compare

import (
	"fmt"
	"strings"
	"testing"
)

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
		got := new(Comparison).compareObjects(one(c.theirs), one(c.ours), one(c.again)).differences
		if len(got) > 0 != c.different {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestObjectsArePairedByNameUnlessThatIsRandom(t *testing.T) {
	got := new(Comparison).compareObjects(
		objects{"Job/ns/run-x0": {"size": 1}, "Job/ns/theirs": {}},
		objects{"Job/ns/run-x1": {"size": 1}, "Job/ns/ours": {}},
		objects{"Job/ns/run-x2": {"size": 1}, "Job/ns/ours": {}},
	).differences
	if len(got) != 2 || got[0].Object != "Job/ns/ours" || got[1].Object != "Job/ns/theirs" || got[1].Ansible != "made or changed" {
		t.Errorf("got %+v", got)
	}
}

func TestNoDifferenceShowsASecret(t *testing.T) {
	c := &Comparison{}
	c.secrets.Add("hunter2-hunter2")
	side := func(port string) objects {
		return objects{
			"Secret/ns/a":    {"data": map[string]any{"pin": port}},
			"ConfigMap/ns/a": {"data": map[string]any{"line": "hunter2-hunter2 port" + port}},
		}
	}
	got := c.compareObjects(side("1"), side("2"), side("2")).differences
	text := fmt.Sprint(got)
	if len(got) != 2 || strings.Contains(text, "hunter2") || strings.Contains(got[1].Reeve, "2") || !strings.Contains(text, "port2") {
		t.Errorf("got %s", text)
	}
}
