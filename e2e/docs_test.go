package e2e

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/reeve/reeve/internal/testenv"
)

func TestDocs(t *testing.T) {
	t.Parallel()
	root := os.DirFS(testenv.Root(t))
	for _, glob := range []string{"README.md", "docs/*.md", "examples/*/README.md"} {
		pages, err := fs.Glob(root, glob)
		must(t, err)
		for _, page := range pages {
			text, err := fs.ReadFile(root, page)
			must(t, err)
			found := blocks(string(text))
			if len(found) == 0 {
				continue
			}
			t.Run(page, func(t *testing.T) {
				t.Parallel()
				reader := newReader(t, page)
				for _, b := range found {
					reader.follow(b)
				}
			})
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// reader follows one page as a person at a terminal would.
type reader struct {
	t    *testing.T
	page string
	home string
	env  []string
	dev  *process
}

// Each command has a shell of its own, which takes over from the last one through this file.
const (
	restoreShell = ". ~/.state\n"
	saveShell    = `trap '{ export -p; printf "cd %q\n" "$PWD"; } >~/.state' EXIT` + "\n"
)

func newReader(t *testing.T, page string) *reader {
	home, work := t.TempDir(), t.TempDir()
	r := &reader{t: t, page: page, home: home, env: append(environment(t), "HOME="+home, "TMPDIR="+t.TempDir())}
	must(t, os.CopyFS(filepath.Join(work, "examples"), os.DirFS(filepath.Join(testenv.Root(t), "examples"))))
	must(t, os.WriteFile(filepath.Join(home, ".state"), fmt.Appendf(nil, "cd %q\n", work), 0o600))
	t.Cleanup(r.stopDev)
	return r
}

func (r *reader) follow(b block) {
	retry := false
	for name, argument := range b.directives {
		switch name {
		case "file":
			write := r.shell(r.t.Context(), `mkdir -p "$(dirname "$1")" && cat >"$1"`, argument)
			write.Stdin = strings.NewReader(strings.Join(b.lines, "\n") + "\n")
			must(r.t, write.Run())
		case "cluster":
			kubeconfig := filepath.Join(r.home, "kubeconfig")
			_, err := joinCluster(kubeconfig)
			must(r.t, err)
			r.env = append(r.env, "KUBECONFIG="+kubeconfig)
		case "release":
			r.unpackRelease()
		case "needs":
			testenv.Program(r.t, argument)
		case "cleanup":
			r.t.Cleanup(func() { must(r.t, r.shell(context.Background(), argument).Run()) })
		case "retry":
			retry = true
		default:
			r.t.Fatalf("%s:%d: unknown directive %q", r.page, b.line, name)
		}
	}
	if b.language != "console" {
		return
	}
	for _, s := range b.steps() {
		var err error
		switch {
		case s.staysRunning():
			err = r.startDev(s)
		case retry:
			err = testenv.Poll(func() error { return r.run(s) })
		default:
			err = r.run(s)
		}
		if err != nil {
			r.t.Fatalf("%s:%d: $ %s\n%v", r.page, s.line, s.command, err)
		}
	}
}

// unpackRelease puts reeve on PATH as a release archive has it, with reeve-operator beside it.
func (r *reader) unpackRelease() {
	dir := r.t.TempDir()
	build := exec.Command("go", "build", "-o", dir, "./cmd/reeve-operator")
	build.Dir, build.Env = testenv.Root(r.t), append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux")
	if output, err := build.CombinedOutput(); err != nil {
		r.t.Fatalf("go build: %v\n%s", err, output)
	}
	must(r.t, r.shell(r.t.Context(), saveShell+`cp "$1" "$2/reeve" && export PATH="$2:$PATH"`, testenv.Reeve(r.t), dir).Run())
}

func (r *reader) shell(ctx context.Context, script string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, "bash", append([]string{"-c", restoreShell + script, "bash"}, args...)...)
	command.Env = r.env
	command.WaitDelay = time.Second
	return command
}

func (r *reader) run(s step) error {
	ctx, cancel := context.WithTimeout(r.t.Context(), 2*testenv.Patience)
	defer cancel()
	command := r.shell(ctx, saveShell+s.command)
	output, err := command.CombinedOutput()
	if command.ProcessState == nil {
		return err
	}
	if got := command.ProcessState.ExitCode(); got != s.status() {
		return fmt.Errorf("exit status %d, want %d:\n%s", got, s.status(), output)
	}
	return s.shownIn(string(output))
}

// startDev returns when `reeve dev` has settled and has printed what the page shows.
func (r *reader) startDev(s step) (err error) {
	r.stopDev()
	log := filepath.Join(r.home, "dev.log")
	if r.dev, err = startProcess(r.shell(context.Background(), "exec env "+s.command), log, log); err != nil {
		return err
	}
	var early error
	err = testenv.Poll(func() error {
		ended := r.dev.ended()
		output, err := os.ReadFile(log)
		switch {
		case ended:
			early = fmt.Errorf("it ended:\n%s", output)
			return nil
		case !strings.Contains(string(output), "Ctrl-C"):
			return errors.Join(err, fmt.Errorf("it has not settled:\n%s", output))
		}
		return s.shownIn(string(output))
	})
	return errors.Join(early, err)
}

func (r *reader) stopDev() {
	if r.dev != nil {
		r.dev.interrupt()
	}
}
