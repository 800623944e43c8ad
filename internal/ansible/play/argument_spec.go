package play

import (
	"context"
	"fmt"
	"strings"

	"github.com/reeve/reeve/internal/ansible/argspec"
	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/py/pyyaml"
	"github.com/reeve/reeve/internal/ansible/value"
)

// validation returns the task that Ansible puts before a role with argument_specs.
func (p *parser) validation(role *Role, entryPoint string, spec *pyyaml.Node) *Task {
	options, at := value.Value(&value.Dict{}), spec
	written := spec.Get("options")
	if written != nil && written.Value != nil {
		options, at = written.Value, written
	}
	about := value.DictOf("type", "role", "name", role.Name, "argument_spec_name", entryPoint, "path", role.Dir)
	// Descriptions often quote templates, which are not to be evaluated.
	args := value.MarkUnsafe(value.DictOf("argument_spec", options, "validate_args_context", about)).(*value.Dict)
	name := fmt.Sprintf("Validating arguments against arg spec '%s'", entryPoint)
	if spec.Get("short_description") != nil {
		name += " - " + textOf(spec.Get("short_description"))
	}
	compile := func(v value.Value) *expr { return p.engine.templates.Compile(v, at.Position) }
	return &Task{
		Name: name, Position: at.Position, Node: at, Action: validateModule.Name, Module: validateModule, Args: args,
		keywords: keywords{tags: []*expr{compile("always")}}, dir: p.dir,
		name: compile(value.Unsafe(name)), args: compile(args),
	}
}

func validateArguments(_ context.Context, call *module.Call) (*value.Dict, error) {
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
	faults := argspec.Validate(spec, overlay(given, call.Args.Map("provided_arguments")))
	if faults != nil {
		result.Set("argument_errors", value.Strings(faults))
		result.Set("argument_spec_data", spec)
		return result, module.Failf("Validation of arguments failed:\n%s", strings.Join(faults, "\n"))
	}
	result.Set("msg", "The arg spec validation passed")
	return result, nil
}
