package bridge

import (
	"bufio"
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"
	"weak"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/plugin"
	"github.com/reeve/reeve/internal/ansible/py/pyjson"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/budget"
)

//go:embed worker/*.py
var sources embed.FS

const (
	// maxMessage bounds one answer of a worker, in bytes.
	maxMessage = 2 * value.MaxText
	// brief is how long a call may take before its run counts as waiting.
	brief = time.Second
	// startLimit is how long Python may take to import ansible-core.
	startLimit = 2 * time.Minute
	// workerSize is about what a worker holds once it has done that.
	workerSize = 60 << 20
)

var errProtocol = errors.New("the Python worker's answer cannot be read")

// worker is one Python process, with all that it starts in its process group.
// It speaks a line of JSON at a time on descriptors 3 and 4, where no print reaches.
type worker struct {
	process          *os.Process
	requests, answer *os.File
	lines            *bufio.Reader
	lastWords        tail
	// ended is closed once the process is gone. Then state says how, and killed whether it was for its memory.
	ended  chan struct{}
	state  *os.ProcessState
	killed error
	// spoiled says that the worker is of no more use.
	spoiled bool
	// lastRun stands for the run that made the last call. Before it serves another, the worker resets its state.
	lastRun weak.Pointer[module.Run]
	// retire is the pool's timer for an idle worker.
	retire *time.Timer
}

// startWorker returns a worker that has imported ansible-core.
func startWorker(ctx context.Context, settings play.Settings) (*worker, error) {
	python, err := plugin.Interpreter()
	if err != nil {
		return nil, &setupError{err}
	}
	w, scratch, err := spawn(ctx, python, settings.Root)
	if err != nil {
		return nil, &setupError{err}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, startLimit, fmt.Errorf("it did not start in %v", startLimit))
	defer cancel()
	defer context.AfterFunc(ctx, w.kill)()
	err = w.send(value.DictOf("sources", sourceTexts(), "scratch", scratch,
		"config", settings.ConfigFile, "collections", value.Strings(settings.CollectionsPath)))
	var greeting *value.Dict
	if err == nil {
		greeting, err = w.receive(ctx)
	}
	if err != nil {
		err = w.lost(ctx, err)
	} else if greeting.Dig("error") != nil {
		w.kill()
		err = errors.New(value.Str(greeting.Dig("error")))
	}
	if err != nil && ctx.Err() == nil {
		err = &setupError{fmt.Errorf("%s: %w", python, err)}
	}
	return w, err
}

func sourceTexts() *value.Dict {
	texts := &value.Dict{}
	names, _ := fs.Glob(sources, "worker/*.py")
	for _, name := range names {
		text, _ := sources.ReadFile(name)
		texts.Set(strings.TrimSuffix(filepath.Base(name), ".py"), string(text))
	}
	return texts
}

func spawn(ctx context.Context, python, dir string) (w *worker, scratch string, err error) {
	boot, _ := sources.ReadFile("worker/boot.py")
	w = &worker{ended: make(chan struct{})}
	cmd := exec.Command(python, "-c", string(boot)) //nolint:noctx // A worker outlives the call that starts it.
	cmd.Dir, cmd.Stderr, cmd.WaitDelay = dir, &w.lastWords, brief
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	theirRequests, requests, err1 := os.Pipe()
	answer, theirAnswer, err2 := os.Pipe()
	// Nothing is written to the lifeline. It closes when this process ends, however that comes about.
	theirLifeline, lifeline, err3 := os.Pipe()
	scratch, err = os.MkdirTemp("", "reeve-python-")
	cmd.ExtraFiles = []*os.File{theirRequests, theirAnswer, theirLifeline}
	defer closeAll(cmd.ExtraFiles...)
	place, err4 := budget.AdmitWorker(ctx, workerSize)
	if err = errors.Join(err1, err2, err3, err4, err); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		_ = place.End()
		closeAll(requests, answer, lifeline)
		_ = os.RemoveAll(scratch)
		return nil, "", err
	}
	place.Started(cmd.Process.Pid)
	w.process, w.requests, w.answer, w.lines = cmd.Process, requests, answer, bufio.NewReaderSize(answer, 64<<10)
	go func() {
		_ = cmd.Wait()
		w.kill()
		_ = os.RemoveAll(scratch)
		w.state, w.killed = cmd.ProcessState, place.End()
		close(w.ended)
		// Its last answer may not have been read yet.
		time.AfterFunc(brief, func() { closeAll(requests, answer, lifeline) })
	}()
	return w, scratch, nil
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

func (w *worker) kill() {
	if w.alive() {
		_ = syscall.Kill(-w.process.Pid, syscall.SIGKILL)
	}
}

func (w *worker) alive() bool {
	select {
	case <-w.ended:
		return false
	default:
		return true
	}
}

func (w *worker) send(message value.Value) error {
	line, err := pyjson.Append(nil, message)
	if err == nil {
		_, err = w.requests.Write(append(line, '\n'))
	}
	return err
}

func (w *worker) receive(ctx context.Context) (*value.Dict, error) {
	_ = w.answer.SetReadDeadline(time.Now().Add(brief))
	_, err := w.lines.Peek(1)
	_ = w.answer.SetReadDeadline(time.Time{})
	if errors.Is(err, os.ErrDeadlineExceeded) {
		defer module.Waiting(ctx)()
	}
	var line []byte
	for more := true; more; {
		var part []byte
		if part, more, err = w.lines.ReadLine(); err != nil {
			return nil, err
		}
		line = append(line, part...)
		if len(line) > maxMessage {
			return nil, &value.LimitError{What: "the size of a Python plugin's result in bytes", Limit: maxMessage}
		}
	}
	message, err := pyjson.Decode(line)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errProtocol, err)
	}
	if dict, ok := message.(*value.Dict); ok {
		return dict, nil
	}
	return nil, errProtocol
}

// lost ends a worker whose pipes failed with err, and says what happened to it.
func (w *worker) lost(ctx context.Context, err error) error {
	w.spoiled = true
	_, overLimit := errors.AsType[*value.LimitError](err)
	if overLimit || errors.Is(err, errProtocol) || ctx.Err() != nil {
		w.kill()
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return err
	}
	// A process closes its pipes a moment before it has an exit status.
	defer time.AfterFunc(brief, w.kill).Stop()
	<-w.ended
	return cmp.Or(w.killed, fmt.Errorf("the Python worker ended (%v)%s", w.state, w.lastWords.line()))
}

// tail keeps the end of what a worker wrote to standard error.
type tail struct {
	// mutex guards text.
	mutex sync.Mutex
	text  []byte
}

func (t *tail) Write(data []byte) (int, error) {
	const keep = 400
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.text = append(t.text, data...)
	t.text = t.text[:copy(t.text, t.text[max(0, len(t.text)-keep):])]
	return len(data), nil
}

func (t *tail) forget() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.text = t.text[:0]
}

// line returns ": " and the last line, if there is one.
func (t *tail) line() string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	text := strings.TrimSpace(string(t.text))
	if text == "" {
		return ""
	}
	return ": " + text[strings.LastIndexByte(text, '\n')+1:]
}

// setupError says that this machine has no Python that can run plugins.
type setupError struct{ cause error }

func (e *setupError) Error() string {
	return fmt.Sprintf("%v; install Python 3 and ansible-core (pip install 'ansible-core<2.19'), "+
		"or set %s to a Python that has it", e.cause, plugin.InterpreterVariable)
}

func (e *setupError) Unwrap() error { return module.ErrUnavailable }
