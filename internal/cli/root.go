// Package cli is the reeve command line: a file for each command, which turns
// flags into a call and its result into a report.
package cli

import (
	"github.com/spf13/cobra"

	"github.com/reeve/reeve/internal/cli/console"
	"github.com/reeve/reeve/internal/embedded"
)

// App holds what cmd/reeve links and hands to the commands.
type App struct {
	StartCluster embedded.Starter
}

// commands holds the constructor that each command's file registers.
var commands []func(App) *cobra.Command

// Command returns the whole command tree.
func (app App) Command() *cobra.Command {
	root := &cobra.Command{
		Use:   "reeve",
		Short: "Run Ansible operators natively, and check, test and ship their CRDs",
	}
	root.AddCommand(console.VersionCommand())
	for _, command := range commands {
		root.AddCommand(command(app))
	}
	return root
}
