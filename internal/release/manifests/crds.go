package manifests

import (
	"path/filepath"
	"slices"

	"github.com/reeve/reeve/internal/crd/upgrade"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/operator/runner"
	"github.com/reeve/reeve/internal/project"
)

func (b *builder) addCRDs() {
	for _, crd := range b.chooseCRDs() {
		upgraded := upgrade.ToV1(crd.Content)
		if len(upgraded.Notes) > 0 {
			b.notef("%s:%d: the CRD was upgraded for today's servers: `reeve crd upgrade` shows how", crd.File, crd.Line)
		}
		crd.Content = withoutServerFields(upgraded.Content)
		if service, ok := crd.Child("spec", "conversion", "webhook", "clientConfig", "service"); ok {
			b.notef("%s converts by the Service %s/%s, which you must install too",
				crd.Name(), service.Text("namespace"), service.Text("name"))
		}
		b.Objects = append(b.Objects, crd.Content)
	}
}

// chooseCRDs leaves out another project's CRD, which is kept for tests: installing such a copy would overwrite the
// real one.
func (b *builder) chooseCRDs() (chosen []manifest.Object) {
	listsOwn := len(b.operator.Built) > 0
	for _, crd := range b.operator.CRDs {
		kind := project.Defines(crd)
		isNamed := slices.ContainsFunc(b.NamedCRDs, func(named string) bool {
			below, err := filepath.Rel(named, crd.File)
			return err == nil && filepath.IsLocal(below)
		})
		isWatched := slices.ContainsFunc(b.operator.Program.Watches, func(w *runner.Watch) bool {
			return w.Group == kind.Group
		})
		if !isWatched && !slices.Contains(b.operator.Built, kind) && (isNamed && b.ForOLM || !isNamed && listsOwn) {
			b.notef("%s:%d: leaving out %s, as its group is not watched and config/crd does not list it",
				crd.File, crd.Line, crd.Name())
			continue
		}
		chosen = append(chosen, crd)
	}
	return chosen
}
