// Command reeve-operator is `reeve run` alone: the small binary that goes in an image.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/reeve/reeve/internal/cli/console"
	"github.com/reeve/reeve/internal/cli/run"
	"github.com/reeve/reeve/internal/reaper"
)

func main() {
	root := &cobra.Command{Use: "reeve-operator", Short: "Run an Ansible operator natively"}
	root.CompletionOptions.DisableDefaultCmd = true
	root.AddCommand(run.Command(), console.VersionCommand())
	os.Exit(reaper.Run(func() int { return console.Main(root) }))
}
