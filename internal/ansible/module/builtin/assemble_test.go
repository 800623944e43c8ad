package builtin_test

import (
	"os/exec"
	"testing"

	"github.com/reeve/reeve/internal/ansible/engine/core"
	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/testenv"
)

// TestAssembleUpdateFactAndDate runs one playbook of assertions with no program on PATH, and under Ansible.
func TestAssembleUpdateFactAndDate(t *testing.T) {
	const playbook = "testdata/assemble.yml"
	t.Run("reeve", func(t *testing.T) {
		t.Setenv("PATH", "")
		plan := play.NewEngine(play.Settings{}, core.Plugins()).Playbook(playbook)
		result := plan.Run(t.Context(), play.Options{ExtraVars: value.DictOf("dir", t.TempDir())})
		if result.Failed() {
			t.Error(result.Failures)
		}
	})
	t.Run("Ansible", func(t *testing.T) {
		command := exec.CommandContext(t.Context(), testenv.Program(t, "ansible-playbook"), playbook,
			"-e", "dir="+t.TempDir())
		if output, err := command.CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, output)
		}
	})
}

func TestDateRunsInADryRun(t *testing.T) {
	plan := play.NewEngine(play.Settings{Gathering: "explicit"}, core.Plugins()).PlaybookText("play.yml", []byte(`
- hosts: localhost
  tasks: [{command: date +%s}, {shell: date -u}, {command: {argv: [date, -R]}}, {command: date -d tomorrow}]`))
	result := plan.Run(t.Context(), play.Options{DryRun: true})
	if result.Failed() || len(result.NotRun) != 1 {
		t.Errorf("a dry run held back %v: %v", result.NotRun, result.Failures)
	}
}
