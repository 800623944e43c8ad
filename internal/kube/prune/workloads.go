package prune

import (
	"bytes"
	"context"
	"regexp"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/reeve/reeve/internal/kube"
)

// hashSuffix is the end that append_hash, a checksum filter or kustomize gives a name.
var hashSuffix = regexp.MustCompile(`[-.]([0-9a-f]{5,}|[2456789bcdfghkmt]{10})$`)

// Versioned reports whether an object is a ConfigMap or Secret whose name is generated or ends in a hash.
// Before it prunes one, an operator lists the Pods and ReplicaSets of its namespace.
func Versioned(resource *kube.Resource, name, generateName string) bool {
	return resource.Group == "" && (resource.Kind == "ConfigMap" || resource.Kind == "Secret") &&
		(generateName != "" || hashSuffix.MatchString(name))
}

// workloads holds the specs of the Pods and ReplicaSets of each namespace that was asked about.
type workloads map[string][][]byte

// needs reports whether work that is under way or to come, or a rollback, would suffer if the child went.
func (s *sweep) needs(ctx context.Context, c child, ref kube.Ref, live *kube.Object) (bool, error) {
	switch ref.GroupKind().String() {
	case "Job.batch":
		return !jobHasEnded(live), nil
	case "Pod":
		policy := gjson.GetBytes(live.Spec, "restartPolicy").Str
		return (policy == "Never" || policy == "OnFailure") && !podHasEnded(live), nil
	}
	versioned := Versioned(ref.Resource, ref.Name, gjson.GetBytes(live.JSON, "metadata.generateName").Str)
	named, err := s.namedByAChild(ctx, c, live, versioned)
	if named || err != nil || !versioned {
		return named, err
	}
	cluster := s.session.Cluster()
	specs, err := s.workloads.specs(ctx, cluster, ref.Namespace)
	if apierrors.IsForbidden(err) {
		cluster.SayOnce("RBAC does not allow list of pods and replicasets.apps, " +
			"so a ConfigMap or Secret with a hash in its name is never pruned")
		return true, nil
	}
	// Such a name is unmistakable, wherever in a spec it stands.
	quoted := []byte(`"` + ref.Name + `"`)
	for _, spec := range specs {
		if bytes.Contains(spec, quoted) {
			return true, nil
		}
	}
	return false, err
}

func (w *workloads) specs(ctx context.Context, cluster *kube.Cluster, namespace string) ([][]byte, error) {
	specs, listed := (*w)[namespace]
	if listed {
		return specs, nil
	}
	for _, kind := range []place{{APIVersion: "v1", Kind: "Pod"}, {APIVersion: "apps/v1", Kind: "ReplicaSet"}} {
		resource, err := cluster.Resolve(ctx, kind.APIVersion, kind.Kind)
		if err != nil {
			return nil, err
		}
		err = cluster.Each(ctx, kube.Query{Resource: resource, Namespace: namespace}, func(object *kube.Object) {
			if !podHasEnded(object) {
				specs = append(specs, bytes.Clone(object.Spec))
			}
		})
		if err != nil {
			return nil, err
		}
	}
	// Children come sorted by namespace within their kind, so one is enough.
	*w = workloads{namespace: specs}
	return specs, nil
}

func jobHasEnded(job *kube.Object) bool {
	for _, kind := range gjson.GetBytes(job.Status, `conditions.#(status=="True")#.type`).Array() {
		if kind.Str == "Complete" || kind.Str == "Failed" {
			return true
		}
	}
	return false
}

func podHasEnded(pod *kube.Object) bool {
	phase := gjson.GetBytes(pod.Status, "phase").Str
	return phase == "Succeeded" || phase == "Failed"
}
