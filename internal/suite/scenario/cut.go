package scenario

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/record"
	"github.com/reeve/reeve/internal/suite"
)

// inert are modules whose work ends with the run. To stop after one is to stop before it.
var inert = strings.Fields(`set_fact set_stats debug assert fail meta setup gather_facts pause stat slurp find
	validate_argument_spec include include_tasks include_role include_vars k8s_info k8s_facts k8s_cluster_info k8s_log`)

// cut asks that a resource's next run stop after so many tasks.
type cut struct {
	resource string
	tasks    int
}

func (f *fixture) cutShort(run *module.Run) {
	c := f.cut.Load()
	if c == nil || c.resource != run.Record.Resource().String() {
		return
	}
	f.cut.Store(nil)
	run.Record.Listen(func(event record.Event) {
		if event.Kind != record.TaskEnded {
			return
		}
		c.tasks--
		if c.tasks == 0 {
			run.Abort(errors.New("the run was cut short, as by a crash"))
		}
	})
}

// reference is what a sample gives when nothing stops its run.
type reference struct {
	objects snapshot
	refs    []ref
	runs    runs
	// tasks are those of the sample's first run.
	tasks []record.Task
	taken time.Time
}

func (c *sampleChecks) takeReference(ctx context.Context, on *installation) (r *reference, err error) {
	err = c.withSample(ctx, on, 0, func(ctx context.Context, s *appliedSample) (err error) {
		r = &reference{refs: s.touched(), runs: s.history.runs(), tasks: s.runs()[0].Tasks, taken: time.Now()}
		r.objects, err = s.snapshot(ctx)
		return err
	})
	return r, err
}

// cutShort stops the sample's first run after each task in turn, as a crash would, and lets the
// operator carry on. The objects must end up as they do after a whole run.
func (c *sampleChecks) cutShort(ctx context.Context, on *installation) (_ suite.Outcome, err error) {
	if c.whole == nil {
		if c.whole, err = c.takeReference(ctx, on); err != nil {
			return suite.Outcome{}, err
		}
	}
	whole := c.whole
	// A second reference shows which values are random. Most roles never need it.
	var again *reference
	outcome := suite.Outcome{Inapplicable: "no task changes anything"}
	for i, last := range whole.tasks {
		if last.Status == record.TaskSkipped || slices.Contains(inert, moduleOf(last)) {
			continue
		}
		outcome.Inapplicable = ""
		var actual snapshot
		var secrets runSecrets
		writers := whole.runs
		err := c.withSample(ctx, on, i+1, func(ctx context.Context, s *appliedSample) (err error) {
			// Later runs need not touch what a whole one does.
			actual, err = s.snapshot(ctx, whole.refs...)
			writers, secrets = slices.Concat(whole.runs, s.history.runs()), s.history.secretsSoFar()
			return err
		})
		if err == nil && again == nil && writers.compare(whole.objects, actual, nil) != nil {
			if err = awaitNextSecond(ctx, whole.taken); err == nil {
				again, err = c.takeReference(ctx, on)
			}
		}
		if err == nil && again != nil {
			alike := func(s snapshot) snapshot {
				return s.whereAlike(whole.objects, again.objects).without(c.setup.volatile)
			}
			err = writers.compare(alike(whole.objects), alike(actual), secrets)
		}
		if err != nil {
			const format = "when the first run stops after %s, later runs do not finish its work\n%w"
			return outcome, fmt.Errorf(format, describeTask(&last), err)
		}
	}
	return outcome, nil
}
