package immutable_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/reeve/reeve/internal/crd/definition"
	"github.com/reeve/reeve/internal/crd/immutable"
	"github.com/reeve/reeve/internal/crd/lint"
)

func protect(t *testing.T, crd *definition.Definition, options immutable.Options) *definition.Definition {
	result, err := immutable.Protect(t.Context(), crd, protectedPaths, options)
	must(t, err)
	source := crd.Source
	source.Content = result.Content
	protected, err := definition.Decode(source)
	must(t, err)
	return protected
}

func TestProtectingTwiceChangesNothingAndLintFindsNoBypass(t *testing.T) {
	for _, options := range []immutable.Options{{}, {SetOnce: true}, {AllowRemoval: true}} {
		once := protect(t, brokers(t, "example.com"), options)
		if diff := cmp.Diff(once.Source.Content, protect(t, once, options).Source.Content); diff != "" {
			t.Errorf("%+v: %s", options, diff)
		}
		for _, f := range new(lint.Checker).Check(t.Context(), once.Source) {
			t.Errorf("%+v: %s", options, f)
		}
	}
}

func FuzzPaths(f *testing.F) {
	for _, path := range protectedPaths {
		f.Add(path)
	}
	f.Fuzz(func(t *testing.T, path string) {
		crd := brokers(t, "example.com")
		_, _, err := immutable.Policy(crd, []string{path}, immutable.Options{})
		if has := immutable.Has(crd, []string{path}); has != (err == nil) {
			t.Errorf("Has says %t, but Policy says %v", has, err)
		}
	})
}
