package rbac

import (
	"context"
	"fmt"
	"net/http"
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
// checks, and programs with a client of their own, can be refused.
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
			return recording{next: next, account: account, recorder: recorder, on: &inScenario}
		})
		return nil
	}
}

type recording struct {
	next     http.RoundTripper
	account  *Account
	recorder *Recorder
	on       *atomic.Bool
}

func (t recording) RoundTrip(r *http.Request) (*http.Response, error) {
	if t.on.Load() {
		if err := t.recorder.Record(t.account, r); err != nil {
			return nil, err
		}
	}
	return t.next.RoundTrip(r)
}

// Requested runs an operator's written scenarios, and returns what their tasks
// needed. It starts a cluster only if there are some, and first calls starting.
func Requested(ctx context.Context, start embedded.Starter, at project.Location, starting func()) (rules Rules, notes []string, err error) {
	recorder := NewRecorder()
	options := scenario.Options{Project: at, Start: func(ctx context.Context, options embedded.Options) (embedded.Cluster, error) {
		starting()
		return start(ctx, options)
	}}
	enforce(&options, func() *Recorder { return recorder })
	results, err := scenario.RunScenarios(ctx, options)
	rules, notes = recorder.Result()
	for _, result := range results {
		if summary, _, _ := strings.Cut(result.Failure, "\n"); summary != "" {
			notes = append(notes, fmt.Sprintf("%s:%d: the scenario %q failed, so its later steps add no rules: %s", result.File, result.Line, result.Name, summary))
		}
	}
	return rules, notes, err
}
