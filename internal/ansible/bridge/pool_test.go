package bridge

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"testing"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/testenv"
)

// hold starts a call that lasts until its file is removed, and returns once a worker is in it.
func hold(ctx context.Context, t *testing.T, p project) (file string, pid int, done <-chan error) {
	t.Helper()
	file = filepath.Join(t.TempDir(), "held")
	finished := make(chan error, 1)
	go func() {
		_, err := p.evaluate(ctx, "file | hold", "file", file)
		finished <- err
	}()
	return file, holder(t, file), finished
}

func holder(t *testing.T, file string) (pid int) {
	t.Helper()
	testenv.Eventually(t, func() error {
		text, err := os.ReadFile(file)
		pid, _ = strconv.Atoi(string(text))
		return err
	})
	return pid
}

func wantEnded(t *testing.T, pid int) {
	t.Helper()
	testenv.Eventually(t, func() error {
		// An orphan stays a zombie where nothing reaps it.
		state, _ := exec.CommandContext(t.Context(), "ps", "-o", "stat=", "-p", strconv.Itoa(pid)).Output()
		if syscall.Kill(pid, 0) == nil && (len(state) == 0 || state[0] != 'Z') {
			return errors.New("the worker is still running")
		}
		return nil
	})
}

func workerID(t *testing.T, p project) int { return int(p.must(t, "0 | pid").(int64)) }

func TestWorkerIsReplaced(t *testing.T) {
	p := withPython(t)
	_, err := p.evaluate(t.Context(), "0 | crash")
	wantError(t, err, "the filter 'crash'", "exit status 7", "out of cheese")

	idle := workerID(t, p)
	w := p.bridge.pool.idle[0]
	if err := syscall.Kill(idle, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	<-w.ended

	ctx, cancel := context.WithCancel(t.Context())
	_, pid, done := hold(ctx, t, p)
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled call gave %v", err)
	}
	wantEnded(t, pid)

	pid = workerID(t, p)
	t.Setenv(TimeoutVariable, "100ms")
	_, err = p.evaluate(t.Context(), "file | hold", "file", filepath.Join(t.TempDir(), "held"))
	wantError(t, err, "the filter 'hold'", "stopped after 100ms", TimeoutVariable)
	wantEnded(t, pid)

	t.Setenv(TimeoutVariable, "soon")
	_, err = p.evaluate(t.Context(), "0 | pid")
	wantError(t, err, "must be a duration")
}

func TestSlowCallsDoNotBlockOthers(t *testing.T) {
	p := withPython(t)
	file, slow, done := hold(t.Context(), t, p)
	if workerID(t, p) == slow {
		t.Error("two calls were in one worker at once")
	}
	for range maxWorkers - 1 {
		hold(t.Context(), t, p)
	}

	waiting := make(chan struct{})
	ctx := module.WithRun(t.Context(), &module.Run{Waiting: sync.OnceValue(func() func() {
		close(waiting)
		return func() {}
	})})
	go func() {
		<-waiting
		_ = os.Remove(file)
	}()
	if pid, err := p.evaluate(ctx, "0 | pid"); pid != int64(slow) {
		t.Errorf("a call to a full pool went to worker %v and not to %d, the first to be free: %v", pid, slow, err)
	}
	if err := <-done; err != nil {
		t.Error(err)
	}
}

func TestWorkersEndWithTheEngine(t *testing.T) {
	p := withPython(t)
	file, busy, done := hold(t.Context(), t, p)
	idle := workerID(t, p)
	p.Close()
	wantEnded(t, idle)
	if err := errors.Join(os.Remove(file), <-done); err != nil {
		t.Errorf("closing the engine spoiled a run under way: %v", err)
	}
	wantEnded(t, busy)
}

func TestWorkersEndWithTheProcess(t *testing.T) {
	const variable = "REEVE_TEST_HOLD"
	p := withPython(t)
	if file := os.Getenv(variable); file != "" {
		p.must(t, "file | hold", "file", file)
		return
	}
	file := filepath.Join(t.TempDir(), "held")
	parent := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), variable+"="+file)
	if err := parent.Start(); err != nil {
		t.Fatal(err)
	}
	pid := holder(t, file)
	_ = parent.Process.Kill()
	_ = parent.Wait()
	wantEnded(t, pid)
}
