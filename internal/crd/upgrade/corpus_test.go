package upgrade_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/reeve/reeve/internal/crd/definition"
	"github.com/reeve/reeve/internal/crd/upgrade"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/testenv"
)

func TestSoundV1DefinitionsAreLeftAlone(t *testing.T) {
	paths := []string{testenv.Corpus(t, "gateway-api/config"), testenv.Corpus(t, "verdicts/crds"), testenv.Corpus(t, "metallb")}
	names, err := definition.Each(manifest.Documents(paths, nil), nil, func(crd manifest.Object) (string, error) {
		result := upgrade.ToV1(crd.Content)
		if diff := cmp.Diff(crd.Content, result.Content); diff != "" || len(result.Notes) > 0 {
			return "", fmt.Errorf("%s: %v\n%s", crd.File, result.Notes, diff)
		}
		return crd.Name(), nil
	})
	if err != nil || len(names) == 0 {
		t.Errorf("%d CRDs: %v", len(names), err)
	}
}
