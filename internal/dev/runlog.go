package dev

import (
	"fmt"
	"path"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/reeve/reeve/internal/dev/view"
	"github.com/reeve/reeve/internal/operator"
)

// runLog reports runs, but not the retry or timer that ends as the last run did.
type runLog struct {
	screen *view.Screen

	mu   sync.Mutex
	last map[types.UID]ending
}

type ending struct {
	generation int64
	failure    string
}

func newRunLog(screen *view.Screen) *runLog {
	return &runLog{screen: screen, last: map[types.UID]ending{}}
}

// forget has each resource's next run reported, whatever its result.
func (l *runLog) forget() {
	l.mu.Lock()
	defer l.mu.Unlock()
	clear(l.last)
}

func (l *runLog) report(run *operator.Run) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := ending{run.Generation, run.Failure}
	if last, ok := l.last[run.UID]; ok && last == now && (len(run.Changes) == 0 || run.Failure != "") {
		return
	}
	l.last[run.UID] = now
	name := run.Kind + " " + path.Join(run.Namespace, run.Name)
	for _, line := range run.Lines {
		switch text := strings.TrimLeft(fmt.Sprintf("%s: %s: %s", line.Position, line.Task, line.Message), ": "); {
		case line.Status == "warning":
			l.screen.Note(text)
		case line.Status != "failed" || !strings.Contains(run.Failure, line.Position):
			// A rescued error is often the cause of the failure that ends the run.
			l.screen.Step(text)
		}
	}
	if run.Failure != "" {
		l.screen.Fault(name + ": " + run.Failure)
		return
	}
	l.screen.Done(fmt.Sprintf("%s: %d ok, %d changed in %.1f ms", name, run.Recap.OK, run.Recap.Changed, run.Duration.Seconds()*1000))
}
