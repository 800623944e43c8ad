package play

import (
	"slices"
	"testing"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/record"
)

func TestRepeatedKeysAreWarnedOfOnce(t *testing.T) {
	plan, _ := rolePlan(t, Plugins{},
		"defaults/main.yml", "base: &base {size: 1}\nlarge: {<<: *base, size: 2}\nbase: {}\n",
		"tasks/main.yml", "- include_vars: late.yml\n",
		"vars/late.yml", "disk:\n  path: /a\n  path: /b\n")
	warnings := func() (all []string) {
		run := &module.Run{Record: record.Start(record.Run{})}
		run.Record.Listen(func(event record.Event) {
			if event.Kind == record.Warned {
				all = append(all, event.Text)
			}
		})
		plan.Run(module.WithRun(t.Context(), run), Options{})
		return all
	}
	want := []string{
		"roles/main/defaults/main.yml:3:1: found a duplicate dict key (base). Using last defined value only.",
		"roles/main/vars/late.yml:3:3: found a duplicate dict key (path). Using last defined value only.",
	}
	if got := warnings(); !slices.Equal(got, want) {
		t.Errorf("the first run warned of %q", got)
	}
	if got := warnings(); got != nil {
		t.Errorf("the second run warned of %q", got)
	}
}
