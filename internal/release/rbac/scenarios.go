package rbac

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/reeve/reeve/internal/embedded"
	"github.com/reeve/reeve/internal/operator"
	"github.com/reeve/reeve/internal/preview"
	"github.com/reeve/reeve/internal/project"
	"github.com/reeve/reeve/internal/suite/scenario"
)

// Enforce makes a runner's operators act as the account that they would be
// installed with. What a task requests in a written scenario belongs to that
// account by definition, so it is granted just before it is sent. The sample
// checks can be refused, unless they too are a source: see [Derived.AddRequested].
func Enforce(options *scenario.Options) { enforce(options, NewRecorder) }

func enforce(options *scenario.Options, recorderForOperator func() *Recorder) {
	var inScenario atomic.Bool
	options.BeforeCase = inScenario.Store
	options.BeforeOperator = func(ctx context.Context, p *project.Project, settings *operator.Options) error {
		files, err := preview.Load(p)
		if err != nil {
			return err
		}
		derived, err := Derive(ctx, files)
		if err != nil {
			return err
		}
		account, err := NewAccount(ctx, settings.Config, derived)
		if err != nil {
			return err
		}
		recorder := recorderForOperator()
		settings.Config = account.Config()
		settings.Config.Wrap(func(next http.RoundTripper) http.RoundTripper {
			return recording{next: next, account: account, recorder: recorder, on: func() bool { return inScenario.Load() || len(derived.Stopped) > 0 }}
		})
		return nil
	}
}

type recording struct {
	next     http.RoundTripper
	account  *Account
	recorder *Recorder
	on       func() bool
}

func (t recording) RoundTrip(r *http.Request) (*http.Response, error) {
	if t.on() {
		if err := t.recorder.Record(t.account, r); err != nil {
			return nil, err
		}
	}
	return t.next.RoundTrip(r)
}

// AddRequested runs an operator's written scenarios, and adds what their tasks
// needed, which it also returns. If a dry run stopped, the samples are run too.
// It starts a cluster only if there is something to run, and first calls starting.
func (d *Derived) AddRequested(ctx context.Context, start embedded.Starter, at project.Location, starting func()) (Rules, error) {
	recorder := NewRecorder()
	options := scenario.Options{Project: at, Start: func(ctx context.Context, options embedded.Options) (embedded.Cluster, error) {
		starting()
		return start(ctx, options)
	}}
	enforce(&options, func() *Recorder { return recorder })
	results, err := scenario.RunScenarios(ctx, options, len(d.Stopped) > 0)
	rules, notes := recorder.Result()
	for _, result := range results {
		if summary, _, _ := strings.Cut(result.Failure, "\n"); summary != "" {
			notes = append(notes, fmt.Sprintf("%s:%d: the test %q failed, so what would have followed adds no rules: %s", result.File, result.Line, result.Name, summary))
		}
	}
	d.Rules, d.Stopped = d.Rules.Union(rules), nil
	d.Notes = append(d.Notes, slices.DeleteFunc(notes, func(note string) bool { return slices.Contains(d.Notes, note) })...)
	return rules, err
}
