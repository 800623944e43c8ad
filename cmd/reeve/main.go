// Command reeve runs Ansible operators natively and serves the authors of CRDs.
package main

import (
	"os"

	_ "github.com/reeve/reeve/cmd/reeve/internal/quickstart"
	"github.com/reeve/reeve/internal/cli"
	"github.com/reeve/reeve/internal/cli/console"
	"github.com/reeve/reeve/internal/devcluster"
)

func main() {
	os.Exit(console.Main(cli.App{StartCluster: devcluster.Start}.Command()))
}
