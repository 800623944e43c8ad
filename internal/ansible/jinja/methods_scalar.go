package jinja

import (
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"strings"
	"unicode/utf8"

	"github.com/reeve/reeve/internal/ansible/value"
)

// repertoire returns the highest character of the encoding that a call names.
func (c *Call) repertoire() rune {
	name := c.Str("encoding")
	switch strings.NewReplacer("-", "", "_", "").Replace(lower(name)) {
	case "utf8":
		return utf8.MaxRune
	case "ascii", "usascii":
		return 0x7f
	case "latin1", "iso88591":
		return 0xff
	default:
		c.fail(fmt.Errorf("the encoding %s is not supported; utf-8, ascii and latin-1 are", value.Repr(name)))
		return 0
	}
}

// substitute returns what stands for a character that the encoding lacks.
func (c *Call) substitute(replacement string) string {
	switch c.Str("errors") {
	case "replace":
		return replacement
	case "ignore":
	default:
		c.fail(fmt.Errorf("the text does not fit the encoding %s", c.Str("encoding")))
	}
	return ""
}

func encode(c *Call) (value.Value, error) {
	highest := c.repertoire()
	if highest == utf8.MaxRune {
		return value.Bytes(c.Text()), nil
	}
	var out []byte
	for _, r := range c.Text() {
		if r <= highest {
			out = append(out, byte(r))
			continue
		}
		out = append(out, c.substitute("?")...)
		if c.err != nil {
			break
		}
	}
	return value.Bytes(out), nil
}

func decode(c *Call) (value.Value, error) {
	data, highest := string(c.Input.(value.Bytes)), c.repertoire()
	var out strings.Builder
	for data != "" && c.err == nil {
		r, size := rune(data[0]), 1
		if highest == utf8.MaxRune {
			r, size = utf8.DecodeRuneInString(data)
		}
		if r > highest || r == utf8.RuneError && size == 1 {
			out.WriteString(c.substitute(string(utf8.RuneError)))
		} else {
			out.WriteRune(r)
		}
		data = data[size:]
	}
	return out.String(), nil
}

func bytesFuncs() []*Func {
	return []*Func{
		define("decode", "encoding='utf-8', errors='strict'", decode),
		define("hex", "", func(c *Call) (value.Value, error) {
			return hex.EncodeToString([]byte(c.Input.(value.Bytes))), nil
		}),
	}
}

func intFuncs() []*Func {
	magnitude := func(c *Call) *big.Int { return new(big.Int).Abs(big.NewInt(c.Input.(int64))) }
	return []*Func{
		define("bit_length", "", func(c *Call) (value.Value, error) { return int64(magnitude(c).BitLen()), nil }),
		define("bit_count", "", func(c *Call) (value.Value, error) {
			return int64(bits.OnesCount64(magnitude(c).Uint64())), nil
		}),
		define("is_integer", "", func(*Call) (value.Value, error) { return true, nil }),
	}
}

func floatFuncs() []*Func {
	return []*Func{
		define("is_integer", "", func(c *Call) (value.Value, error) {
			return math.Mod(c.Input.(float64), 1) == 0, nil
		}),
		define("hex", "", func(c *Call) (value.Value, error) { return hexFloat(c.Input.(float64)), nil }),
		define("as_integer_ratio", "", func(c *Call) (value.Value, error) {
			ratio := new(big.Rat).SetFloat64(c.Input.(float64))
			if ratio == nil {
				return nil, fmt.Errorf("cannot convert %s to a ratio", c.Text())
			}
			return value.Tuple{value.FromBig(ratio.Num()), value.FromBig(ratio.Denom())}, nil
		}),
	}
}

func hexFloat(f float64) string {
	mantissa, exponent, finite := strings.Cut(fmt.Sprintf("%.13x", f), "p")
	if !finite {
		return value.FormatFloat(f)
	}
	if f == 0 {
		return strings.TrimRight(mantissa, "0") + "0p+0"
	}
	return mantissa + "p" + exponent[:1] + strings.TrimPrefix(exponent[1:], "0")
}
