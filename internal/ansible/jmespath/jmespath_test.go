package jmespath

import (
	"testing"

	"github.com/reeve/reeve/internal/ansible/py/pyjson"
)

// FuzzSearch checks that a query ends with a result or an error, and never a panic.
func FuzzSearch(f *testing.F) {
	data, err := pyjson.DecodeString(`{"a": [{"b": 1, "c": "x"}, {"b": 2.5}, null, [1]], "d": {"e": true}}`)
	if err != nil {
		f.Fatal(err)
	}
	for _, seed := range []string{"a[?b > `1`].{n: b} | [0]", "sort_by(a[:2], &b)[::-1].c",
		"merge(d, @).* || !d", "join(',', a[].c)", "[&a]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, query string) {
		result, err := Search(t.Context(), query, data)
		if _, unwritable := pyjson.Dumps(result, pyjson.Options{}); err == nil && unwritable != nil {
			t.Errorf("%q gave what is not data: %v", query, unwritable)
		}
	})
}
