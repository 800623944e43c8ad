package validate_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/reeve/reeve/internal/testenv"
)

// TestActionAndHooks runs the commands that the Action and the pre-commit hooks hold.
func TestActionAndHooks(t *testing.T) {
	var action struct {
		Runs struct{ Steps []struct{ Run string } }
	}
	var hooks []struct {
		Entry string
		Args  []string
	}
	for file, into := range map[string]any{"action.yml": &action, ".pre-commit-hooks.yaml": &hooks} {
		text, err := os.ReadFile(filepath.Join("../..", file))
		must(t, err)
		must(t, yaml.Unmarshal(text, into))
	}
	dir, bin := t.TempDir(), t.TempDir()
	must(t, os.Symlink(testenv.Reeve(t), filepath.Join(bin, "reeve")))
	must(t, os.WriteFile(filepath.Join(dir, "a $b.yaml"), []byte("{apiVersion: v1, kind: Secret, metadata: {name: A}}"), 0o600))
	fails := func(script, want string, env ...string) {
		t.Helper()
		cmd := exec.Command("bash", "-e", "-c", script)
		cmd.Dir, cmd.Env = dir, append(env, "RUNNER_TEMP="+bin, "PATH="+bin+":"+os.Getenv("PATH"))
		out, _ := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != 1 || !strings.Contains(string(out), want) {
			t.Errorf("%s: want status 1 and %q, got %v:\n%s", script, want, cmd.ProcessState, out)
		}
	}
	last := action.Runs.Steps[len(action.Runs.Steps)-1].Run
	fails(last, "::error file=a $b.yaml,line=1,title=FieldValueInvalid::Secret A: ", "PATHS=a $b.yaml\n", "FLAGS=-n=x\n")
	fails("trap 'cat out.sarif' EXIT\n"+last, `"uri": "a%20$b.yaml"`, "PATHS=.", "SARIF=out.sarif")
	for _, hook := range hooks {
		fails(hook.Entry+" "+strings.Join(hook.Args, " "), "Secret A: rejected")
	}
}
