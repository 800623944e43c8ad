package cli

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reeve/reeve/internal/cli/console"
	"github.com/reeve/reeve/internal/crd/definition"
	"github.com/reeve/reeve/internal/crd/edit"
	"github.com/reeve/reeve/internal/crd/immutable"
	"github.com/reeve/reeve/internal/crd/upgrade"
	"github.com/reeve/reeve/internal/manifest"
)

type crdImmutable struct {
	options  immutable.Options
	as, name string
	write    bool
}

func newCRDImmutable() *cobra.Command {
	var c crdImmutable
	cmd := &cobra.Command{
		Use:   "immutable FILE FIELD...",
		Short: "Keep fields from changing, by CEL rules or an admission policy",
		Long: "A FIELD is a path such as spec.vhost, spec.queues[*].durable or spec.labels[\"a.io/b\"].\n" +
			"The rules also refuse removing the field or a parent, by which `self == oldSelf` alone is bypassed.",
		Args: cobra.MinimumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			err := c.run(cmd, args[0], args[1:])
			if _, wrongField := errors.AsType[immutable.FieldError](err); wrongField {
				return console.Usage(err)
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&c.as, "as", "cel",
		"cel (the CRD with rules), policy (a ValidatingAdmissionPolicy and its binding) or markers (for kubebuilder)")
	flags.BoolVar(&c.options.SetOnce, "set-once", false, "let a field that is not set be set")
	flags.BoolVar(&c.options.AllowRemoval, "allow-removal", false,
		"let the items under [*] be removed, though one can then come back changed")
	flags.StringVar(&c.name, "name", "", "the CRD's name or kind, when the file has several")
	flags.BoolVarP(&c.write, "write", "w", false, "edit the file in place")
	return cmd
}

func (c *crdImmutable) run(cmd *cobra.Command, path string, fields []string) error {
	if !slices.Contains([]string{"cel", "policy", "markers"}, c.as) {
		return console.Usagef("--as is cel, policy or markers, not %q", c.as)
	}
	if c.write && c.as != "cel" {
		return console.Usagef("--write edits the CRD, which --as %s leaves alone", c.as)
	}
	file, err := readCRDFile(cmd, path, c.write)
	if err != nil {
		return err
	}
	crd, err := c.choose(file, fields)
	if err != nil {
		return console.Usage(err)
	}
	if c.as == "policy" {
		objects, notes, err := immutable.Policy(crd, fields, c.options)
		if err != nil {
			return err
		}
		printCaveats(cmd, notes)
		return manifest.Write(cmd.OutOrStdout(), objects...)
	}
	result, err := immutable.Protect(cmd.Context(), crd, fields, c.options)
	if err != nil {
		return err
	}
	printCaveats(cmd, result.Notes)
	if c.as == "markers" {
		_, err := io.WriteString(cmd.OutOrStdout(), immutable.Markers(result.Rules))
		return err
	}
	text, err := edit.Rewrite(file.name, file.text, func(object manifest.Object) (edit.Change, error) {
		if object.Line != crd.Source.Line || object.Name() != crd.Name {
			return edit.Change{}, nil
		}
		return edit.Change{Content: result.Content}, nil
	})
	if err != nil {
		return err
	}
	return file.deliver(cmd, text, c.write)
}

func printCaveats(cmd *cobra.Command, notes []string) {
	for _, note := range notes {
		cmd.PrintErrln("warning:", note)
	}
}

// choose returns the CRD that --name names, or the only one, or the only one with the fields.
func (c *crdImmutable) choose(file crdFile, fields []string) (*definition.Definition, error) {
	var names []string
	var named []*definition.Definition
	for _, object := range file.crds {
		names = append(names, object.Name())
		if c.name != "" && c.name != object.Name() && !strings.EqualFold(c.name, object.Text("spec", "names", "kind")) {
			continue
		}
		if c.as == "cel" && object.APIVersion() == definition.V1beta1 {
			return nil, object.Errorf("apiVersion",
				"a v1beta1 CRD cannot hold rules: run `reeve crd upgrade --write` first")
		}
		crd, err := upgrade.Decode(object)
		if err != nil {
			return nil, err
		}
		named = append(named, crd)
	}
	if len(named) > 1 {
		named = slices.DeleteFunc(named, func(crd *definition.Definition) bool { return !immutable.Has(crd, fields) })
	}
	if len(named) != 1 {
		return nil, errors.New(file.name + ": choose a CRD with --name: " + strings.Join(names, ", "))
	}
	return named[0], nil
}
