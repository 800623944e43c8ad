// Package upgrade turns a v1beta1 CustomResourceDefinition, which no server has
// taken since Kubernetes 1.22, into a v1 one that treats resources the same way.
package upgrade

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	v1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reeve/reeve/internal/crd/definition"
	"github.com/reeve/reeve/internal/crd/edit"
	"github.com/reeve/reeve/internal/manifest"
)

// Result is an upgraded CRD.
type Result struct {
	Content map[string]any
	// Notes say what was done, a sentence each. There are none when nothing changed.
	Notes []string
	// Moves tell an editor where text went, so that comments can follow it.
	Moves []edit.Move
}

// ToV1 upgrades a CRD without changing its argument. It also mends a v1 CRD
// that lacks a schema or has the wrong name, and returns a sound one as it is.
// Faults that it cannot mend stay for the server to report.
func ToV1(crd map[string]any) Result {
	u := &upgrader{Result: Result{Content: runtime.DeepCopyJSON(crd)}, legacy: crd["apiVersion"] == definition.V1beta1}
	spec, ok := u.Content["spec"].(map[string]any)
	if u.legacy {
		u.Content["apiVersion"] = definition.V1
		u.notef("changed apiVersion to %s", definition.V1)
		if _, has := u.Content["status"]; has {
			delete(u.Content, "status")
			u.notef("removed status, which the server writes")
		}
	}
	if !ok {
		return u.Result
	}
	u.identity(spec)
	u.conversion(spec)
	u.versions(spec)
	u.dropUnknown(spec, "spec", definition.Keys[v1.CustomResourceDefinitionSpec]())
	return u.Result
}

// Decode is [definition.Decode] of a CRD of either API version.
func Decode(object manifest.Object) (*definition.Definition, error) {
	if object.APIVersion() == definition.V1beta1 {
		object.Content = ToV1(object.Content).Content
	}
	return definition.Decode(object)
}

type upgrader struct {
	Result
	legacy bool
	noted  map[string]bool
}

// notef adds a note, once however many versions give cause for it.
func (u *upgrader) notef(format string, args ...any) {
	if u.noted == nil {
		u.noted = map[string]bool{}
	}
	note := fmt.Sprintf(format, args...)
	if !u.noted[note] {
		u.noted[note] = true
		u.Notes = append(u.Notes, note)
	}
}

func (u *upgrader) move(from, to []string) { u.Moves = append(u.Moves, edit.Move{From: from, To: to}) }

// mapping returns the map under a key, which it creates if there is none.
func mapping(parent map[string]any, key string) map[string]any {
	child, ok := parent[key].(map[string]any)
	if !ok {
		child = map[string]any{}
		parent[key] = child
	}
	return child
}

func (u *upgrader) dropUnknown(object map[string]any, where string, known []string) {
	if !u.legacy {
		return
	}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if !slices.Contains(known, key) {
			delete(object, key)
			u.notef("removed %q from %s: old servers ignored it, and new ones refuse it", key, where)
		}
	}
}

func (u *upgrader) identity(spec map[string]any) {
	names, _ := spec["names"].(map[string]any)
	plural, _ := names["plural"].(string)
	group, _ := spec["group"].(string)
	metadata := mapping(u.Content, "metadata")
	name := plural + "." + group
	if plural != "" && group != "" && metadata["name"] != name {
		metadata["name"] = name
		u.notef("set metadata.name to %s: it must be the plural, a dot and the group", name)
	}
	u.dropUnknown(names, "spec.names", definition.Keys[v1.CustomResourceDefinitionNames]())
	if spec["scope"] == nil {
		spec["scope"] = string(v1.NamespaceScoped)
		u.notef("set scope to Namespaced, which was the default")
	}
	if u.legacy && apihelpers.IsProtectedCommunityGroup(group) {
		annotations := mapping(metadata, "annotations")
		if annotations[v1.KubeAPIApprovedAnnotation] == nil {
			annotations[v1.KubeAPIApprovedAnnotation] = "unapproved, upgraded from v1beta1"
			u.notef("added the annotation %s, which v1 requires in the group %s", v1.KubeAPIApprovedAnnotation, group)
		}
	}
}

func (u *upgrader) conversion(spec map[string]any) {
	conversion, _ := spec["conversion"].(map[string]any)
	for _, keys := range [][2]string{
		{"webhookClientConfig", "clientConfig"}, {"conversionReviewVersions", "conversionReviewVersions"},
	} {
		value, has := conversion[keys[0]]
		if !has {
			continue
		}
		delete(conversion, keys[0])
		if conversion["strategy"] != string(v1.WebhookConverter) {
			u.notef("removed conversion.%s, as the strategy is not Webhook", keys[0])
			continue
		}
		mapping(conversion, "webhook")[keys[1]] = value
		u.move([]string{"spec", "conversion", keys[0]}, []string{"spec", "conversion", "webhook", keys[1]})
		u.notef("moved conversion.%s to conversion.webhook.%s", keys[0], keys[1])
	}
	if webhook, ok := conversion["webhook"].(map[string]any); ok && u.legacy &&
		webhook["conversionReviewVersions"] == nil {
		webhook["conversionReviewVersions"] = []any{"v1beta1"}
		u.notef("set conversionReviewVersions to v1beta1, which was the default")
	}
}

// shared pairs the keys that v1beta1 had for all versions with a version's own.
var shared = [][2]string{
	{"subresources", "subresources"},
	{"additionalPrinterColumns", "additionalPrinterColumns"},
	{"selectableFields", "selectableFields"},
	{"validation", "schema"},
}

func (u *upgrader) versions(spec map[string]any) {
	versions, _ := spec["versions"].([]any)
	if name, has := spec["version"]; has {
		delete(spec, "version")
		if len(versions) == 0 {
			versions = []any{map[string]any{"name": name, "served": true, "storage": true}}
			spec["versions"] = versions
			u.move([]string{"spec", "version"}, []string{"spec", "versions", "0", "name"})
		}
		u.notef("replaced spec.version by spec.versions")
	}
	keepUnknown := spec["preserveUnknownFields"] == true || u.legacy && spec["preserveUnknownFields"] != false
	if _, has := spec["preserveUnknownFields"]; has && (keepUnknown || u.legacy) {
		delete(spec, "preserveUnknownFields")
		u.notef("removed spec.preserveUnknownFields: in v1 the schema says what is kept")
	}
	for i, entry := range versions {
		if version, ok := entry.(map[string]any); ok {
			at := []string{"spec", "versions", strconv.Itoa(i)}
			u.inherit(spec, version, at)
			u.columns(version, at)
			u.schema(version, keepUnknown)
			u.dropUnknown(version, "a version", definition.Keys[v1.CustomResourceDefinitionVersion]())
		}
	}
	for _, keys := range shared {
		if _, has := spec[keys[0]]; has && len(versions) > 0 {
			delete(spec, keys[0])
			u.notef("moved spec.%s to %s in each version", keys[0], keys[1])
		}
	}
}

func (u *upgrader) inherit(spec, version map[string]any, at []string) {
	for _, keys := range shared {
		value := spec[keys[0]]
		if value != nil && version[keys[1]] == nil {
			version[keys[1]] = runtime.DeepCopyJSONValue(value)
			u.move([]string{"spec", keys[0]}, slices.Concat(at, keys[1:]))
		}
	}
}

func (u *upgrader) columns(version map[string]any, at []string) {
	columns, _ := version["additionalPrinterColumns"].([]any)
	for i, entry := range columns {
		column, _ := entry.(map[string]any)
		if path, has := column["JSONPath"]; has {
			delete(column, "JSONPath")
			column["jsonPath"] = path
			parent := slices.Concat(at, []string{"additionalPrinterColumns", strconv.Itoa(i)})
			u.move(slices.Concat(parent, []string{"JSONPath"}), slices.Concat(parent, []string{"jsonPath"}))
			u.notef("renamed JSONPath to jsonPath in the printer columns")
		}
		u.dropUnknown(column, "a printer column", definition.Keys[v1.CustomResourceColumnDefinition]())
	}
}
