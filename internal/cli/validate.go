package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reeve/reeve/internal/cli/console"
	"github.com/reeve/reeve/internal/cluster/openshift"
	"github.com/reeve/reeve/internal/finding"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/profile"
	"github.com/reeve/reeve/internal/term"
	"github.com/reeve/reeve/internal/validate"
)

type validateFlags struct {
	validate.Options
	subresource, level, output string
	quiet                      bool
	profile                    profile.Profile
	excluded                   []string
}

func newValidate(app App) *cobra.Command {
	f := validateFlags{Options: validate.Options{NewServer: app.NewServer}}
	cmd := &cobra.Command{
		Use:   "validate [flags] PATH...",
		Short: "Give the API server's verdict on objects, offline",
		Long: `Give the API server's verdict on objects, and show what it would store.

A PATH is a file, a folder or - for stdin. In a folder, kustomizations are built
as kustomize and Flux build them. CRDs, namespaces and admission policies among
the inputs bear on the other objects. No cluster is contacted, and no other host
unless a flag names it.

Flags can be kept in .reeve.yaml at the top of a repository, under "validate".`,
		Example: `  reeve validate .
  reeve validate --old main -o github .
  reeve validate --crd config/crd config/samples
  helm template chart --include-crds | reeve validate -`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			f.Paths, f.Stdin = args, cmd.InOrStdin()
			if err := f.resolve(cmd.Flags()); err != nil {
				return console.Usage(err)
			}
			return f.run(cmd)
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&f.CRDs, "crd", nil, "file, folder or URL with CRDs, at `PATH` (repeatable)")
	flags.StringArrayVar(&f.SchemaLocations, "schema-location", nil,
		"kubeconform's `TEMPLATE` of a path or URL, for JSON Schemas of kinds that have no CRD (repeatable)")
	flags.StringArrayVar(&f.excluded, "exclude", nil, "leave out the files and folders that match `GLOB` (repeatable)")
	flags.StringSliceVar(&f.SkipKinds, "skip-kind", nil, "skip a `KIND`, or KIND.GROUP (repeatable)")
	flags.BoolVar(&f.RemoteBases, "remote-bases", false, "fetch what kustomizations name by URL")
	f.profile.AddTo(flags)
	flags.StringVar(&f.Old, "old", "",
		"`FILE` with the stored objects, or a git revision: inputs of the same name are checked as updates")
	flags.StringVar(&f.subresource, "subresource", "", "with --old, check a write to this subresource: status")
	flags.StringVar(&f.level, "validate", "strict", "what an unknown or repeated field does: strict, warn or ignore")
	flags.StringVarP(&f.output, "output", "o", "text",
		"text, json, junit, sarif, github, or yaml for what would be stored")
	flags.StringVarP(&f.Namespace, "namespace", "n", metav1.NamespaceDefault, "namespace of the objects that name none")
	flags.BoolVar(&f.SkipBuiltin, "skip-builtin", false, "skip Kubernetes' own kinds")
	flags.BoolVar(&f.IgnoreMissingSchemas, "ignore-missing-schemas", false, "skip kinds that have no CRD")
	flags.BoolVarP(&f.quiet, "quiet", "q", false, "in text, show only rejections and warnings")
	return cmd
}

func (f *validateFlags) resolve(flags *pflag.FlagSet) error {
	for _, pattern := range f.excluded {
		if err := f.Exclude.Add("", pattern); err != nil {
			return fmt.Errorf("--exclude: %w", err)
		}
	}
	settings := findSettings(f.Paths[0])
	if settings != "" {
		if err := f.readSettings(settings, flags); err != nil {
			return err
		}
	}
	if f.profile == profile.OpenShift {
		f.ProfileCRDs = openshift.CRDs()
	}
	f.OmitStored = f.output != "json" && f.output != "yaml"
	f.Status = f.subresource == "status"
	f.Fields = map[string]string{
		"strict": metav1.FieldValidationStrict, "warn": metav1.FieldValidationWarn,
		"ignore": metav1.FieldValidationIgnore,
		"true":   metav1.FieldValidationStrict, "false": metav1.FieldValidationIgnore, // kubectl's other spellings
	}[f.level]
	isFile := func(path string) bool { return path != manifest.Stdin }
	fromStdin := slices.DeleteFunc(slices.Concat(f.Paths, f.CRDs, []string{f.Old}), isFile)
	switch {
	case f.Fields == "":
		return fmt.Errorf("--validate must be strict, warn or ignore, not %q", f.level)
	case !slices.Contains([]string{"text", "json", "yaml", "junit", "sarif", "github"}, f.output):
		return fmt.Errorf("--output must be text, json, yaml, junit, sarif or github, not %q", f.output)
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
	progress := term.NewProgress(cmd.ErrOrStderr())
	defer progress.Stop()
	f.Progress = progress.Set
	run, err := validate.Prepare(cmd.Context(), f.Options)
	if err != nil {
		return console.Usage(err)
	}
	defer func() { err = errors.Join(err, run.Close()) }()

	out := progress.Above(cmd.OutOrStdout())
	buffer := bufio.NewWriterSize(out, 64<<10)
	if !term.IsTerminal(cmd.OutOrStdout()) {
		out = buffer
	}
	summary, err := run.Report(cmd.Context(), f.reporter(cmd, out, progress.Above(cmd.ErrOrStderr())))
	err = errors.Join(err, buffer.Flush())
	switch {
	case err != nil:
		return err
	case summary.Unreadable > 0:
		return &console.ExitError{Status: 2}
	case run.OldUnused():
		return console.Usagef("no update was checked: no input has the kind, namespace and name of an object in %s",
			f.Old)
	case summary.Rejected > 0:
		return console.ErrReported
	case summary.Accepted == 0:
		return errors.New("nothing was checked: the input has no objects, or all were skipped")
	}
	return nil
}

func (f *validateFlags) reporter(cmd *cobra.Command, out, log io.Writer) validate.Reporter {
	beside := validate.Text(log, term.StyleFor(cmd.ErrOrStderr()), true)
	write := finding.CIFormats[f.output]
	if write != nil {
		return validate.Findings(out, write, beside)
	}
	switch f.output {
	case "json":
		return validate.JSON(out)
	case "junit":
		return validate.JUnit(out)
	case "yaml":
		return validate.YAML(out, beside)
	}
	return validate.Text(out, term.StyleFor(cmd.OutOrStdout()), f.quiet)
}
