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
	// names are those of the runs in the first parsed bytes of text.
	names  []string
	parsed int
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
		if p.signal(syscall.SIGKILL); r.Failed() {
			log := p.log()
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

// ran returns the resource of each run, in order.
func (p *process) ran() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	whole := bytes.LastIndexByte(p.text.Bytes(), '\n') + 1
	for line := range bytes.Lines(p.text.Bytes()[p.parsed:whole]) {
		var entry struct{ Msg, Name string }
		if json.Unmarshal(line, &entry) == nil && entry.Msg == "reconciled" {
			p.names = append(p.names, entry.Name)
		}
	}
	p.parsed = whole
	return slices.Clone(p.names)
}

func (p *process) runs(name string) int {
	return len(slices.DeleteFunc(p.ran(), func(other string) bool { return other != name }))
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
