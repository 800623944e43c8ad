package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/reeve/reeve/internal/apply"
	"github.com/reeve/reeve/internal/cli/console"
	"github.com/reeve/reeve/internal/fetch"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/patch"
	"github.com/reeve/reeve/internal/term"
)

type patchFlags struct {
	values, patches, settings []string
	target, namespace         string
	diff, apply, wait, force  bool
	timeout                   time.Duration
	maxSize                   resource.QuantityValue
	cluster                   console.ClusterFlags
}

func newPatch() *cobra.Command {
	f := patchFlags{
		maxSize: resource.QuantityValue{Quantity: *resource.NewQuantity(fetch.DefaultMaxBytes, resource.BinarySI)},
	}
	cmd := &cobra.Command{
		Use:   "patch SOURCE...",
		Short: "Change manifests that have no chart, and print, compare or install them",
		Long: `Change manifests that have no chart, and print, compare or install them.

A SOURCE is a file, a folder, a kustomization's folder or git URL, a file's URL
or "-". A URL that ends in #sha256=HEX is checked and cached, and then works
offline.

A values file maps Kind/name or Kind/namespace/name (globs allowed) to a strategic
merge, in which a key that ends in + appends and null deletes. A key that matches
no object is an error, unless its merge has "$optional: true".

Patches are applied first, then values files, then settings, each in order.`,
		Example: `  reeve patch vendor.yaml --values values.yaml --diff
  reeve patch vendor.yaml --patch ops.json --target DaemonSet/speaker
  reeve patch overlays/prod --set Deployment/web:spec.replicas=3 --apply --wait`,
		Args: cobra.MinimumNArgs(1),
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.StringArrayVarP(&f.values, "values", "f", nil, "values `file`; later ones win")
	flags.StringArrayVarP(&f.patches, "patch", "p", nil,
		"`file` of strategic merges, a JSON patch, or entries with target, patch and optional")
	flags.StringVar(&f.target, "target", "", "the `Kind/name` that the --patch files are for")
	flags.StringArrayVar(&f.settings, "set", nil, "one field, as `Kind/name:path=value`; += appends")
	flags.BoolVar(&f.diff, "diff", false, "print only what changed")
	flags.BoolVar(&f.apply, "apply", false, "install the objects with server-side apply")
	flags.BoolVar(&f.wait, "wait", false, "with --apply, wait until the objects are ready")
	flags.BoolVar(&f.force, "force-conflicts", true,
		"with --apply, take over fields that another manager set, with a warning")
	flags.StringVarP(&f.namespace, "namespace", "n", "", "with --apply, the namespace of objects that name none")
	flags.DurationVar(&f.timeout, "timeout", 0, fmt.Sprintf(
		"limit on each download (default %v) and on --apply (default %v)", fetch.DefaultTimeout, apply.DefaultTimeout))
	flags.Var(&f.maxSize, "max-size", "limit on the bytes of each download")
	f.cluster.AddTo(flags)
	return cmd
}

func (f *patchFlags) run(cmd *cobra.Command, sources []string) error {
	if err := f.check(sources); err != nil {
		return err
	}
	collectLessOften()
	edits, err := f.edits(cmd.InOrStdin())
	if err != nil {
		return console.Usage(err)
	}
	warn := func(message string) {
		cmd.PrintErrln(term.StyleFor(cmd.ErrOrStderr()).Yellow("warning:"), message)
	}
	loader := patch.Loader{
		Fetch: fetch.Client{Timeout: f.timeout, MaxBytes: f.maxSize.Value()}, Stdin: cmd.InOrStdin(), Warn: warn,
	}
	if dir, ok := patch.Kustomization(sources[0]); ok && len(sources) == 1 && len(edits) == 0 && !f.diff && !f.apply {
		built, err := loader.Build(cmd.Context(), dir)
		return printBytes(cmd, built, console.Usage(err))
	}
	objects, err := loader.Load(cmd.Context(), sources)
	if err != nil {
		return console.Usage(err)
	}
	results, err := patch.Patcher{Warn: warn}.Results(objects, edits)
	if err != nil {
		return err
	}
	if f.diff {
		text, err := patch.Diff(objects, results)
		if err := printBytes(cmd, colourDiff(term.StyleFor(cmd.OutOrStdout()), text), err); err != nil || !f.apply {
			return err
		}
	}
	if f.apply {
		return f.install(cmd, patch.Surviving(results), warn)
	}
	text, err := patch.Marshal(patch.Surviving(results))
	return printBytes(cmd, text, err)
}

func (f *patchFlags) check(sources []string) error {
	inputs := slices.Concat(sources, f.values, f.patches)
	first := slices.Index(inputs, manifest.Stdin)
	switch {
	case first >= 0 && slices.Contains(inputs[first+1:], manifest.Stdin):
		return console.Usagef(`only one input can be "-"`)
	case !f.apply && (f.wait || f.namespace != ""):
		return console.Usagef("--wait and --namespace need --apply")
	case f.target != "" && len(f.patches) == 0:
		return console.Usagef("--target needs --patch")
	case f.timeout < 0 || f.maxSize.Value() <= 0:
		return console.Usagef("--timeout and --max-size must be positive")
	}
	return nil
}

func (f *patchFlags) edits(stdin io.Reader) ([]patch.Edit, error) {
	edits, err := patch.ReadPatches(f.patches, f.target, stdin)
	if err != nil {
		return nil, err
	}
	values, err := patch.ReadValues(f.values, stdin)
	if err != nil {
		return nil, err
	}
	edits = append(edits, values...)
	for _, setting := range f.settings {
		edit, err := patch.ParseSetting(setting)
		if err != nil {
			return nil, err
		}
		edits = append(edits, edit)
	}
	return edits, nil
}

func (f *patchFlags) install(cmd *cobra.Command, objects []patch.Object, warn func(string)) error {
	config, namespace, err := f.cluster.Config()
	if err != nil {
		return err
	}
	applier, err := apply.New(config, warn)
	if err != nil {
		return err
	}
	applier.Namespace = cmp.Or(f.namespace, namespace)
	return applier.ServerSide(cmd.Context(), objects, apply.Options{
		Force: f.force, Wait: f.wait, Timeout: f.timeout,
		Report: func(object, outcome string) { fmt.Fprintln(cmd.OutOrStdout(), object, outcome) },
	})
}

// printBytes prints a whole result or, with an error, none of it.
func printBytes(cmd *cobra.Command, text []byte, err error) error {
	if err == nil {
		_, err = cmd.OutOrStdout().Write(text)
	}
	return err
}

func colourDiff(style term.Style, diff []byte) []byte {
	var coloured []byte
	for line := range strings.Lines(string(diff)) {
		line = strings.TrimSuffix(line, "\n")
		switch {
		case strings.HasPrefix(line, "--- "), strings.HasPrefix(line, "+++ "):
			line = style.Bold(line)
		case strings.HasPrefix(line, "-"):
			line = style.Red(line)
		case strings.HasPrefix(line, "+"):
			line = style.Green(line)
		}
		coloured = append(append(coloured, line...), '\n')
	}
	return coloured
}
