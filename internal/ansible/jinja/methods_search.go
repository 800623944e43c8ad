package jinja

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/reeve/reeve/internal/ansible/value"
)

// strSearchMethods are the methods of str that look for something in it.
func strSearchMethods() []*Func {
	const window = "sub, start=None, end=None"
	return append(commonMethods(),
		define("find", window, finder(strings.Index, false)),
		define("rfind", window, finder(strings.LastIndex, false)),
		define("index", window, finder(strings.Index, true)),
		define("rindex", window, finder(strings.LastIndex, true)),
		define("count", window, func(c *Call) (value.Value, error) {
			text, _, ok := c.window()
			if !ok {
				return int64(0), nil
			}
			return int64(strings.Count(text, c.Str("sub"))), nil
		}),
		define("startswith", window, affix(strings.HasPrefix)),
		define("endswith", window, affix(strings.HasSuffix)),
		define("removeprefix", "prefix", func(c *Call) (value.Value, error) {
			return strings.TrimPrefix(c.Text(), c.Str("prefix")), nil
		}),
		define("removesuffix", "suffix", func(c *Call) (value.Value, error) {
			return strings.TrimSuffix(c.Text(), c.Str("suffix")), nil
		}),
		define("strip", "chars=None", stripper(strings.TrimFunc)),
		define("lstrip", "chars=None", stripper(strings.TrimLeftFunc)),
		define("rstrip", "chars=None", stripper(strings.TrimRightFunc)),
		define("replace", "old, new, count=-1", func(c *Call) (value.Value, error) {
			c.Str("new")
			return replace(c.Input, c.Str("old"), c.Arg("new"), c.Int("count"))
		}),
		define("split", "sep=None, maxsplit=-1", splitter(split)),
		define("rsplit", "sep=None, maxsplit=-1", splitter(rsplit)),
		define("splitlines", "keepends=False", func(c *Call) (value.Value, error) {
			return value.Strings(value.SplitLines(c.Text(), c.Bool("keepends"))), nil
		}),
		define("partition", "sep", func(c *Call) (value.Value, error) {
			return partition(c, strings.Index, value.Tuple{c.Text(), "", ""})
		}),
		define("rpartition", "sep", func(c *Call) (value.Value, error) {
			return partition(c, strings.LastIndex, value.Tuple{"", "", c.Text()})
		}),
	)
}

// window returns the input between the arguments start and end, and where that
// begins. It is false if start lies past end.
func (c *Call) window() (text string, start int, ok bool) {
	text = c.Text()
	if c.Arg("start") == nil && c.Arg("end") == nil {
		return text, 0, true
	}
	length := utf8.RuneCountInString(text)
	s, err := strideOf([3]value.Value{c.Arg("start"), c.Arg("end")}, length)
	c.fail(err)
	upToEnd, _ := strideOf([3]value.Value{nil, c.Arg("end")}, length)
	asked, _ := value.AsInt(c.Arg("start"))
	return value.Str(substring(text, s.start, s.start+s.count, length)), s.start,
		max(s.start, int(asked)) <= upToEnd.count
}

func finder(find func(s, sub string) int, must bool) runner {
	return func(c *Call) (value.Value, error) {
		text, start, ok := c.window()
		i := find(text, c.Str("sub"))
		if ok && i >= 0 {
			return int64(start + utf8.RuneCountInString(text[:i])), nil
		}
		if must {
			return nil, errors.New("substring not found")
		}
		return int64(-1), nil
	}
}

func affix(has func(s, affix string) bool) runner {
	return func(c *Call) (value.Value, error) {
		text, _, ok := c.window()
		choices, several := c.Arg("sub").(value.Tuple)
		if !several {
			return has(text, c.Str("sub")) && ok, nil
		}
		return ok && slices.ContainsFunc(choices, func(choice value.Value) bool {
			s, isText := value.AsString(choice)
			c.require(isText, "sub", "a tuple of strings")
			return has(text, s)
		}), nil
	}
}

func stripper(trim func(string, func(rune) bool) string) runner {
	return func(c *Call) (value.Value, error) {
		if c.Arg("chars") == nil {
			return trim(c.Text(), isSpace), nil
		}
		chars := c.Str("chars")
		return trim(c.Text(), func(r rune) bool { return strings.ContainsRune(chars, r) }), nil
	}
}

// replace keeps the origin of each part. What it puts into a field's text counts as the field's.
func replace(input value.Value, old string, replacement value.Value, count int) (value.Value, error) {
	text, with := value.AsText(input), value.AsText(replacement)
	if len(with.S) > len(old) {
		times := strings.Count(text.S, old)
		if count >= 0 {
			times = min(times, count)
		}
		if err := value.CheckText(len(text.S) + value.Times(times, len(with.S)-len(old))); err != nil {
			return nil, err
		}
	}
	replaced := strings.Replace(text.S, old, with.S, count)
	if len(text.Spans)+len(with.Spans) == 0 || old == "" {
		return replaced, nil
	}
	var out value.Builder
	for piece := range text.Pieces() {
		part := text.Cut(piece.Start, piece.End)
		done := strings.Count(part.S, old)
		if count >= 0 {
			done = min(done, count)
			count -= done
		}
		if len(part.Spans) > 0 {
			out.WriteText(replaceInSpan(part, old, with, done))
			continue
		}
		for i, between := range strings.SplitN(part.S, old, done+1) {
			if i > 0 {
				out.WriteText(with)
			}
			out.WriteText(&value.Text{S: between, Safe: text.Safe})
		}
	}
	result := out.Text()
	if result.S == replaced {
		return result.Plain(), nil
	}
	// A match lay across two parts.
	return replaced, nil
}

func replaceInSpan(part *value.Text, old string, with *value.Text, count int) *value.Text {
	switch {
	case count == 0:
		return part
	case len(with.Spans) > 0 || !with.Safe:
		return value.AsText(value.Derive(strings.Replace(part.S, old, with.S, count), value.Tuple{part, with})).
			Respan(func(span *value.Span) { span.Form = max(span.Form, part.Spans[0].Form) })
	}
	return part.Map(func(s string) string { return strings.Replace(s, old, with.S, count) })
}

var errEmptySeparator = errors.New("empty separator")

func splitter(divide func(text, separator string, limit int) []string) runner {
	return func(c *Call) (value.Value, error) {
		separator, limit := "", c.Int("maxsplit")
		if c.Arg("sep") != nil {
			separator = c.Str("sep")
			if separator == "" {
				return nil, errEmptySeparator
			}
		}
		if limit < 0 || limit > value.MaxItems {
			limit = value.MaxItems
		}
		parts := divide(c.Text(), separator, limit)
		return value.Strings(parts), value.CheckItems(len(parts))
	}
}

// split cuts at the first limit separators, or runs of blanks if the separator is empty.
func split(text, separator string, limit int) (parts []string) {
	if separator != "" {
		return strings.SplitN(text, separator, min(limit, strings.Count(text, separator))+1)
	}
	for text = strings.TrimLeftFunc(text, isSpace); text != ""; {
		end := strings.IndexFunc(text, isSpace)
		if end < 0 || len(parts) == limit {
			end = len(text)
		}
		parts, text = append(parts, text[:end]), strings.TrimLeftFunc(text[end:], isSpace)
	}
	return parts
}

func rsplit(text, separator string, limit int) []string {
	parts := split(reversed(text), reversed(separator), limit)
	slices.Reverse(parts)
	for i, part := range parts {
		parts[i] = reversed(part)
	}
	return parts
}

func reversed(text string) string {
	characters := []rune(text)
	slices.Reverse(characters)
	return string(characters)
}

func partition(c *Call, find func(s, sub string) int, absent value.Tuple) (value.Value, error) {
	text, separator := c.Text(), c.Str("sep")
	if separator == "" {
		return nil, errEmptySeparator
	}
	i := find(text, separator)
	if i >= 0 {
		return value.Tuple{text[:i], separator, text[i+len(separator):]}, nil
	}
	return absent, nil
}
