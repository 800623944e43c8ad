package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/reeve/reeve/internal/cli/console"
	"github.com/reeve/reeve/internal/inspect"
)

func newPause() *cobra.Command {
	return newControl("pause", "is paused", (*inspect.Control).Pause,
		"Keep the operator from running a resource, its finalizer included")
}

func newResume() *cobra.Command {
	return newControl("resume", "is resumed", (*inspect.Control).Resume, "Let a paused resource run again")
}

func newRerun() *cobra.Command {
	return newControl("rerun", "has begun a new run", (*inspect.Control).Rerun,
		"Stop a resource's run, if one is under way, and start another")
}

func newControl(verb, effect string, act func(*inspect.Control, context.Context) error, short string) *cobra.Command {
	var cluster console.ClusterFlags
	var namespace string
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   verb + " KIND/NAME",
		Short: short,
		Args:  cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			name, err := inspect.ParseName(args)
			if err != nil {
				return console.Usage(err)
			}
			if name.Name == "" {
				return console.Usagef("%s needs KIND/NAME, and %q has no name", verb, name.Kind)
			}
			config, contextNamespace, err := devOrConfigured(cluster, cmd.ErrOrStderr())
			if err != nil {
				return err
			}
			name.Namespace = cmp.Or(namespace, contextNamespace)
			control, err := inspect.NewControl(cmd.Context(), config, name)
			if err != nil {
				return err
			}
			control.Timeout = timeout
			if err := act(control, cmd.Context()); err != nil {
				return err
			}
			switch {
			case timeout == 0:
				effect = "is annotated"
			case verb == "rerun" && control.Paused():
				effect = "has no run under way, and starts none until it is resumed"
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), control.Ref, effect)
			return err
		},
	}
	cluster.AddTo(cmd.Flags())
	cmd.Flags().StringVarP(&namespace, "namespace", "n", "", "the resource's namespace (default the context's)")
	cmd.Flags().DurationVar(&timeout, "timeout", time.Minute, "how long to wait for the operator; 0s does not wait")
	return cmd
}
