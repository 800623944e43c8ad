package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/reeve/reeve/internal/cli/console"
	"github.com/reeve/reeve/internal/inspect"
	"github.com/reeve/reeve/internal/inspect/history"
	"github.com/reeve/reeve/internal/inspect/page"
	"github.com/reeve/reeve/internal/record"
)

type inspectFlags struct {
	cluster                         console.ClusterFlags
	address, operatorNamespace, pod string
	namespace, runID, output        string
	all, verbose, web               bool

	// open sets these. config is nil with --address.
	source           history.Source
	config           *rest.Config
	contextNamespace string
}

func newInspect() *cobra.Command {
	var f inspectFlags
	cmd := &cobra.Command{
		Use:   "inspect [KIND/NAME]",
		Short: "Show a resource's runs, or the resources that fail, wait or spin",
		Long: `Show why each run of a resource began, and what its tasks did. With no name,
list the resources that fail, wait, spin or are paused.

On a cluster, inspect finds the operator's Pod by its Lease, and port-forwards
to it. Without a kubeconfig it prefers a running dev cluster.`,
		Example: `  reeve inspect
  reeve inspect website/shop -n team
  reeve inspect website/shop -o html >report.html
  reeve inspect --web`,
		Args: cobra.MaximumNArgs(2),
		RunE: f.run,
	}
	flags := cmd.Flags()
	f.cluster.AddTo(flags)
	flags.StringVarP(&f.namespace, "namespace", "n", "", "the resources' namespace (default all)")
	flags.StringVar(&f.runID, "run", "", "show the run with this ID (default the newest)")
	flags.BoolVarP(&f.all, "all", "A", false, "list the resources that are ready too")
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "show skipped tasks, every loop item and every request")
	flags.StringVarP(&f.output, "output", "o", "text", "text, json, or html for a page in one file")
	flags.BoolVar(&f.web, "web", false, "serve a live page on loopback, and print its URL")
	flags.StringVar(&f.address, "address", "", "ask the operator at this HOST:PORT, and no cluster")
	flags.StringVar(&f.operatorNamespace, "operator-namespace", "", "look for the operator only in this namespace")
	flags.StringVar(&f.pod, "pod", "", "the operator's Pod, if it holds no Lease")
	cmd.MarkFlagsMutuallyExclusive("web", "output")
	cmd.MarkFlagsMutuallyExclusive("address", "pod")
	return cmd
}

func (f *inspectFlags) run(cmd *cobra.Command, args []string) error {
	name, err := inspect.ParseName(args)
	if err != nil {
		return console.Usage(err)
	}
	if !slices.Contains([]string{"text", "json", "html"}, f.output) {
		return console.Usagef("--output is %q, and must be text, json or html", f.output)
	}
	name.Namespace = f.namespace
	if err := f.open(cmd.ErrOrStderr()); err != nil {
		return err
	}
	resources, err := f.source.Resources(cmd.Context())
	if err != nil {
		return err
	}
	// Only the server knows a kind's short names and its true plural.
	if name.Kind != "" && f.config != nil && len(inspect.Name{Kind: name.Kind}.Select(resources)) == 0 {
		mapping, err := name.Mapping(f.config)
		if err != nil {
			return err
		}
		name.Kind = mapping.GroupVersionKind.GroupKind().String()
	}
	query := history.Query{Run: f.runID}
	if name.Name != "" {
		if query.Resource, err = name.One(resources, f.contextNamespace); err != nil {
			return err
		}
	}
	switch {
	case f.web:
		return f.serve(cmd, query.Resource)
	case query != history.Query{}:
		return f.showRuns(cmd, query)
	}
	return f.showResources(cmd, name.Select(resources))
}

func (f *inspectFlags) open(notes io.Writer) (err error) {
	if f.address != "" {
		f.source, f.contextNamespace = inspect.At(f.address), "default"
		return nil
	}
	if f.config, f.contextNamespace, err = devOrConfigured(f.cluster, notes); err != nil {
		return err
	}
	var onDev bool
	f.source, onDev = inspect.OnDev(f.config)
	if onDev && f.pod == "" && f.operatorNamespace == "" {
		return nil
	}
	cluster := &inspect.Cluster{Config: f.config, Namespace: f.operatorNamespace, Pod: f.pod}
	if f.pod != "" && cluster.Namespace == "" {
		cluster.Namespace = f.contextNamespace
	}
	cluster.Warn = func(err error) { fmt.Fprintln(notes, "reeve: some resources may be missing:", err) }
	f.source = cluster
	return nil
}

// devOrConfigured finds the cluster that the user has named, or else a running dev cluster, or else kubectl's.
func devOrConfigured(flags console.ClusterFlags, notes io.Writer) (*rest.Config, string, error) {
	if flags != (console.ClusterFlags{}) || os.Getenv("KUBECONFIG") != "" {
		return flags.Config()
	}
	if chosen, found := devCluster(notes); found {
		flags.Kubeconfig = chosen.Kubeconfig
		fmt.Fprintln(notes, "reeve: using the dev cluster for", chosen.Project)
	}
	return flags.Config()
}

func (f *inspectFlags) serve(cmd *cobra.Command, open record.Ref) error {
	url, stop, err := page.Serve(f.source, open)
	if err != nil {
		return err
	}
	defer stop()
	fmt.Fprintln(cmd.OutOrStdout(), url)
	fmt.Fprintln(cmd.ErrOrStderr(), "Open that in a browser. Ctrl-C stops the page.")
	<-cmd.Context().Done()
	return nil
}

func (f *inspectFlags) showRuns(cmd *cobra.Command, query history.Query) error {
	answer, err := f.source.Runs(cmd.Context(), query)
	switch {
	case errors.Is(err, history.ErrNotFound) && query.Run != "":
		return fmt.Errorf("no run %s is kept: it was folded into a repeat, or newer runs took its place", query.Run)
	case err != nil:
		return err
	case f.output == "json":
		return writeJSON(cmd.OutOrStdout(), answer)
	case f.output == "html":
		return page.Write(cmd.Context(), cmd.OutOrStdout(), f.source, []history.Resource{answer.Resource}, query.Run)
	}
	inspect.NewText(cmd.OutOrStdout(), f.verbose).Runs(answer)
	return nil
}

func (f *inspectFlags) showResources(cmd *cobra.Command, resources []history.Resource) error {
	shown := slices.DeleteFunc(slices.Clone(resources), func(r history.Resource) bool {
		return !f.all && !r.State.NeedsAttention()
	})
	switch f.output {
	case "json":
		return writeJSON(cmd.OutOrStdout(), map[string][]history.Resource{"resources": shown})
	case "html":
		return page.Write(cmd.Context(), cmd.OutOrStdout(), f.source, resources, "")
	}
	inspect.NewText(cmd.OutOrStdout(), f.verbose).Resources(shown, resources)
	return nil
}
