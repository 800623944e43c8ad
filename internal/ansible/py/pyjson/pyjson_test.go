package pyjson

import (
	"bytes"
	"cmp"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/reeve/reeve/internal/ansible/value"
)

func TestDecodeThenDumps(t *testing.T) {
	for text, want := range map[string]string{
		` {"b":1, "a":[1.0, 1e2, -0, null, true], "b":2} `: `{"b": 2, "a": [1.0, 100.0, 0, null, true]}`,
		`"é\ud83d\ude00\n\/\u007f"`:                        `"\u00e9\ud83d\ude00\n/\u007f"`,
		"[12345678901234567890, NaN, -Infinity]":           "[12345678901234567890, NaN, -Infinity]",
		"[1,]":                                             "Expecting value: line 1 column 4 (char 3)",
		"{\n 'a': 1}": "Expecting property name enclosed in double " +
			"quotes: line 2 column 2 (char 3)",
		"01":                     "Extra data: line 1 column 2 (char 1)",
		strings.Repeat("[", 1e6): "Nested more than 500 deep: line 1 column 501 (char 500)",
	} {
		v, err := DecodeString(text)
		got, _ := Dumps(v, Options{})
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%.40q gave %s, want %s", text, got, want)
		}
	}
}

func TestDecodeUnsafeMarksValuesAndNotKeys(t *testing.T) {
	v, err := DecodeUnsafe([]byte(`{"a": "{{ b }}"}`))
	if err != nil {
		t.Fatal(err)
	}
	entry := v.(*value.Dict).Entries()[0]
	if text, ok := entry.Value.(*value.Text); !ok || text.S != "{{ b }}" || entry.Key != "a" {
		t.Errorf("got %#v", entry)
	}
}

// FuzzDecode holds the codec to encoding/json, and to its own round trip.
func FuzzDecode(f *testing.F) {
	for _, seed := range []string{`{"a": [1, -2.5e-3, "\u00e9\ud83d\ude00\t"], "b": {"c": null}}`,
		`[1.]`, `"\ud800x"`, `{"a" 1}`, "[\x00]"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		v, err := Decode(data)
		if bytes.ContainsAny(data, "NI") || len(data) > value.MaxDepth || !utf8.Valid(data) {
			return // Python takes NaN and Infinity, and the limits differ.
		}
		if (err == nil) != json.Valid(data) {
			t.Fatalf("Decode(%q) failed with %v", data, err)
		}
		var want, got any
		if json.Unmarshal(data, &want) != nil {
			return
		}
		written, err := Append(nil, v)
		if err := cmp.Or(err, json.Unmarshal(written, &got)); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%q came back as %q, %v", data, written, err)
		}
	})
}
