// Package cli is the reeve command line: a file for each command, which turns
// flags into a call and its result into a report.
package cli

import (
	"github.com/spf13/cobra"

	"github.com/reeve/reeve/internal/cli/console"
	"github.com/reeve/reeve/internal/cli/run"
	"github.com/reeve/reeve/internal/cluster/embedded"
	"github.com/reeve/reeve/internal/crd/admission"
	"github.com/reeve/reeve/internal/kubeversion"
)

// App holds what cmd/reeve links and hands to the commands.
type App struct {
	StartCluster embedded.Starter
	// NewServer judges built-in kinds without a cluster.
	NewServer func(admission.Cluster) admission.Server
}

// Command returns the whole command tree.
func (app App) Command() *cobra.Command {
	root := &cobra.Command{
		Use:   "reeve",
		Short: "Run Ansible operators natively, and check, test and ship their CRDs",
	}
	root.AddCommand(
		newBuild(),
		newBundle(app),
		newCheck(),
		withKubernetesVersion(newCompare(app)),
		newCRD(),
		withKubernetesVersion(newDev(app)),
		newInit(),
		newInspect(),
		newKubectl(),
		newManifests(app),
		newPatch(),
		newPause(),
		newPlan(),
		newPlay(),
		newRender(),
		newRerun(),
		newResume(),
		run.Command(),
		withKubernetesVersion(newTest(app)),
		withKubernetesVersion(newValidate(app)),
		console.VersionCommand(),
	)
	return root
}

// withKubernetesVersion adds a flag that the command itself need not read, since it holds for the whole process.
func withKubernetesVersion(command *cobra.Command) *cobra.Command {
	kubeversion.AddFlag(command.Flags())
	return command
}
