package k8s

import (
	"context"
	"fmt"
	"regexp"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/kube"
)

func objectModule() *module.Module {
	return clusterModule("kubernetes.core.k8s", (*task).manage, definitionParams, nameParams(), []module.Param{
		{Name: "state", Type: module.Str, Default: "present", Choices: []string{"present", "absent", "patched"}},
		{Name: "template"},
		{Name: "force", Type: module.Bool},
		{Name: "apply", Type: module.Bool},
		{Name: "server_side_apply", Type: module.Dict, Options: serverSideParams},
		{Name: "merge_type", Type: module.List, Choices: []string{"json", "merge", "strategic-merge"}},
		{Name: "validate", Type: module.Dict, Options: validateParams},
		{Name: "append_hash", Type: module.Bool},
		{Name: "generate_name", Type: module.Str},
		{Name: "label_selectors", Type: module.List},
		{Name: "delete_options", Type: module.Dict, Options: deleteParams},
		{Name: "delete_all", Aliases: []string{"all"}, Type: module.Bool},
		{Name: "continue_on_error", Type: module.Bool},
		{Name: "hidden_fields", Type: module.List},
	}, waitParams)
}

// manage is the k8s module.
func (t *task) manage(ctx context.Context) (*value.Dict, error) {
	err := t.Args.Exclusive([2]string{"resource_definition", "src"}, [2]string{"template", "resource_definition"},
		[2]string{"template", "src"}, [2]string{"name", "generate_name"}, [2]string{"merge_type", "apply"})
	if err != nil {
		return nil, err
	}
	if t.deletesAll() && !t.Args.Has("kind") {
		return nil, failf("'kind' option is required to specify the resource type.")
	}
	definitions, err := t.definitions(ctx)
	if err == nil && t.deletesAll() {
		definitions, err = t.allOfKind(ctx)
	}
	if err != nil {
		return nil, err
	}
	for _, definition := range definitions {
		noteSecretData(ctx, definition)
	}
	results, changed := make([]value.Value, len(definitions)), false
	for i, definition := range definitions {
		result, err := t.manageOne(ctx, definition)
		if err != nil {
			if !t.Args.Bool("continue_on_error") || ctx.Err() != nil {
				return result, err
			}
			module.Doubt(ctx, "an error was passed over by continue_on_error")
			result = value.DictOf("changed", false, "result", &value.Dict{},
				"error", with(withRefusal(result, err), err.Error(), "msg"))
		}
		if len(definitions) == 1 {
			return result, nil
		}
		results[i], changed = result, changed || result.Dig("changed") == true
	}
	return value.DictOf("changed", changed, "result", value.DictOf("results", value.NewList(results...))), nil
}

func (t *task) manageOne(ctx context.Context, definition *value.Dict) (*value.Dict, error) {
	resource, err := t.resolve(ctx, text(definition.Dig("apiVersion")), text(definition.Dig("kind")))
	if err != nil {
		return nil, err
	}
	if text(definition.Dig("kind")) != resource.Kind {
		definition = with(definition, resource.Kind, "kind")
	}
	if text(definition.Dig("apiVersion")) != resource.APIVersion {
		definition = with(definition, resource.APIVersion, "apiVersion")
	}
	if t.Args.Bool("append_hash") {
		if definition, err = withHashedName(definition); err != nil {
			return nil, err
		}
	}
	ref := resource.Ref(namespaceOf(definition), nameOf(definition))
	if t.Args.Str("state") == "absent" {
		return t.remove(ctx, ref)
	}
	if selected, err := t.selects(definition); err != nil {
		return nil, err
	} else if !selected {
		return value.DictOf("changed", false, "result", &value.Dict{}, "msg",
			fmt.Sprintf("resource 'kind=%s,name=%s,namespace=%s' filtered by label_selectors.",
				ref.Kind, ref.Name, ref.Namespace)), nil
	}
	if ref.Namespaced && ref.Namespace == "" {
		return nil, failf("Failed to create object: Namespace is required for %s.%s", ref.APIVersion, ref.Kind)
	}
	return t.ensure(ctx, ref, definition)
}

// selects reports whether label_selectors lets a definition through.
func (t *task) selects(definition *value.Dict) (bool, error) {
	terms := t.selector("label_selectors")
	if terms == "" {
		return true, nil
	}
	selector, err := labels.Parse(terms)
	if err != nil {
		return false, fmt.Errorf("label_selectors: %w", err)
	}
	given, ok := definition.Dig("metadata", "labels").(*value.Dict)
	set := labels.Set{}
	for name, label := range given.All() {
		set[text(name)] = text(label)
	}
	return ok && selector.Matches(set), nil
}

func (t *task) ensure(ctx context.Context, ref kube.Ref, definition *value.Dict) (*value.Dict, error) {
	module.RunOf(ctx).Secrets().Wrote(ref.Kind, ref.Name, definition)
	write, err := t.write(ref, definition)
	if err != nil {
		return nil, err
	}
	var warnings []string
	write.Warn = func(message string) {
		warnings = append(warnings, message)
		t.Task.Warn(message)
	}
	change, err := t.session.Ensure(ctx, write)
	method, verb := t.method(change)
	if err != nil {
		return nil, failf("Failed to %s object: %w%s", verb, err, numberHint(err))
	}
	if write.Strategy == kube.ServerSideApply && change.Before != nil && change.After != nil {
		// A further manager of the same values is a change too.
		change.Changed = change.Changed || change.Before.ResourceVersion != change.After.ResourceVersion
	}
	changed, err := t.changesVisibly(change)
	if err != nil {
		return nil, err
	}
	result := value.NewDict(5)
	result.Set("changed", changed)
	if change.After == nil && !write.MustExist {
		result.Set("result", &value.Dict{})
	} else if change.After == nil {
		write.Warn(fmt.Sprintf("resource 'kind=%s,name=%s' was not found but will not be created as 'state' "+
			"parameter has been set to 'patched'", ref.Kind, ref.Name))
		result.Set("result", &value.Dict{})
	} else {
		result.Set("method", method)
		err = t.report(ctx, result, change)
	}
	if warnings != nil {
		result.Set("warnings", value.Strings(warnings))
	}
	return result, err
}

// method returns the result's name for a write, and the verb for its failure.
func (t *task) method(change kube.Change) (method value.Value, verb string) {
	switch {
	case t.Args.Bool("apply"):
		return "apply", "apply"
	case change.Before == nil:
		return "create", "create"
	case t.Args.Bool("force"):
		return "replace", "replace"
	}
	return "update", "patch"
}

var (
	serverSideParams = []module.Param{
		{Name: "field_manager", Type: module.Str, Required: true},
		{Name: "force_conflicts", Type: module.Bool},
	}
	validateParams = []module.Param{
		{Name: "fail_on_error", Type: module.Bool},
		{Name: "version", Type: module.Str},
		{Name: "strict", Type: module.Bool, Default: true},
	}
)

// write turns the arguments into a request to [kube.Session.Ensure].
func (t *task) write(ref kube.Ref, definition *value.Dict) (w kube.Write, err error) {
	w = kube.Write{Ref: ref, DryRun: t.Check, MustExist: t.Args.Str("state") == "patched" && !t.Args.Bool("apply")}
	serverSide := t.Args.Options("server_side_apply")
	validate := t.Args.Options("validate")
	if validate.Bool("fail_on_error") && validate.Bool("strict") {
		w.FieldValidation = "Strict"
	}
	switch {
	case t.Args.Bool("apply") && serverSide.Len() > 0:
		w.Strategy = kube.ServerSideApply
		w.FieldManager, w.ForceConflicts = serverSide.Str("field_manager"), serverSide.Bool("force_conflicts")
	case t.Args.Bool("apply"):
		applyOnClient(&w)
	case t.Args.Bool("force"):
		w.Strategy = kube.Replace
	default:
		for _, name := range t.Args.List("merge_type") {
			w.PatchTypes = append(w.PatchTypes, types.PatchType("application/"+text(name)+"-patch+json"))
		}
	}
	w.Body, err = t.body(definition, w.Patch != nil)
	return w, err
}

var textForNumber = regexp.MustCompile(`cannot unmarshal string into Go struct field \S+ of type int`)

// numberHint explains the commonest refusal. It surprises, since `| int` does not help.
func numberHint(err error) string {
	if !textForNumber.MatchString(err.Error()) {
		return ""
	}
	return `; a quoted "{{ … }}" gives text, even with | int: ` +
		`write the number unquoted in a template file, or set jinja2_native`
}
