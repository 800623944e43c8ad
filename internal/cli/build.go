package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/spf13/cobra"

	"github.com/reeve/reeve/internal/check"
	"github.com/reeve/reeve/internal/cli/console"
	"github.com/reeve/reeve/internal/finding"
	"github.com/reeve/reeve/internal/project"
	"github.com/reeve/reeve/internal/project/launch"
	"github.com/reeve/reeve/internal/release/image"
	"github.com/reeve/reeve/internal/watches"
)

type buildFlags struct {
	project                             projectFlags
	tag, output, base, dockerfile, sbom string
	push, runtimeOnly                   bool
	platforms, binaries, include        []string
	add, env, labels, buildArgs         []string
}

func newBuild() *cobra.Command {
	var f buildFlags
	cmd := &cobra.Command{
		Use:   "build [DIR] --tag REF [--output FILE | --push]",
		Short: "Build the operator's OCI image, without Docker",
		Long: `Build the operator's OCI image, without Docker, and print its digest.

The image holds the static reeve-operator, CA certificates and the operator's
files, with ansible-operator's paths and user. It gets the ENV, LABEL and
entrypoint arguments of DIR's Dockerfile, and each RUN or COPY that it does not
reproduce is named. The same inputs give the same digest.`,
		Example: `  reeve build --tag example.com/team/operator:v1 --build-arg VERSION=1.0.0 --output operator.tar
  reeve build --tag example.com/team/operator:v1 --platform linux/amd64,linux/arm64 --push
  reeve build --tag example.com/team/runtime:v1 --runtime-only --push`,
		Args: cobra.MaximumNArgs(1),
		RunE: f.run,
	}
	flags := cmd.Flags()
	f.project.addTo(flags)
	flags.StringVarP(&f.tag, "tag", "t", "", "the image's name, such as example.com/team/operator:v1")
	flags.StringVarP(&f.output, "output", "o", "", "the tar `file` to write, or - (default NAME-TAG.tar, unless --push)")
	flags.BoolVar(&f.push, "push", false, "push to the registry, with Docker's or Podman's credentials")
	flags.StringVar(&f.base, "base", "", "the `image` to build on: a reference, a tar file, or scratch")
	flags.StringSliceVar(&f.platforms, "platform", nil,
		"any of linux/amd64, arm64, ppc64le and s390x (default those of --operator-binary, else this machine's)")
	flags.StringArrayVar(&f.binaries, "operator-binary", nil,
		"a reeve-operator `file` for Linux (default one beside reeve, else one built with Go)")
	flags.StringArrayVar(&f.include, "include", nil, "a further `path` in DIR to copy into the image")
	flags.StringArrayVar(&f.add, "add", nil, "copy a file or folder to any place in the image, as `SRC:DEST`")
	flags.StringArrayVar(&f.env, "env", nil, "set a variable in the image, as `NAME=VALUE`")
	flags.StringArrayVar(&f.labels, "label", nil, "set a label of the image, as `NAME=VALUE`")
	flags.StringArrayVar(&f.buildArgs, "build-arg", nil, "give an ARG of the Dockerfile its value, as `NAME=VALUE`")
	flags.StringVarP(&f.dockerfile, "dockerfile", "f", "",
		"the `file` to read (default Dockerfile, Containerfile or build/Dockerfile in DIR)")
	flags.StringVar(&f.sbom, "sbom", "", "write a CycloneDX bill of materials to this `file`")
	flags.BoolVar(&f.runtimeOnly, "runtime-only", false, "build the base image for a Dockerfile, with no operator in it")
	_ = cmd.MarkFlagRequired("tag") // It fails only for a flag that is not declared.
	for _, other := range []string{"include", "dockerfile", "build-arg", "watches-file"} {
		cmd.MarkFlagsMutuallyExclusive("runtime-only", other)
	}
	return cmd
}

func (f *buildFlags) run(cmd *cobra.Command, args []string) error {
	at := f.project.location(args)
	root, err := filepath.Abs(cmp.Or(at.Dir, filepath.Dir(at.WatchesFile)))
	if err != nil {
		return err
	}
	options := image.Options{Base: f.base, Log: func(message string) { cmd.PrintErrln(message) }}
	archs, err := f.checkFlags(&options)
	if err != nil {
		return console.Usage(err)
	}
	var needs check.Needs
	if !f.runtimeOnly {
		if needs, err = f.readOperator(at, &options); err != nil {
			return console.Usage(err)
		}
	}
	if err := checkVersions(needs); err != nil {
		return err
	}
	if err := f.addSettings(&options.Dockerfile); err != nil {
		return console.Usage(err)
	}
	options.Added = map[string]image.Files{}
	if options.Binaries, err = image.Binaries(cmd.Context(), archs, f.binaries, options.Log); err != nil {
		return console.Usage(err)
	}
	for _, binary := range options.Binaries {
		if options.Added[binary.Arch], err = image.Add(root, f.add, binary.Arch); err != nil {
			return console.Usage(err)
		}
	}
	workingDir, err := os.Getwd()
	if err != nil {
		return err
	}
	for _, difference := range options.Differences(root, workingDir) {
		options.Log("warning: " + difference)
	}
	if err := f.checkNeeds(needs, options.Added[options.Binaries[0].Arch]); err != nil {
		return err
	}
	built, err := image.Build(cmd.Context(), options)
	if err != nil {
		return err
	}
	if err := f.writeSBOM(built, options); err != nil {
		return err
	}
	return deliver(cmd, built, options.Tag, f.output, f.push)
}

func (f *buildFlags) checkFlags(options *image.Options) (archs []string, err error) {
	if options.Tag, err = image.ParseTag(f.tag); err != nil {
		return nil, err
	}
	if _, err := os.Stat(filepath.Dir(f.output)); err != nil {
		return nil, fmt.Errorf("--output: %w", err)
	}
	if _, err := os.Stat(filepath.Dir(f.sbom)); err != nil {
		return nil, fmt.Errorf("--sbom: %w", err)
	}
	return image.ParsePlatforms(f.platforms)
}

func parseSettings(flag string, words []string) (settings launch.Settings, err error) {
	for _, word := range words {
		name, value, hasValue := strings.Cut(word, "=")
		if !hasValue && flag == "--build-arg" {
			value, hasValue = os.LookupEnv(name)
		}
		if name == "" || !hasValue {
			return nil, fmt.Errorf("%s %s: expected NAME=VALUE", flag, word)
		}
		settings = settings.With(launch.Setting{Name: name, Value: value})
	}
	return settings, nil
}

func (f *buildFlags) addSettings(dockerfile *launch.Dockerfile) error {
	env, envErr := parseSettings("--env", f.env)
	labels, labelsErr := parseSettings("--label", f.labels)
	dockerfile.Env, dockerfile.Labels = dockerfile.Env.With(env...), dockerfile.Labels.With(labels...)
	return cmp.Or(envErr, labelsErr)
}

func (f *buildFlags) readOperator(at project.Location, options *image.Options) (needs check.Needs, err error) {
	buildArgs, err := parseSettings("--build-arg", f.buildArgs)
	if err != nil {
		return needs, err
	}
	dockerfile := cmp.Or(f.dockerfile, launch.FindDockerfile(cmp.Or(at.Dir, filepath.Dir(at.WatchesFile))))
	if options.Dockerfile, err = launch.ReadDockerfile(dockerfile, buildArgs); err != nil {
		return needs, err
	}
	if err := checkEntrypoint(options.Dockerfile); err != nil {
		return needs, err
	}
	at.ReadPod = nil // No role runs, and the collections are found by this machine's environment.
	at.WatchesFile = cmp.Or(at.WatchesFile, options.Dockerfile.WatchesFile(cmp.Or(at.Dir, ".")))
	operator, err := project.Load(at)
	if err != nil {
		return needs, err
	}
	report, err := check.Operator(operator.Project)
	if err != nil {
		return needs, err
	}
	for _, fault := range report.Findings {
		if fault.Severity == finding.Error {
			options.Log(fmt.Sprintf("warning: %s:%d: %s", fault.File, fault.Line, fault.Message))
		}
	}
	// What the Deployment says that roles mean also holds in the image.
	for _, setting := range watches.ImageSettings(operator.Root) {
		if filepath.Ext(setting.Position.File) == ".yaml" {
			options.Dockerfile.Env = options.Dockerfile.Env.With(launch.Setting{Name: setting.Name, Value: setting.Value})
		}
	}
	options.Programs, options.Product = report.Needs.Programs, image.ReadProduct(operator.Root)
	options.Files, err = image.Collect(image.Sources{
		Settings: operator.Program.Engine.Settings(), Watches: operator.Program.File,
		Include: f.include, Collections: report.Needs.Collections,
	})
	return report.Needs, err
}

// checkVersions refuses collections that requirements.yml rules out.
func checkVersions(needs check.Needs) (err error) {
	for _, wrong := range needs.WrongVersions {
		err = errors.Join(err, fmt.Errorf("%s:%d: %s\n%s", wrong.File, wrong.Line, wrong.Message, wrong.Mend))
	}
	return err
}

// checkNeeds refuses an empty base for an operator that would fail on it.
func (f *buildFlags) checkNeeds(needs check.Needs, added image.Files) error {
	lacks := func(program string) bool { return !added.HasProgram(program) }
	allAdded := len(needs.Programs) > 0 && !slices.ContainsFunc(needs.Programs, lacks)
	if len(needs.Outside) == 0 || f.base != "" || allAdded {
		return nil
	}
	var reasons strings.Builder
	for _, need := range needs.Outside {
		fmt.Fprintf(&reasons, "\n  %s:%d: %s", need.File, need.Line, need.Message)
	}
	return fmt.Errorf("the operator needs more than an empty image has:%s\nPass --base with an image that has it, "+
		"--add for a static program, or --base %s if those tasks never run", reasons.String(), image.Scratch)
}

func (f *buildFlags) writeSBOM(built *image.Image, options image.Options) error {
	if f.sbom == "" {
		return nil
	}
	document, err := built.SBOM(options)
	if err != nil {
		return err
	}
	options.Log("writing " + f.sbom)
	return os.WriteFile(f.sbom, document, 0o644)
}

// deliver writes an image, pushes it or both, and prints its digest.
func deliver(cmd *cobra.Command, built *image.Image, tag name.Tag, output string, push bool) error {
	digest, err := built.Digest()
	if err != nil {
		return err
	}
	report := cmd.OutOrStdout()
	if output == "-" {
		report, err = cmd.ErrOrStderr(), built.WriteTar(cmd.OutOrStdout(), tag)
	} else if output != "" || !push {
		output = cmp.Or(output, path.Base(tag.RepositoryStr())+"-"+tag.TagStr()+".tar")
		cmd.PrintErrln("writing " + output)
		err = built.WriteFile(output, tag)
	}
	if err == nil && push {
		err = built.Push(cmd.Context(), tag, func(message string) { cmd.PrintErrln(message) })
	}
	if err == nil {
		_, err = fmt.Fprintf(report, "%s@%s\n", tag, digest)
	}
	return err
}
