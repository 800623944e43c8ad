// Package openshift makes the embedded cluster stand in for OpenShift, as far as a role can tell.
//
// The kinds are CRDs. What OpenShift's own API server does within a request is done by an admission plugin, and what
// its operators do afterwards is done by small controllers.
package openshift

import (
	_ "embed"
	"slices"

	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/profile"
)

// file stands for this package in positions.
const file = "--profile openshift"

var (
	//go:embed objects.yaml
	objectsText []byte
	//go:embed route.yaml
	routeText []byte
)

func mustParse(text []byte) []manifest.Object {
	objects, err := manifest.Parse(file, text)
	if err != nil {
		panic(err)
	}
	return objects
}

// Objects returns what every OpenShift cluster has, such as its ClusterVersion.
func Objects() []manifest.Object { return mustParse(objectsText) }

// CRDs returns a definition of each kind of the profile. Only a Route's fields are checked.
func CRDs() []manifest.Object {
	var crds []manifest.Object
	for _, kind := range profile.Kinds() {
		crds = append(crds, manifest.Object{File: file, Content: definition(kind)})
	}
	return crds
}

type fields = map[string]any

func definition(kind profile.Kind) fields {
	schema := fields{"type": "object", "x-kubernetes-preserve-unknown-fields": true}
	if kind.Kind == "Route" {
		schema = mustParse(routeText)[0].Content
	}
	subresources := fields{}
	if slices.Contains(kind.Subresources, "status") {
		subresources["status"] = fields{}
	}
	if slices.Contains(kind.Subresources, "scale") {
		subresources["scale"] = fields{"specReplicasPath": ".spec.replicas", "statusReplicasPath": ".status.replicas"}
	}
	scope := "Cluster"
	if kind.Namespaced {
		scope = "Namespaced"
	}
	var shortNames []any
	for _, name := range kind.ShortNames {
		shortNames = append(shortNames, name)
	}
	return fields{
		"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
		"metadata": fields{"name": kind.Plural + "." + kind.Group},
		"spec": fields{
			"group": kind.Group, "scope": scope,
			"names": fields{"kind": kind.Kind, "plural": kind.Plural, "shortNames": shortNames},
			"versions": []any{fields{
				"name": kind.Version, "served": true, "storage": true,
				"schema": fields{"openAPIV3Schema": schema}, "subresources": subresources,
			}},
		},
	}
}
