package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reeve/reeve/internal/cli/console"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/validate"
)

func init() { commands = append(commands, newValidate) }

type validateFlags struct {
	validate.Options
	subresource, level, output string
	quiet                      bool
}

func newValidate(app App) *cobra.Command {
	f := validateFlags{Options: validate.Options{StartCluster: app.StartCluster}}
	cmd := &cobra.Command{
		Use:   "validate [flags] PATH...",
		Short: "Give the API server's verdict on objects, offline",
		Long: `Give the API server's verdict on objects, and show what it would store.

A PATH is a file, a folder or - for stdin. CRDs come from --crd and from the
inputs. Built-in kinds get a dry run on an API server inside this process.
No cluster is contacted.`,
		Example: `  reeve validate --crd config/crd config/samples
  reeve validate --crd crd.yaml --old live.yaml changed.yaml
  helm template chart --include-crds | reeve validate -`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			f.Paths, f.Stdin = args, cmd.InOrStdin()
			if err := f.resolve(); err != nil {
				return console.Usage(err)
			}
			return f.run(cmd)
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&f.CRDs, "crd", nil, "file or folder with CRDs, at `PATH` (repeatable)")
	flags.StringVar(&f.Old, "old", "", "`FILE` with the stored objects: inputs of the same name are checked as updates")
	flags.StringVar(&f.subresource, "subresource", "", "with --old, check a write to this subresource: status")
	flags.StringVar(&f.level, "validate", "strict", "what an unknown or repeated field does: strict, warn or ignore")
	flags.StringVarP(&f.output, "output", "o", "text", "text, json, junit, or yaml for what would be stored")
	flags.StringVarP(&f.Namespace, "namespace", "n", metav1.NamespaceDefault, "namespace of the objects that name none")
	flags.BoolVar(&f.SkipBuiltin, "skip-builtin", false, "skip Kubernetes' own kinds, and start no API server")
	flags.BoolVar(&f.IgnoreMissingSchemas, "ignore-missing-schemas", false, "skip kinds that have no CRD")
	flags.BoolVarP(&f.quiet, "quiet", "q", false, "in text, show only rejections and warnings")
	return cmd
}

func (f *validateFlags) resolve() error {
	f.Status = f.subresource == "status"
	f.Fields = map[string]string{
		"strict": metav1.FieldValidationStrict, "warn": metav1.FieldValidationWarn, "ignore": metav1.FieldValidationIgnore,
		"true": metav1.FieldValidationStrict, "false": metav1.FieldValidationIgnore, // kubectl's other spellings
	}[f.level]
	fromStdin := slices.DeleteFunc(slices.Concat(f.Paths, f.CRDs, []string{f.Old}), func(path string) bool { return path != manifest.Stdin })
	switch {
	case f.Fields == "":
		return fmt.Errorf("--validate must be strict, warn or ignore, not %q", f.level)
	case !slices.Contains([]string{"text", "json", "yaml", "junit"}, f.output):
		return fmt.Errorf("--output must be text, json, yaml or junit, not %q", f.output)
	case f.subresource != "" && !f.Status:
		return fmt.Errorf("--subresource must be status, not %q", f.subresource)
	case f.Status && f.Old == "":
		return errors.New("--subresource needs --old: a status is written to a stored object")
	case len(fromStdin) > 1:
		return errors.New("only one path may be - (stdin)")
	}
	return nil
}

func (f *validateFlags) run(cmd *cobra.Command) (err error) {
	collectLessOften()
	progress := console.NewProgress(cmd.ErrOrStderr())
	defer progress.Stop()
	f.Progress = progress.Set
	run, err := validate.Prepare(f.Options)
	if err != nil {
		return console.Usage(err)
	}
	defer func() { err = errors.Join(err, run.Close()) }()

	out := progress.Above(cmd.OutOrStdout())
	buffer := bufio.NewWriterSize(out, 64<<10)
	if !console.IsTerminal(cmd.OutOrStdout()) {
		out = buffer
	}
	summary, err := run.Report(cmd.Context(), f.reporter(cmd, out, progress.Above(cmd.ErrOrStderr())))
	switch err = errors.Join(err, buffer.Flush()); {
	case err != nil:
		return err
	case summary.Unreadable > 0:
		return &console.ExitError{Status: 2}
	case run.OldUnused():
		return console.Usagef("no update was checked: no input has the kind, namespace and name of an object in %s", f.Old)
	case summary.Rejected > 0:
		return console.ErrReported
	case summary.Accepted == 0:
		return errors.New("nothing was checked: the input has no objects, or all were skipped")
	}
	return nil
}

func (f *validateFlags) reporter(cmd *cobra.Command, out, log io.Writer) validate.Reporter {
	switch f.output {
	case "json":
		return validate.JSON(out)
	case "junit":
		return validate.JUnit(out)
	case "yaml":
		return validate.YAML(out, validate.Text(log, console.StyleFor(cmd.ErrOrStderr()), true))
	}
	return validate.Text(out, console.StyleFor(cmd.OutOrStdout()), f.quiet)
}
