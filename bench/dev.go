package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const devExample = "examples/resourceprune"

func init() { register("dev", benchDev) }

func benchDev(b *Bench) error {
	reeve, err := b.Binary("reeve")
	if err != nil {
		return err
	}
	once, err := Median(b.Size(5, 1), func() *exec.Cmd { return b.Command(reeve, "dev", devExample, "--once") })
	if err != nil {
		return err
	}
	b.Report(Row{What: "`dev --once`, start to exit", Value: once.Wall.Seconds(), Unit: "s", AtMost: 6})
	b.Report(Row{What: "`dev --once`, peak memory", Value: once.PeakMiB, Unit: "MiB"})

	effect, err := saveToEffect(b, reeve)
	if err == nil {
		b.Report(Row{
			What: "saving a template until `dev` shows the change", Value: effect.Seconds() * 1000, Unit: "ms", AtMost: 300,
		})
	}
	return err
}

// The example gains one child, whose template the benchmark can rewrite.
const (
	probeTask     = "\n- kubernetes.core.k8s:\n    definition: \"{{ lookup('template', 'probe.yaml.j2') | from_yaml }}\"\n"
	probeTemplate = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: probe, namespace: default}\ndata: {save: '%d'}\n"
)

// saveToEffect returns the median time from a save to the line that reports the changed object.
func saveToEffect(b *Bench, reeve string) (time.Duration, error) {
	dir := filepath.Join(b.Dir, "operator")
	role := filepath.Join(dir, "roles", "resourceprune")
	if err := os.CopyFS(dir, os.DirFS(devExample)); err != nil {
		return 0, err
	}
	save := func(n int) error {
		return os.WriteFile(filepath.Join(role, "templates", "probe.yaml.j2"), fmt.Appendf(nil, probeTemplate, n), 0o600)
	}
	tasksFile := filepath.Join(role, "tasks", "main.yml")
	tasks, err := os.ReadFile(tasksFile)
	if err := errors.Join(err, save(0), os.WriteFile(tasksFile, append(tasks, probeTask...), 0o600)); err != nil {
		return 0, err
	}

	dev := b.Command(reeve, "dev", dir)
	output, err := dev.StdoutPipe()
	if err != nil {
		return 0, err
	}
	dev.Stderr = dev.Stdout
	if err := dev.Start(); err != nil {
		return 0, err
	}
	defer func() { _ = dev.Cancel(); _ = dev.Wait() }()
	lines := bufio.NewScanner(output)
	if err := awaitDevLine(lines, "Ctrl-C"); err != nil {
		return 0, err
	}
	var times []time.Duration
	for n := range b.Size(21, 3) {
		saved := time.Now()
		if err := errors.Join(save(n+1), awaitDevLine(lines, "~ ConfigMap default/probe")); err != nil {
			return 0, err
		}
		times = append(times, time.Since(saved))
	}
	return middle(times), nil
}

func awaitDevLine(lines *bufio.Scanner, text string) error {
	for lines.Scan() {
		if strings.Contains(lines.Text(), text) {
			return nil
		}
		if strings.HasPrefix(lines.Text(), "✗") {
			return errors.New(lines.Text())
		}
	}
	return fmt.Errorf("dev ended before it printed %q", text)
}
