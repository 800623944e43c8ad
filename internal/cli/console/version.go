package console

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/reeve/reeve/internal/version"
)

// VersionCommand prints the build's version.
func VersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "%s %s (commit %s, %s, %s/%s)\n",
				cmd.Root().Name(), version.Version(), version.Commit(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
			return err
		},
	}
}
