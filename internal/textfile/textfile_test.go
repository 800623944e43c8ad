package textfile_test

import (
	"io"
	"strings"
	"testing"

	"github.com/reeve/reeve/internal/source"
	"github.com/reeve/reeve/internal/textfile"
)

func TestDecodeAndStreamAgree(t *testing.T) {
	for data, want := range map[string]string{
		"a: é\n":                           "a: é\n",
		"a: \ufffd\n":                      "a: \ufffd\n",
		"\xff\xfea\x00\n\x00\xe9\x00":      "a\né",
		"\xfe\xff\x00a":                    "a",
		"a\nb: caf\xe9\n":                  "f:2: the byte 0xE9 is not valid UTF-8",
		"\xff\xfea\x00\n\x00\x00\xd8b\x00": "f:2: the text is not valid UTF-16",
		"\xff\xfea\x00b":                   "f:1: the text is not valid UTF-16",
	} {
		check := func(text []byte, err error) {
			if err != nil && !strings.HasPrefix(err.Error(), want) || err == nil && string(text) != want {
				t.Errorf("%q: got %q, %v; want %q", data, text, err, want)
			}
		}
		check(textfile.Decode("f", []byte(data)))
		reader, err := textfile.Stream("f", strings.NewReader(data))
		if err != nil {
			check(nil, err)
			continue
		}
		text, _ := io.ReadAll(reader)
		check(text, textfile.Check(source.At("f", 1), text))
	}
}
