package bridge

import (
	"testing"

	"github.com/reeve/reeve/internal/ansible/py/pyjson"
	"github.com/reeve/reeve/internal/ansible/value"
)

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{
		`["dict","a",["float","1.5"],["tuple"],["unsafe","x"]]`,
		`["datetime",1,null]`, `["int","-ff"]`, `["set",["list"]]`, `["raw"]`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		wire, err := pyjson.Decode(data)
		if err != nil {
			return
		}
		var c crossing
		v, err := c.decode(wire)
		if err != nil {
			return
		}
		if wire, err = c.encode(v, 0); err != nil {
			return
		}
		if again, err := c.decode(wire); err != nil || value.TypeName(again) != value.TypeName(v) {
			t.Errorf("%s decodes to a %s, and then to a %s: %v", data, value.TypeName(v), value.TypeName(again), err)
		}
	})
}
