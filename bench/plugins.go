package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/reeve/reeve/internal/ansible/engine"
	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/value"
)

func init() { register("plugins", benchPlugins) }

// filterSource is both Starlark and Python.
const filterSource = `
def millicores(cpu):
    return int(cpu[:-1]) if cpu.endswith("m") else int(float(cpu) * 1000)

def without_nulls(v):
    if not isinstance(v, dict):
        return v
    return {key: without_nulls(item) for key, item in v.items() if item != None}
`

const filterClass = `
class FilterModule:
    def filters(self):
        return {"millicores": millicores, "without_nulls": without_nulls}
`

// benchPlugins calls the same filters in Starlark and through the bridge, on a resource's values.
func benchPlugins(b *Bench) error {
	if _, err := exec.LookPath("ansible-playbook"); err != nil {
		b.Skip("CPU for a call of a filter in Starlark", "ansible-playbook is not on PATH")
		return nil
	}
	settings := &value.Dict{}
	for i := range 10 {
		settings.Set(fmt.Sprint("service_", i), value.DictOf(
			"enabled", true, "port", int64(8000+i), "url", fmt.Sprintf("http://service-%d.example.com", i), "token",
			nil))
	}
	spec := value.FromResource(value.DictOf("cpu", "1500m", "settings", settings), "spec", true).(*value.Dict)
	for _, filter := range []struct {
		what, expression string
		calls            int
	}{
		{"a quantity", "cpu | millicores", b.Size(20_000, 2000)},
		// Here most of the time is the filter's own work, at which Starlark is no faster than Python.
		{"a dict of 50 keys", "settings | without_nulls", b.Size(4000, 400)},
	} {
		starlark, err := callCost(b, "f.star", filterSource, filter.expression, spec, filter.calls)
		if err != nil {
			return err
		}
		python, err := callCost(b, "f.py", filterSource+filterClass, filter.expression, spec, filter.calls)
		if err != nil {
			return err
		}
		b.Report(Row{
			What: "CPU for a call of a filter in Starlark on " + filter.what, Value: starlark.Seconds() * 1e6,
			Unit:    "µs",
			Against: "the bridge, less its start-up", Baseline: python.Seconds() * 1e6, AtMost: 1.0 / 5,
		})
	}
	return nil
}

// callCost returns the CPU time, Python's included, that each further call adds to a run.
func callCost(b *Bench, file, source, expression string, vars *value.Dict, calls int) (time.Duration, error) {
	root, err := os.MkdirTemp(b.Dir, "")
	if err != nil {
		return 0, err
	}
	dir := filepath.Join(root, "filter_plugins")
	if err := errors.Join(os.Mkdir(dir, 0o755),
		os.WriteFile(filepath.Join(dir, file), []byte(source), 0o644)); err != nil {
		return 0, err
	}
	const playbook = `[{hosts: localhost, tasks: [set_fact: ` +
		`{a: "{%% for _ in range(%d) if not %s %%}{%% endfor %%}"}]}]`
	var costs []time.Duration
	for _, count := range []int{1, 1 + calls} {
		before := OwnCPU() + childrenCPU()
		e := engine.New(play.Settings{Root: root, Gathering: "explicit"})
		plan := e.PlaybookText("play.yml", fmt.Appendf(nil, playbook, count, expression))
		result := plan.Run(module.WithRun(b.Context, &module.Run{}), play.Options{ExtraVars: vars})
		e.Close()
		if result.Failed() {
			return 0, result.Failures[0]
		}
		costs = append(costs, OwnCPU()+childrenCPU()-before)
	}
	return (costs[1] - costs[0]) / time.Duration(calls), nil
}

// childrenCPU returns the CPU time of the child processes that have ended.
func childrenCPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage) // It fails only for wrong arguments.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
