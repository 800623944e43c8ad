// Command reeve runs Ansible operators natively and serves the authors of CRDs.
package main

import (
	"os"

	"github.com/spf13/pflag"

	"github.com/reeve/reeve/cmd/reeve/internal/quickstart"
	"github.com/reeve/reeve/internal/cli"
	"github.com/reeve/reeve/internal/cli/console"
	"github.com/reeve/reeve/internal/devcluster"
)

func main() {
	quickstart.Done()
	// The servers declare global flags, which cobra would add to every command.
	pflag.CommandLine = pflag.NewFlagSet("reeve", pflag.ContinueOnError)
	os.Exit(console.Main(cli.App{StartCluster: devcluster.Start}.Command()))
}
