package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reeve/reeve/internal/ansible/module/process"
	"github.com/reeve/reeve/internal/check"
	"github.com/reeve/reeve/internal/cli/console"
	"github.com/reeve/reeve/internal/compare"
	"github.com/reeve/reeve/internal/suite/scenario"
	"github.com/reeve/reeve/internal/term"
)

type compareFlags struct {
	localFlags
	app         App
	comparison  compare.Comparison
	reeve       string
	noScenarios bool
	// measure is the kubeconfig of a comparison that has started this process to measure reeve alone.
	measure string
}

func newCompare(app App) *cobra.Command {
	f := &compareFlags{app: app}
	cmd := &cobra.Command{
		Use:   "compare [DIR]",
		Short: "Run an operator with Ansible and with reeve, and show what differs",
		Long: `Run an operator's samples and scenarios with ansible-playbook and with reeve, each
on a fresh embedded cluster. Show the objects that differ, what reeve rewrites
when it takes over from Ansible, and the cost of a reconcile with each.

It needs ansible-playbook, with the collections that the role uses.`,
		Example: `  reeve compare
  reeve compare -f production.yaml --preload secrets.yaml --stubs stubs.yaml`,
		Args: cobra.MaximumNArgs(1),
		RunE: f.run,
	}
	flags := cmd.Flags()
	f.addTo(flags)
	flags.StringVar(&f.comparison.Keep, "keep", "", "keep logs and objects in this `folder`, and reuse Ansible's from it")
	flags.IntVar(&f.comparison.Rounds, "rounds", 3,
		"the most times that Ansible runs each resource; with 1, no cost is measured")
	flags.BoolVar(&f.noScenarios, "no-scenarios", false, "compare the samples alone")
	flags.StringVar(&f.reeve, "reeve", "", "the reeve `binary` whose cost is measured (default this one)")
	flags.StringVar(&f.measure, "measure", "", "")
	flags.Lookup("measure").Hidden = true
	return cmd
}

func (f *compareFlags) run(cmd *cobra.Command, args []string) error {
	if err := f.load(cmd, args); err != nil {
		return console.Usage(err)
	}
	if f.measure != "" {
		return f.printCost(cmd)
	}
	scripts, err := f.prepare(cmd)
	if err != nil {
		return console.Usage(err)
	}
	c := &f.comparison
	if c.Keep == "" {
		if c.Keep, err = os.MkdirTemp("", "reeve-compare-"); err != nil {
			return err
		}
		defer os.RemoveAll(c.Keep)
	} else if err := os.MkdirAll(c.Keep, 0o700); err != nil {
		return console.Usage(err)
	}
	report := compareReport{out: cmd.OutOrStdout(), style: term.StyleFor(cmd.OutOrStdout())}
	samples, err := c.Samples(cmd.Context())
	if err != nil {
		return err
	}
	report.add("samples", samples)
	for i, script := range scripts {
		result, err := c.Scenario(cmd.Context(), i+1, script)
		if err != nil {
			return fmt.Errorf("scenario %q: %w", script.Name, err)
		}
		report.add(fmt.Sprintf("scenario %q", script.Name), result)
	}
	return report.finish(samples.Ansible, samples.Reeve)
}

func (f *compareFlags) load(cmd *cobra.Command, args []string) (err error) {
	c := &f.comparison
	if c.Options, err = f.resolve(cmd, args); err != nil {
		return err
	}
	if f.measure != "" {
		f.sources.Files, f.sources.Preload = nil, nil // They are on the cluster, and stdin has been read.
	}
	if c.Inputs, err = f.sources.Read(); err != nil {
		return err
	}
	if c.Operator, err = c.Inputs.Project.Load(); err != nil {
		return err
	}
	c.AnsibleArgs, err = process.Split(f.role.AnsibleArgs())
	return err
}

// prepare finds the scenarios, and says what the role will call.
func (f *compareFlags) prepare(cmd *cobra.Command) (scripts []scenario.Script, err error) {
	c, style := &f.comparison, term.StyleFor(cmd.ErrOrStderr())
	if c.Rounds < 1 {
		return nil, errors.New("--rounds must be 1 or more")
	}
	if _, err := exec.LookPath("ansible-playbook"); err != nil {
		return nil, errors.New("ansible-playbook is not on PATH: install ansible-core and the role's collections")
	}
	c.Start, c.Measure = f.starter(f.app), f.measureInChild
	c.Progress = func(step string) { cmd.PrintErrln(style.Dim("· " + term.Printable(step))) }
	calls, err := check.DescribeCalls(c.Inputs.Project)
	for _, note := range append(f.notes, calls) {
		if note != "" {
			cmd.PrintErrln(style.Yellow("!"), indented(note, "  "))
		}
	}
	if err != nil || f.noScenarios {
		return nil, err
	}
	return scenario.Scripts(f.sources.Project)
}

// measureInChild runs this command again, as the process whose CPU time is reeve's and not the cluster's.
func (f *compareFlags) measureInChild(ctx context.Context, kubeconfig string) (cost compare.Cost, err error) {
	f.comparison.Progress("measuring reeve")
	self, err := os.Executable()
	if err != nil {
		return cost, err
	}
	args := append([]string{"compare", "--measure", kubeconfig}, os.Args[2:]...)
	output, err := exec.CommandContext(ctx, cmp.Or(f.reeve, self), args...).Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		return cost, fmt.Errorf("measuring: %s", failed.Stderr)
	} else if err != nil {
		return cost, err
	}
	return cost, json.Unmarshal(output, &cost)
}

func (f *compareFlags) printCost(cmd *cobra.Command) error {
	config, _, err := (&console.ClusterFlags{Kubeconfig: f.measure}).Config()
	if err != nil {
		return err
	}
	cost, err := f.comparison.Cost(cmd.Context(), config)
	if err != nil {
		return err
	}
	return json.NewEncoder(cmd.OutOrStdout()).Encode(cost)
}

// compareReport prints results as they come, and sums them up.
type compareReport struct {
	out                                    io.Writer
	style                                  term.Style
	objects, random, differences, rewrites int
}

func (r *compareReport) add(title string, result *compare.Result) {
	r.objects, r.random = r.objects+result.Objects, r.random+result.Random
	r.differences, r.rewrites = r.differences+len(result.Differences), r.rewrites+len(result.Rewrites)
	fmt.Fprintln(r.out, r.style.Bold(term.Printable(title)))
	r.list(result.Differences, "", "both leave the same "+countOf(result.Objects, "object"))
	switch {
	case result.TookOver:
		r.list(result.Rewrites, "takeover", "takeover: reeve rewrites nothing that Ansible left")
	case result.Reused != "":
		fmt.Fprintf(r.out, "  - no takeover, as Ansible's objects are from %s\n", result.Reused)
	default:
		fmt.Fprintln(r.out, "  - no takeover, as Ansible's last run failed")
	}
}

func (r *compareReport) list(differences []compare.Difference, step, ifNone string) {
	if len(differences) == 0 {
		fmt.Fprintln(r.out, " ", r.style.Green("✓"), ifNone)
	}
	for _, d := range differences {
		where := strings.TrimPrefix(cmp.Or(step, d.Step)+": "+strings.TrimSpace(d.Object+" "+d.Field), ": ")
		if d.Task != "" {
			where += ", written by " + d.Task
		}
		fmt.Fprintln(r.out, " ", r.style.Red("✗"), term.Printable(where))
		const margin = "               "
		fmt.Fprintf(r.out, "      Ansible: %s\n      reeve:   %s\n", indented(d.Ansible, margin), indented(d.Reeve, margin))
	}
}

func (r *compareReport) finish(ansible, reeve compare.Cost) error {
	fmt.Fprintf(r.out, "\nobjects: %d, random values: %d, differences: %d, rewritten at takeover: %d\n",
		r.objects, r.random, r.differences, r.rewrites)
	cost := func(name string, theirs, ours time.Duration) {
		if ours > 0 {
			fmt.Fprintf(r.out, "%s of a settled reconcile: Ansible %s, reeve %s, ratio %.0f\n",
				name, theirs.Round(time.Millisecond), ours.Round(time.Microsecond), float64(theirs)/float64(ours))
		}
	}
	cost("CPU", ansible.CPU, reeve.CPU)
	cost("Time", ansible.Wall, reeve.Wall)
	if r.differences+r.rewrites > 0 {
		return console.ErrReported
	}
	return nil
}

// indented makes each line printable, and puts a margin before all but the first.
func indented(text, margin string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = term.Printable(line)
	}
	return strings.Join(lines, "\n"+margin)
}
