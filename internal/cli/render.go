package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reeve/reeve/internal/cli/console"
	"github.com/reeve/reeve/internal/harness/outside"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/preview"
	"github.com/reeve/reeve/internal/project"
	"github.com/reeve/reeve/internal/term"
)

type renderFlags struct {
	projectFlags
	files, preload []string
	stubs          string
}

func newRender() *cobra.Command {
	var f renderFlags
	cmd := &cobra.Command{
		Use:     "render [DIR] [-f RESOURCE]",
		Short:   "Print the objects that the role would create, with no cluster",
		Example: "  reeve render -f config/samples/app.yaml --preload secret.yaml",
		Args:    cobra.MaximumNArgs(1),
		RunE:    f.run,
	}
	f.addTo(cmd.Flags())
	cmd.Flags().StringArrayVarP(&f.files, "filename", "f", nil,
		"a file of resources, whose other objects exist already (default the samples)")
	cmd.Flags().StringArrayVar(&f.preload, "preload", nil, "a file or folder of objects that exist already")
	cmd.Flags().StringVar(&f.stubs, "stubs", "", previewStubsUsage)
	return cmd
}

func (f *renderFlags) run(cmd *cobra.Command, args []string) error {
	operator, err := project.Load(f.location(args))
	if err != nil {
		return console.Usage(err)
	}
	printPodNotes(cmd, operator)
	objects := slices.Concat(operator.Samples, operator.Inputs)
	if len(f.files) > 0 {
		if objects, err = manifest.Read(f.files, cmd.InOrStdin()); err != nil {
			return console.Usage(err)
		}
	}
	resources, existing, err := preview.Split(operator, objects)
	if err != nil {
		return console.Usage(err)
	}
	preloaded, err := manifest.Read(f.preload, cmd.InOrStdin())
	if err != nil {
		return console.Usage(err)
	}
	renderer := preview.Renderer{Operator: operator, Existing: slices.Concat(existing, preloaded)}
	if renderer.Stubs, err = outside.ReadFile(f.stubs); err != nil {
		return console.Usage(err)
	}
	var heldBack []string
	var output []map[string]any
	var outcome error
	for _, resource := range resources {
		rendered, err := renderer.Render(cmd.Context(), resource)
		if err != nil {
			return console.Usage(err)
		}
		output, heldBack = append(output, rendered.Objects...), append(heldBack, rendered.HeldBack...)
		if !reportPreview(cmd, rendered.Report) {
			outcome = console.ErrReported
		}
	}
	if err := manifest.Write(cmd.OutOrStdout(), output...); err != nil {
		return err
	}
	cmd.PrintErr(describeHeldBack("output", heldBack))
	return outcome
}

// printPodNotes says where a preview will differ from what is shipped.
func printPodNotes(cmd *cobra.Command, operator *project.Operator) {
	notes := operator.Pod.Notes
	if operator.BuildErr != nil {
		notes = slices.Concat(operator.Notes, notes)
	}
	reportPreview(cmd, preview.Report{Notes: notes})
}

const previewStubsUsage = "a `file` of canned replies to requests and programs, whose tasks are otherwise held back"

// describeHeldBack ends a preview that could not run some tasks.
func describeHeldBack(what string, tasks []string) string {
	var once []string
	for _, task := range tasks {
		if !slices.Contains(once, term.Printable(task)) {
			once = append(once, term.Printable(task))
		}
	}
	if len(once) == 0 {
		return ""
	}
	return fmt.Sprintf("The %s is incomplete, as these were held back (see --stubs):\n  %s\n",
		what, strings.Join(once, "\n  "))
}

// reportPreview prints a preview's notes and failure, and reports whether it succeeded.
func reportPreview(cmd *cobra.Command, report preview.Report) bool {
	style, about := term.StyleFor(cmd.ErrOrStderr()), ""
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
