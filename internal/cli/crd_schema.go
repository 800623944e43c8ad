package cli

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/reeve/reeve/internal/cli/console"
	"github.com/reeve/reeve/internal/crd/definition"
	"github.com/reeve/reeve/internal/crd/editor"
	"github.com/reeve/reeve/internal/crd/upgrade"
	"github.com/reeve/reeve/internal/manifest"
)

func newCRDSchema() *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:     "schema FILE... --output DIR",
		Short:   "Write JSON Schemas with which an editor checks a CRD's resources",
		Long:    "Write a JSON Schema for each served version, as DIR/GROUP/kind_version.json.",
		Example: "  reeve crd schema config/crd --output .schemas",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			if output == "" {
				return console.Usagef("--output must name a folder")
			}
			files, err := schemaFiles(cmd, paths)
			if err != nil {
				return err
			}
			for _, file := range files {
				path := filepath.Join(output, file.Path)
				if err := os.MkdirAll(filepath.Dir(path), fs.ModePerm); err != nil {
					return err
				}
				if err := os.WriteFile(path, file.Text, 0o666); err != nil {
					return err
				}
				fmt.Fprintln(cmd.OutOrStdout(), path)
			}
			return nil
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "the `DIR` to write to")
	return cmd
}

func schemaFiles(cmd *cobra.Command, paths []string) (all []editor.File, err error) {
	crds, err := definition.Each(manifest.Documents(paths, cmd.InOrStdin()), paths, upgrade.Decode)
	if err != nil {
		return nil, console.Usage(err)
	}
	if len(crds) == 0 {
		return nil, noCRDIn(paths...)
	}
	texts, origins := map[string]string{}, map[string]string{}
	for _, crd := range crds {
		files, err := editor.Files(crd)
		if err != nil {
			return nil, console.Usage(err)
		}
		for _, file := range files {
			if earlier, taken := texts[file.Path]; !taken {
				all, texts[file.Path], origins[file.Path] = append(all, file), string(file.Text), crd.Source.File
			} else if earlier != string(file.Text) {
				return nil, console.Usage(crd.Source.Errorf("", "%s differs from the one in %s", crd.Name,
					origins[file.Path]))
			}
		}
	}
	return all, nil
}
