package main

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strconv"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	v1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/registry/customresourcedefinition"
	"sigs.k8s.io/yaml"

	"github.com/reeve/reeve/internal/manifest"
)

func init() {
	register("crd", benchCRD)
	children["crd-validation"] = validateCRDsAlone
}

// benchCRD compares lint and diff with the server's own handling of the same files.
func benchCRD(b *Bench) error {
	corpus, ok := b.Corpus("openshift-api")
	if !ok {
		b.Skip("lint and diff", "needs $REEVE_CORPUS")
		return nil
	}
	reeve, err := b.Binary("reeve")
	if err != nil {
		return err
	}
	old, now := filepath.Join(b.Dir, "old"), filepath.Join(b.Dir, "new")
	count, err := copyCRDs(corpus, old, now, b.Size(1000, 15))
	if err != nil {
		return err
	}
	runs := b.Size(3, 1)
	baseline, err := Median(runs, func() *exec.Cmd { return b.Child("crd-validation", old) })
	if err != nil {
		return err
	}
	// The server refuses a few of these CRDs for their cost; --ignore hides that after the work is done.
	for _, args := range [][]string{{"lint", old, "--ignore", "cel-cost"}, {"diff", old, now}} {
		usage, err := Median(runs, func() *exec.Cmd { return b.Command(reeve, append([]string{"crd"}, args...)...) })
		if err != nil {
			return err
		}
		b.Report(Row{
			What: "CPU, " + args[0] + " of " + strconv.Itoa(count) + " CRDs", Value: usage.CPU.Seconds(), Unit: "s",
			Against: "the server's decoding and validation", Baseline: baseline.CPU.Seconds(), AtMost: 1.5,
		})
	}
	return nil
}

// copyCRDs fills two folders with the corpus's CRDs. In the second, many descriptions differ.
func copyCRDs(corpus, old, now string, limit int) (count int, err error) {
	files, err := manifest.Files(corpus)
	if err := errors.Join(err, os.Mkdir(old, 0o700), os.Mkdir(now, 0o700)); err != nil {
		return 0, err
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return 0, err
		}
		if count == limit || !bytes.Contains(text, []byte("\nkind: CustomResourceDefinition\n")) {
			continue
		}
		count++
		name := strconv.Itoa(count) + ".yaml"
		edited := bytes.ReplaceAll(text, []byte(" is the "), []byte(" holds the "))
		if err := errors.Join(os.WriteFile(filepath.Join(old, name), text, 0o600),
			os.WriteFile(filepath.Join(now, name), edited, 0o600)); err != nil {
			return 0, err
		}
	}
	return count, nil
}

// validateCRDsAlone does what the server does with each file of a folder, by upstream's code alone.
func validateCRDsAlone(args []string) error {
	files, err := manifest.Files(args[0])
	if err != nil {
		return err
	}
	debug.SetGCPercent(300) // reeve too collects less often.
	strategy := customresourcedefinition.NewStrategy(nil)
	for _, file := range files {
		var written v1.CustomResourceDefinition
		var crd apiextensions.CustomResourceDefinition
		text, err := os.ReadFile(file)
		if err := errors.Join(err, yaml.Unmarshal(text, &written)); err != nil {
			return err
		}
		v1.SetObjectDefaults_CustomResourceDefinition(&written)
		if err := v1.Convert_v1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(&written,
			&crd, nil); err != nil {
			return err
		}
		strategy.PrepareForCreate(context.Background(), &crd)
		strategy.Validate(context.Background(), &crd)
	}
	return nil
}
