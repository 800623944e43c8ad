package prune

import (
	"bytes"
	"context"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/reeve/reeve/internal/kube"
)

// references has, for each kind that a Pod cannot start without, the keys under which a Pod's spec names one.
var references = map[string][]string{
	"ConfigMap":             {"configMap", "configMapRef", "configMapKeyRef"},
	"Secret":                {"secret", "secretRef", "secretKeyRef", "imagePullSecrets", "nodePublishSecretRef"},
	"PersistentVolumeClaim": {"persistentVolumeClaim"},
	"ServiceAccount":        {"serviceAccountName"},
}

func (c child) podsMayName() bool { return c.APIVersion == "v1" && references[c.Kind] != nil }

// namedByAChild reports whether the Pod template of a child that stays names an object. Such
// a child may have no Pod yet, as with a suspended Job, a CronJob or a StatefulSet without replicas.
func (s *sweep) namedByAChild(ctx context.Context, c child, live *kube.Object, versioned bool) (bool, error) {
	if !c.podsMayName() {
		return false, nil
	}
	if err := s.lookAtStaying(ctx); err != nil {
		return false, err
	}
	quoted := []byte(`"` + live.Name + `"`)
	return slices.ContainsFunc(s.staying, func(other *kube.Object) bool {
		return other.Namespace == live.Namespace && other.Meta.DeletionTimestamp == nil &&
			bytes.Contains(other.Spec, quoted) &&
			(versioned || names(gjson.ParseBytes(other.Spec), references[c.Kind], live.Name))
	}), nil
}

func (s *sweep) lookAtStaying(ctx context.Context) error {
	if s.looked {
		return nil
	}
	for _, c := range s.children {
		if c.Namespace == "" || c.APIVersion == "v1" && c.Kind != "Pod" && c.Kind != "ReplicationController" {
			continue
		}
		_, live, err := s.look(ctx, c)
		if err != nil {
			return err
		}
		if live != nil {
			s.staying = append(s.staying, live)
		}
	}
	s.looked = true
	return nil
}

// names reports whether one of the keys, anywhere in a spec, refers to a name.
func names(spec gjson.Result, keys []string, name string) (found bool) {
	if spec.Type != gjson.JSON {
		return false
	}
	spec.ForEach(func(key, item gjson.Result) bool {
		found = slices.Contains(keys, key.Str) && requires(item, name) || names(item, keys, name)
		return !found
	})
	return found
}

// requires reports whether a reference, or one of a list of them, is to a name and is not optional.
func requires(reference gjson.Result, name string) bool {
	return slices.ContainsFunc(reference.Array(), func(one gjson.Result) bool {
		given := []string{one.Str, one.Get("name").Str, one.Get("secretName").Str, one.Get("claimName").Str}
		return slices.Contains(given, name) && !one.Get("optional").Bool()
	})
}
