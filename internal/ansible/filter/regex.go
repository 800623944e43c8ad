package filter

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/py/pyre"
	"github.com/reeve/reeve/internal/ansible/value"
)

var regexFilters = []*jinja.Func{
	{Name: builtin + "regex_replace", Run: regexReplace,
		Params: "pattern='', replacement='', ignorecase=False, multiline=False, count=0, mandatory_count=0"},
	{
		Name: builtin + "regex_search", Params: "regex, *groups, ignorecase=False, multiline=False, **ignored",
		Run: regexSearch,
	},
	{Name: builtin + "regex_findall", Params: "regex, multiline=False, ignorecase=False", Run: regexFindAll},
	{Name: builtin + "regex_escape", Params: "re_type='python'", Run: regexEscape},
}

var regexTests = []*jinja.Func{
	{Name: builtin + "match", Params: "pattern='', ignorecase=False, multiline=False",
		Run: func(c *jinja.Call) (value.Value, error) { return matches(c, "match") }},
	{Name: builtin + "search", Params: "pattern='', ignorecase=False, multiline=False",
		Run: func(c *jinja.Call) (value.Value, error) { return matches(c, "search") }},
	{Name: builtin + "regex", Params: "pattern='', ignorecase=False, multiline=False, match_type='search'",
		Run: func(c *jinja.Call) (value.Value, error) { return matches(c, c.Str("match_type")) }},
}

var anchorings = map[string]pyre.Anchoring{"search": pyre.Anywhere, "match": pyre.AtStart, "fullmatch": pyre.Whole}

func compileArg(c *jinja.Call, name string, anchoring pyre.Anchoring) (*pyre.Regexp, error) {
	var flags pyre.Flags
	if c.Bool("ignorecase") {
		flags |= pyre.IgnoreCase
	}
	if c.Bool("multiline") {
		flags |= pyre.Multiline
	}
	pattern, err := pyre.CompileAnchored(c.Str(name), flags, anchoring)
	return pattern, value.Crash(err)
}

func matches(c *jinja.Call, matchType string) (value.Value, error) {
	anchoring, ok := anchorings[matchType]
	if !ok {
		return nil, errors.New("match_type must be search, match or fullmatch")
	}
	re, err := compileArg(c, "pattern", anchoring)
	if err != nil {
		return nil, err
	}
	return re.Matches(toText(c.Input))
}

func regexReplace(c *jinja.Call) (value.Value, error) {
	re, err := compileArg(c, "pattern", pyre.Anywhere)
	if err != nil {
		return nil, err
	}
	result, replaced, err := re.Sub(toText(c.Input), c.Str("replacement"), c.Int("count"))
	want := c.Int("mandatory_count")
	if err == nil && want != 0 && want != replaced {
		return nil, fmt.Errorf("'%s' should match %d times, but matches %d times", c.Str("pattern"), want, replaced)
	}
	return result, err
}

var groupArgument = regexp.MustCompile(`^\\(?:(\d+)|g<(\S+)>)`)

func regexSearch(c *jinja.Call) (value.Value, error) {
	re, err := compileArg(c, "regex", pyre.Anywhere)
	if err != nil {
		return nil, err
	}
	numbers := make([]int, len(c.Rest))
	for i, argument := range c.Rest {
		parts := groupArgument.FindStringSubmatch(value.Str(argument))
		if parts == nil {
			return nil, fmt.Errorf(`unknown argument %s: name a group as \1 or \g<name>`, value.Repr(argument))
		}
		if numbers[i], err = strconv.Atoi(parts[1]); err != nil {
			numbers[i] = re.GroupIndex(parts[2])
		}
	}
	match, err := re.Search(toText(c.Input))
	if match == nil {
		return nil, err
	}
	if len(numbers) == 0 {
		whole, _ := match.Group(0)
		return whole, nil
	}
	groups := make([]value.Value, len(numbers))
	for i, number := range numbers {
		if number < 0 || number > re.Groups() {
			return nil, fmt.Errorf("no such group: %s", value.Str(c.Rest[i]))
		}
		if text, ok := match.Group(number); ok {
			groups[i] = text
		}
	}
	return value.NewList(groups...), nil
}

func regexFindAll(c *jinja.Call) (value.Value, error) {
	re, err := compileArg(c, "regex", pyre.Anywhere)
	if err != nil {
		return nil, err
	}
	found := &value.List{}
	for match, err := range re.All(toText(c.Input)) {
		if err := cmp.Or(err, value.CheckItems(len(found.Items))); err != nil {
			return nil, err
		}
		if re.Groups() < 2 {
			text, _ := match.Group(re.Groups())
			found.Items = append(found.Items, text)
			continue
		}
		groups := make(value.Tuple, re.Groups())
		for i := range groups {
			groups[i], _ = match.Group(i + 1)
		}
		found.Items = append(found.Items, groups)
	}
	return found, nil
}

var posixBasicEscaper = strings.NewReplacer("]", `\]`, ".", `\.`, "[", `\[`, "^", `\^`, "$", `\$`, "*", `\*`, `\`, `\\`)

func regexEscape(c *jinja.Call) (value.Value, error) {
	switch c.Str("re_type") {
	case "python":
		return pyre.Escape(toText(c.Input)), nil
	case "posix_basic":
		return posixBasicEscaper.Replace(toText(c.Input)), nil
	case "posix_extended":
		return nil, module.Failf("Regex type (posix_extended) not yet implemented")
	}
	return nil, module.Failf("Invalid regex type (%s)", c.Str("re_type"))
}
