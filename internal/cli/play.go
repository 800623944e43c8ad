package cli

import (
	"io"
	"os"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/reeve/reeve/internal/ansible/engine"
	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/py/pyyaml"
	"github.com/reeve/reeve/internal/cli/console"
	"github.com/reeve/reeve/internal/playbook"
	"github.com/reeve/reeve/internal/term"
)

type playFlags struct {
	play.Options
	cluster   console.ClusterFlags
	extraVars []string
	output    string
}

func newPlay() *cobra.Command {
	var f playFlags
	cmd := &cobra.Command{
		Use:   "play [flags] PLAYBOOK",
		Short: "Run a localhost playbook once",
		Long: `Run a playbook once on localhost, as ansible-playbook would, with no Python.

PLAYBOOK is a file, or - for stdin. ansible.cfg and the ANSIBLE_* variables are
read as Ansible reads them. A cluster is contacted only if a task needs one.`,
		Example: `  reeve play site.yml -e size=3 -e @vars.yml
  reeve play site.yml --check --diff
  reeve play site.yml -o json`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	flags := cmd.Flags()
	flags.StringArrayVarP(&f.extraVars, "extra-vars", "e", nil, "`K=V`, JSON, or @FILE (repeatable)")
	flags.BoolVarP(&f.Check, "check", "C", false, "change nothing, and say what would change")
	flags.BoolVarP(&f.Diff, "diff", "D", false, "show what changes in files and objects")
	flags.StringSliceVarP(&f.Tags, "tags", "t", nil, "run only the tasks with these tags")
	flags.StringSliceVar(&f.SkipTags, "skip-tags", nil, "skip the tasks with these tags")
	flags.CountVarP(&f.Verbosity, "verbose", "v", "print every result, and raise the level for debug (repeatable)")
	flags.StringVarP(&f.output, "output", "o", "text", "text or json")
	f.cluster.AddTo(flags)
	return cmd
}

func (f *playFlags) run(cmd *cobra.Command, path string) error {
	request, err := f.request(cmd)
	if err != nil {
		return console.Usage(err)
	}
	settings, err := play.LoadSettings(".")
	if err != nil {
		return console.Usage(err)
	}
	var source []byte
	if path == "-" {
		path = "<stdin>"
		source, err = io.ReadAll(cmd.InOrStdin())
	} else {
		source, err = os.ReadFile(path)
	}
	if err != nil {
		return console.Usage(err)
	}
	request.Plan = engine.New(settings).PlaybookText(path, source)
	result, err := playbook.Run(cmd.Context(), request)
	if err != nil || !result.Failed() {
		return err
	}
	if _, err := pyyaml.Parse(path, source); err != nil {
		return &console.ExitError{Status: 2}
	}
	return console.ErrReported
}

func (f *playFlags) request(cmd *cobra.Command) (request playbook.Request, err error) {
	out := cmd.OutOrStdout()
	request = playbook.Request{Options: f.Options, Warnings: cmd.ErrOrStderr(), Cluster: func() (*rest.Config, error) {
		config, _, err := f.cluster.Config()
		return config, err
	}}
	switch f.output {
	case "text":
		request.Options.FullResults = f.Verbosity > 0
		request.Reporter = &playbook.Text{
			Out: out, Errors: cmd.ErrOrStderr(), Style: term.StyleFor(out), Verbose: f.Verbosity > 0,
		}
	case "json":
		request.Reporter = &playbook.JSON{Out: out}
	default:
		return request, console.Usagef("--output must be text or json, not %q", f.output)
	}
	if f.cluster.Kubeconfig != "" {
		request.Environment = []string{"KUBECONFIG=" + f.cluster.Kubeconfig}
	}
	request.Options.ExtraVars, err = playbook.ExtraVars(f.extraVars, cmd.InOrStdin())
	return request, err
}
