package scenario

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/redact"
	"github.com/reeve/reeve/internal/harness/outside"
	"github.com/reeve/reeve/internal/record"
)

// history is what the operator has done on one fixture. It is safe for concurrent use.
type history struct {
	// mu guards the lists, which only grow.
	mu       sync.Mutex
	started  []*record.Recorder
	ended    []*record.Run
	requests []outside.Request
	secrets  runSecrets
}

func (h *history) add(run *record.Run) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.ended = append(h.ended, run)
}

// begin notes a run that starts.
func (h *history) begin(run *module.Run) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.started, h.secrets = append(h.started, run.Record), append(h.secrets, run.Secrets())
}

// secretsSoFar returns those of the runs that have started.
func (h *history) secretsSoFar() runSecrets {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.secrets)
}

// runSecrets are those of some runs, oldest first.
type runSecrets []*redact.Secrets

// hide returns a copy of an object without the secrets that the runs put in it. A Secret's own data stays.
func (all runSecrets) hide(object map[string]any) map[string]any {
	hidden := rewrite(object, func(_ string, field any) (any, bool) { return field, true })
	for _, secrets := range slices.Backward(all) {
		secrets.Object(hidden)
	}
	return hidden
}

func (h *history) hear(request outside.Request) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.requests = append(h.requests, request)
}

// heard returns the HTTP requests so far.
func (h *history) heard() []outside.Request {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.requests)
}

// runs returns those that have ended, in order.
func (h *history) runs() runs {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.ended)
}

// unfinished returns the runs under way, as they stand.
func (h *history) unfinished() (under runs) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, recorder := range h.started {
		if !slices.ContainsFunc(h.ended, func(run *record.Run) bool { return run.ID == recorder.ID() }) {
			under = append(under, recorder.Snapshot())
		}
	}
	return under
}

// runs are records, oldest first.
type runs []*record.Run

// of returns a resource's runs that have a result.
func (all runs) of(uid types.UID) runs {
	return slices.DeleteFunc(slices.Clone(all), func(run *record.Run) bool {
		return run.Resource.UID != string(uid) || run.Outcome == record.Cancelled
	})
}

func describeTask(task *record.Task) string {
	return fmt.Sprintf("task %q at %s", task.Name, task.Place)
}

// moduleOf is without the module's collection.
func moduleOf(task record.Task) string { return task.Module[strings.LastIndex(task.Module, ".")+1:] }

func decode(object []byte) (fields map[string]any) {
	_ = kjson.Unmarshal(object, &fields) // It is the server's JSON, or nil.
	return fields
}

// blame is a line that names the task behind some fields of an object, or "". That is the last task which changed
// one of them. If none did and they are not all in the status, it is the task that first wrote the object.
func (all runs) blame(object string, paths ...string) string {
	var first, last *record.Task
	for _, run := range all {
		for i, task := range run.Tasks {
			for _, change := range task.Changes {
				if change.String() != object {
					continue
				}
				changed := differences(withShorthands(decode(change.Before)), withShorthands(decode(change.After)))
				if overlap(changed, paths) {
					last = &run.Tasks[i]
				}
				if first == nil && !onlyStatus(changed) && (len(paths) == 0 || !onlyStatus(paths)) {
					first = &run.Tasks[i]
				}
			}
		}
	}
	if last == nil && first == nil {
		return ""
	}
	return "\nit comes from " + describeTask(cmp.Or(last, first))
}

// differences returns the paths of the scalars in which two objects differ.
func differences(a, b map[string]any) (paths []string) {
	inA, inB := leaves(a), leaves(b)
	either := maps.Clone(inA)
	maps.Copy(either, inB)
	for path := range either {
		if inA[path] != inB[path] {
			paths = append(paths, path)
		}
	}
	return paths
}

// overlap reports whether a changed path is one of the others, or lies below one.
func overlap(changed, others []string) bool {
	return slices.ContainsFunc(others, func(other string) bool {
		return slices.ContainsFunc(changed, func(path string) bool { return strings.HasPrefix(path+".", other+".") })
	})
}

func onlyStatus(paths []string) bool {
	return !slices.ContainsFunc(paths, func(path string) bool {
		top, _, _ := strings.Cut(path, ".")
		return top != "status" && top != conditionsKey && !serverSet(path)
	})
}

// dropped says which task wrote fields that the server did not know, but for those at volatile paths.
func (all runs) dropped(volatile []string) (faults []string) {
	excused := matcher(volatile)
	for _, run := range all {
		for i, task := range run.Tasks {
			for _, request := range task.Requests {
				for _, path := range request.Dropped {
					fault := fmt.Sprintf("the server dropped %s from %s, as it knows no such field\nit comes from %s",
						path, request.Ref, describeTask(&run.Tasks[i]))
					if !excused(dotted(path)) && !slices.Contains(faults, fault) {
						faults = append(faults, fault)
					}
				}
			}
		}
	}
	return faults
}

// made returns what the runs created, but for the runs of the resources that the fixture was given.
func (f *fixture) made() objectSet {
	made := objectSet{}
	for _, run := range f.history.runs() {
		for _, change := range run.AllChanges() {
			if change.Before == nil && change.After != nil && !f.bystanders[types.UID(run.Resource.UID)] {
				made[types.UID(change.UID)] = f.refOf(change.Ref)
			}
		}
	}
	return made
}

// touched returns what the runs wrote or asked for, other than their own resources, sorted.
func (f *fixture) touched() []ref {
	var objects []ref
	for _, run := range f.history.runs() {
		for _, child := range run.Children {
			objects = append(objects, f.refOf(child))
		}
		for _, change := range run.AllChanges() {
			if change.After != nil && change.UID != run.Resource.UID {
				objects = append(objects, f.refOf(change.Ref))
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
