package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/reeve/reeve/internal/cli/console"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/preview"
)

func init() { commands = append(commands, newRender) }

type renderFlags struct {
	projectFlags
	files, preload []string
}

func newRender(App) *cobra.Command {
	var f renderFlags
	cmd := &cobra.Command{
		Use:     "render [DIR] -f RESOURCE",
		Short:   "Print the objects that the role would create, with no cluster",
		Example: "  reeve render -f config/samples/app.yaml --preload secret.yaml",
		Args:    cobra.MaximumNArgs(1),
		RunE:    f.run,
	}
	f.addTo(cmd.Flags())
	cmd.Flags().StringArrayVarP(&f.files, "filename", "f", nil, "a file of resources, whose other objects exist already (default the samples)")
	cmd.Flags().StringArrayVar(&f.preload, "preload", nil, "a file or folder of objects that exist already")
	return cmd
}

func (f *renderFlags) run(cmd *cobra.Command, args []string) error {
	operator, err := preview.Open(f.location(args))
	if err != nil {
		return console.Usage(err)
	}
	objects := slices.Concat(operator.Samples, operator.Inputs)
	if len(f.files) > 0 {
		if objects, err = manifest.Read(f.files, cmd.InOrStdin()); err != nil {
			return console.Usage(err)
		}
	}
	resources, existing, err := operator.Split(objects)
	if err != nil {
		return console.Usage(err)
	}
	preloaded, err := manifest.Read(f.preload, cmd.InOrStdin())
	if err != nil {
		return console.Usage(err)
	}
	var output []map[string]any
	var outcome error
	for _, resource := range resources {
		rendered, err := operator.Render(cmd.Context(), resource, slices.Concat(existing, preloaded))
		if err != nil {
			return console.Usage(err)
		}
		if output = append(output, rendered.Objects...); !reportPreview(cmd, rendered.Report) {
			outcome = console.ErrReported
		}
	}
	if err := manifest.Write(cmd.OutOrStdout(), output...); err != nil {
		return err
	}
	return outcome
}

// reportPreview prints a preview's notes and failure, and reports whether it succeeded.
func reportPreview(cmd *cobra.Command, report preview.Report) bool {
	style, about := console.StyleFor(cmd.ErrOrStderr()), ""
	if report.Resource.Resource != nil {
		about = report.Resource.String() + ": "
	}
	for _, note := range report.Notes {
		fmt.Fprintln(cmd.ErrOrStderr(), style.Yellow("note: ")+about+note)
	}
	if report.Failure != "" {
		fmt.Fprintln(cmd.ErrOrStderr(), style.Red("failed: ")+about+report.Failure)
	}
	return report.Failure == ""
}
