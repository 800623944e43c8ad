package preview

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/reeve/reeve/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestBuiltInKindsAreTheServers(t *testing.T) {
	_, lists, err := discovery.NewDiscoveryClientForConfigOrDie(testenv.Cluster(t).Config).ServerGroupsAndResources()
	if err != nil {
		t.Fatal(err)
	}
	ours := builtInKinds()
	for _, list := range lists {
		for _, want := range list.APIResources {
			kind := schema.FromAPIVersionAndKind(list.GroupVersion, want.Kind)
			if strings.Contains(want.Name, "/") || !isBuiltIn(kind.Group) {
				continue
			}
			if got, _ := ours.find(kind); got.Name != want.Name || got.Namespaced != want.Namespaced {
				t.Errorf("%s is %q, namespaced %v; the server has %q, %v", kind, got.Name, got.Namespaced, want.Name, want.Namespaced)
			}
		}
	}
}
