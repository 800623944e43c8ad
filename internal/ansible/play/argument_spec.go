package play

import (
	"context"
	"fmt"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/ansible/value/pyyaml"
)

// validation returns the task that Ansible puts before a role with argument_specs.
func (p *parser) validation(entryPoint string, options *pyyaml.Node) *Task {
	// Descriptions often quote templates, which are not to be evaluated.
	args := value.DictOf("argument_spec", value.MarkUnsafe(options.Value))
	name := fmt.Sprintf("Validating arguments against arg spec '%s'", entryPoint)
	compile := func(v value.Value) *expr { return p.engine.templates.Compile(v, options.Position) }
	return &Task{
		Name: name, Position: options.Position, Node: options, Action: validateModule.Name, Module: validateModule, Args: args,
		keywords: keywords{tags: []*expr{compile("always")}}, dir: p.dir, name: compile(value.Unsafe(name)), args: compile(args),
	}
}

var specTypes = map[string]module.Type{
	"str": module.Str, "path": module.Path, "bool": module.Bool, "int": module.Int, "float": module.Float, "list": module.List, "dict": module.Dict,
}

func validateArguments(ctx context.Context, call *module.Call) (*value.Dict, error) {
	spec, given := call.Args.Map("argument_spec"), &value.Dict{}
	for name := range spec.All() {
		v, err := call.Task.Var(value.Str(name))
		if err != nil {
			return nil, err
		}
		if _, undefined := v.(*value.Undefined); !undefined {
			given.Set(name, v)
		}
	}
	result := value.DictOf("validate_args_context", call.Args.Map("validate_args_context").Clone())
	if err := checkOptions(ctx, spec, overlay(given, call.Args.Map("provided_arguments"))); err != nil {
		result.Set("argument_errors", value.NewList(err.Error()))
		result.Set("argument_spec_data", spec)
		return result, fmt.Errorf("Validation of arguments failed:\n%w", err) //nolint:staticcheck // Ansible's wording.
	}
	result.Set("msg", "The arg spec validation passed")
	return result, nil
}

// checkOptions checks values against options, as if those were a module's parameters.
func checkOptions(ctx context.Context, options, given *value.Dict) error {
	described := &module.Module{Name: "role"}
	for name, v := range options.All() {
		option, _ := v.(*value.Dict)
		param := module.Param{Name: value.Str(name), Type: specTypes[value.Str(option.Dig("type"))], Required: value.Truthy(option.Dig("required"))}
		for _, choice := range itemsOf(option.Dig("choices")) {
			param.Choices = append(param.Choices, value.Str(choice))
		}
		described.Params = append(described.Params, param)
	}
	args, err := module.Decode(ctx, described, given)
	if err != nil {
		return err
	}
	for name, v := range args.All() {
		inner, _ := options.Dig(value.Str(name), "options").(*value.Dict)
		elements := specTypes[value.Str(options.Dig(value.Str(name), "elements"))]
		for _, item := range itemsOf(v) {
			item, err := module.Convert(item, elements)
			if dict, ok := item.(*value.Dict); ok && inner != nil {
				err = checkOptions(ctx, inner, dict)
			}
			if err != nil {
				return fmt.Errorf("%w found in %s", err, value.Str(name))
			}
		}
	}
	return nil
}
