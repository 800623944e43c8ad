package kube_test

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reeve/reeve/internal/kube"
)

// The samples have lists of every patch strategy, a merge key that repeats, and a mapping that is replaced whole.
var samples = []string{
	`{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "a", "finalizers": ["x", "y"],
		"labels": {"a.b/c": "<d>"}},
		"spec": {"replicas": 1, "strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 1}},
		"template": {"spec": {"tolerations": [{"key": "a", "effect": "b"}], "volumes": [{"name": "v", "emptyDir": {}}],
		"containers": [{"name": "a", "args": ["1", "2"], "env": [{"name": "A", "value": "1"}, {"name": "B"}]},
			{"name": "b"}]}}}}`,
	`{"apiVersion": "v1", "kind": "Service", "metadata": {"name": "a", "creationTimestamp": null},
		"spec": {"selector": {"a": "b", "c": "d"}, "ports": [{"port": 53, "protocol": "TCP"}, {"port": 53,
			"protocol": "UDP"}]}}`,
	`{"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "spec": {"selector": {"matchLabels": {"a": "b",
		"c": "d"}}}}`,
	`{"apiVersion": "example.com/v1", "kind": "Widget", "spec": {"on": true, "items": [{"name": "a", "size": 1.5},
		[1], {}]}}`,
}

// vary returns a part of v, now and then with a change.
func vary(random *rand.Rand, v any) any {
	if random.IntN(40) == 0 {
		return []any{nil, "other", 1, false, map[string]any{}, []any{},
			map[string]any{"$patch": "replace"}}[random.IntN(7)]
	}
	switch v := v.(type) {
	case map[string]any:
		part := map[string]any{}
		for _, key := range slices.Sorted(maps.Keys(v)) {
			if random.IntN(5) > 0 {
				part[key] = vary(random, v[key])
			}
		}
		return part
	case []any:
		part := []any{}
		for _, item := range v {
			if random.IntN(10) > 0 {
				part = append(part, vary(random, item))
			}
		}
		if random.IntN(10) == 0 {
			slices.Reverse(part)
		}
		return part
	}
	return v
}

func TestTheQuickTestOfAPatchAgreesWithMergingIt(t *testing.T) {
	random := rand.New(rand.NewPCG(21, 1))
	for _, sample := range samples {
		live := must(kube.ParseObject([]byte(sample)))
		fields := must(live.Map())
		version := must(schema.ParseGroupVersion(fields["apiVersion"].(string)))
		resource := &kube.Resource{GroupVersionResource: version.WithResource("any"), Kind: fields["kind"].(string)}
		for _, patchType := range []types.PatchType{types.StrategicMergePatchType, types.MergePatchType} {
			accepted := 0
			for range 1000 {
				patch := must(json.Marshal(vary(random, fields)))
				if !kube.Contains(resource, live, patch, patchType) {
					continue
				}
				accepted++
				if !kube.ChangesNothing(resource, live, patch, patchType) {
					t.Fatalf("the %s %s was taken to leave a %s as it is", patchType, patch, resource.Kind)
				}
			}
			if accepted < 100 {
				t.Errorf("only %d of the %s patches of a %s were found needless", accepted, patchType, resource.Kind)
			}
		}
	}
}
