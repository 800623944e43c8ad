package jinja

import (
	"errors"
	"strings"

	"github.com/reeve/reeve/internal/ansible/value"
)

// highBytes is where, in a private use area, the bytes above ASCII are put for a
// str method to work on. There they have no case and are not letters or spaces.
const highBytes = 0xf700

// sharedWithStr returns the methods that bytes have in common with str.
func sharedWithStr() (funcs []*Func) {
	for name := range strings.FieldsSeq(`capitalize count endswith find index isalnum isalpha isdigit islower
		isspace isupper lower lstrip partition removeprefix removesuffix replace rfind rindex rpartition rsplit
		rstrip split splitlines startswith strip swapcase title upper zfill`) {
		method := strMethods[name]
		funcs = append(funcs, define(name, method.Params, func(c *Call) (value.Value, error) {
			// The receiver is put back, since it carries the mark of unsafe text to the result.
			input := c.Input
			c.eachValue(c.widen)
			result, err := method.Run(c)
			c.Input = input
			return narrow(result), err
		}))
	}
	return funcs
}

func (c *Call) widen(v value.Value) value.Value {
	switch v := v.(type) {
	case string, *value.Text:
		c.fail(errors.New("a bytes-like object is required, not 'str'"))
	case value.Tuple:
		return value.Tuple(mapValues(v, c.widen))
	case value.Bytes:
		var text strings.Builder
		for _, b := range []byte(v) {
			text.WriteRune(rune(b) + highBytes*rune(b>>7))
		}
		return text.String()
	}
	return v
}

func narrow(v value.Value) value.Value {
	switch v := v.(type) {
	case *value.List:
		return value.NewList(mapValues(v.Items, narrow)...)
	case value.Tuple:
		return value.Tuple(mapValues(v, narrow))
	case string:
		var data []byte
		for _, r := range v {
			data = append(data, byte(r))
		}
		return value.Bytes(data)
	}
	return v
}

func mapValues(items []value.Value, change func(value.Value) value.Value) []value.Value {
	changed := make([]value.Value, len(items))
	for i, item := range items {
		changed[i] = change(item)
	}
	return changed
}
