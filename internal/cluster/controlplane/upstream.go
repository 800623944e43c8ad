package controlplane

import (
	"runtime/debug"
	"sync/atomic"
	_ "unsafe" // for go:linkname

	"go.uber.org/zap"
	_ "k8s.io/apiserver/pkg/storage/storagebackend/factory" // initialised first
	_ "k8s.io/component-base/version"                       // likewise
)

// Two private variables of Kubernetes have no setter. End-to-end tests check
// the effect of each, so an upgrade that renames one is noticed.

// etcdClientLogger writes to the terminal, whatever klog is told.
//
//go:linkname etcdClientLogger k8s.io/apiserver/pkg/storage/storagebackend/factory.etcd3ClientLogger
var etcdClientLogger *zap.Logger

// gitVersion is "v0.0.0-master" unless set by a linker flag, which `go install`
// cannot pass. Roles compare the server's version, and kubectl parses its own.
//
//go:linkname gitVersion k8s.io/component-base/version.dynamicGitVersion
var gitVersion atomic.Value

func init() {
	build, ok := debug.ReadBuildInfo()
	if !ok {
		return
	}
	for _, module := range build.Deps {
		if module.Path == "k8s.io/kubernetes" {
			gitVersion.Store(module.Version)
		}
	}
}
