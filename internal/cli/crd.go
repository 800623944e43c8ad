package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/reeve/reeve/internal/cli/console"
	"github.com/reeve/reeve/internal/spell"
)

func newCRD() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "crd",
		Short: "Lint, compare, upgrade and document CRDs, and make fields immutable",
		Args:  cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return cmd.Help()
			}
			return console.Usagef("unknown command %q for crd%s", args[0],
				spell.Hint(args[0], []string{"lint", "diff", "upgrade", "immutable", "docs", "schema"}))
		},
	}
	cmd.AddCommand(withKubernetesVersion(newCRDLint()), newCRDDiff(), newCRDUpgrade(), newCRDImmutable(), newCRDDocs(),
		newCRDSchema())
	return cmd
}

func noCRDIn(paths ...string) error {
	return console.Usagef("%s: no CustomResourceDefinition found", strings.Join(paths, ", "))
}
