package cli

import (
	"github.com/spf13/cobra"

	"github.com/reeve/reeve/internal/crd/definition"
	"github.com/reeve/reeve/internal/crd/edit"
	"github.com/reeve/reeve/internal/crd/lint"
	"github.com/reeve/reeve/internal/crd/upgrade"
	"github.com/reeve/reeve/internal/manifest"
)

func newCRDUpgrade() *cobra.Command {
	var write bool
	cmd := &cobra.Command{
		Use:   "upgrade FILE",
		Short: "Turn a v1beta1 CRD into a v1 one that behaves the same",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			file, err := readCRDFile(cmd, args[0], write)
			if err != nil {
				return err
			}
			var notes []string
			text, err := edit.Rewrite(file.name, file.text, func(object manifest.Object) (edit.Change, error) {
				if !definition.Is(object) {
					return edit.Change{}, nil
				}
				result := upgrade.ToV1(object.Content)
				object.Content = result.Content
				if len(result.Notes) == 0 {
					result.Notes = []string{"nothing to upgrade"}
				}
				for _, note := range result.Notes {
					notes = append(notes, object.Name()+": "+note)
				}
				return edit.Change{
					Content: result.Content, Moves: result.Moves,
				}, lint.Installable(cmd.Context(), object)
			})
			if err != nil {
				return err
			}
			for _, note := range notes {
				cmd.PrintErrln(note)
			}
			return file.deliver(cmd, text, write)
		},
	}
	cmd.Flags().BoolVarP(&write, "write", "w", false, "edit the file in place")
	return cmd
}
