// Command reeve runs Ansible operators natively and serves the authors of CRDs.
package main

import (
	"os"

	"github.com/reeve/reeve/internal/cli"
	"github.com/reeve/reeve/internal/cli/console"
)

func main() {
	os.Exit(console.Main(cli.App{}.Command()))
}
