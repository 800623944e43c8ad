// Package jsonschema judges an object by a JSON Schema from one of kubeconform's catalogues.
//
// That is weaker than judging it by its CRD. A catalogue has no CEL rules and no list keys, and sets no defaults.
package jsonschema

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"
	"sync"
	"text/template"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reeve/reeve/internal/fetch"
	"github.com/reeve/reeve/internal/kubeversion"
	"github.com/reeve/reeve/internal/textfile"
)

// Catalog finds schemas at the first of some locations that has them. It is safe for concurrent use.
type Catalog struct {
	locations []*template.Template
	fetch     fetch.Client
	// found maps each kind to the function that looks for it once.
	found sync.Map
}

// names are what a location's template may use, as kubeconform has them.
type names struct {
	NormalizedKubernetesVersion, StrictSuffix, ResourceKind, ResourceAPIVersion, Group, KindSuffix string
}

// New takes locations as kubeconform's -schema-location does.
func New(locations []string, client fetch.Client) (*Catalog, error) {
	c := &Catalog{fetch: client}
	for _, location := range locations {
		if location == "default" {
			continue // That catalogue has only built-in kinds, which need none.
		}
		if !strings.HasSuffix(location, "json") {
			location += "/{{.NormalizedKubernetesVersion}}-standalone{{.StrictSuffix}}/" +
				"{{.ResourceKind}}{{.KindSuffix}}.json"
		}
		parsed, err := template.New("schema-location").Parse(location)
		if err == nil {
			err = parsed.Execute(&strings.Builder{}, names{})
		}
		if err != nil {
			return nil, err
		}
		c.locations = append(c.locations, parsed)
	}
	return c, nil
}

// plainName keeps what a file calls its kind from steering a path or a URL.
var plainName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9.-]*$`)

// Find returns nil if no location has a schema for the kind.
func (c *Catalog) Find(ctx context.Context, kind schema.GroupVersionKind) (*Schema, error) {
	for _, name := range []string{kind.Group, kind.Version, kind.Kind} {
		if len(c.locations) == 0 || !plainName.MatchString(name) {
			return nil, nil
		}
	}
	find, _ := c.found.LoadOrStore(kind, sync.OnceValues(func() (*Schema, error) { return c.search(ctx, kind) }))
	return find.(func() (*Schema, error))()
}

func (c *Catalog) search(ctx context.Context, kind schema.GroupVersionKind) (*Schema, error) {
	shortGroup, _, _ := strings.Cut(kind.Group, ".")
	values := names{
		StrictSuffix: "-strict", ResourceKind: strings.ToLower(kind.Kind), ResourceAPIVersion: kind.Version,
		Group: kind.Group, KindSuffix: strings.ToLower("-" + shortGroup + "-" + kind.Version),
	}
	tried := map[string]bool{}
	for _, location := range c.locations {
		for _, values.NormalizedKubernetesVersion = range []string{
			"v" + kubeversion.Current().String() + ".0", "master",
		} {
			var address strings.Builder
			if err := location.Execute(&address, values); err != nil {
				return nil, err
			}
			if tried[address.String()] {
				continue
			}
			tried[address.String()] = true
			if found, err := c.compile(ctx, address.String()); found != nil || err != nil {
				return found, err
			}
		}
	}
	return nil, nil
}

// loader reads a schema and those that it refers to. One on disk may not refer to a URL, nor the other way round.
type loader struct {
	ctx    context.Context
	fetch  fetch.Client
	remote bool
}

func (l loader) Load(address string) (any, error) {
	var text []byte
	var err error
	switch {
	case l.remote != fetch.IsURL(address):
		return nil, errors.New("a schema on disk and one at a URL may not refer to each other")
	case l.remote:
		text, err = l.fetch.GetRecent(l.ctx, address)
	case strings.HasPrefix(address, "file://"):
		if address, err = (jsonschema.FileLoader{}).ToFile(address); err == nil {
			return l.Load(address)
		}
	default:
		text, err = textfile.Read(address)
	}
	if err != nil {
		return nil, err
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	requireNoDefaults(document)
	return document, err
}

func (c *Catalog) compile(ctx context.Context, address string) (*Schema, error) {
	load, name := loader{ctx: ctx, fetch: c.fetch, remote: fetch.IsURL(address)}, address
	if load.remote {
		name = fetch.Name(address)
	}
	document, err := load.Load(address)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft4)
	compiler.UseLoader(load)
	// Kubernetes means 1h30m by it, and JSON Schema PT1H30M.
	compiler.RegisterFormat(&jsonschema.Format{Name: "duration", Validate: func(any) error { return nil }})
	var compiled *jsonschema.Schema
	if err = cmp.Or(err, compiler.AddResource(name, document)); err == nil {
		compiled, err = compiler.Compile(name)
	}
	if err != nil {
		return nil, fmt.Errorf("the schema %s: %w", name, err)
	}
	return &Schema{Location: name, compiled: compiled}, nil
}

// requireNoDefaults lets a field with a default be left out, as the server fills it in before it checks.
func requireNoDefaults(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			requireNoDefaults(item)
		}
	case map[string]any:
		properties, _ := value["properties"].(map[string]any)
		if required, ok := value["required"].([]any); ok {
			var kept []any
			for _, name := range required {
				property, _ := properties[fmt.Sprint(name)].(map[string]any)
				if property["default"] == nil {
					kept = append(kept, name)
				}
			}
			value["required"] = kept
			if kept == nil {
				delete(value, "required")
			}
		}
		for _, item := range value {
			requireNoDefaults(item)
		}
	}
}
