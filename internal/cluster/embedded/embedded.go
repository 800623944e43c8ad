// Package embedded describes the embedded cluster without linking it.
//
// The implementation, controlplane, costs minutes to compile and seconds to
// link, so only cmd/reeve imports it and hands a [Starter] to the commands.
package embedded

import (
	"context"
	"errors"

	"k8s.io/client-go/rest"

	"github.com/reeve/reeve/internal/cluster/stub"
	"github.com/reeve/reeve/internal/profile"
)

// Starter starts a cluster and returns once it serves requests. The context
// bounds the start only; the cluster runs until it is closed.
type Starter func(ctx context.Context, options Options) (Cluster, error)

// On returns a starter of clusters of a platform.
func (start Starter) On(platform Platform) Starter {
	return func(ctx context.Context, options Options) (Cluster, error) {
		options.Platform = platform
		return start(ctx, options)
	}
}

// Platform is what a cluster stands in for. The zero value is plain Kubernetes.
type Platform struct {
	Profile profile.Profile
}

// ErrDataDir is wrapped by the error of a start whose DataDir cannot be used.
var ErrDataDir = errors.New("data directory")

// Options configure a cluster. The zero value is a full cluster that keeps nothing.
type Options struct {
	Platform Platform
	// DataDir keeps the cluster's objects between runs.
	DataDir string
	// Project, if set, is the directory that the cluster serves, and lists
	// the cluster in [Running].
	Project string
	// Progress, if set, is told each step of the start.
	Progress func(step string)
}

// Cluster is a running control plane on loopback.
type Cluster interface {
	// Config returns a fresh copy of the administrator's credentials.
	Config() *rest.Config
	// Kubeconfig returns the path of a file with the same credentials.
	Kubeconfig() string
	// LogFile returns the path of the servers' log.
	LogFile() string
	// SetStubs replaces the simulated node's replies to exec and logs.
	SetStubs(stubs stub.Set)
	// Close stops the servers and removes every file outside DataDir.
	Close() error
}
