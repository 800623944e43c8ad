package harness

import (
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/reeve/reeve/internal/project"
)

func TestNotesOnSamplesAreLeftOutWithTheSamples(t *testing.T) {
	dir := t.TempDir()
	if err := txtar.Write(txtar.Parse([]byte(`-- watches.yaml --
-- crd.yaml --
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, spec: {group: example.com, names: {kind: App}}}
-- large.yaml --
{apiVersion: example.com/v1, kind: App, metadata: {name: one}}
-- small.yaml --
{apiVersion: example.com/v1, kind: App, metadata: {name: one}}
`)), dir); err != nil {
		t.Fatal(err)
	}
	for noSamples, want := range map[bool]int{false: 1, true: 0} {
		in, err := (&Sources{Project: project.Location{Dir: dir}, NoSamples: noSamples}).Read()
		if err != nil {
			t.Fatal(err)
		}
		if len(in.Notes) != want {
			t.Errorf("with NoSamples %v the notes are %q", noSamples, in.Notes)
		}
	}
}
