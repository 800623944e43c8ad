package filter

import (
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
)

var logicFilters = []*jinja.Func{
	{Name: builtin + "bool", KeepsText: true, Run: toBool},
	{
		Name: builtin + "ternary", Params: "true_val, false_val, none_val=None", TakesUndefined: true,
		KeepsText: true, Run: ternary,
	},
	{Name: builtin + "mandatory", Params: "msg=None", TakesUndefined: true, KeepsText: true, Run: mandatory},
	{Name: builtin + "type_debug", TakesUndefined: true, KeepsText: true, Run: typeDebug},
}

var logicTests = []*jinja.Func{
	{Name: builtin + "truthy", Params: "convert_bool=False", Run: func(c *jinja.Call) (value.Value, error) {
		return truthy(c), nil
	}},
	{Name: builtin + "falsy", Params: "convert_bool=False", Run: func(c *jinja.Call) (value.Value, error) {
		return !truthy(c), nil
	}},
	{Name: builtin + "any", Run: func(c *jinja.Call) (value.Value, error) {
		return slices.ContainsFunc(c.Items(), c.Truth), nil
	}},
	{Name: builtin + "all", Run: func(c *jinja.Call) (value.Value, error) {
		return !slices.ContainsFunc(c.Items(), func(item value.Value) bool { return !c.Truth(item) }), nil
	}},
	{Name: builtin + "nan", Aliases: builtins("isnan"), Run: func(c *jinja.Call) (value.Value, error) {
		return value.IsNaN(c.Input), nil
	}},
}

var resultTests = []*jinja.Func{
	{Name: builtin + "failed", Aliases: builtins("failure"), Run: resultFlag("failed", true)},
	{Name: builtin + "success", Aliases: builtins("succeeded", "successful"), Run: resultFlag("failed", false)},
	{Name: builtin + "unreachable", Run: resultFlag("unreachable", true)},
	{Name: builtin + "reachable", Run: resultFlag("unreachable", false)},
	{Name: builtin + "timedout", Run: resultFlag("timedout", true)},
	{Name: builtin + "skipped", Aliases: builtins("skip"), Run: resultFlag("skipped", true)},
	{Name: builtin + "changed", Aliases: builtins("change"), Run: changed},
	{Name: builtin + "started", Run: jobReached("started")},
	{Name: builtin + "finished", Run: jobReached("finished")},
}

func toBool(c *jinja.Call) (value.Value, error) {
	if text, ok := value.AsString(c.Input); ok {
		return slices.Contains([]string{"yes", "on", "1", "true"}, strings.ToLower(text)), nil
	}
	if c.Input == nil {
		return nil, nil
	}
	return value.Equal(c.Input, true), nil
}

func ternary(c *jinja.Call) (value.Value, error) {
	switch {
	case c.Input == nil && c.Arg("none_val") != nil:
		return c.Arg("none_val"), nil
	case c.Truth(c.Input):
		return c.Arg("true_val"), nil
	}
	return c.Arg("false_val"), nil
}

func mandatory(c *jinja.Call) (value.Value, error) {
	undefined, ok := c.Input.(*value.Undefined)
	switch {
	case !ok:
		return c.Input, nil
	case c.Arg("msg") != nil:
		return nil, module.Failf("%s", value.Str(c.Arg("msg")))
	case undefined.Name != "":
		return nil, module.Failf("Mandatory variable '%s'  not defined.", undefined.Name)
	}
	return nil, module.Failf("Mandatory variable not defined: %s", undefined.Message)
}

func typeDebug(c *jinja.Call) (value.Value, error) {
	text, ok := c.Input.(*value.Text)
	switch {
	case !ok:
	case text.Class == value.Markup:
		return "Markup", nil
	case text.Class == value.Unconverted:
		return "NativeJinjaUnsafeText", nil
	case text.Class == value.Written:
		return "AnsibleUnicode", nil
	case text.Verbatim:
		return "NativeJinjaText", nil
	case !text.Safe:
		return "AnsibleUnsafeText", nil
	}
	return value.TypeName(c.Input), nil
}

func truthy(c *jinja.Call) bool {
	if text, ok := value.AsString(c.Input); ok && c.Bool("convert_bool") {
		if slices.Contains([]string{"n", "no", "off", "0", "false", "f"}, strings.ToLower(strings.TrimSpace(text))) {
			return false
		}
	}
	return c.Truth(c.Input)
}

func resultFlag(key string, want bool) run {
	return func(c *jinja.Call) (value.Value, error) {
		result, err := asDict(c.Input)
		return value.Truthy(result.Dig(key)) == want, err
	}
}

func changed(c *jinja.Call) (value.Value, error) {
	result, err := asDict(c.Input)
	if flag, ok := result.Get("changed"); ok {
		return value.Truthy(flag), nil
	}
	rounds, _ := value.Items(result.Dig("results"))
	return slices.ContainsFunc(rounds, func(round value.Value) bool {
		dict, _ := round.(*value.Dict)
		return value.Truthy(dict.Dig("changed"))
	}), err
}

// jobReached tests an async job's result. Any other task has both started and finished.
func jobReached(stage string) run {
	return func(c *jinja.Call) (value.Value, error) {
		result, err := asDict(c.Input)
		flag, isJob := result.Get(stage)
		return !isJob || value.Equal(flag, true), err
	}
}
