package filter

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/module/process"
	"github.com/reeve/reeve/internal/ansible/value"
)

var textFilters = []*jinja.Func{
	{Name: builtin + "split", Params: "sep=None, maxsplit=-1", Run: split},
	{Name: builtin + "quote", Run: quote},
	{Name: builtin + "comment", Run: comment, Params: `style='plain', *, newline='\n', beginning=None, prefix=None, ` +
		"prefix_count=1, decoration=None, postfix=None, postfix_count=1, end=None, **ignored"},
}

func split(c *jinja.Call) (value.Value, error) {
	text, err := asStr(c.Input)
	if err != nil {
		return nil, err
	}
	limit := c.Int("maxsplit")
	if c.Arg("sep") == nil {
		return value.Strings(splitAtSpaces(text, limit)), nil
	}
	separator := c.Str("sep")
	if separator == "" {
		return nil, errors.New("empty separator")
	}
	if limit >= 0 {
		limit++
	}
	return value.Strings(strings.SplitN(text, separator, limit)), nil
}

func splitAtSpaces(text string, limit int) (words []string) {
	for {
		text = strings.TrimLeftFunc(text, unicode.IsSpace)
		if text == "" {
			return words
		}
		end := strings.IndexFunc(text, unicode.IsSpace)
		if end < 0 || len(words) == limit {
			return append(words, text)
		}
		words, text = append(words, text[:end]), text[end:]
	}
}

// quote is Python's shlex.quote.
func quote(c *jinja.Call) (value.Value, error) {
	switch input := c.Input.(type) {
	case nil:
		return process.Quote(""), nil
	case value.Bytes:
		return process.Quote(string(input)), nil
	}
	return process.QuoteText(value.AsText(c.Input)).Plain(), nil
}

var commentStyles = map[string]struct{ beginning, decoration, end string }{
	"plain":  {decoration: "# "},
	"erlang": {decoration: "% "},
	"c":      {decoration: "// "},
	"cblock": {"/*", " * ", " */"},
	"xml":    {"<!--", " - ", "-->"},
}

func comment(c *jinja.Call) (value.Value, error) {
	text, err := asStr(c.Input)
	if err != nil {
		return nil, err
	}
	style, ok := commentStyles[c.Str("style")]
	if !ok {
		return nil, fmt.Errorf("the style must be one of %v", slices.Sorted(maps.Keys(commentStyles)))
	}
	option := func(name, fallback string) string {
		if c.Given(name) {
			return c.Str(name)
		}
		return fallback
	}
	newline, decoration := c.Str("newline"), option("decoration", style.decoration)
	bare := strings.TrimRightFunc(decoration, unicode.IsSpace)
	prefix, postfix := option("prefix", bare), newline+option("postfix", bare)
	if prefix != "" && prefix != newline {
		prefix += newline
	}
	before, after := max(c.Int("prefix_count"), 0), max(c.Int("postfix_count"), 0)
	size := value.Times(len(prefix), before) + value.Times(len(postfix), after) +
		value.Times(len(decoration), strings.Count(text, newline))
	if err := value.CheckText(size); err != nil {
		return nil, err
	}
	text = decoration + strings.ReplaceAll(text, newline, newline+decoration)
	text = strings.ReplaceAll(text, decoration+newline, bare+newline)
	text = strings.Repeat(prefix, before) + text + strings.Repeat(postfix, after)
	beginning := option("beginning", style.beginning)
	if beginning != "" {
		text = beginning + newline + text
	}
	end := option("end", style.end)
	if end != "" {
		text += newline + end
	}
	return text, nil
}
