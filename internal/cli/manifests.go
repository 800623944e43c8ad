package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/reeve/reeve/internal/cli/console"
	"github.com/reeve/reeve/internal/harness/outside"
	"github.com/reeve/reeve/internal/operator/shard"
	"github.com/reeve/reeve/internal/patch"
	"github.com/reeve/reeve/internal/project"
	"github.com/reeve/reeve/internal/release/manifests"
	"github.com/reeve/reeve/internal/release/rbac"
	"github.com/reeve/reeve/internal/suite/scenario"
	"github.com/reeve/reeve/internal/term"
)

type manifestsFlags struct {
	projectFlags
	app         App
	install     manifests.Options
	values      []string
	stubs       string
	noScenarios bool
}

func newManifests(app App) *cobra.Command {
	f := manifestsFlags{app: app}
	cmd := &cobra.Command{
		Use:   "manifests [DIR] --image REF",
		Short: "Print all that installs the operator, with least-privilege RBAC",
		Long: `Print the namespace, CRDs, ServiceAccount, RBAC and Deployment that install the operator.

The rules come from the role's tasks, dry runs of the samples, what the scenarios
request, and DIR/` + rbac.ExtraFile + `. What could not be derived is said on stderr.`,
		Example: `  reeve manifests --image example.com/team/operator:v1 | kubectl apply -f -
  reeve manifests --image example.com/team/operator:v1 --namespace shop --single-namespace`,
		Args: cobra.MaximumNArgs(1),
		RunE: f.run,
	}
	flags, o := cmd.Flags(), &f.install
	f.addTo(flags)
	flags.StringVar(&o.Image, "image", "", "the operator's image, by tag or digest")
	flags.StringVar(&o.Name, "name", "", "the name of the Deployment and its account (default KIND-operator)")
	flags.StringVarP(&o.Namespace, "namespace", "n", "", "the namespace that the operator runs in (default NAME-system)")
	flags.BoolVar(&o.SingleNamespace, "single-namespace", false, "watch only that namespace")
	flags.BoolVar(&o.Monitoring, "monitoring", false, "add a Service for the metrics, a ServiceMonitor and alert rules")
	flags.IntVar(&o.Shards, "shards", 0, "share the resources between `N` Deployments")
	flags.StringVar(&o.Immutable, "immutable", "",
		"refuse edits of the watches' immutable fields, by a policy or a webhook")
	flags.StringVar(&o.CertDir, "webhook-cert-dir", "",
		"the `folder` of the webhook's tls.crt and tls.key, which are made if it has neither")
	flags.StringArrayVar(&f.values, "values", nil, "a `file` of changes to the objects, as for patch")
	f.addRuleFlags(flags)
	_ = cmd.MarkFlagRequired("image") // It fails only for a flag that is not declared.
	return cmd
}

// addRuleFlags adds those that say how the rules are derived.
func (f *manifestsFlags) addRuleFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&f.noScenarios, "no-scenarios", false, "start no cluster to see what the scenarios and samples request")
	flags.StringVar(&f.stubs, "stubs", "", "a `file` of canned replies, with which the samples can run to their end")
}

func (f *manifestsFlags) run(cmd *cobra.Command, args []string) error {
	if cmd.Flags().Changed("shards") && f.install.Shards == 0 {
		return console.Usagef("--shards is from 1 to %d, not 0", shard.Buckets)
	}
	if err := f.install.Check(); err != nil {
		return console.Usage(err)
	}
	operator, err := project.Load(f.location(args))
	if err != nil {
		return console.Usage(err)
	}
	objects, err := f.build(cmd, operator, f.location(args))
	if err != nil {
		return err
	}
	text, err := patch.Marshal(objects)
	return printBytes(cmd, text, err)
}

func notesTo(cmd *cobra.Command) func(message string) {
	return func(message string) { cmd.PrintErrln(term.StyleFor(cmd.ErrOrStderr()).Yellow("note:"), message) }
}

// build returns the objects that install the operator, as the values files change them.
func (f *manifestsFlags) build(
	cmd *cobra.Command, operator *project.Operator, at project.Location,
) ([]patch.Object, error) {
	edits, err := patch.ReadValues(f.values, cmd.InOrStdin())
	if err != nil {
		return nil, console.Usage(err)
	}
	derived, err := f.derive(cmd, operator, at)
	if err != nil {
		return nil, console.Usage(err)
	}
	f.install.NamedCRDs = f.crds
	set, err := manifests.Build(operator, derived.Rules, f.install)
	if err != nil {
		return nil, console.Usage(err)
	}
	note := notesTo(cmd)
	for _, message := range slices.Concat(operator.Notes, operator.Pod.Notes, derived.Stopped, derived.Notes, set.Notes) {
		note(message)
	}
	return patch.Patcher{Warn: note}.Apply(set.Objects, edits)
}

func (f *manifestsFlags) derive(
	cmd *cobra.Command, operator *project.Operator, at project.Location,
) (*rbac.Derived, error) {
	stubs, err := outside.ReadFile(f.stubs)
	if err != nil {
		return nil, err
	}
	derived, err := rbac.Derive(cmd.Context(), operator, stubs)
	if err != nil || f.noScenarios {
		return derived, err
	}
	progress := term.NewProgress(cmd.ErrOrStderr())
	defer progress.Stop()
	starting := func() { progress.Set("running the scenarios, to see what they request") }
	options := scenario.Options{Start: f.starter(f.app), Project: at, Stubs: stubs}
	_, err = scenario.AddRequested(cmd.Context(), derived, options, starting)
	if err != nil {
		return nil, fmt.Errorf("%w\nThe scenarios could not be run: mend that, or pass --no-scenarios", err)
	}
	return derived, nil
}
