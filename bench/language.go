package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/reeve/reeve/internal/ansible/engine/core"
	"github.com/reeve/reeve/internal/ansible/play"
)

func init() { register("language", benchLanguage) }

// workload is a role whose cost should be linear in each of its sizes.
type workload struct{ tasks, items, lines, variables int }

// benchLanguage compares a role of set_fact and template tasks with
// ansible-playbook, and then with itself at ten times the size.
func benchLanguage(b *Bench) error {
	base := workload{tasks: b.Size(200, 20), lines: 10, variables: 20}
	first, later, err := base.cost(b)
	if err != nil {
		return err
	}
	what := fmt.Sprintf("CPU for %d set_fact and template tasks", base.tasks)
	if program, err := exec.LookPath("ansible-playbook"); err != nil {
		b.Skip(what, "ansible-playbook is not on PATH")
	} else if ansible, err := base.ansibleCost(b, program); err != nil {
		return err
	} else {
		const against = "ansible-playbook, less its start-up"
		b.Report(Row{
			What: what + ", first run", Value: inMilliseconds(first), Unit: "ms",
			Against: against, Baseline: inMilliseconds(ansible), AtMost: 1.0 / 500,
		})
		b.Report(Row{
			What: what + ", later runs", Value: inMilliseconds(later), Unit: "ms",
			Against: against, Baseline: inMilliseconds(ansible), AtMost: 1.0 / 500,
		})
	}
	n := base.tasks
	for _, scale := range []struct {
		what         string
		small, large workload
		atMost       float64
	}{
		{"tasks", base, workload{tasks: 10 * n, lines: 10, variables: 20}, 15},
		{"loop items", workload{items: n, variables: 20}, workload{items: 10 * n, variables: 20}, 15},
		{"template lines", workload{tasks: 2, lines: n, variables: 20}, workload{tasks: 2, lines: 10 * n, variables: 20}, 15},
		// Were scopes copied for each task, this too would grow tenfold.
		{"variables", workload{tasks: n, lines: 10, variables: n}, workload{tasks: n, lines: 10, variables: 10 * n}, 2},
	} {
		_, small, err := scale.small.cost(b)
		if err != nil {
			return err
		}
		_, large, err := scale.large.cost(b)
		if err != nil {
			return err
		}
		b.Report(Row{
			What: "CPU with ten times the " + scale.what, Value: inMilliseconds(large), Unit: "ms",
			Against: "a tenth of them", Baseline: inMilliseconds(small), AtMost: scale.atMost,
		})
	}
	return nil
}

func inMilliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// cost returns the CPU time of a first run, which reads and parses, and of each later one.
func (w workload) cost(b *Bench) (first, later time.Duration, err error) {
	dir, err := w.write(b.Dir)
	if err != nil {
		return 0, 0, err
	}
	var plan *play.Plan
	run := func() error {
		result := plan.Run(b.Context, play.Options{})
		if result.Failed() {
			return result.Failures[0]
		}
		if want := w.tasks + min(w.items, 1); result.Recap.OK != want {
			return fmt.Errorf("%d tasks ran, not %d", result.Recap.OK, want)
		}
		return nil
	}
	first, err = meanCPU(b, func() error {
		plan = play.NewEngine(play.Settings{Root: dir}, core.Plugins()).Playbook("site.yml")
		return run()
	})
	if err == nil {
		later, err = meanCPU(b, run)
	}
	return first, later, err
}

// meanCPU repeats work for long enough that the clock's grain and the collector's cycles even out.
func meanCPU(b *Bench, work func() error) (time.Duration, error) {
	enough := time.Duration(b.Size(300, 20)) * time.Millisecond
	start := OwnCPU()
	for runs := time.Duration(1); ; runs++ {
		if err := work(); err != nil {
			return 0, err
		}
		if used := OwnCPU() - start; used >= enough {
			return used / runs, nil
		}
	}
}

// ansibleCost returns ansible-playbook's CPU time, less that for a role with no tasks.
func (w workload) ansibleCost(b *Bench, program string) (time.Duration, error) {
	var costs [2]time.Duration
	for i, load := range []workload{w, {}} {
		dir, err := load.write(b.Dir)
		if err != nil {
			return 0, err
		}
		usage, err := Measure(b.Command(program, "-i", "localhost,", "-c", "local", filepath.Join(dir, "site.yml")))
		if err != nil {
			return 0, err
		}
		costs[i] = usage.CPU
	}
	return costs[0] - costs[1], nil
}

// write makes a project in which every other task renders a template, as an operator's do: by the lookup.
func (w workload) write(parent string) (string, error) {
	var tasks, defaults strings.Builder
	for i := range w.tasks {
		if i%2 == 0 {
			fmt.Fprintf(&tasks, "- set_fact:\n    name_%d: \"{{ app | lower }}-{{ (size + %d) | string }}\"\n", i, i)
		} else {
			fmt.Fprintf(&tasks, "- set_fact:\n    object_%d: \"{{ lookup('template', 'config.yaml.j2') | from_yaml }}\"\n", i)
		}
	}
	if w.items > 0 {
		fmt.Fprintf(&tasks,
			"- set_fact:\n    last: \"{{ app }}-{{ item }}\"\n  loop: \"{{ range(%d) | list }}\"\n  when: item >= 0\n", w.items)
	}
	defaults.WriteString("app: Shop\nsize: 3\nlabels: {tier: web, owner: \"{{ app }}\"}\n")
	for i := range w.variables {
		fmt.Fprintf(&defaults, "setting_%d: value-%d\n", i, i)
	}
	template := "kind: ConfigMap\nmetadata:\n  name: '{{ name_0 }}'\n  labels:\n{% for key, text in labels.items() %}\n    {{ key }}: '{{ text }}'\n{% endfor %}\ndata:\n"
	var lines strings.Builder
	for i := range w.lines {
		lines.WriteString("  key" + strconv.Itoa(i) + ": '{{ setting_" + strconv.Itoa(i%20) + " | default(\"none\") }}'\n")
	}
	dir, err := os.MkdirTemp(parent, "")
	for name, text := range map[string]string{
		"site.yml":                            "- hosts: localhost\n  gather_facts: false\n  roles: [main]\n",
		"roles/main/tasks/main.yml":           tasks.String(),
		"roles/main/defaults/main.yml":        defaults.String(),
		"roles/main/templates/config.yaml.j2": template + lines.String(),
	} {
		if err == nil {
			err = os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755)
		}
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644)
		}
	}
	return dir, err
}
