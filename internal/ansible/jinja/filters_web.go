package jinja

import (
	"fmt"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/reeve/reeve/internal/ansible/py/pyjson"
	"github.com/reeve/reeve/internal/ansible/value"
)

// webFilters are the filters for HTML and URLs.
func webFilters() []*Func {
	return []*Func{
		passing("safe", "", func(c *Call) (value.Value, error) {
			return value.Trust(value.StrValue(c.Input)), nil
		}).givesMarkup(),
		passing("escape", "", func(c *Call) (value.Value, error) { return value.Escape(c.Input), nil }).also("e"),
		define("forceescape", "", onText(html.EscapeString)).givesMarkup(),
		define("striptags", "", onText(func(s string) string {
			return html.UnescapeString(strings.Join(strings.FieldsFunc(tagPattern().ReplaceAllString(s, ""), isSpace),
				" "))
		})),
		define("tojson", "indent=None", toJSON).givesMarkup(),
		define("urlencode", "", encodeURL),
		define("urlize", "trim_url_limit=None, nofollow=False, target=None, rel=None, extra_schemes=None", linkURLs),
		define("xmlattr", "autospace=True", xmlAttributes),
	}
}

func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

var (
	tagPattern   = pattern(`(?s)<!--.*?-->|<.*?>`)
	wordPattern  = pattern(`\S+`)
	edgePattern  = pattern(`^((?:[(<]|&lt;)*)(.*?)((?:[)>.,]|&gt;)*)$`)
	emailPattern = pattern(`^\S+@\w[\w.-]*\.\w+$`)
	webPattern   = pattern(`(?i)^((https?://|www\.)([\w%-]+\.)*([a-z]{2,63}|xn--[\w%]{2,59})` +
		`|([\w%-]{2,63}\.)+(com|net|int|edu|gov|org|info|mil)` +
		`|https?://(\d{1,3}(\.\d{1,3}){3}|\[([\da-f]{0,4}:){2}([\da-f]{0,4}:?){1,6}\]))(:\d{1,5})?([/?#]\S*)?$`)
)

var scriptSafe = strings.NewReplacer("<", `\u003c`, ">", `\u003e`, "&", `\u0026`, "'", `\u0027`)

func toJSON(c *Call) (value.Value, error) {
	options := pyjson.Options{SortKeys: true, RejectViews: true}
	if c.Arg("indent") != nil {
		options.Multiline, options.Indent = true, c.indentation("indent")
	}
	text, err := pyjson.DumpsText(c.Input, options)
	return text.Map(scriptSafe.Replace).Whole(value.Encoded), err
}

func encodeURL(c *Call) (value.Value, error) {
	var pairs []value.Value
	_, isText := value.AsString(c.Input)
	switch {
	case isText || !value.Iterable(c.Input):
		return strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(c.Text())), nil
	case value.TypeName(c.Input) == "dict":
		pairs = c.pairs()
	default:
		pairs = c.Items()
	}
	fields := make([]string, len(pairs))
	for i, item := range pairs {
		pair := c.iterate(item)
		if len(pair) != 2 {
			return nil, fmt.Errorf("item %d is not a pair", i)
		}
		c.fail(strictlyUndefined(pair[1]))
		fields[i] = url.QueryEscape(value.Str(pair[0])) + "=" + url.QueryEscape(value.Str(pair[1]))
	}
	return strings.Join(fields, "&"), nil
}

func xmlAttributes(c *Call) (value.Value, error) {
	var out strings.Builder
	for _, item := range c.pairs() {
		name, v := value.Str(item.(value.Tuple)[0]), item.(value.Tuple)[1]
		if v == nil || isUndefined(v) {
			continue
		}
		if strings.ContainsAny(name, " \t\n\r\f\v/>=") {
			return nil, fmt.Errorf("invalid character in attribute name: %s", value.Repr(name))
		}
		fmt.Fprintf(&out, ` %s="%s"`, html.EscapeString(name), html.EscapeString(value.Str(v)))
	}
	if c.Bool("autospace") {
		return out.String(), nil
	}
	return strings.TrimPrefix(out.String(), " "), nil
}

// linker turns the addresses in escaped text into links.
type linker struct {
	attributes string
	// limit is how much of an address is shown, if not negative.
	limit   int
	schemes []value.Value
}

func linkURLs(c *Call) (value.Value, error) {
	relations := []string{"noopener"}
	if c.Bool("rel") {
		relations = append(relations, strings.Fields(c.Str("rel"))...)
	}
	if c.Bool("nofollow") {
		relations = append(relations, "nofollow")
	}
	slices.Sort(relations)
	l := linker{attributes: ` rel="` + html.EscapeString(strings.Join(slices.Compact(relations), " ")) + `"`, limit: -1}
	if c.Bool("target") {
		l.attributes += ` target="` + html.EscapeString(c.Str("target")) + `"`
	}
	if c.Arg("trim_url_limit") != nil {
		l.limit = c.Int("trim_url_limit")
	}
	if c.Arg("extra_schemes") != nil {
		l.schemes = c.List("extra_schemes")
	}
	if err := value.CheckText(value.Times(len(strings.Fields(c.Text())), len(l.attributes))); err != nil {
		return nil, err
	}
	return wordPattern().ReplaceAllStringFunc(html.EscapeString(c.Text()), l.word), nil
}

func (l linker) word(word string) string {
	parts := edgePattern().FindStringSubmatch(word)
	head, middle, tail := parts[1], parts[2], parts[3]
	for _, pair := range [][2]string{{"(", ")"}, {"&lt;", "&gt;"}} {
		for range strings.Count(middle, pair[0]) - strings.Count(middle, pair[1]) {
			if before, after, found := strings.Cut(tail, pair[1]); found {
				middle, tail = middle+before+pair[1], after
			}
		}
	}
	return head + l.link(middle) + tail
}

func (l linker) link(address string) string {
	const anchor = `<a href="%s"%s>%s</a>`
	mailbox, mailto := strings.CutPrefix(address, "mailto:")
	switch {
	case webPattern().MatchString(address):
		shown := address
		if l.limit >= 0 && utf8.RuneCountInString(shown) > l.limit {
			shown = shown[:byteOffset(shown, l.limit)] + "..."
		}
		if !strings.HasPrefix(address, "https://") && !strings.HasPrefix(address, "http://") {
			address = "https://" + address
		}
		return fmt.Sprintf(anchor, address, l.attributes, shown)
	case emailPattern().MatchString(mailbox) &&
		(mailto || !strings.HasPrefix(address, "www.") && address[0] != '@' && !strings.Contains(address, ":")):
		return fmt.Sprintf(anchor, "mailto:"+mailbox, "", mailbox)
	}
	for _, scheme := range l.schemes {
		if rest, found := strings.CutPrefix(address, value.Str(scheme)); found && rest != "" {
			return fmt.Sprintf(anchor, address, l.attributes, address)
		}
	}
	return address
}
