package openshift

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/suite"
	"github.com/reeve/reeve/internal/testenv"
)

func TestCorpus(t *testing.T) {
	suites, faults := suite.Discover([]string{testenv.Corpus(t, "openshift-api")}, []suite.Format{Format()})
	if len(faults) > 0 {
		t.Fatal(faults)
	}
	ran := 0
	var failed []string
	for results := range suite.Run(t.Context(), suites) {
		for _, result := range results {
			if ran++; result.Failure != "" {
				failed = append(failed, result.Name)
				t.Logf("%s:%d: %s", result.File, result.Line, result.Failure)
			}
		}
	}
	// These two quote a message that has changed: see docs/validate.md. The
	// property test of reeve validate holds the new one to the server's.
	want := []string{"lastGatherSeconds must be integer", "lastGatherSeconds must be integer"}
	if ran != 1570 || !slices.Equal(failed, want) {
		t.Errorf("ran %d cases, and these failed: %q", ran, failed)
	}
}

func TestSuitesSelectTheFilesThatUpstreamDoes(t *testing.T) {
	root := testenv.Corpus(t, "openshift-api")
	table, err := os.ReadFile(filepath.Join(root, "selection.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	want := map[string][]string{}
	for _, row := range strings.Split(strings.TrimSpace(string(table)), "\n")[1:] {
		columns := strings.Split(row, "\t")
		want[columns[0]] = append(want[columns[0]], columns[2])
	}
	var gates gateFiles
	families := map[string]*family{}
	for file, wantFiles := range want {
		s := readSpec(t, filepath.Join(root, file))
		dir := filepath.Join(root, file, "../../../zz_generated.crd-manifests")
		if families[dir+s.CRDName] == nil {
			families[dir+s.CRDName] = newFamily(dir, s.CRDName)
		}
		targets, err := families[dir+s.CRDName].choose(s, &gates)
		var got []string
		for _, target := range targets {
			got = append(got, filepath.Base(target.file.File))
		}
		if diff := cmp.Diff(slices.Sorted(slices.Values(wantFiles)), got); diff != "" {
			t.Errorf("%s: %v\n%s", file, err, diff)
		}
	}
}

func readSpec(t *testing.T, path string) (s spec) {
	t.Helper()
	documents, err := manifest.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	encoded, err := json.Marshal(documents[0].Content)
	if err == nil {
		err = json.Unmarshal(encoded, &s)
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}
