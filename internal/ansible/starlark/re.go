package starlark

import (
	"cmp"
	"fmt"
	"strings"

	"go.starlark.net/starlark"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/py/pyre"
	"github.com/reeve/reeve/internal/ansible/value"
)

// reFlags are Python's flags, with its numbers.
var reFlags = []struct {
	short, long string
	number      int
	flag        pyre.Flags
}{{"I", "IGNORECASE", 2, pyre.IgnoreCase}, {"M", "MULTILINE", 8, pyre.Multiline}, {"S", "DOTALL", 16, pyre.DotAll}}

// reOperations are both functions of the module and methods of a pattern.
var reOperations = []struct {
	name, params string
	anchoring    pyre.Anchoring
	run          func(*pyre.Regexp, *jinja.Call) (value.Value, error)
}{
	{"search", "string", pyre.Anywhere, search},
	{"match", "string", pyre.AtStart, search},
	{"fullmatch", "string", pyre.Whole, search},
	{"findall", "string", pyre.Anywhere, findAll},
	{"finditer", "string", pyre.Anywhere, findMatches},
	{"split", "string, maxsplit=0", pyre.Anywhere, split},
	{"sub", "repl, string, count=0", pyre.Anywhere, substitute},
}

func reModule() starlark.StringDict {
	members := starlark.StringDict{
		"compile": function("compile", "pattern, flags=0", func(c *jinja.Call) (value.Value, error) {
			p := patternOf(c)
			_, err := pyre.Compile(p.text, p.flags)
			return p, err
		}),
		"escape": function("escape", "pattern", func(c *jinja.Call) (value.Value, error) {
			return pyre.Escape(c.Str("pattern")), nil
		}),
	}
	for _, f := range reFlags {
		members[f.short], members[f.long] = starlark.MakeInt(f.number), starlark.MakeInt(f.number)
	}
	for _, op := range reOperations {
		members[op.name] = function(op.name, "pattern, "+op.params+", flags=0",
			func(c *jinja.Call) (value.Value, error) {
				return patternOf(c).run(c, op.anchoring, op.run)
			})
	}
	return members
}

// pattern is what re.compile gives. The compiled forms are in pyre's cache.
type pattern struct {
	text  string
	flags pyre.Flags
}

func patternOf(c *jinja.Call) pattern {
	if compiled, ok := c.Arg("pattern").(pattern); ok {
		return compiled
	}
	p := pattern{text: c.Str("pattern")}
	for _, f := range reFlags {
		if c.Int("flags")&f.number != 0 {
			p.flags |= f.flag
		}
	}
	return p
}

func (pattern) TypeName() string { return "Pattern" }
func (p pattern) Repr() string   { return "re.compile(" + value.Repr(p.text) + ")" }
func (pattern) staysInPlugin()   {}

func (p pattern) Attr(name string) (value.Value, bool) { return attribute(p, patternMethods, name) }

var patternMethods = func() (methods []*jinja.Func) {
	for _, op := range reOperations {
		methods = append(methods, &jinja.Func{Name: op.name, Params: op.params,
			Run: func(c *jinja.Call) (value.Value, error) {
				return c.Input.(pattern).run(c, op.anchoring, op.run)
			}})
	}
	return methods
}()

func (p pattern) run(
	c *jinja.Call, anchoring pyre.Anchoring, operation func(*pyre.Regexp, *jinja.Call) (value.Value, error),
) (value.Value, error) {
	re, err := pyre.CompileAnchored(p.text, p.flags, anchoring)
	if err != nil {
		return nil, err
	}
	return operation(re, c)
}

// matches returns the first matches in the argument `string`: as many as limit, or all if that is 0.
func matches(re *pyre.Regexp, c *jinja.Call, limit int) (all []match, err error) {
	// A match is some hundred bytes, so this keeps them within what a call may take.
	const most = maxAllocated / tableSize
	for found, err := range re.All(c.Str("string")) {
		if err := cmp.Or(err, c.Charge(1)); err != nil {
			return nil, err
		}
		all = append(all, match{re, found})
		if len(all) == limit {
			break
		}
		if len(all) > most {
			return nil, &value.LimitError{What: "the number of matches", Limit: most}
		}
	}
	return all, nil
}

func search(re *pyre.Regexp, c *jinja.Call) (value.Value, error) {
	all, err := matches(re, c, 1)
	if len(all) == 0 {
		return nil, err
	}
	return all[0], nil
}

func findMatches(re *pyre.Regexp, c *jinja.Call) (value.Value, error) {
	all, err := matches(re, c, 0)
	found := &value.List{}
	for _, m := range all {
		found.Items = append(found.Items, m)
	}
	return found, err
}

func findAll(re *pyre.Regexp, c *jinja.Call) (value.Value, error) {
	all, err := matches(re, c, 0)
	found := &value.List{}
	for _, m := range all {
		if re.Groups() < 2 {
			found.Items = append(found.Items, m.group(re.Groups(), ""))
		} else {
			found.Items = append(found.Items, m.groups(""))
		}
	}
	return found, err
}

func split(re *pyre.Regexp, c *jinja.Call) (value.Value, error) {
	all, err := matches(re, c, c.Int("maxsplit"))
	text, from := c.Str("string"), 0
	var parts []value.Value
	for _, m := range all {
		start, end := m.Span()
		parts = append(append(parts, text[from:start]), m.groups(nil)...)
		from = end
	}
	return value.NewList(append(parts, text[from:])...), err
}

func substitute(re *pyre.Regexp, c *jinja.Call) (value.Value, error) {
	replace, computed := c.Arg("repl").(callback)
	if !computed {
		result, _, err := re.Sub(c.Str("string"), c.Str("repl"), c.Int("count"))
		return result, err
	}
	all, err := matches(re, c, c.Int("count"))
	if err != nil {
		return nil, err
	}
	text, from := c.Str("string"), 0
	var result strings.Builder
	for _, m := range all {
		replacement, err := replace.apply(m)
		if err != nil {
			return nil, err
		}
		piece, ok := replacement.(string)
		if !ok {
			return nil, fmt.Errorf("the replacement must be a string, not a %s", value.TypeName(replacement))
		}
		start, end := m.Span()
		result.WriteString(text[from:start])
		result.WriteString(piece)
		from = end
		if err := value.CheckText(result.Len()); err != nil {
			return nil, err
		}
	}
	return result.String() + text[from:], nil
}

// match is where a pattern was found. Its offsets count bytes, as a Starlark string's do.
type match struct {
	re *pyre.Regexp
	*pyre.Match
}

func (match) TypeName() string { return "Match" }
func (m match) Repr() string   { return "<Match " + value.Repr(m.group(0, nil)) + ">" }
func (match) staysInPlugin()   {}

func (m match) Attr(name string) (value.Value, bool) { return attribute(m, matchMethods, name) }

func (m match) group(number int, fallback value.Value) value.Value {
	if text, ok := m.Group(number); ok {
		return text
	}
	return fallback
}

func (m match) groups(fallback value.Value) value.Tuple {
	groups := make(value.Tuple, m.re.Groups())
	for i := range groups {
		groups[i] = m.group(i+1, fallback)
	}
	return groups
}

// ofGroup makes a method that takes a group's number or name.
func ofGroup(name string, get func(m match, number int) value.Value) *jinja.Func {
	return &jinja.Func{Name: name, Params: "group=0", Run: func(c *jinja.Call) (value.Value, error) {
		m := c.Input.(match)
		number, isNumber := value.AsInt(c.Arg("group"))
		if !isNumber {
			number = int64(m.re.GroupIndex(c.Str("group")))
		}
		if number < 0 || number > int64(m.re.Groups()) {
			return nil, fmt.Errorf("no such group: %s", value.Repr(c.Arg("group")))
		}
		return get(m, int(number)), nil
	}}
}

var matchMethods = []*jinja.Func{
	ofGroup("group", func(m match, number int) value.Value { return m.group(number, nil) }),
	ofGroup("start", func(m match, number int) value.Value {
		start, _ := m.GroupSpan(number)
		return int64(start)
	}),
	ofGroup("end", func(m match, number int) value.Value {
		_, end := m.GroupSpan(number)
		return int64(end)
	}),
	{Name: "groups", Params: "default=None", Run: func(c *jinja.Call) (value.Value, error) {
		return c.Input.(match).groups(c.Arg("default")), nil
	}},
}
