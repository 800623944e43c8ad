package filter

import (
	"encoding/base64"
	"errors"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/py/pycodec"
	"github.com/reeve/reeve/internal/ansible/value"
)

var encodingFilters = []*jinja.Func{
	{Name: builtin + "b64encode", Params: "encoding='utf-8'", Run: b64encode},
	{Name: builtin + "b64decode", Params: "encoding='utf-8'", Run: b64decode},
}

func b64encode(c *jinja.Call) (value.Value, error) {
	text, err := pycodec.Encode(toText(c.Input), c.Str("encoding"))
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
	return pycodec.Decode(string(data), c.Str("encoding"))
}

// decodeBase64 is as lenient as Python: it skips foreign characters, and stops after padding.
func decodeBase64(text string) ([]byte, error) {
	digits, padding := make([]byte, 0, len(text)), 0
	for i := range len(text) {
		c := text[i]
		switch {
		case c == '=':
			padding++
			if len(digits)%4 >= 2 && len(digits)%4+padding >= 4 {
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
