package main

import (
	"os/exec"
	"path/filepath"
)

func init() { register("loop", benchLoop) }

// benchLoop times what an author runs again and again, on the operator that init writes.
func benchLoop(b *Bench) error {
	reeve, err := b.Binary("reeve")
	if err != nil {
		return err
	}
	dir := filepath.Join(b.Dir, "operator")
	if _, err := Measure(b.Command(reeve, "init", dir, "--api-version", "shop.example.com/v1",
		"--kind", "Cart")); err != nil {
		return err
	}
	sample := filepath.Join(dir, "config", "samples", "cart.yaml")
	render, err := Median(b.Size(11, 1), func() *exec.Cmd { return b.Command(reeve, "render", dir, "-f", sample) })
	if err != nil {
		return err
	}
	b.Report(Row{What: "`render` of a new operator's sample", Value: render.Wall.Seconds(), Unit: "s", AtMost: 0.3})

	test, err := Median(b.Size(5, 1), func() *exec.Cmd { return b.Command(reeve, "test", dir) })
	if err != nil {
		return err
	}
	b.Report(Row{
		What: "`test` of a new operator, cluster start included", Value: test.Wall.Seconds(), Unit: "s", AtMost: 10,
	})
	b.Report(Row{What: "`test` of a new operator, CPU", Value: test.CPU.Seconds(), Unit: "s"})
	return nil
}
