package edit_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reeve/reeve/internal/crd/edit"
	"github.com/reeve/reeve/internal/manifest"
)

// addKey sets spec.new in every object of the kind A.
func addKey(object manifest.Object) (edit.Change, error) {
	if object.Kind() != "A" {
		return edit.Change{}, nil
	}
	content := runtime.DeepCopyJSON(object.Content)
	return edit.Change{Content: content}, unstructured.SetNestedField(content, "no", "spec", "new")
}

var layouts = map[string][2]string{
	"comments and odd spacing": {
		"# top\nkind:   A  # why\n\nspec:\n    # about a\n    a: |\n      # text\n\n    z:  'x'\n\n# next\nother: 1\n# end\n",
		"# top\nkind:   A  # why\n\nspec:\n    # about a\n    a: |\n      # text\n\n    z:  'x'\n    new: \"no\"\n\n# next\nother: 1\n# end\n",
	},
	"BOM, CRLF and other documents": {
		"\ufeff---\r\nkind: B\r\n---\r\n---\r\nkind: A\r\n...\r\n",
		"\ufeff---\r\nkind: B\r\n---\r\n---\r\nkind: A\r\nspec:\r\n  new: \"no\"\r\n...\r\n",
	},
	"flow":         {"kind: A\nspec: {z: 1, a: 2} # why\nb:   1", "kind: A\nspec: {z: 1, a: 2, new: \"no\"} # why\nb:   1\n"},
	"empty":        {"kind: A\nspec: {}\n", "kind: A\nspec:\n  new: \"no\"\n"},
	"JSON":         {"{\n\t\"kind\": \"A\",\n\t\"b\": \"<\"\n}\n", "{\n\t\"kind\": \"A\",\n\t\"b\": \"<\",\n\t\"spec\": {\n\t\t\"new\": \"no\"\n\t}\n}\n"},
	"List":         {"kind: List\nitems:\n-   kind: B\n# a\n-   kind: A\n", "kind: List\nitems:\n-   kind: B\n# a\n-   kind: A\n    spec:\n      new: \"no\"\n"},
	"alias":        {"kind: A\nb: &b\n  c: 1\nspec: *b\n", "kind: A\nb: &b\n  c: 1\nspec:\n  c: 1\n  new: \"no\"\n"},
	"anchor":       {"kind: A\nspec: &s\n  c: 1\nb: *s\n", "kind: A\nspec: &s\n  c: 1\n  new: \"no\"\nb:\n  c: 1\n"},
	"merged keys":  {"kind: A\nb: &b {c: 1}\nspec:\n  <<: *b\n", "kind: A\nb: &b {c: 1}\nspec:\n  <<: *b\n  new: \"no\"\n"},
	"already done": {"kind: A\nspec:   {new:  'no'}", "kind: A\nspec:   {new:  'no'}"},
}

func TestOnlyWhatChangesIsRewritten(t *testing.T) {
	for name, texts := range layouts {
		got, err := edit.Rewrite("in.yaml", []byte(texts[0]), addKey)
		if diff := cmp.Diff(texts[1], string(got)); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func FuzzRewrite(f *testing.F) {
	for _, texts := range layouts {
		f.Add(texts[0])
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := edit.Rewrite("in.yaml", []byte(text), addKey)
		if err != nil || strings.Contains(text, "List") {
			return
		}
		before, errBefore := manifest.Parse("in.yaml", []byte(text))
		after, errAfter := manifest.Parse("out.yaml", got)
		if err := errors.Join(errBefore, errAfter); err != nil || len(before) != len(after) {
			t.Fatalf("%d objects became %d (%v):\n%s", len(before), len(after), err, got)
		}
		for i, object := range before {
			if change, _ := addKey(object); change.Content != nil {
				object.Content = change.Content
			}
			if diff := cmp.Diff(object.Content, after[i].Content); diff != "" {
				t.Error(diff)
			}
		}
	})
}
