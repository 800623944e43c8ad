// Package pycodec finds text encodings by Python's names.
package pycodec

import (
	"fmt"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
)

// ianaNames turns Python's spellings into IANA's.
var ianaNames = strings.NewReplacer(
	"latin-", "latin", "cp125", "windows-125", "-le", "le", "-be", "be", "utf8", "utf-8", "utf16", "utf-16",
	"iso8859", "iso-8859", "shift-jis", "shift_jis",
)

// Find returns an encoding. UTF-8, which an empty name means too, leaves bytes as they are.
func Find(name string) (encoding.Encoding, error) {
	standard := ianaNames.Replace(strings.ReplaceAll(strings.ToLower(name), "_", "-"))
	switch standard {
	case "", "utf-8", "ascii":
		return encoding.Nop, nil
	case "utf-8-sig":
		return unicode.UTF8BOM, nil
	case "utf-16":
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), nil
	}
	codec, _ := ianaindex.IANA.Encoding(standard) // A name that is known may still have no codec.
	if codec == nil {
		return nil, fmt.Errorf("unknown encoding: %s", name)
	}
	return codec, nil
}

// Decode returns the text that data holds in an encoding.
func Decode(data, name string) (string, error) {
	codec, err := Find(name)
	if err != nil || codec == encoding.Nop {
		return data, err
	}
	return codec.NewDecoder().String(data)
}

// Encode returns text in an encoding.
func Encode(text, name string) (string, error) {
	codec, err := Find(name)
	if err != nil || codec == encoding.Nop {
		return text, err
	}
	return codec.NewEncoder().String(text)
}
