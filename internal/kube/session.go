package kube

import (
	"context"
	"errors"
	"time"

	"github.com/reeve/reeve/internal/record"
)

// SessionOptions configure a [Session]. The zero value is a run for no resource.
type SessionOptions struct {
	// Owner is the resource that the run is for, and Policy that of its watch.
	Owner  *Owner
	Policy *Policy
	// New says that no run was ever made for the owner, so its children are
	// created without first asking whether they exist.
	New bool
	// DryRun stores nothing. Later reads of the run see what it would have written.
	DryRun bool
	// Warn hears the server's warnings.
	Warn func(message string)
	// Record, if set, takes the run's requests, changes, doubts and children.
	Record *record.Recorder
}

// Session is one run's view of the cluster. It is not safe for concurrent use, but where a method says so.
type Session struct {
	cluster *Cluster
	options SessionOptions
	owner   *Owner
	touches touches
	journal journal
	secrets secrets
	tracker Tracker

	// first says that the owner has not run in this process, and editedAt is when it was last edited.
	first    bool
	editedAt instant
	distrust bool
	wroteCRD time.Time
}

// Session starts a run. [Session.Close] ends it.
func (c *Cluster) Session(options SessionOptions) *Session {
	if options.Policy == nil {
		options.Policy = &Policy{}
	}
	s := &Session{
		cluster: c, options: options, owner: options.Owner, journal: journal{options.Record}, tracker: untracked{},
		touches: touches{cluster: c, owner: options.Owner, policy: options.Policy, objects: map[Key]*touch{}},
	}
	if s.owner != nil {
		s.first, s.editedAt = s.owner.beginRun()
	}
	return s
}

// Cluster returns the cluster that the session is on.
func (s *Session) Cluster() *Cluster { return s.cluster }

// Recorder returns the run's, which may be nil.
func (s *Session) Recorder() *record.Recorder { return s.options.Record }

// Owner returns the resource that the run is for, or nil.
func (s *Session) Owner() *Owner { return s.owner }

// DryRun reports whether the session stores nothing, so that waiting for an effect is futile.
func (s *Session) DryRun() bool { return s.options.DryRun }

// Distrust sends the run's later reads to the server: something acted behind its back.
func (s *Session) Distrust() { s.distrust = true }

// Close ends the run. After a complete one, what only earlier runs touched is
// forgotten, but for the owner's own children.
//
// It reports whether the run changed an object by asking for something else
// than the run before did, as one does that writes a random value.
func (s *Session) Close(complete bool) (volatile bool) {
	if s.owner == nil {
		return false
	}
	children := s.touches.children()
	s.options.Record.Edit(func(run *record.Run) { run.Children = children })
	return s.touches.close(complete)
}

// crdGrace is how long the server is given to serve a CRD that the run has just written.
const crdGrace = 5 * time.Second

// Resolve is [Cluster.Resolve], but waits for a CRD that this run has just written.
func (s *Session) Resolve(ctx context.Context, apiVersion, kind string) (*Resource, error) {
	for {
		resource, err := s.cluster.Resolve(ctx, apiVersion, kind)
		if errors.Is(err, ErrUnavailable) {
			s.options.Record.Doubt("an API of the cluster was unavailable")
		}
		if !IsNoKind(err) || time.Since(s.wroteCRD) > crdGrace || !sleep(ctx, 50*time.Millisecond) {
			return resource, err
		}
	}
}
