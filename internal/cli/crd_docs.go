package cli

import (
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reeve/reeve/internal/cli/console"
	"github.com/reeve/reeve/internal/crd/definition"
	"github.com/reeve/reeve/internal/crd/docs"
	"github.com/reeve/reeve/internal/crd/upgrade"
	"github.com/reeve/reeve/internal/manifest"
)

func newCRDDocs() *cobra.Command {
	return &cobra.Command{
		Use:   "docs FILE...",
		Short: "Print a CRD's reference as Markdown",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			crds, err := definition.Each(manifest.Documents(paths, cmd.InOrStdin()), paths, upgrade.Decode)
			if err != nil {
				return console.Usage(err)
			}
			if len(crds) == 0 {
				return noCRDIn(paths...)
			}
			pages := make([]string, len(crds))
			for i, crd := range crds {
				pages[i] = docs.Markdown(crd)
			}
			_, err = io.WriteString(cmd.OutOrStdout(), strings.Join(pages, "\n"))
			return err
		},
	}
}
