package e2e

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/reeve/reeve/internal/testenv"
)

var update = flag.Bool("update", false, "rewrite the expected files in scripts")

func TestMain(m *testing.M) { testenv.Main(m) }

func TestScripts(t *testing.T) {
	t.Parallel()
	areas, err := os.ReadDir("testdata")
	if err != nil {
		t.Fatal(err)
	}
	for _, area := range areas {
		t.Run(area.Name(), func(t *testing.T) {
			t.Parallel()
			shared := environment(t)
			testscript.Run(t, testscript.Params{
				Dir:                 filepath.Join("testdata", area.Name()),
				Cmds:                commands,
				Condition:           condition,
				UpdateScripts:       *update,
				RequireExplicitExec: true,
				Setup: func(env *testscript.Env) error {
					home := filepath.Join(env.WorkDir, ".home")
					env.Vars = append(env.Vars, shared...)
					env.Setenv("HOME", home)
					env.Values[backgroundKey{}] = map[string]*process{}
					return os.Mkdir(home, 0o700)
				},
			})
		})
	}
}

// environment returns the variables that scripts and pages have in common.
func environment(t *testing.T) []string {
	bin := t.TempDir()
	if err := os.Symlink(testenv.Reeve(t), filepath.Join(bin, "reeve")); err != nil {
		t.Fatal(err)
	}
	return []string{
		"PATH=" + bin + string(os.PathListSeparator) + os.Getenv("PATH"),
		"EXAMPLES=" + filepath.Join(testenv.Root(t), "examples"),
		"REEVE_CORPUS=" + os.Getenv("REEVE_CORPUS"),
		"COLLECTIONS=" + cmp.Or(os.Getenv("ANSIBLE_COLLECTIONS_PATH"), os.ExpandEnv("$HOME/.ansible/collections")),
	}
}

func condition(name string) (bool, error) {
	if name == "corpus" {
		return os.Getenv("REEVE_CORPUS") != "", nil
	}
	program, ok := strings.CutPrefix(name, "program:")
	if !ok {
		return false, fmt.Errorf("unknown condition %q", name)
	}
	_, err := exec.LookPath(program)
	if err != nil && testenv.InCI() {
		return false, fmt.Errorf("CI must provide %s: %w", program, err)
	}
	return err == nil, nil
}
