package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reeve/reeve/internal/crd/catalog"
	"github.com/reeve/reeve/internal/manifest"
)

func init() { register("validate", benchValidate) }

// benchValidate checks the valid Gateway API examples, repeated with new names, hosts and paths, so that
// no two objects are alike.
func benchValidate(b *Bench) error {
	corpus, ok := b.Corpus("gateway-api")
	if !ok {
		b.Skip("Gateway API objects", "set REEVE_CORPUS")
		return nil
	}
	reeve, err := b.Binary("reeve")
	if err != nil {
		return err
	}
	v := validateBench{Bench: b, reeve: reeve, crds: filepath.Join(corpus, "config"), runs: b.Size(5, 1)}
	if v.examples, err = manifest.ReadFile(filepath.Join(corpus, "examples")); err != nil {
		return err
	}
	v.examples = slices.DeleteFunc(v.examples, func(o manifest.Object) bool { return o.Kind() == "Namespace" })
	return errors.Join(v.oneObject(), v.manyObjects())
}

type validateBench struct {
	*Bench
	reeve, crds string
	examples    []manifest.Object
	runs        int
}

func (v validateBench) measure(runs int, objects string) (Usage, error) {
	return Median(runs, func() *exec.Cmd { return v.Command(v.reeve, "validate", "--crd", v.crds, objects) })
}

func (v validateBench) oneObject() error {
	// HTTPRoute has the largest schema and the most rules.
	route := v.examples[slices.IndexFunc(v.examples, func(o manifest.Object) bool { return o.Kind() == "HTTPRoute" })]
	dir, err := v.writeCopies([]manifest.Object{route}, 1)
	if err != nil {
		return err
	}
	usage, err := v.measure(v.runs, dir)
	if err == nil {
		v.Report(Row{
			What: "one HTTPRoute, with all 10 CRDs given: wall", Value: usage.Wall.Seconds(), Unit: "s", AtMost: 0.25,
		})
	}
	return err
}

func (v validateBench) manyObjects() error {
	count := v.Size(10_000, 500)
	dir, err := v.writeCopies(v.examples, count)
	if err != nil {
		return err
	}
	usage, err := v.measure(v.runs, dir)
	if err != nil {
		return err
	}
	strategy, err := v.strategyCPU(dir)
	if err != nil {
		return err
	}
	what := fmt.Sprintf("%d objects: ", count)
	v.Report(Row{
		What: what + "CPU", Value: usage.CPU.Seconds(), Unit: "s", Against: "the compiled strategy alone",
		Baseline: strategy.Seconds(), AtMost: 1.5,
	})
	v.Report(Row{What: what + "peak memory", Value: usage.PeakMiB, Unit: "MiB", AtMost: 300})
	if err := v.againstKubeconform(what+"wall", dir, count, usage); err != nil {
		return err
	}
	if dir, err = v.writeCopies(v.examples, 10*count); err != nil {
		return err
	}
	large, err := v.measure(1, dir)
	if err == nil {
		v.Report(Row{
			What: fmt.Sprintf("%d objects: peak memory", 10*count), Value: large.PeakMiB, Unit: "MiB",
			Against: "a tenth as many", Baseline: usage.PeakMiB, AtMost: 1.25,
		})
	}
	return err
}

// writeCopies writes count objects that all differ, a hundred to a file.
func (v validateBench) writeCopies(examples []manifest.Object, count int) (string, error) {
	dir, err := os.MkdirTemp(v.Dir, "")
	texts := make([]string, len(examples))
	for i, example := range examples {
		content := runtime.DeepCopyJSON(example.Content)
		content["metadata"].(map[string]any)["name"] = "object-" + serial
		content["spec"] = withSerial("spec", content["spec"])
		text, marshalErr := manifest.Marshal(content)
		texts[i], err = string(text), errors.Join(err, marshalErr)
	}
	for first := 0; first < count && err == nil; first += 100 {
		var file bytes.Buffer
		for i := first; i < min(first+100, count); i++ {
			file.WriteString("---\n" + strings.ReplaceAll(texts[i%len(texts)], serial, strconv.Itoa(i)))
		}
		err = os.WriteFile(filepath.Join(dir, fmt.Sprintf("%06d.yaml", first)), file.Bytes(), 0o600)
	}
	return dir, err
}

// serial stands for a copy's number.
const serial = "SERIAL"

// withSerial puts the number into each name, host name and path.
func withSerial(key string, value any) any {
	switch value := value.(type) {
	case map[string]any:
		for name, item := range value {
			value[name] = withSerial(name, item)
		}
	case []any:
		for i, item := range value {
			value[i] = withSerial(key, item)
		}
	case string:
		named := slices.Contains([]string{"name", "hostname", "hostnames", "gatewayClassName", "controllerName"}, key)
		if named || key == "value" && strings.HasPrefix(value, "/") {
			return value + serial
		}
	}
	return value
}

func (v validateBench) strategyCPU(objects string) (time.Duration, error) {
	var times []time.Duration
	for range v.runs {
		var out strings.Builder
		child := v.Child("validate-strategy", v.crds, objects)
		child.Stdout = &out
		if _, err := Measure(child); err != nil {
			return 0, err
		}
		cpu, err := time.ParseDuration(out.String())
		if err != nil {
			return 0, err
		}
		times = append(times, cpu)
	}
	return middle(times), nil
}

func (v validateBench) againstKubeconform(what, objects string, count int, ours Usage) error {
	program, err := exec.LookPath("kubeconform")
	if err != nil {
		v.Skip(what, "go install github.com/yannh/kubeconform/cmd/kubeconform@v0.7.0")
		return nil
	}
	schemas := filepath.Join(v.Dir, "schemas")
	if err := writeJSONSchemas(v.crds, schemas); err != nil {
		return err
	}
	var walls []time.Duration
	for range v.runs {
		start := time.Now()
		// It exits 1, because it rejects a valid example for want of defaults.
		out, err := v.Command(program, "-strict", "-summary", "-schema-location",
			schemas+"/{{.ResourceKind}}_{{.ResourceAPIVersion}}.json", objects).Output()
		if !bytes.Contains(out, fmt.Appendf(nil, "Summary: %d resources", count)) ||
			!bytes.Contains(out, []byte("Errors: 0, Skipped: 0")) {
			return errors.Join(fmt.Errorf("kubeconform did not check every object:\n%s", out[max(len(out)-500, 0):]),
				err)
		}
		walls = append(walls, time.Since(start))
	}
	v.Report(Row{
		What: what, Value: ours.Wall.Seconds(), Unit: "s", Against: "kubeconform, which skips CEL",
		Baseline: middle(walls).Seconds(), AtMost: 2.5,
	})
	return nil
}

// writeJSONSchemas writes each version's schema under the name that kubeconform looks for.
func writeJSONSchemas(crds, dir string) error {
	all, err := catalog.Read([]string{crds}, nil)
	err = errors.Join(err, os.Mkdir(dir, 0o700))
	for kind, entry := range all {
		for _, version := range entry.CRD().Spec.Versions {
			text, marshalErr := json.Marshal(version.Schema.OpenAPIV3Schema)
			err = errors.Join(err, marshalErr,
				os.WriteFile(filepath.Join(dir, strings.ToLower(kind.Kind)+"_"+version.Name+".json"), text, 0o600))
		}
	}
	return err
}
