// Package engine assembles an Ansible engine with every native plugin.
package engine

import (
	"github.com/reeve/reeve/internal/ansible/engine/core"
	"github.com/reeve/reeve/internal/ansible/kustomize"
	"github.com/reeve/reeve/internal/ansible/module/crypto"
	"github.com/reeve/reeve/internal/ansible/module/k8s"
	"github.com/reeve/reeve/internal/ansible/module/rabbitmq"
	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/starlark"
)

// New returns an engine with every native plugin, and then more. Other plugins
// are in Starlark or in Python, whose workers end with [play.Engine.Close] or with the process.
func New(settings play.Settings, more ...play.Plugins) *play.Engine {
	native := []play.Plugins{
		core.Plugins(),
		kustomize.Plugins(),
		{Modules: k8s.Modules(), Lookups: k8s.Lookups()},
		{Modules: rabbitmq.Modules()},
		{Modules: crypto.Modules()},
		{Fallback: starlark.New(settings, k8s.Lookups()[0])},
	}
	return play.NewEngine(settings, append(native, more...)...)
}
