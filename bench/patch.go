package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

func init() { register("patch", benchPatch) }

const (
	patchedDeployment = `---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app-%[1]d
  namespace: apps
spec:
  selector:
    matchLabels: {app: app-%[1]d}
  template:
    metadata:
      labels: {app: app-%[1]d}
    spec:
      containers:
        - name: app
          image: example.com/app:%[1]d
          env: [{name: MODE, value: production}]
          ports: [{containerPort: 8080}]
      tolerations: [{key: vendor, operator: Exists}]
`
	patchValue = `Deployment/%s:
  spec: {template: {spec: {tolerations+: [{key: mine, operator: Exists}]}}}
`
	patchEntry = `- target: {kind: Deployment, name: "%s"}
  patch: '[{"op": "add", "path": "/spec/template/spec/tolerations/-", "value": {"key": "mine", "operator": "Exists"}}]'
`
)

func benchPatch(b *Bench) error {
	reeve, err := b.Binary("reeve")
	if err != nil {
		return err
	}
	if err := patchScaling(b, reeve); err != nil {
		return err
	}
	if _, err := exec.LookPath("kustomize"); err != nil {
		b.Skip("against kustomize", "kustomize is not on PATH")
		return nil
	}
	// One pattern is kustomize's best case: an entry for each object costs it far more.
	for _, c := range []struct {
		objects, runs int
		values        bool
		atMost        float64
	}{{20, 11, false, 1}, {b.Size(500, 50), 3, false, 1}, {b.Size(2000, 100), 1, true, 0.1}} {
		dir, err := writePatchInputs(b, c.objects, false)
		if err != nil {
			return err
		}
		what, args := "a kustomization of %d objects", []string{"patch", dir}
		if c.values {
			what, args = "values over %d objects", patchValuesArgs(dir)
		}
		ours, ourText, err := medianWithOutput(b, max(c.runs, 3), reeve, args...)
		if err != nil {
			return err
		}
		stock, stockText, err := medianWithOutput(b, c.runs, "kustomize", "build", dir)
		if err != nil {
			return err
		}
		if !slices.Equal(sortedDocuments(ourText), sortedDocuments(stockText)) {
			return fmt.Errorf(what+": the output is not kustomize's", c.objects)
		}
		b.Report(Row{
			What: fmt.Sprintf(what, c.objects), Value: ours.Wall.Seconds(), Unit: "s",
			Against: "kustomize", Baseline: stock.Wall.Seconds(), AtMost: c.atMost,
		})
	}
	return nil
}

// patchScaling compares the cost of an object at two sizes, with a key for each object.
func patchScaling(b *Bench, reeve string) error {
	sizes := []int{b.Size(2000, 100), b.Size(20000, 1000)}
	var each []float64
	for _, objects := range sizes {
		dir, err := writePatchInputs(b, objects, true)
		if err != nil {
			return err
		}
		usage, text, err := medianWithOutput(b, b.Size(3, 1), reeve, patchValuesArgs(dir)...)
		if err != nil {
			return err
		}
		if patched := strings.Count(text, "key: mine"); patched != objects {
			return fmt.Errorf("%d of %d objects were patched", patched, objects)
		}
		each = append(each, float64(usage.CPU.Microseconds())/float64(objects))
	}
	b.Report(Row{
		What: fmt.Sprintf("CPU for each of %d objects and keys", sizes[1]), Value: each[1], Unit: "µs",
		Against: fmt.Sprintf("each of %d", sizes[0]), Baseline: each[0], AtMost: 1.3,
	})
	return nil
}

func patchValuesArgs(dir string) []string {
	return []string{"patch", filepath.Join(dir, "objects.yaml"), "--values", filepath.Join(dir, "values.yaml")}
}

// writePatchInputs writes objects, and one change to them as values and as a kustomization.
func writePatchInputs(b *Bench, count int, keyForEach bool) (string, error) {
	dir, err := os.MkdirTemp(b.Dir, "")
	if err != nil {
		return "", err
	}
	var objects, values []byte
	for i := range count {
		objects = fmt.Appendf(objects, patchedDeployment, i)
		values = fmt.Appendf(values, patchValue, fmt.Sprintf("app-%d", i))
	}
	if !keyForEach {
		values = fmt.Appendf(nil, patchValue, "app-*")
	}
	kustomization := fmt.Appendf(nil, "resources: [objects.yaml]\npatches:\n"+patchEntry, "app-.*")
	for name, content := range map[string][]byte{
		"objects.yaml": objects, "values.yaml": values, "kustomization.yaml": kustomization,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o644); err != nil {
			return "", err
		}
	}
	return dir, nil
}

func medianWithOutput(b *Bench, runs int, program string, args ...string) (Usage, string, error) {
	var output bytes.Buffer
	usage, err := Median(runs, func() *exec.Cmd {
		output.Reset()
		cmd := b.Command(program, args...)
		cmd.Stdout = &output
		return cmd
	})
	return usage, output.String(), err
}

func sortedDocuments(stream string) []string {
	return slices.Sorted(strings.SplitSeq(stream, "---\n"))
}
