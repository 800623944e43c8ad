package history

import (
	"context"
	"errors"
	"slices"

	"github.com/reeve/reeve/internal/operator"
	"github.com/reeve/reeve/internal/record"
)

// ErrNotFound is the answer about a resource or run that the operator does not have.
var ErrNotFound = errors.New("not found")

// Source answers the inspector: a [History] itself, or a client of one.
type Source interface {
	Resources(ctx context.Context) ([]Resource, error)
	Runs(ctx context.Context, query Query) (*Runs, error)
}

// Query asks for a resource's runs.
type Query struct {
	// Resource may be left out if Run is set.
	Resource record.Ref `json:"resource"`
	// Run, if set, is the ID of the only run wanted.
	Run string `json:"run,omitempty"`
	// Brief leaves the tasks out, and Excerpts adds their source.
	Brief    bool `json:"brief,omitempty"`
	Excerpts bool `json:"excerpts,omitempty"`
}

// Runs is the answer to a [Query].
type Runs struct {
	Resource Resource `json:"resource"`
	// Runs are newest first.
	Runs []Run `json:"runs"`
	// Excerpts has the source of tasks, by "FILE:LINE".
	Excerpts map[string]string `json:"excerpts,omitempty"`
}

// Follow tells the history whose runs it holds, and the directory that their files are relative to.
func (h *History) Follow(followed Operator, root string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.operator, h.root = followed, root
}

// Of returns the history of some runs, oldest first, of an operator in the directory root.
func Of(runs []*record.Run, root string) *History {
	h := New(DefaultBudget)
	var resources stopped
	for _, run := range runs {
		if h.entries[run.Resource.Ref] == nil {
			h.entries[run.Resource.Ref] = &entry{resource: run.Resource}
			resources = append(resources, operator.Resource{Resource: run.Resource})
		}
		h.ended(run)
	}
	h.Follow(resources, root)
	return h
}

// stopped stands for an operator that no longer runs.
type stopped []operator.Resource

func (s stopped) Resources() ([]operator.Resource, bool) { return s, true }

func (h *History) served() []operator.Resource {
	h.mu.Lock()
	followed := h.operator
	h.mu.Unlock()
	if followed == nil {
		return nil
	}
	resources, _ := followed.Resources()
	return resources
}

// Resources returns those that the operator serves, and the deleted ones whose runs are kept.
func (h *History) Resources(context.Context) ([]Resource, error) {
	served := h.served()
	resources := make([]Resource, 0, len(served))
	isServed := make(map[record.Ref]bool, len(served))
	for _, one := range served {
		isServed[one.Ref] = true
		h.mu.Lock()
		e := h.entries[one.Ref]
		g, replaced := e.glance(), e != nil && e.deleted
		h.mu.Unlock()
		if !replaced {
			resources = append(resources, g.describe(one))
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for ref, e := range h.entries {
		if e.deleted || e.running != nil && !isServed[ref] {
			resources = append(resources, describeDeleted(e))
		}
	}
	return resources, nil
}

func describeDeleted(e *entry) Resource {
	resource := Resource{Resource: e.resource, State: Deleted, Why: "the resource is gone"}
	if last := e.latest(); last != nil {
		resource.LastRun = last.Started
	}
	// A deletion lets the command under way finish.
	if e.running != nil {
		run := e.running.Snapshot()
		resource.State, resource.Why = Waiting, describeRunning(run)+describeDelayed(run, operator.Resource{})
	}
	return resource
}

// Runs answers a query, or returns [ErrNotFound].
func (h *History) Runs(_ context.Context, query Query) (*Runs, error) {
	served := h.served()

	h.mu.Lock()
	e, root := h.find(query), h.root
	answer := &Runs{Runs: []Run{}}
	if e != nil {
		query.Resource, answer.Resource = e.resource.Ref, describeDeleted(e)
		for _, k := range slices.Backward(e.runs) {
			answer.Runs = append(answer.Runs, k.Run)
		}
	}
	g := e.glance()
	h.mu.Unlock()

	i := slices.IndexFunc(served, func(one operator.Resource) bool { return one.Ref == query.Resource })
	if i >= 0 {
		answer.Resource = g.describe(served[i])
	} else if e == nil {
		return nil, ErrNotFound
	}
	if g.running != nil {
		run := g.running.Snapshot()
		answer.Runs = slices.Insert(answer.Runs, 0, Run{Run: run, ChangeCount: countChanges(run)})
	}
	if query.Run != "" {
		answer.Runs = slices.DeleteFunc(answer.Runs, func(run Run) bool { return run.ID != query.Run })
		if len(answer.Runs) == 0 {
			return nil, ErrNotFound
		}
	}
	if query.Excerpts {
		answer.Excerpts = excerpts(root, answer.Runs)
	}
	if query.Brief {
		for i := range answer.Runs {
			brief := *answer.Runs[i].Run
			brief.Tasks, brief.Changes = []record.Task{}, nil
			answer.Runs[i].Run = &brief
		}
	}
	return answer, nil
}

func (h *History) find(query Query) *entry {
	if query.Resource.Name != "" {
		return h.entries[query.Resource]
	}
	for _, e := range h.entries {
		isWanted := func(k *kept) bool { return k.ID == query.Run }
		if e.running != nil && e.running.ID() == query.Run || slices.ContainsFunc(e.runs, isWanted) {
			return e
		}
	}
	return nil
}
