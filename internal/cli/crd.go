package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reeve/reeve/internal/cli/console"
	"github.com/reeve/reeve/internal/crd/definition"
	"github.com/reeve/reeve/internal/crd/edit"
	"github.com/reeve/reeve/internal/finding"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/spell"
)

func init() { commands = append(commands, newCRD) }

func newCRD(App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "crd",
		Short: "Lint, compare, upgrade and document CRDs, and make fields immutable",
		Args:  cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return cmd.Help()
			}
			return console.Usagef("unknown command %q for crd%s", args[0], spell.Hint(args[0], []string{"lint", "diff", "upgrade", "immutable", "docs"}))
		},
	}
	cmd.AddCommand(newCRDLint(), newCRDDiff(), newCRDUpgrade(), newCRDImmutable(), newCRDDocs())
	return cmd
}

func noCRDIn(paths ...string) error {
	return console.Usagef("%s: no CustomResourceDefinition found", strings.Join(paths, ", "))
}

// crdReport is the flags and the output that lint and diff share.
type crdReport struct {
	output string
	ignore []string
}

func (r *crdReport) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&r.output, "output", "o", "text", "text or json")
	cmd.Flags().StringSliceVar(&r.ignore, "ignore", nil, "silence a `CODE`, or CODE:FIELD for one field and all below it")
}

func (r *crdReport) checkFlags(codes []string) error {
	if r.output != "text" && r.output != "json" {
		return console.Usagef("--output is text or json, not %q", r.output)
	}
	for _, pattern := range r.ignore {
		if code, _, _ := strings.Cut(pattern, ":"); !slices.Contains(codes, code) {
			return console.Usagef("--ignore: there is no code %q%s", code, spell.Hint(code, codes))
		}
	}
	return nil
}

// print writes the findings, and returns the error that sets the exit status.
func (r *crdReport) print(w io.Writer, findings []definition.Finding, summary string) error {
	var err error
	if r.output == "json" {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		err = encoder.Encode(map[string][]definition.Finding{"findings": append([]definition.Finding{}, findings...)})
	} else {
		style := console.StyleFor(w)
		paint := map[finding.Severity]func(string) string{finding.Error: style.Red, finding.Warning: style.Yellow, finding.Info: style.Green}
		var text bytes.Buffer
		for _, f := range findings {
			word := string(f.Severity)
			if f.Class != "" {
				word = f.Class
			}
			f.Severity = finding.Severity(paint[f.Severity](word))
			fmt.Fprintln(&text, f.String())
		}
		fmt.Fprintln(&text, summary)
		_, err = text.WriteTo(w)
	}
	if err == nil && countSeverity(findings, finding.Error) > 0 {
		return console.ErrReported
	}
	return err
}

func countSeverity(findings []definition.Finding, severity finding.Severity) (count int) {
	for _, f := range findings {
		if f.Severity == severity {
			count++
		}
	}
	return count
}

func countOf(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", count, noun)
}

// crdFile is a file that a command rewrites or prints.
type crdFile struct {
	name string
	text []byte
	crds []manifest.Object
}

func readCRDFile(cmd *cobra.Command, name string, write bool) (crdFile, error) {
	const largest = 128 << 20
	file, input := crdFile{name: name}, cmd.InOrStdin()
	if name == manifest.Stdin && write {
		return file, console.Usagef("--write needs a file, not standard input")
	}
	if name != manifest.Stdin {
		opened, err := os.Open(name)
		if err != nil {
			return file, console.Usage(err)
		}
		defer opened.Close()
		input = opened
	}
	var err error
	if file.text, err = io.ReadAll(io.LimitReader(input, largest+1)); err != nil {
		return file, console.Usage(err)
	}
	if len(file.text) > largest {
		return file, console.Usagef("%s: the file is larger than %d MiB", name, largest>>20)
	}
	objects, err := manifest.Parse(name, file.text)
	if err != nil {
		return file, console.Usage(err)
	}
	if file.crds = slices.DeleteFunc(objects, func(o manifest.Object) bool { return !definition.Is(o) }); len(file.crds) == 0 {
		return file, noCRDIn(name)
	}
	return file, nil
}

// deliver prints the new text, or with write puts it in the file's place.
func (f crdFile) deliver(cmd *cobra.Command, text []byte, write bool) error {
	switch {
	case !write:
		_, err := cmd.OutOrStdout().Write(text)
		return err
	case bytes.Equal(text, f.text):
		cmd.PrintErrf("%s: unchanged\n", f.name)
		return nil
	}
	if err := edit.Replace(f.name, text); err != nil {
		return err
	}
	cmd.PrintErrf("%s: written\n", f.name)
	return nil
}
