package kube

import (
	"slices"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"
)

// contains is a quick way to find that a patch changes nothing, as most do after a
// restart: it decodes neither side. When it says no, [changesNothing] may still say yes.
func contains(resource *Resource, live *Object, patch []byte, patchType types.PatchType) bool {
	if patchType != types.MergePatchType && patchType != types.StrategicMergePatchType || !gjson.ValidBytes(patch) {
		return false
	}
	// rules stays nil where lists are replaced whole.
	var rules strategicpatch.LookupPatchMeta
	if patchType == types.StrategicMergePatchType {
		if typed, err := scheme.Scheme.New(resource.GroupVersion().WithKind(resource.Kind)); err == nil {
			if rules, err = strategicpatch.NewPatchMetaFromStruct(typed); err != nil {
				return false
			}
		}
	}
	return containsFields(gjson.ParseBytes(live.JSON), gjson.ParseBytes(patch), rules)
}

func containsFields(live, patch gjson.Result, rules strategicpatch.LookupPatchMeta) bool {
	if !live.IsObject() || !patch.IsObject() {
		return false
	}
	type field struct {
		name  string
		value gjson.Result
	}
	fields := make([]field, 0, 12)
	for name, value := range live.ForEach {
		fields = append(fields, field{name.Str, value})
	}
	for name, wanted := range patch.ForEach {
		i := slices.IndexFunc(fields, func(f field) bool { return f.name == name.Str })
		if i < 0 || len(fields) > maxScanned || !containsValue(name.Str, fields[i].value, wanted, rules) {
			return false
		}
	}
	return true
}

// maxScanned bounds the search of a mapping's keys, which is quadratic.
const maxScanned = 64

func containsValue(name string, live, wanted gjson.Result, rules strategicpatch.LookupPatchMeta) bool {
	switch {
	case wanted.IsObject() && rules == nil:
		return containsFields(live, wanted, nil)
	case wanted.IsObject():
		inner, how, err := rules.LookupPatchMetadataForStruct(name)
		replaces := slices.Contains(how.GetPatchStrategies(), "replace")
		return err == nil && !replaces && containsFields(live, wanted, inner)
	case wanted.IsArray():
		return live.IsArray() && containsItems(name, live.Array(), wanted.Array(), rules)
	}
	return sameScalar(live, wanted)
}

// containsItems accepts only lists of the same items in the same order.
func containsItems(name string, live, wanted []gjson.Result, rules strategicpatch.LookupPatchMeta) bool {
	var how strategicpatch.PatchMeta
	if rules != nil {
		var err error
		if rules, how, err = rules.LookupPatchMetadataForSlice(name); err != nil {
			return false
		}
	}
	if !slices.Contains(how.GetPatchStrategies(), "merge") {
		return slices.EqualFunc(live, wanted, sameValue)
	}
	var keys []string
	return len(live) <= maxScanned && slices.EqualFunc(live, wanted, func(live, wanted gjson.Result) bool {
		key := wanted.Get(how.GetPatchMergeKey())
		if !key.Exists() || slices.Contains(keys, key.String()) {
			return false
		}
		keys = append(keys, key.String())
		return containsFields(live, wanted, rules)
	})
}

func sameValue(a, b gjson.Result) bool {
	switch {
	case a.IsObject():
		return containsFields(a, b, nil) && containsFields(b, a, nil)
	case a.IsArray():
		return b.IsArray() && slices.EqualFunc(a.Array(), b.Array(), sameValue)
	}
	return sameScalar(a, b)
}

// sameScalar never accepts null, which in a patch removes a field.
func sameScalar(a, b gjson.Result) bool {
	return a.Type == b.Type && a.Type != gjson.Null && (a.Raw == b.Raw || a.Type == gjson.String && a.Str == b.Str)
}
