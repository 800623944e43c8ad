package dev

import (
	"context"

	"github.com/reeve/reeve/internal/cluster/embedded"
	"github.com/reeve/reeve/internal/harness"
	"github.com/reeve/reeve/internal/project"
	"github.com/reeve/reeve/internal/release/rbac"
	"github.com/reeve/reeve/internal/suite/scenario"
)

// permissions hold the operator to the rules that `reeve manifests` gives it.
type permissions struct {
	// requested is what the scenarios needed when the session began.
	requested rbac.Rules
	policy    *rbac.Policy
	account   *harness.Account
}

// derivePermissions gives the scenarios a cluster of their own, which is gone before the session's starts.
func (s *session) derivePermissions(ctx context.Context, start embedded.Starter) error {
	derived, err := s.derive(ctx)
	if err != nil {
		return err
	}
	starting := func() { s.screen.Step("running the scenarios, to see what they request") }
	options := scenario.Options{Start: start, Project: s.Project, Stubs: s.inputs.Stubs}
	// What the samples of other kinds would request is of no use to the resources that the user named.
	if len(s.Files) > 0 {
		for _, resource := range s.inputs.Resources {
			options.Kinds = append(options.Kinds, resource.Kind())
		}
	}
	requested, err := scenario.AddRequested(ctx, derived, options, starting)
	if err != nil {
		return err
	}
	for _, note := range derived.Notes {
		s.screen.Note(note)
	}
	s.permissions = &permissions{requested: requested, policy: rbac.NewPolicy(derived)}
	return nil
}

func (s *session) derive(ctx context.Context) (*rbac.Derived, error) {
	operator, err := project.Load(s.Project)
	if err != nil {
		return nil, err
	}
	return rbac.Derive(ctx, operator, s.inputs.Stubs)
}

// updatePermissions brings the account's rules up to date with the files.
func (s *session) updatePermissions(ctx context.Context) error {
	p := s.permissions
	if p == nil {
		return nil
	}
	derived, err := s.derive(ctx)
	if err != nil {
		return err
	}
	derived.Rules = derived.Rules.Union(p.requested)
	p.policy.Set(derived)
	return p.account.Update(ctx)
}
