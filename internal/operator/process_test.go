package operator_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/reeve/reeve/internal/testenv"
)

// process is a program that a test runs, most often `reeve-operator run`.
type process struct {
	cmd  *exec.Cmd
	done chan struct{}
	mu   sync.Mutex
	text bytes.Buffer
	// lines are those in the first parsed bytes of text.
	lines  []logLine
	parsed int
}

type logLine struct {
	Msg, Name, Run, Trigger, Task, Status, Message, Attempt, Stderr string
	Generation                                                      int64
}

func (r *rig) start(args ...string) *process {
	base := []string{"run", "--metrics-bind-address=0", "--health-probe-bind-address=0", "--ansible-log-events=everything", "--leader-election-namespace=" + r.ns}
	p := &process{cmd: exec.Command(testenv.Operator(r), append(base, args...)...)}
	p.cmd.Dir = r.dir
	p.cmd.Env = append(os.Environ(), "KUBECONFIG="+r.proxy.Kubeconfig, "ANSIBLE_GATHERING=explicit", "TMPDIR="+r.TempDir())
	p.cmd.Env = append(p.cmd.Env, r.env...)
	r.supervise(p)
	r.op = p
	return p
}

// supervise starts a process, which ends with the test at the latest.
func (r *rig) supervise(p *process) {
	p.cmd.Stdout, p.cmd.Stderr, p.done = p, p, make(chan struct{})
	r.must(p.cmd.Start())
	go func() {
		_ = p.cmd.Wait()
		close(p.done)
	}()
	r.Cleanup(func() {
		p.signal(syscall.SIGKILL)
		log := p.log()
		if _, race, found := strings.Cut(log, "WARNING: DATA RACE"); found {
			r.Errorf("a data race:%s", race[:min(len(race), 12000)])
		}
		if r.Failed() {
			r.Logf("the end of the log of %s:\n%s", filepath.Base(p.cmd.Path), log[max(0, len(log)-6000):])
		}
	})
}

func (p *process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.text.Write(data)
}

func (p *process) log() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.text.String()
}

// signal returns the exit status.
func (p *process) signal(signal syscall.Signal) int {
	_ = p.cmd.Process.Signal(signal)
	<-p.done
	return p.cmd.ProcessState.ExitCode()
}

// logged returns the lines with a message, about one resource or with no name about all.
func (p *process) logged(message, name string) []logLine {
	p.mu.Lock()
	defer p.mu.Unlock()
	whole := bytes.LastIndexByte(p.text.Bytes(), '\n') + 1
	for text := range bytes.Lines(p.text.Bytes()[p.parsed:whole]) {
		var line logLine
		if json.Unmarshal(text, &line) == nil {
			p.lines = append(p.lines, line)
		}
	}
	p.parsed = whole
	return slices.DeleteFunc(slices.Clone(p.lines), func(line logLine) bool {
		return line.Msg != message || name != "" && line.Name != name
	})
}

// ran returns the resource of each run that had a result, in order.
func (p *process) ran() (names []string) {
	for _, line := range p.logged("reconciled", "") {
		names = append(names, line.Name)
	}
	return names
}

func (p *process) runs(name string) int { return len(p.logged("reconciled", name)) }

// awaitLines waits until the last process has logged at least n such lines.
func (r *rig) awaitLines(message, name string, n int) (lines []logLine) {
	r.Helper()
	r.eventually(func() error {
		if lines = r.op.logged(message, name); len(lines) < n {
			return fmt.Errorf("%q was logged of %s %d times, want %d", message, name, len(lines), n)
		}
		return nil
	})
	return lines
}

func (r *rig) awaitLog(text string) {
	r.Helper()
	r.eventually(func() error {
		if !strings.Contains(r.op.log(), r.expand(text)) {
			return fmt.Errorf("the log lacks %q", text)
		}
		return nil
	})
}
