package dryrun

import (
	"encoding/json"
	"maps"

	"k8s.io/apiextensions-apiserver/pkg/controller/openapi/builder"
	"k8s.io/apimachinery/pkg/runtime/schema"
	openapinamer "k8s.io/apiserver/pkg/endpoints/openapi"
	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/openapi"
	"k8s.io/kube-openapi/pkg/builder3"
	"k8s.io/kube-openapi/pkg/spec3"
	"k8s.io/kube-openapi/pkg/util"
	"k8s.io/kube-openapi/pkg/validation/spec"
	generatedopenapi "k8s.io/kubernetes/pkg/generated/openapi"
)

// clientWithSchemas adds what mutating policies ask of a server: the schemas by which they merge.
type clientWithSchemas struct {
	kubernetes.Interface
	server *server
}

func (c clientWithSchemas) Discovery() discovery.DiscoveryInterfaces {
	return discoveryWithSchemas{c.Interface.Discovery(), c.server}
}

type discoveryWithSchemas struct {
	discovery.DiscoveryInterfaces
	server *server
}

func (d discoveryWithSchemas) OpenAPIV3() openapi.Client { return d }

func (d discoveryWithSchemas) Paths() (map[string]openapi.GroupVersion, error) {
	paths := map[string]openapi.GroupVersion{}
	add := func(version schema.GroupVersion) { paths["apis/"+version.String()] = schemas{version, d.server} }
	for version := range d.server.registries {
		add(version)
	}
	for _, definition := range d.server.given.Definitions {
		for _, version := range definition.Served() {
			add(definition.GroupKind().WithVersion(version).GroupVersion())
		}
	}
	return paths, nil
}

// schemas is the OpenAPI document of one version of a group. It is built only if a policy matches an object of it.
type schemas struct {
	version schema.GroupVersion
	server  *server
}

func (s schemas) ServerRelativeURL() string { return s.version.String() }

func (s schemas) Schema(string) ([]byte, error) {
	all, err := s.builtin()
	if err != nil {
		return nil, err
	}
	for _, definition := range s.server.given.Definitions {
		if definition.GroupKind().Group != s.version.Group {
			continue
		}
		// A CRD that lacks the version, or has no usable schema for it, has no object that gets this far.
		if document, err := builder.BuildOpenAPIV3(definition.CRD(), s.version.Version, builder.Options{}); err == nil {
			maps.Copy(all, document.Components.Schemas)
		}
	}
	return json.Marshal(&spec3.OpenAPI{Components: &spec3.Components{Schemas: all}})
}

func (s schemas) builtin() (map[string]*spec.Schema, error) {
	build, served := s.server.registries[s.version]
	if !served {
		return map[string]*spec.Schema{}, nil
	}
	resources, err := build()
	if err != nil {
		return nil, err
	}
	scheme := schemeOf(s.version.Group)
	var names []string
	for _, resource := range resources {
		sample, err := scheme.New(resource.kind)
		if err != nil {
			return nil, err
		}
		names = append(names, util.GetCanonicalTypeName(sample))
	}
	namer := openapinamer.NewDefinitionNamer(scheme)
	config := genericapiserver.DefaultOpenAPIV3Config(generatedopenapi.GetOpenAPIDefinitions, namer)
	return builder3.BuildOpenAPIDefinitionsForResources(config, names...)
}
