package pyjson

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/reeve/reeve/internal/ansible/value"
)

// Options are those of Python's json.dumps. The zero value is its default.
type Options struct {
	// Multiline puts each item on a line of its own, after Indent for each level.
	Multiline bool
	Indent    string
	SortKeys  bool
	// Unicode is ensure_ascii=False.
	Unicode bool
	// ItemSeparator and KeySeparator are used unless both are empty.
	ItemSeparator, KeySeparator string
	// SkipKeys leaves out keys that JSON has no form for. RejectNaN is allow_nan=False.
	SkipKeys, RejectNaN bool
	// RejectViews refuses a range or a view of a dict, as Python does, rather than write it as a list.
	RejectViews bool
	// Ciphers writes a !vault value encrypted, as it was given.
	Ciphers bool

	// origins, if set, gathers the spans of the text that is written.
	origins *value.Text
}

// Dumps is Python's json.dumps, to the byte, with dates as Ansible writes them.
func Dumps(v value.Value, options Options) (string, error) {
	if options.ItemSeparator == "" && options.KeySeparator == "" {
		options.ItemSeparator, options.KeySeparator = ", ", ": "
		if options.Multiline {
			options.ItemSeparator = ","
		}
	}
	text, err := options.append(make([]byte, 0, 128), v, 0)
	return string(text), err
}

// Append adds v to buffer as compact JSON in UTF-8, for a request's body.
func Append(buffer []byte, v value.Value) ([]byte, error) {
	compact := Options{Unicode: true, ItemSeparator: ",", KeySeparator: ":", RejectNaN: true}
	return compact.append(buffer, v, 0)
}

func (o *Options) append(b []byte, v value.Value, depth int) ([]byte, error) {
	switch v := v.(type) {
	case string:
		return o.appendString(b, v), nil
	case *value.Text:
		if o.Ciphers && v.Cipher != nil {
			return o.append(b, value.DictOf("__ansible_vault", string(*v.Cipher)), depth)
		}
		if o.origins != nil {
			return o.appendText(b, v), nil
		}
		return o.appendString(b, v.S), nil
	case *value.Dict:
		return o.appendDict(b, v.Entries(), depth)
	case *value.List:
		return o.appendList(b, v.Items, depth)
	case value.Tuple:
		return o.appendList(b, v, depth)
	case value.Bytes:
		return o.appendString(b, string(v)), nil
	case nil:
		return append(b, "null"...), nil
	case bool:
		return strconv.AppendBool(b, v), nil
	case int64:
		return strconv.AppendInt(b, v, 10), nil
	case *big.Int:
		return v.Append(b, 10), nil
	case float64:
		return o.appendFloat(b, v)
	case *value.Undefined:
		return b, v
	case interface{ ISOFormat() string }:
		return o.appendString(b, v.ISOFormat()), nil
	case value.Mapping:
		dict, err := v.Dict()
		if err != nil {
			return b, err
		}
		return o.appendDict(b, dict.Entries(), depth)
	case value.Collection:
		if _, isSet := v.(*value.Set); isSet || !o.RejectViews {
			return o.appendList(b, v.Elements(), depth)
		}
	}
	return b, fmt.Errorf("an object of type %s is not JSON serializable", value.TypeName(v))
}

func (o *Options) appendFloat(b []byte, f float64) ([]byte, error) {
	switch {
	case !math.IsNaN(f) && !math.IsInf(f, 0):
		return append(b, value.FormatFloat(f)...), nil
	case o.RejectNaN:
		return b, errors.New("out of range float values are not JSON compliant")
	case math.IsNaN(f):
		return append(b, "NaN"...), nil
	case f < 0:
		b = append(b, '-')
	}
	return append(b, "Infinity"...), nil
}

func checkLimits(b []byte, depth int) error {
	if depth >= value.MaxDepth {
		return fmt.Errorf("cannot write JSON nested more than %d deep", value.MaxDepth)
	}
	return value.CheckText(len(b))
}

func (o *Options) newline(b []byte, depth int) []byte {
	if o.Multiline {
		b = append(b, '\n')
		for range depth {
			b = append(b, o.Indent...)
		}
	}
	return b
}

func (o *Options) appendList(b []byte, items []value.Value, depth int) (_ []byte, err error) {
	if len(items) == 0 {
		return append(b, "[]"...), nil
	}
	b = append(b, '[')
	for i, item := range items {
		if err := checkLimits(b, depth); err != nil {
			return b, err
		}
		if i > 0 {
			b = append(b, o.ItemSeparator...)
		}
		if b, err = o.append(o.newline(b, depth+1), item, depth+1); err != nil {
			return b, err
		}
	}
	return append(o.newline(b, depth), ']'), nil
}

func (o *Options) appendDict(b []byte, entries []value.Entry, depth int) (_ []byte, err error) {
	if o.SkipKeys {
		entries = slices.DeleteFunc(slices.Clone(entries), func(entry value.Entry) bool { return !validKey(entry.Key) })
	}
	if len(entries) == 0 {
		return append(b, "{}"...), nil
	}
	if o.SortKeys {
		if entries, err = value.SortedEntries(entries); err != nil {
			return b, err
		}
	}
	b = append(b, '{')
	for i, entry := range entries {
		if err := checkLimits(b, depth); err != nil {
			return b, err
		}
		if i > 0 {
			b = append(b, o.ItemSeparator...)
		}
		if b, err = o.appendKey(o.newline(b, depth+1), entry.Key); err != nil {
			return b, err
		}
		if b, err = o.append(append(b, o.KeySeparator...), entry.Value, depth+1); err != nil {
			return b, err
		}
	}
	return append(o.newline(b, depth), '}'), nil
}

func validKey(key value.Value) bool {
	switch key.(type) {
	case string, *value.Text, nil, bool, int64, *big.Int, float64:
		return true
	}
	return false
}

func (o *Options) appendKey(b []byte, key value.Value) ([]byte, error) {
	if _, ok := value.AsString(key); ok {
		return o.append(b, key, 0)
	}
	if !validKey(key) {
		return b, fmt.Errorf("keys must be str, int, float, bool or None, not %s", value.TypeName(key))
	}
	b, err := o.append(append(b, '"'), key, 0)
	return append(b, '"'), err
}

func (o *Options) appendString(b []byte, s string) []byte {
	b = append(b, '"')
	copied := 0
	for i := 0; i < len(s); {
		c := s[i]
		if c-' ' <= '~'-' ' && c != '"' && c != '\\' {
			i++
			continue
		}
		r, width := utf8.DecodeRuneInString(s[i:])
		if o.Unicode && r > '~' && (r != utf8.RuneError || width > 1) {
			i += width
			continue
		}
		b = appendEscape(append(b, s[copied:i]...), r)
		i += width
		copied = i
	}
	return append(append(b, s[copied:]...), '"')
}

func appendEscape(b []byte, r rune) []byte {
	for i, plain := range "\"\\\b\f\n\r\t" {
		if r == plain {
			return append(b, '\\', `"\bfnrt`[i])
		}
	}
	if r > 0xFFFF {
		high, low := utf16.EncodeRune(r)
		return appendEscape(appendEscape(b, high), low)
	}
	const hex = "0123456789abcdef"
	return append(b, '\\', 'u', hex[r>>12], hex[r>>8&15], hex[r>>4&15], hex[r&15])
}
