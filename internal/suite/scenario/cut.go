package scenario

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/reeve/reeve/internal/suite"
)

// inert are modules whose work ends with the run. To stop after one is to stop before it.
var inert = []string{
	"set_fact", "set_stats", "debug", "assert", "fail", "meta", "setup", "gather_facts", "pause", "stat", "slurp", "find", "validate_argument_spec",
	"include", "include_tasks", "include_role", "include_vars", "k8s_info", "k8s_facts", "k8s_cluster_info", "k8s_log",
}

// reference is what a sample gives when nothing stops its run.
type reference struct {
	objects snapshot
	refs    []ref
	writers map[string]task
	// tasks are those of the first run.
	tasks []task
	taken time.Time
}

func (e *exam) takeReference(ctx context.Context, on *stage) (r *reference, err error) {
	err = e.sit(ctx, on, 0, func(ctx context.Context, s *sitting) (err error) {
		r = &reference{refs: s.journal.touched(), writers: s.journal.allWriters(), tasks: s.journal.tasksOf(s.resource)[0], taken: time.Now()}
		r.objects, err = s.snapshot(ctx)
		return err
	})
	return r, err
}

// cutShort stops the sample's first run after each task in turn, as a crash would, and lets the
// operator carry on. The objects must end up as they do after a whole run.
func (e *exam) cutShort(ctx context.Context, on *stage) (_ suite.Outcome, err error) {
	if e.whole == nil {
		if e.whole, err = e.takeReference(ctx, on); err != nil {
			return suite.Outcome{}, err
		}
	}
	whole := e.whole
	// A second reference shows which values are random. Most roles never need it.
	var again *reference
	cuts := 0
	for i, last := range whole.tasks {
		if last.skipped || slices.Contains(inert, last.module) {
			continue
		}
		cuts++
		t, actual, err := e.cutAfter(ctx, on, i+1, whole)
		if err == nil && again == nil && t.compare(whole.objects, actual) != nil {
			if err = awaitNextSecond(ctx, whole.taken); err == nil {
				again, err = e.takeReference(ctx, on)
			}
		}
		if err == nil && again != nil {
			alike := func(s snapshot) snapshot {
				return s.whereAlike(whole.objects, again.objects).without(e.setting.volatile)
			}
			err = t.compare(alike(whole.objects), alike(actual))
		}
		if err != nil {
			return suite.Outcome{}, fmt.Errorf("when the first run stops after %s, later runs do not finish its work\n%w", last, err)
		}
	}
	if cuts == 0 {
		return suite.Outcome{Inapplicable: "no task changes anything"}, nil
	}
	return suite.Outcome{}, nil
}

// cutAfter returns the objects that come of a first run that stops after some tasks.
func (e *exam) cutAfter(ctx context.Context, on *stage, tasks int, whole *reference) (t *trial, objects snapshot, err error) {
	err = e.sit(ctx, on, tasks, func(ctx context.Context, s *sitting) (err error) {
		t = s.trial
		t.journal.adoptWriters(whole.writers)
		// The run that was cut reported nothing, and later ones need not touch what it made.
		objects, err = s.snapshot(ctx, whole.refs...)
		return err
	})
	return t, objects, err
}

func (j *journal) allWriters() map[string]task {
	j.mu.Lock()
	defer j.mu.Unlock()
	return maps.Clone(j.writers)
}

// adoptWriters names the tasks behind objects that this trial's runs never wrote.
func (j *journal) adoptWriters(writers map[string]task) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for object, writer := range writers {
		if _, known := j.writers[object]; !known {
			j.writers[object] = writer
		}
	}
}
