package jinja

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/reeve/reeve/internal/ansible/value"
)

// strShapeMethods are the methods of str that test or change its case and layout.
func strShapeMethods() []*Func {
	const padding = "width, fillchar=' '"
	class := func(name string, member func(rune) bool) *Func {
		return define(name, "", onText(func(s string) bool { return s != "" && all(s, member) }))
	}
	return []*Func{
		define("lower", "", onText(lower)),
		define("upper", "", onText(upper)),
		define("casefold", "", onText(func(s string) string { return cases.Fold().String(s) })),
		define("capitalize", "", onText(capitalize)),
		define("title", "", onText(title)),
		define("swapcase", "", onText(swapCase)),
		define("islower", "", onText(isLower)),
		define("isupper", "", onText(isUpper)),
		define("istitle", "", onText(func(s string) bool { return strings.ContainsFunc(s, isCased) && title(s) == s })),
		define("isascii", "", onText(isASCII)),
		define("isprintable", "", onText(func(s string) bool { return all(s, unicode.IsPrint) })),
		define("isidentifier", "", onText(func(s string) bool {
			return s != "" && all(s, isWord) && strings.IndexFunc(s, unicode.IsNumber) != 0
		})),
		class("isalpha", unicode.IsLetter),
		class("isalnum", func(r rune) bool { return r != '_' && isWord(r) }),
		class("isdecimal", unicode.IsDigit),
		class("isdigit", func(r rune) bool {
			return unicode.IsDigit(r) || strings.ContainsRune("⁰¹²³⁴⁵⁶⁷⁸⁹₀₁₂₃₄₅₆₇₈₉", r)
		}),
		class("isnumeric", unicode.IsNumber),
		class("isspace", isSpace),
		define("ljust", padding, justifier(func(int, int) int { return 0 })),
		define("rjust", padding, justifier(func(missing, _ int) int { return missing })),
		define("center", padding, justifier(centerLeft)),
		define("zfill", "width", func(c *Call) (value.Value, error) {
			text, sign := c.Text(), ""
			if strings.IndexAny(text, "+-") == 0 {
				sign, text = text[:1], text[1:]
			}
			padded, err := pad(text, "0", max(c.Int("width"), 0)-len(sign), func(missing, _ int) int { return missing })
			return sign + padded, err
		}),
		define("expandtabs", "tabsize=8", expandTabs),
		define("maketrans", "from, to=None, delete=''", makeTranslation),
		define("translate", "table", translate),
	}
}

func all(s string, member func(rune) bool) bool { return strings.TrimLeftFunc(s, member) == "" }

func isASCII(s string) bool { return all(s, func(r rune) bool { return r < utf8.RuneSelf }) }

func isCased(r rune) bool { return unicode.IsLower(r) || unicode.IsUpper(r) || unicode.IsTitle(r) }

func isLower(s string) bool { return strings.ContainsFunc(s, isCased) && lower(s) == s }

func isUpper(s string) bool { return strings.ContainsFunc(s, isCased) && upper(s) == s }

func lower(s string) string {
	if isASCII(s) {
		return strings.ToLower(s)
	}
	return cases.Lower(language.Und).String(s)
}

func upper(s string) string {
	if isASCII(s) {
		return strings.ToUpper(s)
	}
	return cases.Upper(language.Und).String(s)
}

func capitalize(s string) string {
	first, size := utf8.DecodeRuneInString(s)
	if size == 0 {
		return ""
	}
	return string(unicode.ToTitle(first)) + lower(s[size:])
}

func title(s string) string { return titleAfter(s, func(r rune) bool { return !isCased(r) }) }

// titleAfter capitalises the first character and each after a boundary, and lowers the rest.
func titleAfter(s string, boundary func(rune) bool) string {
	starts := true
	return strings.Map(func(r rune) rune {
		mapped := unicode.ToLower(r)
		if starts {
			mapped = unicode.ToTitle(r)
		}
		starts = boundary(r)
		return mapped
	}, s)
}

func swapCase(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsUpper(r) {
			return unicode.ToLower(r)
		}
		return unicode.ToUpper(r)
	}, s)
}

// centerLeft puts an odd space on the left only if the width is odd, as Python does.
func centerLeft(missing, width int) int { return missing/2 + missing&width&1 }

func pad(text, fill string, width int, left func(missing, width int) int) (string, error) {
	if err := value.CheckText(width); err != nil {
		return "", err
	}
	missing := max(max(width, 0)-utf8.RuneCountInString(text), 0)
	before := left(missing, width)
	return strings.Repeat(fill, before) + text + strings.Repeat(fill, missing-before), nil
}

func justifier(left func(missing, width int) int) runner {
	return func(c *Call) (value.Value, error) {
		fill := c.Str("fillchar")
		if utf8.RuneCountInString(fill) != 1 {
			return nil, errors.New("the fill character must be exactly one character long")
		}
		return pad(c.Text(), fill, c.Int("width"), left)
	}
}

func expandTabs(c *Call) (value.Value, error) {
	text, size := c.Text(), c.Int("tabsize")
	if err := value.CheckText(value.Times(strings.Count(text, "\t"), size)); err != nil {
		return nil, err
	}
	var out strings.Builder
	column := 0
	for _, r := range text {
		switch {
		case r == '\t' && size > 0:
			out.WriteString(strings.Repeat(" ", size-column%size))
			column = 0
		case r == '\n' || r == '\r':
			out.WriteRune(r)
			column = 0
		case r != '\t':
			out.WriteRune(r)
			column++
		}
	}
	return out.String(), nil
}

func makeTranslation(c *Call) (value.Value, error) {
	table := &value.Dict{}
	if dict, ok := c.Arg("from").(*value.Dict); ok {
		for key, to := range dict.All() {
			characters := []rune(value.Str(key))
			if value.TypeName(key) == "str" && len(characters) == 1 {
				key = int64(characters[0])
			}
			table.Set(key, to)
		}
		return table, nil
	}
	from, to := []rune(c.Str("from")), []rune(c.Str("to"))
	if len(from) != len(to) {
		return nil, errors.New("the first two arguments must have equal length")
	}
	for i, r := range from {
		table.Set(int64(r), int64(to[i]))
	}
	for _, r := range c.Str("delete") {
		table.Set(int64(r), nil)
	}
	return table, nil
}

func translate(c *Call) (value.Value, error) {
	table, ok := c.Arg("table").(*value.Dict)
	if !ok {
		return nil, fmt.Errorf("the table must be a dict, not %s", value.TypeName(c.Arg("table")))
	}
	var out strings.Builder
	for _, r := range c.Text() {
		to, found := table.Lookup(int64(r))
		if code, isCode := to.(int64); isCode {
			out.WriteRune(rune(code))
		} else if !found {
			out.WriteRune(r)
		} else if to != nil {
			out.WriteString(value.Str(to))
		}
		if err := value.CheckText(out.Len()); err != nil {
			return nil, err
		}
	}
	return out.String(), nil
}
