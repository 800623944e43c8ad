package filter

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/value"
)

var encodingFilters = []*jinja.Func{
	{Name: builtin + "b64encode", Params: "encoding='utf-8'", Run: b64encode},
	{Name: builtin + "b64decode", Params: "encoding='utf-8'", Run: b64decode},
}

// charsets are by Python's names, less punctuation. UTF-8 needs no conversion, which lets binary data through.
var charsets = map[string]encoding.Encoding{
	"utf8": nil, "ascii": nil,
	"utf16":   unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
	"utf16le": unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
	"utf16be": unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
	"latin1":  charmap.ISO8859_1, "iso88591": charmap.ISO8859_1,
	"cp1252": charmap.Windows1252, "windows1252": charmap.Windows1252,
}

var punctuation = strings.NewReplacer("-", "", "_", "")

func charset(c *jinja.Call) (encoding.Encoding, error) {
	if !c.Given("encoding") {
		return nil, nil
	}
	found, ok := charsets[punctuation.Replace(strings.ToLower(c.Str("encoding")))]
	if !ok {
		return nil, fmt.Errorf("unknown encoding: %s", c.Str("encoding"))
	}
	return found, nil
}

func b64encode(c *jinja.Call) (value.Value, error) {
	text := toText(c.Input)
	to, err := charset(c)
	if to != nil {
		text, err = to.NewEncoder().String(text)
	}
	if err != nil {
		return nil, err
	}
	if err := value.CheckText(base64.StdEncoding.EncodedLen(len(text))); err != nil {
		return nil, err
	}
	return base64.StdEncoding.EncodeToString([]byte(text)), nil
}

func b64decode(c *jinja.Call) (value.Value, error) {
	data, err := decodeBase64(toText(c.Input))
	if err != nil {
		return nil, err
	}
	return decodeCharset(c, string(data))
}

func decodeCharset(c *jinja.Call, data string) (string, error) {
	from, err := charset(c)
	if from == nil {
		return data, err
	}
	return from.NewDecoder().String(data)
}

// decodeBase64 is as lenient as Python: it skips foreign characters, and stops after padding.
func decodeBase64(text string) ([]byte, error) {
	digits, padding := make([]byte, 0, len(text)), 0
	for i := range len(text) {
		switch c := text[i]; {
		case c == '=':
			if padding++; len(digits)%4 >= 2 && len(digits)%4+padding >= 4 {
				return base64.RawStdEncoding.AppendDecode(nil, digits)
			}
		case c == '+', c == '/', c >= '0' && c <= '9', c|0x20 >= 'a' && c|0x20 <= 'z':
			digits, padding = append(digits, c), 0
		}
	}
	if len(digits)%4 != 0 {
		return nil, errors.New("invalid base64: incorrect padding")
	}
	return base64.RawStdEncoding.AppendDecode(nil, digits)
}
