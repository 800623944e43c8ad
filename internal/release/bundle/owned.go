package bundle

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/reeve/reeve/internal/crd/definition"
)

type schema = apiextensionsv1.JSONSchemaProps

// own describes each served version of each CRD. What the base says of one stays, and comes first.
func (d *Draft) own(crds []*definition.Definition) error {
	owned := &d.csv.Spec.CustomResourceDefinitions.Owned
	for _, crd := range crds {
		serves := func(webhook olm.WebhookDescription) bool { return slices.Contains(webhook.ConversionCRDs, crd.Name) }
		if convertsByWebhook(crd) && !slices.ContainsFunc(d.csv.Spec.WebhookDefinitions, serves) {
			return fmt.Errorf("%s converts by a webhook, which OLM must run: "+
				"add its Deployment and `webhookdefinitions` to the base ClusterServiceVersion", crd.Name)
		}
		for _, version := range crd.Spec.Versions {
			i := slices.IndexFunc(*owned, func(o olm.CRDDescription) bool {
				return o.Name == crd.Name && o.Version == version.Name
			})
			if !version.Served {
				continue
			}
			if i < 0 {
				i, *owned = len(*owned), append(*owned, olm.CRDDescription{Name: crd.Name, Version: version.Name})
			}
			root := cmp.Or(cmp.Or(version.Schema, &apiextensionsv1.CustomResourceValidation{}).OpenAPIV3Schema, &schema{})
			describeKind(&(*owned)[i], crd.Spec.Names.Kind, root)
		}
	}
	return d.checkWatchedKinds()
}

// checkWatchedKinds refuses a bundle that would install an operator, and none of the CRDs that it waits for.
func (d *Draft) checkWatchedKinds() error {
	listed := d.csv.Spec.CustomResourceDefinitions
	for _, watch := range d.operator.Program.Watches {
		isCustom := strings.Contains(watch.Group, ".") &&
			!strings.HasSuffix(watch.Group, ".k8s.io") && !strings.HasSuffix(watch.Group, ".openshift.io")
		if isCustom && !slices.ContainsFunc(slices.Concat(listed.Owned, listed.Required), func(o olm.CRDDescription) bool {
			return o.Kind == watch.Kind && strings.HasSuffix(o.Name, "."+watch.Group)
		}) {
			return fmt.Errorf("%s: no CRD defines %s: name it with --crd, or if it is another operator's, "+
				"list it as `required` in the base ClusterServiceVersion", watch.Position, watch.GroupKind())
		}
	}
	return nil
}

func describeKind(owned *olm.CRDDescription, kind string, root *schema) {
	owned.Kind, owned.DisplayName = kind, cmp.Or(owned.DisplayName, inWords(kind))
	owned.Description = cmp.Or(owned.Description, root.Description, "A resource of the kind "+kind+".")
	for _, field := range descriptors(root.Properties["spec"], "", specWidgets) {
		if !slices.ContainsFunc(owned.SpecDescriptors, func(d olm.SpecDescriptor) bool { return d.Path == field.Path }) {
			owned.SpecDescriptors = append(owned.SpecDescriptors, field)
		}
	}
	status := root.Properties["status"]
	if _, listed := status.Properties["conditions"]; !listed && status.XPreserveUnknownFields != nil {
		status.Properties = map[string]schema{"conditions": {Type: "array"}}
		maps.Copy(status.Properties, root.Properties["status"].Properties)
	}
	for _, field := range descriptors(status, "", statusWidgets) {
		if !slices.ContainsFunc(owned.StatusDescriptors, func(d olm.StatusDescriptor) bool { return d.Path == field.Path }) {
			owned.StatusDescriptors = append(owned.StatusDescriptors, olm.StatusDescriptor(field))
		}
	}
}

// deepest bounds a descriptor's path, so that a Pod's template does not become a thousand of them.
const deepest = 2

var plainName = regexp.MustCompile(`^[\w-]+$`)

// descriptors returns one for each field. The console's form shows an object that has a widget as that widget.
func descriptors(parent schema, prefix string, widgets func(string, schema) []string) (all []olm.SpecDescriptor) {
	for _, name := range slices.Sorted(maps.Keys(parent.Properties)) {
		if !plainName.MatchString(name) {
			continue // A path cannot spell it.
		}
		field := parent.Properties[name]
		shown := widgets(name, field)
		all = append(all, olm.SpecDescriptor{
			Path: prefix + name, DisplayName: cmp.Or(field.Title, inWords(name)),
			Description: strings.TrimSpace(field.Description), XDescriptors: shown,
		})
		if shown == nil && strings.Count(prefix, ".")+1 < deepest {
			all = append(all, descriptors(field, prefix+name+".", widgets)...)
		}
	}
	return all
}

func specWidgets(name string, field schema) []string {
	const ui = "urn:alm:descriptor:com.tectonic.ui:"
	_, hasLimits := field.Properties["limits"]
	_, hasRequests := field.Properties["requests"]
	switch {
	case field.Type == "string" && len(field.Enum) > 0:
		var choices []string
		for _, choice := range field.Enum {
			choices = append(choices, ui+"select:"+strings.Trim(string(choice.Raw), `"`))
		}
		return choices
	case field.Type == "string" && (field.Format == "password" || strings.HasSuffix(strings.ToLower(name), "password")):
		return []string{ui + "password"}
	case field.Type == "string":
		return []string{ui + "text"}
	case field.Type == "boolean":
		return []string{ui + "booleanSwitch"}
	case field.Type == "integer" && strings.HasSuffix(strings.ToLower(name), "replicas"):
		return []string{ui + "podCount"}
	case field.Type == "integer" || field.Type == "number":
		return []string{ui + "number"}
	case hasLimits && hasRequests:
		return []string{ui + "resourceRequirements"}
	}
	return nil
}

func statusWidgets(name string, field schema) []string {
	switch {
	case name == "conditions":
		return []string{"urn:alm:descriptor:io.kubernetes.conditions"}
	case field.Type == "string" && strings.HasSuffix(strings.ToLower(name), "url"):
		return []string{"urn:alm:descriptor:org.w3:link"}
	}
	return nil
}

var wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])|([A-Z])([A-Z][a-z]{2})`)

// inWords turns podCount, pod_count and pod-count into Pod Count.
func inWords(name string) string {
	words := strings.FieldsFunc(wordStart.ReplaceAllString(name, "$1$3 $2$4"), func(r rune) bool {
		return strings.ContainsRune("-_ ", r)
	})
	for i, word := range words {
		words[i] = strings.ToUpper(word[:1]) + word[1:]
	}
	return strings.Join(words, " ")
}
