package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

func init() { register("validate-builtin", benchValidateBuiltin) }

const (
	deploymentText = `---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web-%[1]d}
spec:
  replicas: 2
  selector: {matchLabels: {app: web-%[1]d}}
  template:
    metadata: {labels: {app: web-%[1]d}}
    spec:
      containers:
        - name: web
          image: web:%[1]d
          ports: [{containerPort: 80}]
`
	webServiceText = `---
apiVersion: apps.labhub.io/v1
kind: WebService
metadata: {name: web-%[1]d}
spec:
  image: web:%[1]d
  replicas: 2
`
)

// benchValidateBuiltin compares Deployments with as many small custom objects.
func benchValidateBuiltin(b *Bench) error {
	reeve, err := b.Binary("reeve")
	if err != nil {
		return err
	}
	measure := func(text string, count int) (Usage, error) {
		var all strings.Builder
		for i := range count {
			fmt.Fprintf(&all, text, i)
		}
		file, crds := filepath.Join(b.Dir, "objects.yaml"), "examples/webservice/config/crd"
		if err := os.WriteFile(file, []byte(all.String()), 0o600); err != nil {
			return Usage{}, err
		}
		return Median(b.Size(5, 1), func() *exec.Cmd { return b.Command(reeve, "validate", "--crd", crds, file) })
	}
	for _, size := range []struct {
		count  int
		atMost float64
	}{{1, 2}, {b.Size(5000, 500), 3}} {
		builtin, builtinErr := measure(deploymentText, size.count)
		custom, err := measure(webServiceText, size.count)
		if err := errors.Join(builtinErr, err); err != nil {
			return err
		}
		what := fmt.Sprintf("%d of kind Deployment: ", size.count)
		b.Report(Row{
			What: what + "CPU", Value: builtin.CPU.Seconds(), Unit: "s",
			Against: "as many small custom objects", Baseline: custom.CPU.Seconds(), AtMost: size.atMost,
		})
		b.Report(Row{What: what + "peak memory", Value: builtin.PeakMiB, Unit: "MiB", AtMost: 300})
	}
	return nil
}
