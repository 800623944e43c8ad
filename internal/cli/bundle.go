package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/spf13/cobra"

	"github.com/reeve/reeve/internal/cli/console"
	"github.com/reeve/reeve/internal/crd/diff"
	"github.com/reeve/reeve/internal/finding"
	"github.com/reeve/reeve/internal/project"
	"github.com/reeve/reeve/internal/release/bundle"
	"github.com/reeve/reeve/internal/release/image"
	"github.com/reeve/reeve/internal/spell"
)

type bundleFlags struct {
	manifestsFlags
	bundle                         bundle.Options
	output, previous, tag, archive string
	ignore                         []string
	push                           bool
}

func newBundle(app App) *cobra.Command {
	f := bundleFlags{manifestsFlags: manifestsFlags{app: app}}
	cmd := &cobra.Command{
		Use:   "bundle [DIR] --image REF --version V [--output DIR]",
		Short: "Write the operator's OLM bundle, and build its image",
		Long: `Write the bundle by which the Operator Lifecycle Manager and OperatorHub install the operator.

It starts from the project's own ClusterServiceVersion, and adds the Deployment
and RBAC of manifests, the CRDs and the samples. Nothing is written unless it
passes operator-framework's validators and breaks no CRD of the last bundle.`,
		Example: `  reeve bundle --image example.com/team/operator:v1.0.0 --version 1.0.0
  reeve bundle --image example.com/team/operator:v1.1.0 --version 1.1.0 \
    --previous example.com/team/bundle:v1.0.0 --tag example.com/team/bundle:v1.1.0 --push`,
		Args: cobra.MaximumNArgs(1),
		RunE: f.run,
	}
	flags, o := cmd.Flags(), &f.bundle
	f.addTo(flags)
	flags.StringVar(&o.Image, "image", "", "the operator's image, by tag or digest")
	flags.StringVar(&o.Version, "version", "", "the release's semantic version")
	flags.StringVarP(&f.output, "output", "o", "bundle", "the `folder` to write")
	flags.StringVar(&o.Package, "package", "", "the package's name (default that of the last bundle, or the base)")
	flags.StringVar(&o.Base, "base-csv", "", "the `file` to start from (default that in config/manifests/bases)")
	flags.StringSliceVar(&o.Channels, "channels", nil, "the release's channels (default the last bundle's, or stable)")
	flags.StringVar(&o.DefaultChannel, "default-channel", "", "the package's default channel")
	flags.StringVar(&o.Replaces, "replaces", "", "the release before, by version or name (default that of --previous)")
	flags.StringVar(&f.previous, "previous", "", "that release's `bundle`: a folder, an image or a tar of one")
	flags.StringSliceVar(&f.ignore, "ignore", nil, "accept a breaking change: a `CODE` of crd diff, or CODE:FIELD")
	flags.StringVarP(&f.tag, "tag", "t", "", "also build the bundle's image, under this name")
	flags.BoolVar(&f.push, "push", false, "push that image")
	flags.StringVar(&f.archive, "archive", "", "the tar `file` of that image (default NAME-TAG.tar, unless --push)")
	flags.StringArrayVar(&f.values, "values", nil, "a `file` of changes to the Deployment and RBAC, as for manifests")
	f.addRuleFlags(flags)
	_ = errors.Join(cmd.MarkFlagRequired("image"), cmd.MarkFlagRequired("version")) // They are declared.
	return cmd
}

func (f *bundleFlags) run(cmd *cobra.Command, args []string) error {
	tag, err := f.readInputs(cmd)
	if err != nil {
		return console.Usage(err)
	}
	operator, err := project.Load(f.location(args))
	if err != nil {
		return console.Usage(err)
	}
	draft, err := bundle.Start(operator, f.bundle)
	if err != nil {
		return console.Usage(err)
	}
	f.install.Name, f.install.ForOLM = draft.Package, true
	objects, err := f.build(cmd, operator, f.location(args))
	if err != nil {
		return err
	}
	files, err := draft.Finish(objects)
	if err != nil {
		return err
	}
	if err := f.check(cmd, files, draft); err != nil {
		return err
	}
	cmd.PrintErrln("writing " + f.output)
	if err := files.Write(f.output, f.bundle.Existing); err != nil || f.tag == "" {
		return err
	}
	built, err := files.Image(cmd.Context())
	if err != nil {
		return err
	}
	return deliver(cmd, built, tag, f.archive, f.push)
}

func (f *bundleFlags) readInputs(cmd *cobra.Command) (tag name.Tag, err error) {
	f.install.Image, f.bundle.Note = f.bundle.Image, notesTo(cmd)
	if err := f.install.Check(); err != nil {
		return tag, err
	}
	for _, pattern := range f.ignore {
		code, _, _ := strings.Cut(pattern, ":")
		if !slices.Contains(diff.Codes(), code) {
			return tag, fmt.Errorf("--ignore: there is no code %q%s", code, spell.Hint(code, diff.Codes()))
		}
	}
	if f.bundle.Existing, err = bundle.ReadOutput(f.output); err != nil {
		return tag, fmt.Errorf("--output: %w", err)
	}
	if f.previous != "" {
		if f.bundle.Previous, err = bundle.Read(cmd.Context(), f.previous); err != nil {
			return tag, fmt.Errorf("--previous: %w", err)
		}
	}
	switch {
	case f.tag != "":
		return image.ParseTag(f.tag)
	case f.push || f.archive != "":
		return tag, errors.New("--push and --archive need --tag, the name of the bundle's image")
	}
	return tag, nil
}

func (f *bundleFlags) check(cmd *cobra.Command, files bundle.Files, draft *bundle.Draft) error {
	note := notesTo(cmd)
	warnings, err := files.Validate()
	for _, warning := range warnings {
		note(warning)
	}
	if err != nil && draft.Base != "" {
		err = fmt.Errorf("%w\nThe ClusterServiceVersion starts from %s", err, draft.Base)
	}
	if err != nil {
		return fmt.Errorf("operator-framework's validators refuse the bundle:\n%w", err)
	}
	if draft.Previous == nil {
		return nil
	}
	changes, err := files.ChangesSince(draft.Previous)
	if err != nil {
		return console.Usage(err)
	}
	for _, change := range changes {
		place := strings.TrimSpace(change.CRD + " " + change.Field)
		message := fmt.Sprintf("%s: %s: %s [%s]", place, change.Class, change.Message, change.Code)
		if change.Severity == finding.Error && !change.SilencedBy(f.ignore) {
			err = errors.Join(err, errors.New(message))
		} else if change.Severity != finding.Info {
			note(message)
		}
	}
	if err != nil {
		return fmt.Errorf("the release would break the users of %s:\n%w\n"+
			"Undo the change, or accept it with --ignore CODE:FIELD", cmp.Or(f.previous, f.output), err)
	}
	return nil
}
