package rbac

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/reeve/reeve/internal/check"
	"github.com/reeve/reeve/internal/operator/runner"
)

// ownClients are programs whose requests go past the operator, and so are never seen.
var ownClients = []string{"helm", "kubectl", "oc"}

// readTasks adds what every task can be seen to need, also on branches that no sample takes.
func (d *deriver) readTasks(ctx context.Context) error {
	report, err := check.Operator(d.operator.Project)
	if err != nil {
		return err
	}
	prune := slices.ContainsFunc(d.operator.Program.Watches, func(w *runner.Watch) bool { return w.Prune })
	places := map[string][]string{}
	for _, access := range report.Access {
		doubt := d.addAccess(ctx, access, prune)
		at := d.relative(access.Position.String())
		if doubt != "" && !slices.Contains(places[doubt], at) {
			places[doubt] = append(places[doubt], at)
		}
	}
	for _, doubt := range slices.Sorted(maps.Keys(places)) {
		d.notef("%s: %s", firstOf(places[doubt]), doubt)
	}
	for _, program := range report.Needs.Programs {
		if slices.Contains(ownClients, filepath.Base(program)) {
			d.notef("what %s asks of the cluster cannot be seen: add it to %s", program, ExtraFile)
		}
	}
	mayCall := func(n check.Need) bool { return n.Kind != "filter" && n.Kind != "test" && n.Kind != check.ProgramNeed }
	if slices.ContainsFunc(report.Needs.Items, mayCall) || report.Needs.Incomplete {
		d.notef("what plugins in Python ask of the cluster cannot be seen: add it to %s", ExtraFile)
	}
	return nil
}

// firstOf names a few places, as a role may have a copy of each task for each version that it deploys.
func firstOf(places []string) string {
	const most = 2
	if len(places) <= most {
		return strings.Join(places, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(places[:most], ", "), len(places)-most)
}

// addAccess returns what it could not derive, or "".
func (d *deriver) addAccess(ctx context.Context, access check.Access, prune bool) (doubt string) {
	if access.Computed() {
		return "the kind is computed, so only those that a sample or a scenario reaches are allowed: add others to " +
			ExtraFile
	}
	resource, err := d.resolve(ctx, access.APIVersion, access.Kind)
	if group, _, grouped := strings.Cut(access.APIVersion, "/"); err != nil && grouped {
		// A rule names no version, so any will do for one that is computed or no longer served.
		resource, err = d.resolve(ctx, group+"/v1", access.Kind)
	}
	if err != nil {
		return fmt.Sprintf("%s %s is not a known kind, so it gets no rule: add one to %s",
			access.APIVersion, access.Kind, ExtraFile)
	}
	for _, verb := range access.Verbs {
		use := resourceUse{Ref: resource.Ref("", ""), Subresource: access.Subresource, Verb: verb}
		d.use(usualScope(resource), use, prune)
	}
	switch {
	case resource.Group != rbacv1.GroupName || !slices.Contains(access.Verbs, "create"):
	case access.Binds.Name != "":
		role := rbacv1.RoleRef{Kind: access.Binds.Kind, Name: access.Binds.Name}
		d.bound = append(d.bound, binding{usualScope(resource), role})
	case !d.defined[resource.Kind]:
		return "no dry run makes this " + resource.Kind +
			", so what it grants is allowed only if a run on the embedded cluster does"
	}
	return ""
}

// relative shortens a position in the operator's directory.
func (d *deriver) relative(position string) string {
	root := d.operator.Program.Engine.Settings().Root
	return strings.TrimPrefix(position, root+string(filepath.Separator))
}
