package starlark

import (
	"crypto/hmac"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"strings"

	"go.starlark.net/starlark"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/py/pyhash"
	"github.com/reeve/reeve/internal/ansible/py/pyjson"
	"github.com/reeve/reeve/internal/ansible/py/pyyaml"
	"github.com/reeve/reeve/internal/ansible/value"
)

func jsonModule() starlark.StringDict {
	return starlark.StringDict{
		"dumps": function("dumps", "obj, indent=None, separators=None, sort_keys=False, ensure_ascii=True", dumpJSON),
		"loads": function("loads", "s", func(c *jinja.Call) (value.Value, error) {
			return pyjson.DecodeString(data(c, "s"))
		}),
	}
}

func dumpJSON(c *jinja.Call) (value.Value, error) {
	const widestIndent = 64
	options := pyjson.Options{SortKeys: c.Bool("sort_keys"), Unicode: !c.Bool("ensure_ascii")}
	if c.Arg("indent") != nil {
		options.Multiline, options.Indent = true, strings.Repeat(" ", min(max(c.Int("indent"), 0), widestIndent))
	}
	if c.Arg("separators") != nil {
		separators := c.List("separators")
		if len(separators) != 2 {
			return nil, errors.New("separators must be a pair")
		}
		options.ItemSeparator, options.KeySeparator = value.Str(separators[0]), value.Str(separators[1])
	}
	if _, err := value.Inspect(c.Arg("obj")); err != nil {
		return nil, err
	}
	return pyjson.Dumps(c.Arg("obj"), options)
}

func yamlModule() starlark.StringDict {
	const dumpParams = "data, default_flow_style=False, indent=2, width=80, sort_keys=True, explicit_start=False"
	return starlark.StringDict{
		"safe_dump": function("safe_dump", dumpParams, dumpYAML),
		"safe_load": function("safe_load", "stream", func(c *jinja.Call) (value.Value, error) {
			return pyyaml.Load(data(c, "stream"))
		}),
		"safe_load_all": function("safe_load_all", "stream", func(c *jinja.Call) (value.Value, error) {
			documents, err := pyyaml.LoadAll(data(c, "stream"))
			return value.NewList(documents...), err
		}),
	}
}

func dumpYAML(c *jinja.Call) (value.Value, error) {
	options := pyyaml.DumpOptions{
		Indent: c.Int("indent"), Width: c.Int("width"),
		KeepOrder: !c.Bool("sort_keys"), ExplicitStart: c.Bool("explicit_start"),
	}
	if c.Arg("default_flow_style") == nil {
		options.Layout = pyyaml.FlowLeaves
	} else if c.Bool("default_flow_style") {
		options.Layout = pyyaml.Flow
	}
	return pyyaml.Dump(c.Arg("data"), options)
}

// base64Module takes a str or bytes and gives a str, which in Starlark may hold any bytes.
func base64Module() starlark.StringDict {
	members := starlark.StringDict{}
	for prefix, encoding := range map[string]*base64.Encoding{"": base64.StdEncoding, "urlsafe_": base64.URLEncoding} {
		members[prefix+"b64encode"] = function(prefix+"b64encode", "s", func(c *jinja.Call) (value.Value, error) {
			return encoding.EncodeToString([]byte(data(c, "s"))), nil
		})
		unpadded := encoding.WithPadding(base64.NoPadding)
		members[prefix+"b64decode"] = function(prefix+"b64decode", "s", func(c *jinja.Call) (value.Value, error) {
			decoded, err := unpadded.DecodeString(strings.TrimRight(data(c, "s"), "=\r\n"))
			return string(decoded), err
		})
	}
	return members
}

func hashlibModule() starlark.StringDict {
	members := starlark.StringDict{
		"new": perCall("hashlib.new", function("new", "name, data=''", func(c *jinja.Call) (value.Value, error) {
			algorithm, err := algorithmNamed(c.Str("name"))
			if err != nil {
				return nil, err
			}
			return newDigest(algorithm(), data(c, "data")), nil
		})),
	}
	for name, algorithm := range pyhash.Algorithms {
		members[name] = perCall("hashlib."+name, function(name, "data=''", func(c *jinja.Call) (value.Value, error) {
			return newDigest(algorithm(), data(c, "data")), nil
		}))
	}
	return members
}

func hmacModule() starlark.StringDict {
	keyed := func(c *jinja.Call) (value.Value, error) {
		name := c.Arg("digestmod")
		if maker, ok := name.(callback); ok {
			name = shortName(maker.fn.Name())
		}
		algorithm, err := algorithmNamed(value.Str(name))
		if err != nil {
			return nil, err
		}
		return newDigest(hmac.New(algorithm, []byte(data(c, "key"))), data(c, "msg")), nil
	}
	return starlark.StringDict{
		"new": perCall("hmac.new", function("new", "key, msg='', digestmod=None", keyed)),
		"compare_digest": function("compare_digest", "a, b", func(c *jinja.Call) (value.Value, error) {
			return hmac.Equal([]byte(data(c, "a")), []byte(data(c, "b"))), nil
		}),
	}
}

func algorithmNamed(name string) (func() hash.Hash, error) {
	algorithm, ok := pyhash.Algorithms[strings.ToLower(name)]
	if !ok {
		return nil, fmt.Errorf("unsupported hash type %s", name)
	}
	return algorithm, nil
}

// digest is a hash that is being computed.
type digest struct{ hash.Hash }

func newDigest(h hash.Hash, text string) digest {
	_, _ = io.WriteString(h, text) // Writing to a hash cannot fail.
	return digest{h}
}

func (digest) TypeName() string { return "hash" }
func (digest) Repr() string     { return "<hash>" }
func (digest) staysInPlugin()   {}

func (d digest) Attr(name string) (value.Value, bool) { return attribute(d, digestMethods, name) }

var digestMethods = []*jinja.Func{
	{Name: "update", Params: "data", Run: func(c *jinja.Call) (value.Value, error) {
		_, err := io.WriteString(c.Input.(digest), data(c, "data"))
		return nil, err
	}},
	{Name: "digest", Run: func(c *jinja.Call) (value.Value, error) {
		return value.Bytes(c.Input.(digest).Sum(nil)), nil
	}},
	{Name: "hexdigest", Run: func(c *jinja.Call) (value.Value, error) {
		return hex.EncodeToString(c.Input.(digest).Sum(nil)), nil
	}},
}
