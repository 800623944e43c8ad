package k8s

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/reeve/reeve/internal/ansible/py/pyjson"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/kube"
)

const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// applyOnClient makes w a three-way merge. Its body must have the record that [bodyOf] adds.
func applyOnClient(w *kube.Write) {
	w.PatchTypes = []types.PatchType{types.MergePatchType}
	w.Patch = func(object *kube.Object) ([]byte, error) {
		live, err := decode(object)
		if err != nil {
			return nil, err
		}
		// From JSON, its keys and dates are text, as the live object's are.
		wanted, err := decodeJSON(w.Body)
		if err != nil {
			return nil, err
		}
		var last *value.Dict
		record := text(live.Dig("metadata", "annotations", lastApplied))
		if record != "" {
			if last, err = decodeJSON([]byte(record)); err != nil {
				return nil, fmt.Errorf("the annotation %s of %s: %w", lastApplied, w.Ref, err)
			}
		}
		return encode(threeWay(last, live, wanted, w.Kind))
	}
}

// sortedJSON is compact ASCII JSON with sorted keys.
func sortedJSON(v value.Value) (string, error) {
	return pyjson.Dumps(withTextKeys(v), pyjson.Options{SortKeys: true, ItemSeparator: ",", KeySeparator: ":"})
}

// withTextKeys returns v as it is unless a key, such as the port in 8080: web, is no str.
func withTextKeys(v value.Value) value.Value {
	if !hasOtherKey(v) {
		return v
	}
	data, err := encode(v)
	if err != nil {
		return v // The caller's own encoding reports it.
	}
	decoded, _ := pyjson.Decode(data)
	return decoded
}

func hasOtherKey(v value.Value) bool {
	dict, _ := v.(*value.Dict)
	for _, entry := range dict.Entries() {
		if _, isText := value.AsString(entry.Key); !isText || hasOtherKey(entry.Value) {
			return true
		}
	}
	items, _ := value.Items(v)
	for _, item := range items {
		if hasOtherKey(item) {
			return true
		}
	}
	return false
}

// threeWay returns the JSON merge patch that gives live the wanted fields, and
// takes away those that were applied last time and are wanted no more.
func threeWay(last, live, wanted *value.Dict, path string) *value.Dict {
	patch := &value.Dict{}
	for key, old := range last.All() {
		if _, kept := wanted.Lookup(key); !kept && old != nil {
			patch.Set(key, nil)
		}
	}
	for key, want := range wanted.All() {
		old, _ := last.Lookup(key)
		have, _ := live.Lookup(key)
		wantDict, isDict := want.(*value.Dict)
		haveDict, hasDict := have.(*value.Dict)
		if isDict && hasDict {
			oldDict, _ := old.(*value.Dict)
			inner := threeWay(oldDict, haveDict, wantDict, path+"."+text(key))
			if inner.Len() > 0 {
				patch.Set(key, inner)
			}
			continue
		}
		if list, isList := want.(*value.List); isList {
			if len(list.Items) == 0 && have != nil && !value.Truthy(old) {
				continue // Others fill a list that the role leaves empty.
			}
			want = mergeItems(old, have, list, path+"."+text(key))
		}
		if !value.Equal(want, have) {
			patch.Set(key, want)
		}
	}
	return patch
}

// mergeItems keeps what others added to a list whose items have an identity.
// Any other list is replaced whole.
func mergeItems(last, live value.Value, wanted *value.List, path string) *value.List {
	field := identityField(path)
	if field == "" || !value.Truthy(last) {
		return wanted
	}
	old, have, want := identify(last, field), identify(live, field), identify(wanted, field)
	if old == nil || have == nil || want == nil {
		return wanted
	}
	merged := &value.List{}
	for id, item := range want.All() {
		oldItem, _ := old.Dig(text(id)).(*value.Dict)
		liveItem, _ := have.Dig(text(id)).(*value.Dict)
		if liveItem != nil && oldItem != nil {
			wantedItem, _ := item.(*value.Dict)
			item = patched(liveItem, threeWay(oldItem, liveItem, wantedItem, path))
		}
		merged.Items = append(merged.Items, item)
	}
	for id, item := range have.All() {
		if want.Dig(text(id)) == nil && old.Dig(text(id)) == nil {
			merged.Items = append(merged.Items, item)
		}
	}
	return merged
}

// identify indexes a list's items by a field, or returns nil if one lacks it.
// Items that repeat an identity, as a port does for TCP and UDP, stay apart.
func identify(list value.Value, field string) *value.Dict {
	items, _ := value.Items(list)
	index, seen := value.NewDict(len(items)), map[string]int{}
	for _, item := range items {
		fields, _ := item.(*value.Dict)
		if fields.Dig(field) == nil {
			return nil
		}
		id := text(fields.Dig(field)) + "/" + cmp.Or(text(fields.Dig("protocol")), "TCP")
		seen[id]++
		index.Set(fmt.Sprint(id, "/", seen[id]), item)
	}
	return index
}

// patched applies a JSON merge patch.
func patched(object, patch *value.Dict) *value.Dict {
	object = object.Clone()
	for key, change := range patch.All() {
		inner, isDict := change.(*value.Dict)
		current, _ := object.Dig(text(key)).(*value.Dict)
		switch {
		case change == nil:
			object.Delete(key)
		case isDict:
			object.Set(key, patched(current, inner))
		default:
			object.Set(key, change)
		}
	}
	return object
}

// identityField names what identifies an item, in the lists that kubernetes.core merges.
func identityField(path string) string {
	kind, rest, _ := strings.Cut(path, ".")
	switch kind {
	case "Deployment", "DaemonSet", "StatefulSet", "Job":
		return podIdentityField(strings.TrimPrefix(rest, "spec.template."))
	case "Pod":
		return podIdentityField(rest)
	}
	switch path {
	case "Service.spec.ports":
		return "port"
	case "ServiceAccount.secrets", "ValidatingWebhookConfiguration.webhooks", "MutatingWebhookConfiguration.webhooks":
		return "name"
	}
	return ""
}

func podIdentityField(path string) string {
	list, inner, _ := strings.Cut(strings.TrimPrefix(path, "spec."), ".")
	switch list {
	case "volumes", "imagePullSecrets":
		if inner == "" {
			return "name"
		}
	case "containers", "initContainers", "ephemeralContainers":
		return map[string]string{"": "name", "env": "name", "ports": "containerPort",
			"volumeMounts": "mountPath", "volumeDevices": "devicePath"}[inner]
	}
	return ""
}
