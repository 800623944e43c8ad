// Command reeve runs Ansible operators natively and serves the authors of CRDs.
package main

import (
	"os"

	"github.com/spf13/pflag"

	"github.com/reeve/reeve/cmd/reeve/internal/quickstart"
	"github.com/reeve/reeve/internal/cli"
	"github.com/reeve/reeve/internal/cli/console"
	"github.com/reeve/reeve/internal/cluster/controlplane"
	"github.com/reeve/reeve/internal/cluster/controlplane/dryrun"
	"github.com/reeve/reeve/internal/reaper"
)

func main() {
	quickstart.Done()
	// The servers declare global flags, which cobra would add to every command.
	pflag.CommandLine = pflag.NewFlagSet("reeve", pflag.ContinueOnError)
	root := cli.App{StartCluster: controlplane.Start, NewServer: dryrun.New}.Command()
	os.Exit(reaper.Run(func() int { return console.Main(root) }))
}
