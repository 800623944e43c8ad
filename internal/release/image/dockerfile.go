package image

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/project/launch"
)

// Differences names, with file and line, all that `docker build` would do and this build does not. Its context is one
// of the folders, whose paths are absolute.
func (o Options) Differences(contexts ...string) []string {
	all := o.Dockerfile.DescribeBlanks(o.Dockerfile.Env, func(blank launch.Setting) string {
		return "pass --build-arg " + blank.Value + "=VALUE, as your Makefile may"
	})
	for _, name := range o.Dockerfile.Unused {
		all = append(all, "--build-arg "+name+" has no effect: the Dockerfile has no such ARG")
	}
	for _, step := range o.Dockerfile.Steps {
		if slices.ContainsFunc(contexts, func(root string) bool { return o.reproduces(root, step) }) {
			continue
		}
		message := fmt.Sprintf("%s:%d: not reproduced: %.100s", o.Dockerfile.Path, step.Line, step.Text)
		if !strings.HasSuffix(message, step.Text) {
			message += "…"
		}
		switch {
		case strings.Contains(step.Text, "requirements.y"):
			message += " (the collections that tasks use are taken from this machine)"
		case len(step.Sources) == 1 && path.Clean(step.Sources[0]) != ".":
			message += fmt.Sprintf(" (pass --add %s:%s)", step.Sources[0], step.Target)
		}
		all = append(all, message)
	}
	return all
}

// reproduces reports whether the image has every file that a COPY would put there.
func (o Options) reproduces(root string, step launch.Step) bool {
	for _, pattern := range step.Sources {
		sources, _ := fs.Glob(os.DirFS(root), strings.TrimPrefix(path.Clean(pattern), "/"))
		if len(sources) == 0 {
			return false
		}
		for _, source := range sources {
			if !o.hasCopy(root, source, step.Target) {
				return false
			}
		}
	}
	return len(step.Sources) > 0
}

func (o Options) hasCopy(root, source, target string) bool {
	from := filepath.Join(root, source)
	info, err := os.Stat(from)
	if err != nil {
		return false
	}
	if !info.IsDir() {
		content, err := os.ReadFile(from)
		return err == nil && (o.holds(target, content) || o.holds(path.Join(target, info.Name()), content))
	}
	read := newCollector(Sources{})
	if source == "." || read.copy(entry{from: from, bounds: root}, nil) != nil {
		return false
	}
	for name, file := range read.files {
		if !o.holds(path.Join(target, strings.TrimPrefix(name, home)), file.content) {
			return false
		}
	}
	return true
}

func (o Options) holds(name string, content []byte) bool {
	names := []string{path.Clean(name)[1:]}
	if rest, ok := strings.CutPrefix(name, o.Dockerfile.WorkDir+"/"); ok && linksHome(o.Dockerfile.WorkDir) {
		names = append(names, path.Join(home, rest))
	}
	for _, files := range []Files{o.Files, o.Added[o.Binaries[0].Arch]} {
		for _, name := range names {
			if held, ok := files[name]; ok && bytes.Equal(held.content, content) {
				return true
			}
		}
	}
	return false
}

// linksHome reports whether a WORKDIR is a folder of its own, in which the Dockerfile keeps the operator's files.
func linksHome(workDir string) bool {
	return workDir != "" && !within(workDir, launch.Home) && !within(launch.Home, workDir)
}

// workDirLink lets paths below such a WORKDIR lead to the operator's files.
func (b *base) workDirLink(workDir string) Files {
	if !linksHome(workDir) || b.paths[workDir[1:]] || workDir == "/tmp" {
		return nil
	}
	return Files{workDir[1:]: {link: launch.Home, mode: 0o777}}
}
