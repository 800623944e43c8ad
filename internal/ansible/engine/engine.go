// Package engine assembles an Ansible engine with every native plugin.
package engine

import (
	"github.com/reeve/reeve/internal/ansible/engine/core"
	"github.com/reeve/reeve/internal/ansible/play"
)

// New returns an engine with every native plugin, and then more.
func New(settings play.Settings, more ...play.Plugins) *play.Engine {
	native := []play.Plugins{
		core.Plugins(),
	}
	return play.NewEngine(settings, append(native, more...)...)
}
