package check

import (
	"maps"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/check/symbolic"
)

// plainFilters give a number, a boolean or plain characters, whatever they are given.
var plainFilters = strings.Fields(`
	abs b64encode bool checksum count float hash human_readable human_to_bytes int ipaddr ipv4 ipv6
	k8s_config_resource_name length log md5 pow random_mac round root sha1 strftime sum to_datetime to_uuid
	type_debug urlencode wordcount`)

// keepingFilters give their input, or some of its items.
var keepingFilters = strings.Fields(`
	difference intersect list mandatory reject rejectattr reverse select selectattr shuffle sort string trim
	unique`)

func shortName(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

// filter applies a filter to the first argument.
func (s scope) filter(name string, c call) *symbolic.Value {
	native, input := s.plugin(filterKind, name, c.at), c.arg(0)
	name = shortName(name)
	s.namedTest(name, c)
	switch {
	case slices.Contains(plainFilters, name):
		return symbolic.Unknown
	case slices.Contains(keepingFilters, name):
		return input
	case !native:
		// What a plugin makes of a text is not known, but it is likely to keep a structure.
		if input.Keys() != nil {
			return symbolic.Either(input, symbolic.Unknown)
		}
		return symbolic.Unknown
	}
	switch name {
	case "safe":
		// The role says that the text may be syntax. A value that is no field keeps its texts.
		if len(input.InShell()) > 0 {
			return symbolic.Unknown
		}
		return input
	case "quote":
		return input.Encode(symbolic.Quoted)
	case "to_json", "to_nice_json", "tojson", "to_yaml", "to_nice_yaml":
		return input.Encode(symbolic.Serialized)
	case "indent":
		return input.Encode(symbolic.Indented)
	case "from_yaml", "from_yaml_all":
		s.readAsYAML(input, c.at)
		return input.Parse()
	case "from_json":
		return input.Parse()
	}
	return s.reshape(name, c)
}

// reshape applies a filter that picks from or puts together its arguments.
func (s scope) reshape(name string, c call) *symbolic.Value {
	input := c.arg(0)
	switch name {
	case "default", "d":
		return symbolic.Either(input, c.arg(1))
	case "combine":
		return symbolic.Either(c.args...).Flatten().AsDict()
	case "union":
		return symbolic.Either(c.args...)
	case "ternary":
		return symbolic.Either(c.args[1:]...)
	case "first", "last", "min", "max", "random":
		return input.Item()
	case "flatten":
		return symbolic.List(input.Item().Flatten())
	case "dict2items":
		return entriesOf(input)
	case "join":
		return symbolic.Derived(s.attribute(input.Item(), c))
	case "format":
		return symbolic.Derived(slices.AppendSeq(c.args, maps.Values(c.keywords))...)
	case "json_query", "items2dict", "zip", "product", "subelements", "groupby":
		return symbolic.Unknown
	case "map":
		if filter, ok := c.arg(1).Literal(); ok {
			return symbolic.List(s.filter(value.Str(filter),
				call{at: c.at, args: append([]*symbolic.Value{input.Item()}, c.args[2:]...)}))
		}
		return symbolic.List(s.attribute(input.Item(), c))
	}
	return symbolic.Derived(input)
}

func entriesOf(dict *symbolic.Value) *symbolic.Value {
	return symbolic.List(symbolic.Dict([]string{"key", "value"}, []*symbolic.Value{dict.Element(), dict.Item()}))
}

// attribute follows a filter's attribute argument, if it has one.
func (s scope) attribute(item *symbolic.Value, c call) *symbolic.Value {
	if c.keywords["attribute"] == nil {
		return item
	}
	path, ok := c.keywords["attribute"].Literal()
	if !ok {
		return symbolic.Unknown
	}
	for step := range strings.SplitSeq(value.Str(path), ".") {
		item = s.member(item, symbolic.Constant(step), c.at)
	}
	return item
}

// namedTest checks the test that select and its kin are given by name.
func (s scope) namedTest(filter string, c call) {
	position := map[string]int{"select": 1, "reject": 1, "selectattr": 2, "rejectattr": 2}[filter]
	if name, ok := c.arg(position).Literal(); ok && position > 0 {
		s.plugin(testKind, value.Str(name), c.at)
	}
}
