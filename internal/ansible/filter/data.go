package filter

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/jmespath"
	"github.com/reeve/reeve/internal/ansible/py/pyjson"
	"github.com/reeve/reeve/internal/ansible/py/pyyaml"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/budget"
)

const (
	jsonParams = "ensure_ascii=True, skipkeys=False, allow_nan=True, check_circular=True, " +
		"vault_to_text=True, preprocess_unsafe=False"
	yamlParams = "width=None, sort_keys=True, default_style=None, explicit_start=None, explicit_end=None, " +
		"line_break=None"
)

var dataFilters = []*jinja.Func{
	{
		Name: builtin + "to_json", Params: "*, indent=None, sort_keys=False, separators=None, " + jsonParams,
		Verbatim: true, Run: toJSON,
	},
	{
		Name: builtin + "to_nice_json", Params: "indent=4, sort_keys=True, *, separators=None, " + jsonParams,
		Verbatim: true, Run: toNiceJSON,
	},
	{Name: builtin + "from_json", KeepsText: true, Run: fromJSON},
	{
		Name: builtin + "to_yaml", Params: "*, indent=None, default_flow_style=None, " + yamlParams,
		Verbatim: true, Run: toYAML,
	},
	{Name: builtin + "to_nice_yaml", Params: "indent=4, *, " + yamlParams, Verbatim: true, Run: toNiceYAML},
	{Name: builtin + "from_yaml", TakesUndefined: true, KeepsText: true, Run: fromYAML},
	{Name: builtin + "from_yaml_all", TakesUndefined: true, KeepsText: true, Run: fromYAMLAll},
	{Name: general + "json_query", Params: "expr", Run: jsonQuery},
}

// maxIndent keeps the indentation of one line of JSON small beside the limit on text.
const maxIndent = 1024

func toJSON(c *jinja.Call) (value.Value, error) {
	if c.Arg("separators") == nil {
		return dumpJSON(c, "", "")
	}
	separators := c.List("separators")
	if len(separators) != 2 {
		return nil, errors.New("separators must be a pair")
	}
	return dumpJSON(c, value.Str(separators[0]), value.Str(separators[1]))
}

func toNiceJSON(c *jinja.Call) (value.Value, error) { return dumpJSON(c, ",", ": ") }

func dumpJSON(c *jinja.Call, itemSeparator, keySeparator string) (value.Value, error) {
	options := pyjson.Options{
		Multiline: c.Arg("indent") != nil, SortKeys: c.Bool("sort_keys"), Unicode: !c.Bool("ensure_ascii"),
		SkipKeys: c.Bool("skipkeys"), RejectNaN: !c.Bool("allow_nan"), RejectViews: true,
		ItemSeparator: itemSeparator, KeySeparator: keySeparator, Ciphers: !c.Bool("vault_to_text"),
	}
	indent, isText := value.AsString(c.Arg("indent"))
	if !isText {
		indent = strings.Repeat(" ", min(max(optionalInt(c, "indent", 0), 0), maxIndent+1))
	}
	options.Indent = indent
	if len(indent) > maxIndent {
		return nil, &value.LimitError{What: "indent", Limit: maxIndent}
	}
	return pyjson.DumpsText(c.Input, options)
}

// chargeParsing charges the run for what its input will be read as.
func chargeParsing(c *jinja.Call) error {
	text, _ := value.AsString(c.Input)
	return budget.Take(c.Context(), budget.ParseCost(text))
}

func fromJSON(c *jinja.Call) (value.Value, error) {
	if err := chargeParsing(c); err != nil {
		return nil, err
	}
	switch text := c.Input.(type) {
	case *value.Text:
		decoded, err := pyjson.DecodeText(text)
		if len(text.Spans) == 0 {
			decoded = c.Derived(decoded)
		}
		return decoded, err
	case string, value.Bytes:
		return pyjson.DecodeString(toText(text))
	}
	return nil, wrongType(c.Input, "a string")
}

func toYAML(c *jinja.Call) (value.Value, error) {
	switch {
	case c.Arg("default_flow_style") == nil:
		return dumpYAML(c, pyyaml.FlowLeaves)
	case c.Bool("default_flow_style"):
		return dumpYAML(c, pyyaml.Flow)
	}
	return dumpYAML(c, pyyaml.Block)
}

func toNiceYAML(c *jinja.Call) (value.Value, error) { return dumpYAML(c, pyyaml.Block) }

func dumpYAML(c *jinja.Call, layout pyyaml.Layout) (value.Value, error) {
	options := pyyaml.DumpOptions{
		Indent: optionalInt(c, "indent", 0), KeepOrder: !c.Bool("sort_keys"),
		ExplicitStart: c.Bool("explicit_start"), ExplicitEnd: c.Bool("explicit_end"),
		Layout: layout, Alias: sharedByTemplate(c), Ciphers: true,
	}
	if c.Arg("width") != nil {
		options.Width = int(min(c.Float("width"), math.MaxInt32))
	}
	style := optionalStr(c, "default_style")
	if len(style) == 1 && strings.Contains(`'"|>`, style) {
		options.Style = style[0]
	}
	text, err := pyyaml.DumpText(c.Input, options)
	if err != nil {
		return nil, err
	}
	lineBreak := optionalStr(c, "line_break")
	if lineBreak == "\r" || lineBreak == "\r\n" {
		text = text.Map(strings.NewReplacer("\n", lineBreak).Replace)
	}
	return text, nil
}

// sharedByTemplate returns a test for the lists and dicts that PyYAML would give
// an anchor. Ansible copies a variable each time a template reads it, so only
// what the template itself repeated is one object there. Here variables share
// their parts too, and those must be written in full.
func sharedByTemplate(c *jinja.Call) func(value.Value) bool {
	var uses map[value.Value]int
	return func(collection value.Value) bool {
		if uses == nil {
			uses = map[value.Value]int{}
			for _, variable := range c.Variables() {
				countUses(variable, uses)
			}
		}
		return uses[collection] < 2
	}
}

func countUses(v value.Value, uses map[value.Value]int) {
	switch collection := v.(type) {
	case *value.List:
		uses[v]++
		if uses[v] <= 2 {
			for _, item := range collection.Items {
				countUses(item, uses)
			}
		}
	case *value.Dict:
		uses[v]++
		if uses[v] <= 2 {
			for _, item := range collection.All() {
				countUses(item, uses)
			}
		}
	}
}

func fromYAML(c *jinja.Call) (value.Value, error) {
	if _, ok := value.AsString(c.Input); !ok {
		return c.Input, nil
	}
	if err := chargeParsing(c); err != nil {
		return nil, err
	}
	loaded, err := pyyaml.Load(c.Input)
	return loaded, value.Crash(inText(err))
}

func fromYAMLAll(c *jinja.Call) (value.Value, error) {
	if _, ok := value.AsString(c.Input); !ok {
		return c.Input, nil
	}
	if err := chargeParsing(c); err != nil {
		return nil, err
	}
	documents, err := pyyaml.LoadAll(c.Input)
	return value.NewList(documents...), value.Crash(inText(err))
}

// inText turns a fault's position into words, so that it is not taken for a place in the template.
func inText(err error) error {
	if fault, ok := errors.AsType[*value.SourceError](err); ok && fault.Line > 0 {
		return fmt.Errorf("%w, at line %d, column %d of the text: %.120s",
			fault.Err, fault.Line, max(fault.Column, 1), strings.TrimSpace(fault.Source))
	} else if ok {
		return fault.Err
	}
	return err
}

func jsonQuery(c *jinja.Call) (value.Value, error) {
	return jmespath.Search(c.Context(), c.Str("expr"), c.Input)
}
