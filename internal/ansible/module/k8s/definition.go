package k8s

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/ansible/vault"
	"github.com/reeve/reeve/internal/fetch"
	"github.com/reeve/reeve/internal/textfile"
)

var definitionParams = []module.Param{
	{Name: "resource_definition", Aliases: []string{"definition", "inline"}},
	{Name: "src", Type: module.Path},
}

// definitions returns the objects that the arguments describe, with lists
// opened and the name arguments filled in where an object lacks them.
func (t *task) definitions(ctx context.Context) ([]*value.Dict, error) {
	documents, err := t.documents(ctx)
	var objects []*value.Dict
	for i := 0; err == nil && i < len(documents); i++ {
		objects, err = t.appendObjects(objects, documents[i], t.Args.Value("kind"), t.Args.Value("api_version"))
	}
	if err != nil {
		return nil, failf("Failed to load resource definition: %w", err)
	}
	return objects, nil
}

func (t *task) documents(ctx context.Context) ([]value.Value, error) {
	given := t.Args.Value("resource_definition")
	switch {
	case value.Truthy(given):
		return loadEach(given, func(item value.Value) ([]value.Value, error) {
			if _, isText := value.AsString(item); isText {
				return t.loadManifests(ctx, item)
			}
			return []value.Value{item}, nil
		})
	case value.Truthy(t.Args.Value("template")):
		return loadEach(t.Args.Value("template"), func(item value.Value) ([]value.Value, error) {
			return t.render(ctx, item)
		})
	case t.Args.Str("src") != "":
		return t.readSource(ctx, t.Args.Str("src"))
	case t.Args.Str("kind") == "":
		return nil, errors.New("the definition is empty or missing, and no kind is given")
	}
	return []value.Value{value.DictOf("kind", t.Args.Value("kind"))}, nil
}

// loadEach loads one thing, or each of a list.
func loadEach(given value.Value, load func(value.Value) ([]value.Value, error)) (documents []value.Value, err error) {
	items, isList := value.Items(given)
	if !isList {
		return load(given)
	}
	for _, item := range items {
		more, err := load(item)
		if err != nil {
			return nil, err
		}
		documents = append(documents, more...)
	}
	return documents, nil
}

var templateParams = append([]module.Param{{Name: "path", Type: module.Str, Required: true}}, module.TemplateParams...)

func (t *task) render(ctx context.Context, template value.Value) ([]value.Value, error) {
	if err := value.CheckPath(template); err != nil {
		return nil, err
	}
	path, options := text(template), module.TemplateOptions{}
	if given, ok := template.(*value.Dict); ok {
		args, err := module.Decode(ctx, &module.Module{Name: "template", Params: templateParams}, given)
		if err != nil {
			return nil, err
		}
		if options, err = args.TemplateOptions(); err != nil {
			return nil, err
		}
		path = args.Str("path")
	}
	rendered, err := t.Task.RenderFile(path, nil, options)
	if err != nil {
		return nil, err
	}
	documents, err := t.loadManifests(ctx, rendered)
	if err != nil {
		return nil, fmt.Errorf("the output of %s: %w", path, err)
	}
	return documents, nil
}

func (t *task) readSource(ctx context.Context, source string) ([]value.Value, error) {
	var data []byte
	var err error
	if fetch.IsURL(source) {
		resume := module.Waiting(ctx)
		data, err = fetch.Client{Transport: module.RunOf(ctx).Transport}.Get(ctx, source)
		resume()
		source = fetch.Name(source)
	} else if source, err = t.Task.FindFile("files", source); err == nil {
		data, err = os.ReadFile(source)
	}
	if err == nil {
		data, err = textfile.Decode(source, data)
	}
	if err != nil {
		return nil, err
	}
	var content value.Value = string(data)
	if vault.IsEncrypted(data) {
		plain, err := t.Task.Decrypt(string(data))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", source, err)
		}
		content = value.Secret(plain)
	}
	documents, err := t.loadManifests(ctx, content)
	if fault, ok := errors.AsType[*value.SourceError](err); ok {
		fault.File = source
	}
	return documents, err
}

func (t *task) appendObjects(
	objects []*value.Dict, document, kind, apiVersion value.Value,
) (_ []*value.Dict, err error) {
	if !value.Truthy(document) {
		return objects, nil
	}
	items, isList := value.Items(document)
	object, isObject := document.(*value.Dict)
	switch {
	case isObject:
		object = withDefault(withDefault(object, kind, "kind"), apiVersion, "apiVersion")
		itemKind, named := strings.CutSuffix(text(object.Dig("kind")), "List")
		if _, hasItems := object.Get("items"); !named || !hasItems && itemKind != "" {
			object, err = t.complete(object)
			return append(objects, object), err
		}
		items, _ = value.Items(object.Dig("items"))
		kind, apiVersion = itemKind, object.Dig("apiVersion")
	case !isList:
		return nil, fmt.Errorf("a definition is a mapping, not %s", value.TypeName(document))
	}
	for i := 0; err == nil && i < len(items); i++ {
		objects, err = t.appendObjects(objects, items[i], kind, apiVersion)
	}
	return objects, err
}

func (t *task) complete(object *value.Dict) (*value.Dict, error) {
	if text(object.Dig("kind")) == "" {
		return nil, errors.New("an object has no kind")
	}
	metadata := object.Dig("metadata")
	if metadata != nil {
		if _, ok := metadata.(*value.Dict); !ok {
			return nil, fmt.Errorf("metadata is a mapping, not %s", value.TypeName(metadata))
		}
	}
	object = withDefault(object, t.Args.Value("namespace"), "metadata", "namespace")
	object = withDefault(object, t.Args.Value("name"), "metadata", "name")
	return withDefault(object, t.Args.Value("generate_name"), "metadata", "generateName"), nil
}

// withDefault is [with] for a path that has no value yet, and a value that is not empty.
func withDefault(object *value.Dict, v value.Value, path ...string) *value.Dict {
	if !value.Truthy(v) || object.Dig(path...) != nil {
		return object
	}
	return with(object, v, path...)
}

func nameOf(object *value.Dict) string      { return text(object.Dig("metadata", "name")) }
func namespaceOf(object *value.Dict) string { return text(object.Dig("metadata", "namespace")) }
