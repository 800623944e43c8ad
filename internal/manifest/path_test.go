package manifest

import (
	"slices"
	"strconv"
	"testing"
)

func TestEverySpellingOfAPath(t *testing.T) {
	for text, want := range map[string][]string{
		"spec.ports[0].name":        {"spec", "ports", "0", "name"},
		".spec.vhost":               {"spec", "vhost"},
		"labels[a.io/b]":            {"labels", "a.io/b"},
		`labels["a.io/b]"]`:         {"labels", "a.io/b]"},
		"labels.['a.io/b']":         {"labels", "a.io/b"},
		`labels.a\.io/b`:            {"labels", "a.io/b"},
		`containers[name="web"].id`: {"containers", `name="web"`, "id"},
		"":                          nil,
		"spec..a":                   nil,
		"spec[0":                    nil,
		"spec.":                     nil,
	} {
		path, err := ParsePath(text)
		if !slices.Equal(path.Names(), want) || (err != nil) != (want == nil) {
			t.Errorf("%s: got %q, %v", text, path.Names(), err)
		}
	}
	for text, each := range map[string]bool{"a[*]": true, "a[]": true, "a.*": true, `a["*"]`: false, `a.\*`: false} {
		if path, err := ParsePath(text); err != nil || path[1].Each != each {
			t.Errorf("%s: got %+v, %v", text, path, err)
		}
	}
}

func FuzzParsePath(f *testing.F) {
	f.Add(`spec.a\.b[0]["c"]`)
	f.Fuzz(func(t *testing.T, text string) {
		path, err := ParsePath(text)
		if err != nil || len(text) > longestPath/8 {
			return
		}
		quoted := ""
		for _, name := range path.Names() {
			quoted += "[" + strconv.Quote(name) + "]"
		}
		if again, err := ParsePath(quoted); err != nil || !slices.Equal(again.Names(), path.Names()) {
			t.Errorf("%q, written as %s, reads as %q, %v", path.Names(), quoted, again.Names(), err)
		}
	})
}
