package project

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/fetch"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/patch"
	"github.com/reeve/reeve/internal/source"
)

// buildCRDs builds config/crd's kustomization, whose patches may hold a conversion webhook or a part of a schema.
// Each CRD that it gives replaces the content of its source and keeps that one's positions, unless the user named it.
func (p *Project) buildCRDs(named []manifest.Object, remoteBases bool) {
	dir, ok := patch.Kustomization(filepath.Join(p.Root, "config", "crd"))
	if !ok {
		return
	}
	loader := patch.Loader{Warn: func(message string) { p.Notes = append(p.Notes, message) }}
	disk := localFiles{root: p.Root}
	if !remoteBases {
		loader.ReadFile = disk.read
	}
	built, err := loader.Load(context.Background(), []string{dir})
	if err = cmp.Or(disk.refusal, err); err != nil {
		p.BuildErr = err
		p.Notes = append(p.Notes, fmt.Sprintf("%v: using the CRDs without their patches", err))
	}
	for _, content := range built {
		crd := manifest.Object{File: dir, Content: content}
		if !IsCRD(crd) {
			continue
		}
		p.Built = append(p.Built, Defines(crd))
		same := func(other manifest.Object) bool { return Defines(other) == Defines(crd) }
		i := slices.IndexFunc(p.CRDs, same)
		if i < 0 {
			p.CRDs = append(p.CRDs, crd)
		} else if !slices.ContainsFunc(named, same) {
			p.CRDs[i].Content = content
		}
	}
}

// localFiles withholds from kustomize each file that would make it open a connection.
type localFiles struct {
	root string
	// refusal is why one was withheld, which kustomize would call missing.
	refusal error
}

func (l *localFiles) read(path string) ([]byte, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if err := refuseRemoteIn(l.shown(path), 0, text, patch.IsKustomizationFile(path)); err != nil {
		l.refusal = cmp.Or(l.refusal, err)
		return nil, err
	}
	return text, nil
}

// shown names a file from the root as the user gave it. Kustomize makes paths absolute, and follows links.
func (l *localFiles) shown(path string) string {
	absolute, _ := filepath.Abs(l.root)
	absolute, _ = filepath.EvalSymlinks(absolute)
	if below, err := filepath.Rel(absolute, path); err == nil {
		return filepath.Join(l.root, below)
	}
	return path
}

// refuseRemoteIn looks through a kustomization, or else through the plugins' settings in a text that follows a line.
func refuseRemoteIn(file string, line int, text []byte, isKustomization bool) error {
	for document := range manifest.Split(file, bytes.NewReader(text)) {
		if !isKustomization && !pluginVersion.Match(document.Text) {
			continue
		}
		document.Line += line
		tree, err := document.Tree()
		if err := cmp.Or(err, refuseRemote(tree, false)); err != nil {
			return err
		}
	}
	return nil
}

var (
	// pluginVersion marks the settings of one of kustomize's own plugins, which may stand in place of their file's name.
	pluginVersion = regexp.MustCompile(`apiVersion["']?\s*:\s*["']?builtin`)
	// pathKeys hold paths in a kustomization, or in the settings of one of kustomize's plugins.
	pathKeys = strings.Fields(`resources bases components crds configurations generators transformers validators
		patchesstrategicmerge path paths files envs env targetfilepath`)
)

// refuseRemote returns an error at the first address that is given for a path.
func refuseRemote(tree manifest.Tree, isPath bool) error {
	text, _ := tree.Value.(string)
	if isPath && pluginVersion.MatchString(text) {
		return refuseRemoteIn(tree.File, tree.Line, []byte(text), false)
	}
	address := patch.RemoteAddress(text)
	if isPath && address != "" {
		const format = "%s is not on this machine: copy it into the project, or pass --remote-bases to fetch it"
		return source.At(tree.File, tree.Line).Errorf(format, fetch.Name(address))
	}
	_, isList := tree.Value.([]any)
	for _, child := range tree.Children() {
		holdsPath := isList && isPath || slices.Contains(pathKeys, strings.ToLower(child.Key))
		if err := refuseRemote(child, holdsPath); err != nil {
			return err
		}
	}
	return nil
}
