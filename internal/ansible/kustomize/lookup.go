// Package kustomize brings package patch to roles: the kubernetes.core.kustomize
// lookup, which needs no kustomize or kubectl, and the apply_values filter.
package kustomize

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/fetch"
	"github.com/reeve/reeve/internal/patch"
)

// Plugins returns the lookup and the filter.
func Plugins() play.Plugins {
	return play.Plugins{
		Lookups: []*module.Lookup{{
			Name: "kubernetes.core.kustomize", Aliases: []string{"community.kubernetes.kustomize"},
			Check: module.OptionIsPath("dir"), Run: build,
		}},
		Libraries: []jinja.Library{
			{
				Filters: []*jinja.Func{
					{Name: "reeve.core.apply_values", Params: "values, *more, rename=False", Run: applyValues},
				},
			},
		},
	}
}

// build returns the text that `kustomize build` prints. The options binary_path
// and opt_dirs have no effect, since no program runs.
func build(ctx context.Context, call *module.LookupCall) ([]value.Value, error) {
	given, ok := call.Options.Get("dir")
	if !ok {
		given = "."
	}
	dir, ok := value.AsString(given)
	if !ok {
		return nil, fmt.Errorf("dir must be a string, not %s", value.TypeName(given))
	}
	if len(call.Terms) > 0 {
		call.Task.Warn("the kustomize lookup ignores positional arguments: name the folder with dir=")
	}
	if value.Truthy(call.Options.Dig("environment")) {
		call.Task.Warn("the kustomize lookup ignores environment, as it builds in this process")
	}
	loader := patch.Loader{
		Fetch: fetch.Client{Transport: module.RunOf(ctx).Transport},
		Helm:  value.Truthy(call.Options.Dig("enable_helm")),
		Warn:  call.Task.Warn,
	}
	built, err := loader.Build(ctx, locate(call.Task, dir))
	if err != nil {
		return nil, err
	}
	return []value.Value{string(built)}, nil
}

// locate looks in the working directory, as kubernetes.core does, and then
// beside the role's files and the playbook, where that would have failed.
func locate(task module.Task, dir string) string {
	if _, found := patch.Kustomization(dir); found || filepath.IsAbs(dir) {
		return dir
	}
	for _, base := range []string{"role_path", "playbook_dir"} {
		variable, _ := task.Var(base)
		root, defined := value.AsString(variable)
		for _, candidate := range []string{filepath.Join(root, "files", dir), filepath.Join(root, dir)} {
			if _, found := patch.Kustomization(candidate); defined && found {
				return candidate
			}
		}
	}
	return dir
}
