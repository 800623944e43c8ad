package filter

import (
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/py/pycodec"
	"github.com/reeve/reeve/internal/ansible/value"
)

var urlFilters = []*jinja.Func{
	{Name: builtin + "urlsplit", Params: "query='', alias='urlsplit'", Run: urlSplit},
	{Name: builtin + "urldecode", Params: "encoding='utf-8', errors='replace'", Run: urlDecode},
}

var urlTests = []*jinja.Func{
	{Name: builtin + "uri", Params: "schemes=None", Run: func(c *jinja.Call) (value.Value, error) {
		return isURI(c), nil
	}},
	{Name: builtin + "url", Params: "schemes=None", Run: func(c *jinja.Call) (value.Value, error) {
		parts := splitURL(c.Text())
		return isURI(c) && (parts.netloc != "" || parts.scheme == "file"), nil
	}},
	{Name: builtin + "urn", Run: func(c *jinja.Call) (value.Value, error) {
		return splitURL(c.Text()).scheme == "urn", nil
	}},
}

// urlPattern is from appendix B of RFC 3986. Unlike net/url it takes any text, and decodes nothing, as Python does.
var urlPattern = regexp.MustCompile(`(?s)^(?:([A-Za-z][A-Za-z0-9+.-]*):)?(?://([^/?#]*))?` +
	`([^?#]*)(?:\?([^#]*))?(?:#(.*))?`)

var urlNoise = strings.NewReplacer("\t", "", "\r", "", "\n", "")

type urlParts struct{ scheme, netloc, path, query, fragment string }

func splitURL(text string) urlParts {
	parts := urlPattern.FindStringSubmatch(urlNoise.Replace(strings.TrimLeft(text, " ")))
	return urlParts{strings.ToLower(parts[1]), parts[2], parts[3], parts[4], parts[5]}
}

// isURI is as lax as Ansible's test, which takes any text unless schemes are given.
func isURI(c *jinja.Call) bool {
	if _, isText := value.AsString(c.Input); !isText && value.Truthy(c.Input) {
		return false
	}
	listed, _ := value.Contains(c.Arg("schemes"), splitURL(c.Text()).scheme) // What is no container lists nothing.
	return listed || !c.Bool("schemes")
}

func urlSplit(c *jinja.Call) (value.Value, error) {
	text, err := asStr(c.Input)
	if err != nil {
		return nil, err
	}
	parts := splitURL(text)
	result := value.DictOf("fragment", parts.fragment, "hostname", nil, "netloc", parts.netloc, "password", nil,
		"path", parts.path, "port", nil, "query", parts.query, "scheme", parts.scheme, "username", nil)
	if err := splitNetloc(parts.netloc, result); err != nil || !c.Bool("query") {
		return result, err
	}
	part, ok := result.Get(c.Str("query"))
	if !ok {
		return nil, fmt.Errorf("unknown URL component: %s", c.Str("query"))
	}
	return part, nil
}

func splitNetloc(netloc string, result *value.Dict) error {
	at := strings.LastIndexByte(netloc, '@')
	if at >= 0 {
		username, password, hasPassword := strings.Cut(netloc[:at], ":")
		result.Set("username", username)
		if hasPassword {
			result.Set("password", password)
		}
	}
	host, port, _ := strings.Cut(netloc[at+1:], ":")
	if rest, ok := strings.CutPrefix(netloc[at+1:], "["); ok {
		if host, rest, ok = strings.Cut(rest, "]"); !ok {
			return errors.New("invalid IPv6 URL")
		}
		_, port, _ = strings.Cut(rest, ":")
	}
	if host != "" {
		result.Set("hostname", strings.ToLower(host))
	}
	if port != "" {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil {
			return errors.New("the port is not a number from 0 to 65535")
		}
		result.Set("port", int64(number))
	}
	return nil
}

var percentEscape = regexp.MustCompile(`%[0-9A-Fa-f]{2}`)

func urlDecode(c *jinja.Call) (value.Value, error) {
	text, err := asStr(c.Input)
	if err != nil {
		return nil, err
	}
	// Unlike net/url, Python leaves a stray percent sign alone.
	text = percentEscape.ReplaceAllStringFunc(strings.ReplaceAll(text, "+", " "), func(escape string) string {
		data, _ := hex.DecodeString(escape[1:])
		return string(data)
	})
	if text, err = pycodec.Decode(text, c.Str("encoding")); err != nil || utf8.ValidString(text) {
		return text, err
	}
	switch c.Str("errors") {
	case "replace":
		return string([]rune(text)), nil
	case "ignore":
		return strings.ToValidUTF8(text, ""), nil
	}
	return nil, errors.New("the decoded text is not UTF-8")
}
