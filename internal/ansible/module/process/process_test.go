package process_test

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/module/process"
)

func TestCancellationKillsTheWholeGroup(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ended := make(chan error)
	go func() {
		_, err := process.Run(ctx, process.Command{Argv: process.Shell("(trap '' TERM; sleep 3600 >" + process.Quote(pipe) + ") & wait")})
		ended <- err
	}()
	// The pipe opens when the grandchild has started, and ends when it is gone.
	held, err := os.Open(pipe)
	if err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	cancel()
	if _, err := io.ReadAll(held); err != nil {
		t.Fatal(err)
	}
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
}

func TestSplit(t *testing.T) {
	for line, want := range map[string][]string{
		"":                  nil,
		" a\tb\n":           {"a", "b"},
		`a'b c'"d" '' #e`:   {"ab cd", "", "#e"},
		`\a\  "\a\"\\" '\'`: {"a ", `\a"\`, `\`},
	} {
		if got, err := process.Split(line); err != nil || !slices.Equal(got, want) {
			t.Errorf("Split(%q) = %q, %v; want %q", line, got, err, want)
		}
	}
}

func FuzzSplit(f *testing.F) {
	f.Add(`sh -c 'it'\''s' "a\"b"`)
	f.Fuzz(func(t *testing.T, line string) {
		_, _ = process.Split(line)
		if got, err := process.Split(process.Quote(line) + " x"); err != nil || !slices.Equal(got, []string{line, "x"}) {
			t.Errorf("%q, quoted, came back as %q, %v", line, got, err)
		}
	})
}

func TestAProgramBelowTheShellHasTimeToCleanUp(t *testing.T) {
	dir := t.TempDir()
	if err := syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600); err != nil {
		t.Fatal(err)
	}
	run, errStop := &module.Run{}, errors.New("stopped")
	ctx := module.WithRun(t.Context(), run)
	go func() {
		_, _ = os.ReadFile(filepath.Join(dir, "pipe"))
		run.Stop(errStop)
	}()
	const line = `(trap 'sleep 0.2; touch cleaned; exit' TERM; : >pipe; while :; do sleep 0.05; done) & wait`
	_, err := process.Run(ctx, process.Command{Argv: process.Shell(line), Dir: dir})
	if _, statErr := os.Stat(filepath.Join(dir, "cleaned")); !errors.Is(err, errStop) || statErr != nil {
		t.Errorf("the command ended with %v, and left %v", err, statErr)
	}
}
