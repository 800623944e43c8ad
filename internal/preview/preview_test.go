package preview

import (
	"fmt"
	"testing"

	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/operator/runner"
	"github.com/reeve/reeve/internal/project"
	"github.com/reeve/reeve/internal/watches"
)

func TestAPreviewHasTheOperatorsIdentity(t *testing.T) {
	watch := &runner.Watch{Watch: &watches.Watch{}, Identity: "site"}
	watch.TargetName = "site"
	for _, c := range []struct {
		recorded []string
		want     kube.Identity
	}{
		{nil, "mine/site"},
		{[]string{"other/backup"}, "mine/site"},
		{[]string{"other/site", "mine/site"}, "mine/site"},
		{[]string{"renamed/site"}, "renamed/site"},
		{[]string{"site"}, "site"},
	} {
		meta := &kube.Metadata{}
		meta.Annotations = map[string]string{}
		for _, id := range c.recorded {
			meta.Annotations[kube.InventoryAnnotation+kube.Identity(id).Suffix()] = fmt.Sprintf(`{"operator":%q}`, id)
		}
		if got := identityOn(meta, watch, project.Pod{Name: "mine"}); got != c.want {
			t.Errorf("with records of %v, the identity is %q, want %q", c.recorded, got, c.want)
		}
	}
}
