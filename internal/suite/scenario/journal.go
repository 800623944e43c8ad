package scenario

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/operator"
)

// journal is what the operator did during one trial. It is safe for concurrent use.
type journal struct {
	root string

	mu sync.Mutex
	// ended are the runs that were reported, and begun all that began, by resource.
	ended []*operator.Run
	begun map[string][]*runLog
	// writers has the last task that changed each object.
	writers map[string]task
	// cuts has the number of tasks after which a resource's first run stops.
	cuts map[string]int
}

// task is a task that ran.
type task struct {
	name, position string
	// module is without its collection.
	module  string
	skipped bool
}

func (t task) String() string { return fmt.Sprintf("task %q at %s", t.name, t.position) }

// runLog follows the tasks of one run. The journal's lock guards it.
type runLog struct {
	*journal
	stopAfter int
	current   task
	done      []task
}

func newJournal(root string) *journal {
	if absolute, err := filepath.Abs(root); err == nil {
		root = absolute
	}
	return &journal{root: root, begun: map[string][]*runLog{}, writers: map[string]task{}, cuts: map[string]int{}}
}

func (j *journal) cut(resource ref, tasks int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.cuts[resource.String()] = tasks
}

func (j *journal) begin(resource kube.Ref) *runLog {
	j.mu.Lock()
	defer j.mu.Unlock()
	key := resource.String()
	run := &runLog{journal: j, stopAfter: j.cuts[key]}
	delete(j.cuts, key)
	j.begun[key] = append(j.begun[key], run)
	return run
}

func (l *runLog) observe(event *play.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	file := strings.TrimPrefix(event.Position.File, l.root+string(filepath.Separator))
	l.current = task{
		name: event.Name, position: fmt.Sprintf("%s:%d", file, event.Position.Line),
		module: event.Module[strings.LastIndex(event.Module, ".")+1:], skipped: event.Status == play.Skipped,
	}
	if event.Kind == play.TaskDone {
		l.done = append(l.done, l.current)
	}
}

// changed puts a change down to the task that was last observed.
func (l *runLog) changed(object string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.writers[object] = l.current
}

func (l *runLog) underWay() task {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.current
}

func (j *journal) record(run *operator.Run) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.ended = append(j.ended, run)
}

// runs returns the reported runs, in order.
func (j *journal) runs() []*operator.Run {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.ended)
}

func (j *journal) runsOf(uid types.UID) []*operator.Run {
	return slices.DeleteFunc(j.runs(), func(run *operator.Run) bool { return run.UID != uid })
}

// tasksOf returns the tasks that each of a resource's runs has finished.
func (j *journal) tasksOf(resource ref) (runs [][]task) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, run := range j.begun[resource.String()] {
		runs = append(runs, slices.Clone(run.done))
	}
	return runs
}

// lastTasks says where each resource's latest run got to.
func (j *journal) lastTasks() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	var text strings.Builder
	for _, resource := range slices.Sorted(maps.Keys(j.begun)) {
		runs := j.begun[resource]
		fmt.Fprintf(&text, "\nrun %d of %s got to %s", len(runs), resource, runs[len(runs)-1].current)
	}
	return text.String()
}

// blame is a line that names the task behind an object, if there is one.
func (j *journal) blame(object string) string {
	j.mu.Lock()
	defer j.mu.Unlock()
	if writer, ok := j.writers[object]; ok {
		return "\nit comes from " + writer.String()
	}
	return ""
}

// made returns what the runs created, but for the runs of some resources.
func (j *journal) made(except map[types.UID]bool) census {
	made := census{}
	for _, run := range j.runs() {
		for _, change := range run.Changes {
			if change.Before == nil && change.After != nil && !except[run.UID] {
				made[change.After.UID] = refOf(change.Ref)
			}
		}
	}
	return made
}

// touched returns what the runs wrote or asked for, other than their own resources, sorted.
func (j *journal) touched() []ref {
	var objects []ref
	for _, run := range j.runs() {
		for _, child := range run.Children {
			objects = append(objects, refOf(child))
		}
		for _, change := range run.Changes {
			if change.After != nil && change.After.UID != run.UID {
				objects = append(objects, refOf(change.Ref))
			}
		}
	}
	return sorted(objects)
}

// sorted also drops repeats.
func sorted(objects []ref) []ref {
	key := func(r ref) string { return r.String() + " " + r.Group }
	slices.SortStableFunc(objects, func(a, b ref) int { return strings.Compare(key(a), key(b)) })
	return slices.CompactFunc(objects, func(a, b ref) bool { return key(a) == key(b) })
}
