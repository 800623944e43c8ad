package bridge

import (
	"encoding/base64"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/reeve/reeve/internal/ansible/plugin"
	"github.com/reeve/reeve/internal/ansible/py/pytime"
	"github.com/reeve/reeve/internal/ansible/redact"
	"github.com/reeve/reeve/internal/ansible/value"
)

// On the wire a value is JSON. None, a bool, a small int and a plain str stand
// for themselves, and anything else is an array that starts with a tag, so that
// no data can pass for another type. worker/wire.py is the other end.
const (
	tagList      = "list"
	tagTuple     = "tuple"
	tagSet       = "set"
	tagDict      = "dict"
	tagInt       = "int"
	tagFloat     = "float"
	tagBytes     = "bytes"
	tagRaw       = "raw" // a str that is not UTF-8
	tagUnsafe    = "unsafe"
	tagUndefined = "undefined"
	tagDateTime  = "datetime"
	tagDate      = "date"
	tagDelta     = "timedelta"
)

func tagged(parts ...value.Value) value.Value { return value.NewList(parts...) }

// crossing carries the values of one call.
type crossing struct {
	origins plugin.Origins
	// gotBytes says that bytes came back.
	gotBytes bool
	// undefined are the messages of the undefined values that were sent.
	undefined []string
	secrets   func() *redact.Secrets
}

// hasSecret reports whether the call was given a secret or has read one. Whatever it says may then be made from that.
func (c *crossing) hasSecret() bool { return c.secrets != nil && c.origins.HasSecret(c.secrets()) }

// undefinedOf returns an undefined value that the plugin gave or raised.
func (c *crossing) undefinedOf(message string) *value.Undefined {
	if !slices.Contains(c.undefined, message) && c.hasSecret() {
		message = plugin.Hidden("something is undefined")
	}
	return &value.Undefined{Message: message}
}

func (c *crossing) encode(v value.Value, depth int) (value.Value, error) {
	if depth > value.MaxDepth {
		return nil, &value.LimitError{What: "the nesting of a value for Python", Limit: value.MaxDepth}
	}
	switch v := v.(type) {
	case nil, bool, int64:
		return v, nil
	case string, *value.Text:
		return c.encodeStr(v), nil
	case *big.Int:
		return tagged(tagInt, v.Text(16)), nil
	case float64:
		return tagged(tagFloat, strconv.FormatFloat(v, 'g', -1, 64)), nil
	case value.Bytes:
		return tagged(tagBytes, base64.StdEncoding.EncodeToString([]byte(v))), nil
	case *value.Undefined:
		c.undefined = append(c.undefined, v.Message)
		return tagged(tagUndefined, encodePlain(v.Message), v.Lenient), nil
	case pytime.DateTime:
		if v.Aware {
			_, offset := v.Time.Zone()
			return tagged(tagDateTime, v.Time.UnixMicro(), int64(offset)), nil
		}
		return tagged(tagDateTime, v.Time.UnixMicro(), nil), nil
	case pytime.Date:
		return tagged(tagDate, v.Time.Unix()), nil
	case pytime.Delta:
		return tagged(tagDelta, int64(v)), nil
	case *value.List:
		return c.encodeItems(tagList, v.Items, depth)
	case value.Tuple:
		return c.encodeItems(tagTuple, v, depth)
	case *value.Set:
		return c.encodeItems(tagSet, v.Elements(), depth)
	case *value.Dict:
		flat := make([]value.Value, 0, 2*v.Len())
		for key, item := range v.All() {
			flat = append(flat, key, item)
		}
		return c.encodeItems(tagDict, flat, depth)
	case value.Mapping:
		dict, err := v.Dict()
		if err != nil {
			return nil, err
		}
		return c.encode(dict, depth)
	case value.Collection:
		items, err := value.ToList(v)
		if err != nil {
			return nil, err
		}
		return c.encodeItems(tagList, items, depth)
	}
	return nil, fmt.Errorf("a %s cannot be passed to a Python plugin", value.TypeName(v))
}

func (c *crossing) encodeItems(tag string, items []value.Value, depth int) (_ value.Value, err error) {
	encoded := make([]value.Value, len(items)+1)
	encoded[0] = tag
	for i, item := range items {
		if encoded[i+1], err = c.encode(item, depth+1); err != nil {
			return nil, err
		}
	}
	return tagged(encoded...), nil
}

func (c *crossing) encodeStr(v value.Value) value.Value {
	s := c.origins.Send(v)
	text, _ := v.(*value.Text)
	if text == nil || text.Safe {
		return encodePlain(s)
	}
	// Plugins written for ansible-operator get a spec as plain str, and yaml.safe_dump refuses any other.
	if text.HasField() && !strings.Contains(s, "{") {
		return encodePlain(s)
	}
	return tagged(tagUnsafe, encodePlain(s))
}

func encodePlain(s string) value.Value {
	if utf8.ValidString(s) {
		return s
	}
	return tagged(tagRaw, base64.StdEncoding.EncodeToString([]byte(s)))
}

func (c *crossing) decode(wire value.Value) (value.Value, error) {
	switch wire := wire.(type) {
	case nil, bool, int64:
		return wire, nil
	case string:
		return c.origins.Receive(wire), nil
	case *value.List:
		if len(wire.Items) > 0 {
			tag, _ := wire.Items[0].(string)
			return c.decodeTagged(tag, wire.Items[1:])
		}
	}
	return nil, errProtocol
}

func (c *crossing) decodeTagged(tag string, parts []value.Value) (_ value.Value, err error) {
	switch tag {
	case tagList, tagTuple, tagSet, tagDict, tagUnsafe:
		for i, part := range parts {
			if parts[i], err = c.decode(part); err != nil {
				return nil, err
			}
		}
		return gather(tag, parts)
	}
	if len(parts) == 0 {
		return nil, errProtocol
	}
	text, _ := parts[0].(string)
	number, _ := parts[0].(int64)
	last := parts[len(parts)-1]
	switch tag {
	case tagInt:
		return decodeInt(text)
	case tagFloat:
		return strconv.ParseFloat(text, 64)
	case tagRaw:
		data, err := base64.StdEncoding.DecodeString(text)
		return c.origins.Receive(string(data)), err
	case tagBytes:
		c.gotBytes = true
		data, err := base64.StdEncoding.DecodeString(text)
		return value.Bytes(data), err
	case tagUndefined:
		undefined := c.undefinedOf(text)
		undefined.Lenient = last == true
		return undefined, nil
	case tagDateTime:
		if offset, aware := last.(int64); aware {
			zone := time.FixedZone("", int(offset))
			return pytime.DateTime{Time: time.UnixMicro(number).In(zone), Aware: true}, nil
		}
		return pytime.DateTime{Time: time.UnixMicro(number).UTC()}, nil
	case tagDate:
		return pytime.Date{Time: time.Unix(number, 0).UTC()}, nil
	case tagDelta:
		return pytime.Delta(number), nil
	}
	return nil, errProtocol
}

func decodeInt(hex string) (value.Value, error) {
	n, ok := new(big.Int).SetString(hex, 16)
	switch {
	case !ok:
		return nil, errProtocol
	case n.BitLen() > value.MaxIntBits:
		return nil, &value.LimitError{What: "the size of an int in bits", Limit: value.MaxIntBits}
	}
	return n, nil
}

func gather(tag string, items []value.Value) (value.Value, error) {
	switch {
	case tag == tagList:
		return value.NewList(items...), nil
	case tag == tagTuple:
		return value.Tuple(items), nil
	case tag == tagSet:
		return value.NewSet(items)
	case tag == tagUnsafe && len(items) == 1:
		return value.MarkUnsafe(items[0]), nil
	case tag == tagUnsafe || len(items)%2 != 0:
		return nil, errProtocol
	}
	dict := value.NewDict(len(items) / 2)
	for i := 0; i < len(items); i += 2 {
		if err := value.CheckHashable(items[i]); err != nil {
			return nil, err
		}
		dict.Set(items[i], items[i+1])
	}
	return dict, nil
}
