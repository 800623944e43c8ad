// Package core lists the plugins that need no Kubernetes, so that the language
// can be tested without linking it.
package core

import (
	"github.com/reeve/reeve/internal/ansible/filter"
	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/lookup"
	"github.com/reeve/reeve/internal/ansible/module/builtin"
	"github.com/reeve/reeve/internal/ansible/play"
)

// Plugins returns Ansible's own modules, lookups, filters and tests.
func Plugins() play.Plugins {
	return play.Plugins{Modules: builtin.Modules(), Lookups: lookup.Lookups(),
		Libraries: []jinja.Library{filter.Library()}}
}
