package runner

import (
	"bytes"

	"github.com/rogpeppe/go-internal/diff"
	"go.yaml.in/yaml/v2"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/redact"
	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/record"
)

// maxDiff bounds the diff of one object, in bytes.
const maxDiff = 32 << 10

// FillDiffs gives changes their Diff, for which their objects are decoded.
func FillDiffs(run *module.Run, changes []record.Change) {
	for i := range changes {
		change := &changes[i]
		if change.After == nil {
			// What is gone has no diff: it may hold a secret that this run knows nothing of.
			continue
		}
		before, after := shownObject(change.Before), shownObject(change.After)
		if before == nil {
			delete(after, "status")
		}
		run.Secrets().Change(before, after)
		maskedBefore := manifest.MaskSecret(before, after, redact.Mask, redact.Mask+" (before)")
		maskedAfter := manifest.MaskSecret(after, before, redact.Mask, redact.Mask+" (after)")
		unified := diff.Diff("before", asYAML(maskedBefore), "after", asYAML(maskedAfter))
		// The first line repeats the two names.
		_, unified, _ = bytes.Cut(unified, []byte("\n"))
		change.Diff = record.Clip(string(unified), maxDiff)
	}
}

// shownObject decodes an object, less what the server keeps for itself.
func shownObject(data []byte) (object map[string]any) {
	if data == nil || kjson.Unmarshal(data, &object) != nil {
		return nil
	}
	manifest.DropServerFields(object)
	metadata, _ := object["metadata"].(map[string]any)
	annotations, _ := metadata["annotations"].(map[string]any)
	// It repeats the object.
	delete(annotations, kube.LastAppliedAnnotation)
	if len(annotations) == 0 {
		delete(metadata, "annotations")
	}
	return object
}

func asYAML(object map[string]any) []byte {
	if object == nil {
		return nil
	}
	text, _ := yaml.Marshal(object) // It was decoded from JSON.
	return text
}
