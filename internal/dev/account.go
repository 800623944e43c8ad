package dev

import (
	"context"

	"k8s.io/client-go/rest"

	"github.com/reeve/reeve/internal/cli/console"
	"github.com/reeve/reeve/internal/embedded"
	"github.com/reeve/reeve/internal/preview"
	"github.com/reeve/reeve/internal/release/rbac"
)

// restriction holds the operator to the rules that `reeve manifests` gives it.
type restriction struct {
	// requested is what the scenarios needed when the session began.
	requested rbac.Rules
	derived   *rbac.Derived
	account   *rbac.Account
}

// restrict works out the rules. The scenarios get a cluster of their own, which is gone before the session's starts.
func (s *session) restrict(ctx context.Context, start embedded.Starter) (err error) {
	if !s.RBAC || s.inputs.project.WatchesFile == "" {
		return nil
	}
	r := &restriction{}
	if r.derived, err = s.derive(ctx); err != nil {
		return console.Usage(err)
	}
	r.requested, err = r.derived.AddRequested(ctx, start, s.Project, func() { s.screen.Step("running the scenarios, to see what they request") })
	if err != nil {
		return console.Usage(err)
	}
	for _, note := range r.derived.Notes {
		s.screen.Note(note)
	}
	s.restriction = r
	return nil
}

func (s *session) derive(ctx context.Context) (*rbac.Derived, error) {
	files, err := preview.Open(s.Project)
	if err != nil {
		return nil, err
	}
	return rbac.Derive(ctx, files)
}

// operatorConfig is the administrator's, unless the operator is restricted.
func (s *session) operatorConfig(ctx context.Context) (config *rest.Config, err error) {
	r := s.restriction
	if r == nil {
		return s.cluster.Config(), nil
	}
	if r.account, err = rbac.NewAccount(ctx, s.cluster.Config(), r.derived); err != nil {
		return nil, err
	}
	return r.account.Config(), nil
}

// regrant brings the account's rules up to date with the files.
func (s *session) regrant(ctx context.Context) error {
	r := s.restriction
	if r == nil {
		return nil
	}
	derived, err := s.derive(ctx)
	if err != nil {
		return err
	}
	derived.Rules = derived.Rules.Union(r.requested)
	return r.account.Set(ctx, derived)
}
