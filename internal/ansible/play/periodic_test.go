package play

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reeve/reeve/internal/ansible/value"
)

func TestOnlyPeriodicRunsShareALookAtFiles(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var template string
		edit := func(text string) error { return os.WriteFile(template, []byte(text), 0o600) }
		plan, dir := rolePlan(t, moduleOf("writes", true, func() error { return edit("by a task") }),
			"tasks/main.yml", "- set_fact: {a: \"{{ lookup('template', 'a.j2') }}\"}\n- {writes: {}, when: write}\n",
			"templates/a.j2", "")
		template = filepath.Join(dir, "templates", "a.j2")
		for _, step := range []struct {
			edit            string
			after           time.Duration
			periodic, write bool
			want            string
		}{
			{edit: "first", periodic: true, want: "first"},
			{edit: "the second", after: sharedRound - 1, periodic: true, want: "first"},
			{after: 1, periodic: true, want: "the second"},
			{edit: "third one!!", want: "third one!!"},
			{periodic: true, write: true, want: "third one!!"},
			{periodic: true, want: "by a task"},
		} {
			if step.edit != "" {
				if err := edit(step.edit); err != nil {
					t.Fatal(err)
				}
			}
			time.Sleep(step.after)
			options := Options{Periodic: step.periodic, ExtraVars: value.DictOf("write", step.write)}
			wantFact(t, plan.Run(t.Context(), options), "a", step.want)
		}
	})
}
