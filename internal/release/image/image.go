// Package image builds an operator's OCI image without Docker.
//
// The same inputs give the same digest: files are sorted, and carry no time,
// owner or mode from the machine that built them. The image has the paths, user
// and entrypoint of ansible-operator's, so a Deployment written for that one runs it.
package image

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"strings"
	"time"

	"github.com/distribution/reference"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/reeve/reeve/internal/project/launch"
)

// The layout of ansible-operator's image.
const (
	home       = "opt/ansible"
	binaryPath = "usr/local/bin/ansible-operator"
	uid        = 1001
)

// Options say what goes into an image.
type Options struct {
	Tag name.Tag
	// Files are the operator's, from [Collect]. Without them the image is a base for a Dockerfile.
	Files Files
	// Added are further files for each architecture, from [Add].
	Added map[string]Files
	// Binaries are reeve-operator for each platform, from [Binaries].
	Binaries []Binary
	// Base is an image's reference or a tar of one. Without it there is nothing but the operator.
	Base string
	// Programs are those that the operator runs. An image that lacks one gets a warning.
	Programs []string
	// Dockerfile is the project's, with the variables and labels of the command line.
	Dockerfile launch.Dockerfile
	// Product describes the operator, for a base whose vendor demands it.
	Product Product
	// Log is told of progress and warnings.
	Log func(message string)
}

// Image is one image for each platform.
type Image struct {
	platforms []v1.Image
	// top is what a tag names: the only image, or an index of them all.
	top artifact
	// bases are the digests of what each platform is built on, unless that is nothing.
	bases []v1.Hash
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
		return name.Tag{}, fmt.Errorf("%q is not an image reference such as example.com/team/operator:v1: %w",
			text, err)
	}
	if _, ok := named.(reference.Digested); ok {
		return name.Tag{}, fmt.Errorf("%q has a digest, which only the build can decide: give a tag", text)
	}
	return name.NewTag(reference.TagNameOnly(named).String())
}

// Build assembles the image. It uses the network only for a base.
func Build(ctx context.Context, options Options) (*Image, error) {
	options.Log = withoutRepeats(options.Log)
	built := &Image{}
	index := mutate.IndexMediaType(empty.Index, types.OCIImageIndex)
	for _, binary := range options.Binaries {
		platform := v1.Platform{OS: "linux", Architecture: binary.Arch}
		options.Log("assembling " + platform.String())
		image, err := built.assemble(ctx, options, binary, platform)
		if err != nil {
			return nil, err
		}
		built.platforms, built.top = append(built.platforms, image), image
		entry := mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: &platform}}
		index = mutate.AppendManifests(index, entry)
	}
	if len(built.platforms) > 1 {
		built.top = index
	}
	return built, nil
}

func withoutRepeats(log func(string)) func(string) {
	said := map[string]bool{}
	return func(message string) {
		if !said[message] {
			log(message)
		}
		said[message] = true
	}
}

func (i *Image) assemble(ctx context.Context, options Options, binary Binary, platform v1.Platform) (v1.Image, error) {
	onNothing := options.Base == "" || options.Base == Scratch
	if binary.dynamic && onNothing {
		return nil, fmt.Errorf("%s is linked dynamically, and would not start in an empty image: "+
			"build it with CGO_ENABLED=0", binary.Origin)
	}
	base, err := openBase(ctx, options.Base, platform)
	if err != nil {
		return nil, fmt.Errorf("base %s: %w", options.Base, err)
	}
	if !onNothing {
		digest, err := base.image.Digest()
		if err != nil {
			return nil, err
		}
		i.bases = append(i.bases, digest)
	}
	added := options.Added[binary.Arch]
	for _, program := range options.Programs {
		if !hasProgram(maps.Keys(base.paths), program) && !added.HasProgram(program) {
			options.Log(fmt.Sprintf("warning: the operator runs %s, which %s does not seem to have", program, options.Base))
		}
	}
	system, labels := base.missingSystemFiles(), options.Dockerfile.Labels
	if base.isRedHats() {
		maps.Copy(system, options.Product.licenses())
		labels = options.Product.labels(options.Tag, labels, options.Log)
	}
	// What changes least comes first, so a new version of a role is a small push.
	image, err := base.with(ctx, part{"certificates and accounts", system}, part{"reeve-operator", Files{
		binaryPath:                     {content: binary.content, mode: 0o755},
		"usr/local/bin/reeve-operator": {link: "ansible-operator", mode: 0o777},
	}}, part{"the operator's files", options.ownFiles(base, added)})
	if err != nil {
		return nil, err
	}
	return configure(image, platform, labels, func(config *v1.Config) { setCommand(config, options) })
}

func (o Options) ownFiles(base *base, added Files) Files {
	own := Files{home: {mode: fs.ModeDir | 0o755}}
	link := base.workDirLink(o.Dockerfile.WorkDir)
	maps.Copy(own, link)
	maps.Copy(own, o.Files)
	for name, file := range added {
		if rest, ok := strings.CutPrefix("/"+name, o.Dockerfile.WorkDir+"/"); ok && len(link) > 0 {
			name = home + "/" + rest
		}
		own[name] = file
	}
	return own
}

// part is a layer in the making.
type part struct {
	what  string
	files Files
}

func (b *base) with(ctx context.Context, parts ...part) (v1.Image, error) {
	image := b.image
	for _, part := range parts {
		layer, err := part.files.layer(ctx, b.paths, b.layerType)
		if err != nil {
			return nil, err
		}
		history := v1.History{CreatedBy: "reeve build: " + part.what, Created: v1.Time{Time: epoch}}
		if image, err = mutate.Append(image, mutate.Addendum{Layer: layer, History: history}); err != nil {
			return nil, err
		}
	}
	return image, nil
}

var epoch = time.Unix(0, 0).UTC()

func configure(image v1.Image, platform v1.Platform, labels launch.Settings, edit func(*v1.Config)) (v1.Image, error) {
	file, err := image.ConfigFile()
	if err != nil {
		return nil, err
	}
	file = file.DeepCopy()
	file.OS, file.Architecture, file.Created = platform.OS, platform.Architecture, v1.Time{Time: epoch}
	if file.Config.Labels == nil {
		file.Config.Labels = map[string]string{}
	}
	for _, label := range labels {
		file.Config.Labels[label.Name] = label.Value
	}
	edit(&file.Config)
	return mutate.ConfigFile(image, file)
}

func setCommand(config *v1.Config, options Options) {
	dockerfile := options.Dockerfile
	config.User, config.WorkingDir = fmt.Sprint(uid), "/"+home
	// Whichever file was chosen is watches.yaml in the image.
	_, args := launch.CutFlag(dockerfile.Args, "--watches-file")
	config.Entrypoint = append([]string{"/" + binaryPath, "run", "--watches-file=./watches.yaml"}, args...)
	_, config.Cmd = launch.CutFlag(dockerfile.Cmd, "--watches-file")

	var env launch.Settings
	for _, entry := range config.Env {
		name, value, _ := strings.Cut(entry, "=")
		env = append(env, launch.Setting{Name: name, Value: value})
	}
	path, hasPath := env.Get("PATH")
	env = env.With(launch.Setting{Name: "HOME", Value: launch.Home})
	if options.Files == nil {
		env = env.With(launch.Account...)
	}
	if !hasPath {
		path = launch.DefaultPath
		env = env.With(launch.Setting{Name: "PATH", Value: path})
	}
	config.Env = nil
	for _, setting := range env.With(dockerfile.Env...) {
		if setting.Name == "PATH" && setting.File != "" {
			// The Dockerfile's $PATH is the base's.
			setting.Value = strings.Replace(setting.Value, launch.DefaultPath, path, 1)
		}
		config.Env = append(config.Env, setting.String())
	}
}

// OfFiles returns an image that holds files and runs nothing, as an OLM bundle's does.
func OfFiles(ctx context.Context, contents map[string][]byte, labels launch.Settings) (*Image, error) {
	platform := v1.Platform{OS: "linux", Architecture: "amd64"}
	base, err := openBase(ctx, Scratch, platform)
	if err != nil {
		return nil, err
	}
	files := Files{}
	for name, content := range contents {
		files[name] = file{content: content, mode: 0o644}
	}
	image, err := base.with(ctx, part{"files", files})
	if err != nil {
		return nil, err
	}
	image, err = configure(image, platform, labels, func(*v1.Config) {})
	return &Image{platforms: []v1.Image{image}, top: image}, err
}
