package validate_test

import (
	"encoding/json"
	"errors"
	"maps"
	"regexp"
	"slices"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"
	"pgregory.net/rapid"

	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/testenv"
)

const (
	policyFile      = "testdata/policies.yaml"
	policyNamespace = "with-policies"
	changesOfEach   = 20
)

// TestBuiltinKindsAgreeWithTheServer changes valid objects at random, and sends each to reeve and as a dry run to the
// embedded server. Both have the same Pod Security labels and admission policies.
func TestBuiltinKindsAgreeWithTheServer(t *testing.T) {
	seeds, err := manifest.ReadFile("testdata/builtin.yaml")
	must(t, err)
	s := connect(t)
	scene := s.installPolicies(t, seeds)

	for round, write := range []string{"create", "update"} {
		t.Run(write, func(t *testing.T) {
			var objects, olds []map[string]any
			var want []answer
			for i, seed := range seeds {
				resource, base := s.resourceOf(seed), seed.Content
				if write == "update" {
					stored, err := resource.Create(t.Context(), &unstructured.Unstructured{Object: base}, metav1.CreateOptions{})
					must(t, err)
					olds, base = append(olds, stored.Object), stored.DeepCopy().Object
					manifest.DropServerFields(base)
					delete(base, "status")
				}
				for n := range changesOfEach {
					object := changes(base).Example((round*len(seeds)+i)*changesOfEach + n)
					objects, want = append(objects, object), append(want, s.dryRun(t, resource, write, object))
				}
			}
			args := []string{"--validate", "warn", "-n", policyNamespace, writeObjects(t, objects...), scene}
			if olds != nil {
				args = append(args, "--old", writeObjects(t, olds...))
			}
			got := reeveValidate(t, args...)[:len(objects)]
			for i := range got {
				want[i], got[i] = withoutChance(t, want[i]), withoutChance(t, got[i])
			}
			compareAnswers(t, objects, want, got)
		})
	}
}

func (s *server) resourceOf(object manifest.Object) dynamic.ResourceInterface {
	resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
	if object.Kind() == "Namespace" || resource.Group == "admissionregistration.k8s.io" {
		return s.Resource(resource)
	}
	return s.Resource(resource).Namespace(policyNamespace)
}

func (s *server) dryRun(t *testing.T, resource dynamic.ResourceInterface, write string, content map[string]any) answer {
	t.Helper()
	object := &unstructured.Unstructured{Object: runtime.DeepCopyJSON(content)}
	return s.ask(t, func() (stored *unstructured.Unstructured, err error) {
		if write == "create" {
			return resource.Create(t.Context(), object, metav1.CreateOptions{DryRun: dryRun})
		}
		err = retry.OnError(retry.DefaultBackoff, apierrors.IsConflict, func() error {
			live, err := resource.Get(t.Context(), object.GetName(), metav1.GetOptions{})
			must(t, err)
			object.SetResourceVersion(live.GetResourceVersion())
			s.warnings = nil
			stored, err = resource.Update(t.Context(), object, metav1.UpdateOptions{DryRun: dryRun})
			return err
		})
		return stored, err
	})
}

// installPolicies returns when they are in force, with a file that holds them and the server's storage classes.
func (s *server) installPolicies(t *testing.T, seeds []manifest.Object) string {
	t.Helper()
	policies, err := manifest.ReadFile(policyFile)
	must(t, err)
	var scene []map[string]any
	for _, policy := range policies {
		_, err := s.resourceOf(policy).Create(t.Context(), &unstructured.Unstructured{Object: policy.Content}, metav1.CreateOptions{})
		must(t, err)
		scene = append(scene, policy.Content)
	}
	classes, err := s.Resource(schema.GroupVersionResource{Group: "storage.k8s.io", Version: "v1", Resource: "storageclasses"}).
		List(t.Context(), metav1.ListOptions{})
	must(t, err)
	for _, class := range classes.Items {
		scene = append(scene, class.Object)
	}
	send := func(kind string) answer {
		seed := seeds[slices.IndexFunc(seeds, func(o manifest.Object) bool { return o.Kind() == kind })]
		return s.dryRun(t, s.resourceOf(seed), "create", seed.Content)
	}
	testenv.Eventually(t, func() error {
		marked := manifest.Object{Content: send("Deployment").Stored}.Text("metadata", "annotations", "marked") != ""
		if !marked || !send("Pod").Accepted || len(send("HorizontalPodAutoscaler").Warnings) == 0 {
			return errors.New("the policies, or the default service account, are not there yet")
		}
		return nil
	})
	return writeObjects(t, scene...)
}

// chance matches what differs between any two requests.
var chance = regexp.MustCompile(`kube-api-access-\w{5}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

func withoutChance(t *testing.T, a answer) (steady answer) {
	t.Helper()
	delete(a.Stored, "status") // Controllers write it.
	text, err := json.Marshal(a)
	must(t, errors.Join(err, json.Unmarshal(chance.ReplaceAll(text, []byte("chance")), &steady)))
	return steady.tidy()
}

// changes draws a copy of an object with one or two of its values changed, other than those that identify it.
func changes(object map[string]any) *rapid.Generator[map[string]any] {
	return rapid.Custom(func(t *rapid.T) map[string]any {
		changed := runtime.DeepCopyJSON(object)
		for range pick(t, 1, 1, 1, 2) {
			setters := settersIn(changed, 0)
			if len(setters) > 0 {
				setters[draw(t, len(setters))](t)
			}
		}
		return changed
	})
}

func settersIn(value any, depth int) (setters []func(*rapid.T)) {
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			identifies := depth == 0 && slices.Contains([]string{"apiVersion", "kind", "metadata"}, key) ||
				depth == 1 && (key == "name" || key == "namespace")
			if !identifies {
				setters = append(setters, func(t *rapid.T) {
					switch draw(t, 8) {
					case 0, 1:
						delete(value, key)
					case 2:
						value[key+"x"] = value[key]
					default:
						value[key] = another(t, value[key])
					}
				})
			}
			// The server's range of addresses and its ports in use are its own.
			if key != "clusterIPs" {
				setters = append(setters, settersIn(value[key], depth+1)...)
			}
		}
	case []any:
		for _, item := range value {
			setters = append(setters, settersIn(item, depth+1)...)
		}
	}
	return setters
}

func another(t *rapid.T, value any) any {
	if oneIn(t, 8) {
		return pick[any](t, nil, "text", int64(3), true, []any{}, map[string]any{})
	}
	switch value := value.(type) {
	case string:
		return pick(t, "", "other", "other", "Not valid", "1", "Never", "None")
	case int64:
		return pick[int64](t, 0, 1, 3, 3, -1, 70000)
	case bool:
		return !value
	case []any:
		return runtime.DeepCopyJSONValue(append(value, value[:min(len(value), 1)]...))
	}
	return map[string]any{}
}
