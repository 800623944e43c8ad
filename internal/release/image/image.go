// Package image builds an operator's OCI image without Docker.
//
// The same inputs give the same digest: files are sorted, and carry no time,
// owner or mode from the machine that built them. The image has the paths, user
// and entrypoint of ansible-operator's, so a Deployment written for that one runs it.
package image

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/distribution/reference"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// The layout of ansible-operator's image.
const (
	home       = "opt/ansible"
	binaryPath = "usr/local/bin/ansible-operator"
	uid        = 1001
)

// Options say what goes into an image.
type Options struct {
	// Files are the operator's, from [Collect].
	Files Files
	// Binaries are reeve-operator for each platform, from [Binaries].
	Binaries []Binary
	// Base is an image's reference or a tar of one. Without it there is nothing but the operator.
	Base string
	// Programs are those that the operator runs. A base that lacks one gets a warning.
	Programs []string
	// Env holds NAME=VALUE for each setting that the operator needs in its environment.
	Env []string
	// Log is told of progress and warnings.
	Log func(message string)
}

// Image is one image for each platform.
type Image struct {
	platforms []v1.Image
	// top is what a tag names: the only image, or an index of them all.
	top artifact
}

type artifact interface {
	mutate.Appendable
	RawManifest() ([]byte, error)
}

// Digest identifies the image.
func (i *Image) Digest() (v1.Hash, error) { return i.top.Digest() }

// ParseTag reads an image's name by Docker's rules, which are stricter than a registry client's.
func ParseTag(text string) (name.Tag, error) {
	named, err := reference.ParseNormalizedNamed(text)
	if err != nil {
		return name.Tag{}, fmt.Errorf("%q is not an image reference such as example.com/team/operator:v1: %w", text, err)
	}
	if _, ok := named.(reference.Digested); ok {
		return name.Tag{}, fmt.Errorf("%q has a digest, which only the build can decide: give a tag", text)
	}
	return name.NewTag(reference.TagNameOnly(named).String())
}

// Build assembles the image. It uses the network only for a base.
func Build(ctx context.Context, options Options) (*Image, error) {
	built := &Image{}
	index := mutate.IndexMediaType(empty.Index, types.OCIImageIndex)
	for _, binary := range options.Binaries {
		platform := v1.Platform{OS: "linux", Architecture: binary.Arch}
		options.Log("assembling " + platform.String())
		image, err := assemble(ctx, options, binary, platform)
		if err != nil {
			return nil, err
		}
		built.platforms, built.top = append(built.platforms, image), image
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: &platform}})
	}
	if len(built.platforms) > 1 {
		built.top = index
	}
	return built, nil
}

func assemble(ctx context.Context, options Options, binary Binary, platform v1.Platform) (v1.Image, error) {
	if binary.dynamic && (options.Base == "" || options.Base == Scratch) {
		return nil, fmt.Errorf("%s is linked dynamically, and would not start in an empty image: build it with CGO_ENABLED=0", binary.Origin)
	}
	base, err := openBase(ctx, options.Base, platform)
	if err != nil {
		return nil, fmt.Errorf("base %s: %w", options.Base, err)
	}
	for _, program := range options.Programs {
		if !base.hasProgram(program) {
			options.Log(fmt.Sprintf("warning: the operator runs %s, which %s does not seem to have", program, options.Base))
		}
	}
	// What changes least comes first, so a new version of a role is a small push.
	image := base.image
	for _, part := range []struct {
		what  string
		files Files
	}{
		{"certificates and accounts", base.missingSystemFiles()},
		{"reeve-operator", Files{
			binaryPath:                     {content: binary.content, mode: 0o755},
			"usr/local/bin/reeve-operator": {link: "ansible-operator", mode: 0o777},
		}},
		{"the operator's files", options.Files},
	} {
		layer, err := part.files.layer(ctx, base.paths, base.layerType)
		if err != nil {
			return nil, err
		}
		history := v1.History{CreatedBy: "reeve build: " + part.what, Created: v1.Time{Time: epoch}}
		if image, err = mutate.Append(image, mutate.Addendum{Layer: layer, History: history}); err != nil {
			return nil, err
		}
	}
	return configure(image, platform, options.Env)
}

var epoch = time.Unix(0, 0).UTC()

func configure(image v1.Image, platform v1.Platform, env []string) (v1.Image, error) {
	file, err := image.ConfigFile()
	if err != nil {
		return nil, err
	}
	file = file.DeepCopy()
	file.OS, file.Architecture, file.Created = platform.OS, platform.Architecture, v1.Time{Time: epoch}
	config := &file.Config
	config.User, config.WorkingDir = fmt.Sprint(uid), "/"+home
	config.Entrypoint, config.Cmd = []string{"/" + binaryPath, "run", "--watches-file=./watches.yaml"}, nil
	sets := func(name string) func(string) bool {
		return func(entry string) bool { return strings.HasPrefix(entry, name+"=") }
	}
	for _, entry := range append([]string{"HOME=/" + home}, env...) {
		name, _, _ := strings.Cut(entry, "=")
		config.Env = append(slices.DeleteFunc(config.Env, sets(name)), entry)
	}
	if !slices.ContainsFunc(config.Env, sets("PATH")) {
		config.Env = append(config.Env, "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin")
	}
	return mutate.ConfigFile(image, file)
}
