package diff

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	v1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/version"

	"github.com/reeve/reeve/internal/crd/definition"
)

// without returns the items of a that b lacks.
func without[T comparable](a, b []T) []T {
	lacks := make(map[T]bool, len(b))
	for _, item := range b {
		lacks[item] = true
	}
	return slices.DeleteFunc(slices.Clone(a), func(item T) bool { return lacks[item] })
}

func (c *comparison) names() {
	old, now := c.Old.Spec, c.New.Spec
	if old.Scope != now.Scope {
		c.addf(Breaking, "scope-changed", []string{"spec", "scope"}, "the scope changed from %s to %s", old.Scope,
			now.Scope)
	}
	for _, name := range []struct {
		class          Class
		path, old, now string
	}{
		{Breaking, "spec.group", old.Group, now.Group},
		{Breaking, "spec.names.kind", old.Names.Kind, now.Names.Kind},
		{Breaking, "spec.names.plural", old.Names.Plural, now.Names.Plural},
		{Breaking, "spec.names.listKind", old.Names.ListKind, now.Names.ListKind},
		{Risky, "spec.names.singular", old.Names.Singular, now.Names.Singular},
	} {
		if name.old != name.now {
			c.addf(name.class, "name-changed", strings.Split(name.path, "."), "%s changed from %s to %s", name.path,
				name.old, name.now)
		}
	}
	c.aliases("shortNames", old.Names.ShortNames, now.Names.ShortNames)
	c.aliases("categories", old.Names.Categories, now.Names.Categories)
	if !reflect.DeepEqual(old.Conversion, now.Conversion) {
		c.addf(Risky, "conversion-changed", []string{"spec", "conversion"}, "the conversion between versions changed")
	}
	if old.PreserveUnknownFields && !now.PreserveUnknownFields {
		c.addf(Breaking, "pruning-changed", []string{"spec"},
			"spec.preserveUnknownFields was turned off, so undeclared fields are dropped")
	}
}

func (c *comparison) aliases(key string, old, now []string) {
	for _, name := range without(old, now) {
		c.addf(Risky, "name-changed", []string{"spec", "names", key}, "%s lost %s, which scripts may use", key, name)
	}
	for _, name := range without(now, old) {
		c.addf(Safe, "name-changed", []string{"spec", "names", key}, "%s gained %s", key, name)
	}
}

func indexOf(crd *definition.Definition, name string) int {
	return slices.IndexFunc(crd.Spec.Versions, func(v v1.CustomResourceDefinitionVersion) bool {
		return v.Name == name
	})
}

func (c *comparison) versions() {
	for i, old := range c.Old.Spec.Versions {
		at := []string{"spec", "versions"}
		j := indexOf(c.New, old.Name)
		switch {
		case j >= 0:
			first := len(c.changes)
			c.version(i, j)
			for k := first; k < len(c.changes); k++ {
				c.changes[k].Version = old.Name
			}
		case old.Storage || slices.Contains(c.Old.Status.StoredVersions, old.Name):
			c.addf(Breaking, "stored-version-removed", at, "version %s was removed, and objects are stored in it",
				old.Name).Version = old.Name
		case old.Served:
			c.addf(Breaking, "version-removed", at, "the served version %s was removed", old.Name).Version = old.Name
		default:
			c.addf(Risky, "stored-version-removed", at,
				"version %s was removed; it was not served, but objects may still be stored in it",
				old.Name).Version = old.Name
		}
	}
	for j, now := range c.New.Spec.Versions {
		at, i := []string{"spec", "versions", strconv.Itoa(j)}, indexOf(c.Old, now.Name)
		if i < 0 {
			c.addf(Safe, "version-added", at, "version %s is new", now.Name).Version = now.Name
		}
		if now.Storage && (i < 0 || !c.Old.Spec.Versions[i].Storage) {
			c.addf(Risky, "storage-changed", append(at, "storage"), "the storage version is now %s",
				now.Name).Version = now.Name
		}
	}
}

func (c *comparison) version(i, j int) {
	old, now := &c.Old.Spec.Versions[i], &c.New.Spec.Versions[j]
	at := func(key string) []string { return []string{"spec", "versions", strconv.Itoa(j), key} }
	switch {
	case old.Served && !now.Served:
		c.addf(Breaking, "version-removed", at("served"), "version %s is no longer served", now.Name)
	case !old.Served && now.Served:
		c.addf(Safe, "version-added", at("served"), "version %s is now served", now.Name)
	}
	if old.Deprecated != now.Deprecated || !reflect.DeepEqual(old.DeprecationWarning, now.DeprecationWarning) {
		c.addf(Safe, "version-deprecated", at("deprecated"), "the deprecation of version %s changed", now.Name)
	}
	if !reflect.DeepEqual(old.AdditionalPrinterColumns, now.AdditionalPrinterColumns) {
		c.addf(Safe, "columns-changed", at("additionalPrinterColumns"), "the printer columns of %s changed", now.Name)
	}
	for _, field := range without(old.SelectableFields, now.SelectableFields) {
		c.addf(Breaking, "selectable-changed", at("selectableFields"), "%s can no longer be used in a field selector",
			field.JSONPath)
	}
	for _, field := range without(now.SelectableFields, old.SelectableFields) {
		c.addf(Safe, "selectable-changed", at("selectableFields"), "%s can now be used in a field selector",
			field.JSONPath)
	}
	c.subresources(old, now, at("subresources"))
	before, after := c.Old.Root(i), c.New.Root(j)
	switch {
	case before != nil && after != nil:
		c.node(before, after)
	case before != nil:
		c.addf(Breaking, "field-removed", at("schema"),
			"version %s lost its schema, without which the server refuses it", now.Name)
	case after != nil:
		c.addf(Risky, "pruning-changed", at("schema"), "version %s had no schema and now has one", now.Name)
	}
}

func (c *comparison) subresources(old, now *v1.CustomResourceDefinitionVersion, at []string) {
	hadStatus, hasStatus := definition.HasStatusSubresource(old), definition.HasStatusSubresource(now)
	switch {
	case hadStatus && !hasStatus:
		c.addf(Breaking, "subresource-changed", at, "the status subresource of %s was removed", now.Name)
	case !hadStatus && hasStatus:
		c.addf(Risky, "subresource-changed", at,
			"%s gained the status subresource, so a status written with the object is ignored", now.Name)
	}
	had, has := scale(old), scale(now)
	switch {
	case reflect.DeepEqual(had, has):
	case has == nil:
		c.addf(Breaking, "subresource-changed", at, "the scale subresource of %s was removed", now.Name)
	case had == nil:
		c.addf(Safe, "subresource-changed", at, "%s gained the scale subresource", now.Name)
	default:
		c.addf(Risky, "subresource-changed", at, "the scale subresource of %s uses other fields", now.Name)
	}
}

func scale(version *v1.CustomResourceDefinitionVersion) *v1.CustomResourceSubresourceScale {
	if version.Subresources == nil {
		return nil
	}
	return version.Subresources.Scale
}

// acrossVersions reports the new ways in which served versions disagree. With no
// webhook to convert them, one stored object has to fit them all.
func (c *comparison) acrossVersions() {
	known := map[string]bool{}
	for _, f := range disagreements(c.Old) {
		known[f.Message] = true
	}
	for _, f := range disagreements(c.New) {
		if known[f.Message] {
			continue
		}
		// A field that is new in the earlier version alone takes nothing from anyone.
		if f.Code == "field-removed" && slices.ContainsFunc(c.changes, func(change definition.Finding) bool {
			return change.Code == "field-added" && change.Field == f.Field
		}) {
			f.Class, f.Severity = string(Risky), severities[Risky]
		}
		f.Code, f.Mend = "versions-differ", mends["versions-differ"]
		c.changes = append(c.changes, f)
	}
}

func disagreements(crd *definition.Definition) []definition.Finding {
	if crd.Spec.Conversion.Strategy == v1.WebhookConverter {
		return nil
	}
	served := slices.DeleteFunc(crd.Roots(), func(root *definition.Node) bool { return !root.Version.Served })
	slices.SortFunc(served, func(a, b *definition.Node) int {
		return version.CompareKubeAwareVersionStrings(a.Version.Name, b.Version.Name)
	})
	var all []definition.Finding
	for i, earlier := range served {
		for _, later := range served[i+1:] {
			c := &comparison{Pair: Pair{crd, crd}}
			c.node(earlier, later)
			for _, f := range c.changes {
				if f.Class == string(Breaking) {
					f.Version = later.Version.Name
					f.Message = "from " + earlier.Version.Name + " to " + later.Version.Name +
						", with no conversion: " + f.Message
					all = append(all, f)
				}
			}
		}
	}
	return all
}
