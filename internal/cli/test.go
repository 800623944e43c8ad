package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"

	"github.com/spf13/cobra"

	"github.com/reeve/reeve/internal/cli/console"
	"github.com/reeve/reeve/internal/suite"
	"github.com/reeve/reeve/internal/suite/openshift"
	"github.com/reeve/reeve/internal/suite/scenario"
	"github.com/reeve/reeve/internal/suite/schema"
	"github.com/reeve/reeve/internal/term"
)

type testFlags struct {
	pattern, matrix, junit, reports string
	quiet, update, rbac             bool
	project                         projectFlags
}

func newTest(app App) *cobra.Command {
	var f testFlags
	cmd := &cobra.Command{
		Use:   "test [flags] [PATH...]",
		Short: "Run test suites",
		Long: `Run the test suites in files and folders, by default the working directory.

Schema suites say what the API server should make of an object, and run offline.
The suites of openshift/api run as they are.

Scenarios say what an operator should do, and run on one embedded cluster. So do
the checks that every sample of an operator gets, with or without a test file.`,
		Example: `  reeve test
  reeve test tests/schema.yaml --run 'tier|replicas' --junit report.xml`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				paths = []string{"."}
			}
			scenarios := scenario.New(scenario.Options{
				Start: f.project.starter(app), Project: f.project.location(nil), Update: f.update, RBAC: f.rbac,
				Reports: f.reports,
			})
			err := f.run(cmd, paths, scenarios)
			return cmp.Or(err, scenarios.Close())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.pattern, "run", "", "run only the cases whose name, or SUITE/NAME, matches `REGEX`")
	flags.StringVar(&f.matrix, "matrix", "", "write each case's verdict and rule to `FILE`, as JSON")
	flags.StringVar(&f.junit, "junit", "", "write the results to `FILE`, as JUnit XML")
	flags.StringVar(&f.reports, "reports", "", "save the page of each failed case in `DIR` (default the temporary one)")
	flags.BoolVarP(&f.quiet, "quiet", "q", false, "show only failures")
	flags.BoolVar(&f.update, "update", false, "write the golden files of scenarios instead of comparing with them")
	flags.BoolVar(&f.rbac, "rbac", true,
		"run an operator with only the permissions that manifests gives it; with --rbac=false it is an administrator")
	f.project.addTo(flags)
	return cmd
}

func (f *testFlags) run(cmd *cobra.Command, paths []string, scenarios *scenario.Runner) error {
	pattern, err := regexp.Compile(f.pattern)
	if err != nil {
		return console.Usagef("--run: %w", err)
	}
	progress := term.NewProgress(cmd.ErrOrStderr())
	defer progress.Stop()
	report := &suite.Report{
		Out: progress.Above(cmd.OutOrStdout()), Style: term.StyleFor(cmd.OutOrStdout()), Quiet: f.quiet,
	}

	suites, faults := scenarios.Discover(paths, schema.Format(), openshift.Format())
	for _, fault := range faults {
		report.AddFault(fault)
	}
	total, done := suite.Select(suites, pattern), 0
	progress.Set(fmt.Sprintf("ran 0 of %d cases", total))
	for results := range suite.Run(cmd.Context(), suites) {
		if err := cmd.Context().Err(); err != nil {
			return err
		}
		report.AddSuite(results)
		done += len(results)
		progress.Set(fmt.Sprintf("ran %d of %d cases", done, total))
	}
	for _, sentence := range scenarios.Ports() {
		fmt.Fprintln(report.Out, term.Printable(sentence))
	}
	err = errors.Join(report.Finish(), writeReport(f.matrix, report.WriteMatrix), writeReport(f.junit, report.WriteJUnit))
	switch {
	case err != nil || len(faults) > 0:
		return &console.ExitError{Status: 2, Err: err}
	case report.Failed > 0:
		return console.ErrReported
	case len(suites) == 0:
		return errors.New("nothing was tested: there is no suite in the given paths")
	case report.Passed == 0:
		return errors.New("nothing was tested: every case was skipped, or left out by --run")
	}
	return nil
}

// writeReport writes a file, if the user named one.
func writeReport(path string, write func(io.Writer) error) error {
	if path == "" {
		return nil
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}
