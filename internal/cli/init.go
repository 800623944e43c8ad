package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/reeve/reeve/internal/ansible/module/process"
	"github.com/reeve/reeve/internal/cli/console"
	"github.com/reeve/reeve/internal/scaffold"
)

func newInit() *cobra.Command {
	var apiVersion, kind, plural, operatorType string
	cmd := &cobra.Command{
		Use:     "init DIR --api-version GROUP/VERSION --kind KIND",
		Aliases: []string{"new"},
		Short:   "Write a new operator, or add a kind to one",
		Example: "  reeve init memcached-operator --api-version cache.example.com/v1 --kind Memcached",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if operatorType != "ansible" {
				return console.Usagef("--type is %q, and reeve runs only Ansible operators", operatorType)
			}
			api, err := scaffold.NewAPI(apiVersion, kind, plural)
			if err != nil {
				return console.Usage(err)
			}
			steps, err := scaffold.Write(args[0], api)
			for _, step := range steps {
				fmt.Fprintln(cmd.OutOrStdout(), step)
			}
			if err == nil {
				fmt.Fprintf(cmd.ErrOrStderr(), "Try it: reeve dev %s\n", process.Quote(args[0]))
			}
			return err
		},
	}
	cmd.Flags().StringVar(&apiVersion, "api-version", "", "the kind's group and version, such as cache.example.com/v1")
	cmd.Flags().StringVar(&kind, "kind", "", "the kind, such as Memcached")
	cmd.Flags().StringVar(&plural, "plural", "", "the kind's plural in lower case (default made from the kind)")
	cmd.Flags().StringVar(&operatorType, "type", "ansible", "only ansible, as operator-sdk had it")
	return cmd
}
