package cli

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/spf13/cobra"

	"github.com/reeve/reeve/internal/check"
	"github.com/reeve/reeve/internal/cli/console"
	"github.com/reeve/reeve/internal/finding"
	"github.com/reeve/reeve/internal/operator/runner"
	"github.com/reeve/reeve/internal/project"
	"github.com/reeve/reeve/internal/release/image"
	"github.com/reeve/reeve/internal/watches"
)

func init() { commands = append(commands, newBuild) }

type buildFlags struct {
	project                      projectFlags
	tag, output, base            string
	push                         bool
	platforms, binaries, include []string
}

func newBuild(App) *cobra.Command {
	var f buildFlags
	cmd := &cobra.Command{
		Use:   "build [DIR] --tag REF [--output FILE | --push]",
		Short: "Build the operator's OCI image, without Docker",
		Long: `Build the operator's OCI image, without Docker, and print its digest.

The image holds the static reeve-operator, CA certificates and the operator's
files, with ansible-operator's paths, user and entrypoint. The same inputs give
the same digest. An operator that needs Python or a program needs a --base too.`,
		Example: `  reeve build --tag example.com/team/operator:v1 --output operator.tar
  reeve build --tag example.com/team/operator:v1 --platform linux/amd64,linux/arm64 --push`,
		Args: cobra.MaximumNArgs(1),
		RunE: f.run,
	}
	flags := cmd.Flags()
	f.project.addTo(flags)
	flags.StringVarP(&f.tag, "tag", "t", "", "the image's name, such as example.com/team/operator:v1")
	flags.StringVarP(&f.output, "output", "o", "", "the tar `file` to write, or - (default NAME-TAG.tar, unless --push)")
	flags.BoolVar(&f.push, "push", false, "push to the registry, with Docker's credentials")
	flags.StringVar(&f.base, "base", "", "the `image` to build on: a reference, a tar file, or scratch")
	flags.StringSliceVar(&f.platforms, "platform", nil, "linux/amd64, linux/arm64 or both (default those of --operator-binary, else this machine's)")
	flags.StringArrayVar(&f.binaries, "operator-binary", nil, "a reeve-operator `file` for Linux (default one beside reeve, else one built with Go)")
	flags.StringArrayVar(&f.include, "include", nil, "a further `path` in DIR to copy into the image")
	_ = cmd.MarkFlagRequired("tag") // It fails only for a flag that is not declared.
	return cmd
}

func (f *buildFlags) run(cmd *cobra.Command, args []string) error {
	tag, err := image.ParseTag(f.tag)
	if err != nil {
		return console.Usage(err)
	}
	archs, err := image.ParsePlatforms(f.platforms)
	if err != nil {
		return console.Usage(err)
	}
	if _, err := os.Stat(filepath.Dir(f.output)); err != nil {
		return console.Usagef("--output: %w", err)
	}
	options := image.Options{Base: f.base, Log: func(message string) { cmd.PrintErrln(message) }}
	if err := f.readOperator(args, &options); err != nil {
		return err
	}
	if options.Binaries, err = image.Binaries(cmd.Context(), archs, f.binaries, options.Log); err != nil {
		return console.Usage(err)
	}
	built, err := image.Build(cmd.Context(), options)
	if err != nil {
		return err
	}
	return f.deliver(cmd, built, tag, options.Log)
}

func (f *buildFlags) readOperator(args []string, options *image.Options) error {
	operator, err := project.Open(f.project.location(args))
	if err != nil {
		return console.Usage(err)
	}
	if operator.WatchesFile == "" {
		return console.Usagef("%s has no watches.yaml: name the operator's directory", operator.Root)
	}
	program, err := runner.Load(operator.Root, operator.WatchesFile)
	if err != nil {
		return console.Usage(err)
	}
	report, err := check.Operator(operator)
	if err != nil {
		return console.Usage(err)
	}
	needs := report.Needs
	for _, fault := range report.Findings {
		if fault.Severity == finding.Error {
			options.Log(fmt.Sprintf("warning: %s:%d: %s", fault.File, fault.Line, fault.Message))
		}
	}
	if len(needs.Outside) > 0 && f.base == "" {
		var reasons strings.Builder
		for _, need := range needs.Outside {
			fmt.Fprintf(&reasons, "\n  %s:%d: %s", need.File, need.Line, need.Message)
		}
		return fmt.Errorf("the operator needs more than an empty image has:%s\nPass --base with an image that has it, or --base %s if those tasks never run",
			reasons.String(), image.Scratch)
	}
	options.Programs = needs.Programs
	for _, setting := range watches.ImageSettings(operator.Root) {
		options.Env = append(options.Env, setting.String())
	}
	options.Files, err = image.Collect(image.Sources{Settings: program.Engine.Settings(), Watches: program.File, Include: f.include, Collections: needs.Collections})
	return console.Usage(err)
}

func (f *buildFlags) deliver(cmd *cobra.Command, built *image.Image, tag name.Tag, log func(string)) error {
	digest, err := built.Digest()
	if err != nil {
		return err
	}
	report := cmd.OutOrStdout()
	if f.output == "-" {
		report, err = cmd.ErrOrStderr(), built.WriteTar(cmd.OutOrStdout(), tag)
	} else if f.output != "" || !f.push {
		output := cmp.Or(f.output, path.Base(tag.RepositoryStr())+"-"+tag.TagStr()+".tar")
		log("writing " + output)
		err = built.WriteFile(output, tag)
	}
	if err == nil && f.push {
		err = built.Push(cmd.Context(), tag, log)
	}
	if err == nil {
		_, err = fmt.Fprintf(report, "%s@%s\n", tag, digest)
	}
	return err
}
