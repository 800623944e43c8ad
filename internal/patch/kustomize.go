package patch

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/openapi"

	"github.com/reeve/reeve/internal/fetch"
	"github.com/reeve/reeve/internal/manifest"
)

// building admits one build at a time: kustomize keeps its schema in package variables.
var building = make(chan struct{}, 1)

// Kustomization returns what to build, if source is a kustomization file, a
// folder with one, or a git repository's URL.
func Kustomization(source string) (dir string, ok bool) {
	if strings.HasPrefix(source, "git@") || strings.Contains(source, "://") {
		return source, !fetch.IsURL(source) && !namesFile(source) || isRepository(source)
	}
	if IsKustomizationFile(source) {
		_, err := os.Stat(source)
		return filepath.Dir(source), err == nil
	}
	return source, slices.ContainsFunc(konfig.RecognizedKustomizationFileNames(), func(name string) bool {
		_, err := os.Stat(filepath.Join(source, name))
		return err == nil
	})
}

// IsKustomizationFile reports whether a path has one of the names that kustomize looks for.
func IsKustomizationFile(path string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
}

// remote matches what kustomize takes for a URL or a git repository. A generator's file may follow its key.
var remote = regexp.MustCompile(`(?i)^(?:[^=]*=)??((?:git::|[a-z+]+://|[\w.-]+@|github\.com[/:]).*)`)

// RemoteAddress returns what kustomize would fetch for a path in a kustomization, or "".
func RemoteAddress(path string) string {
	match := remote.FindStringSubmatch(path)
	if match == nil {
		return ""
	}
	return match[1]
}

// Build returns the bytes that `kustomize build dir` prints.
func (l Loader) Build(ctx context.Context, dir string) ([]byte, error) {
	select {
	case building <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	// Kustomize takes no context, so a cancelled build is left to finish alone.
	var built []byte
	done := make(chan error, 1)
	go func() {
		var err error
		defer func() {
			if fault := recover(); fault != nil {
				err = fmt.Errorf("kustomize failed: %v", fault)
			}
			<-building
			done <- err
		}()
		built, err = l.build(ctx, dir)
	}()
	select {
	case err := <-done:
		if err != nil {
			return nil, fmt.Errorf("%s: %w", dir, err)
		}
		return built, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (l Loader) build(ctx context.Context, dir string) ([]byte, error) {
	files := newBuildFiles(func(address string) ([]byte, error) { return l.Fetch.Get(ctx, address) })
	files.read = l.ReadFile
	defer func() {
		if files.uses("openapi") {
			openapi.ResetOpenAPI()
		}
	}()
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified // The command's default is not the library's.
	if l.ReadFile != nil {
		options.LoadRestrictions = types.LoadRestrictionsNone
	}
	options.PluginConfig.HelmConfig.Enabled, options.PluginConfig.HelmConfig.Command = l.Helm, "helm"
	resources, err := krusty.MakeKustomizer(options).Run(files, dir)
	if err = files.explain(err); err != nil {
		return nil, err
	}
	documents, err := inParallel(resources.Resources(), (*resource.Resource).AsYAML)
	built := bytes.Join(documents, []byte("---\n"))
	if err == nil && l.Warn != nil {
		var made []Object
		for _, r := range resources.Resources() {
			made = append(made,
				Object{"apiVersion": r.GetApiVersion(), "kind": r.GetKind(), "metadata": Object{"name": r.GetName()}})
		}
		l.warnOfIdleTargets(files, built, made)
	}
	return built, err
}

// warnOfIdleTargets finds the mistyped targets that kustomize passes over.
// Patches rename and delete objects, so a target is surely idle only if its
// name or kind is neither in the output nor in any file that went into it.
func (l Loader) warnOfIdleTargets(files *buildFiles, built []byte, made []Object) {
	known := map[string]bool{"": true}
	for _, object := range made {
		id := IDOf(object)
		known[id.Name], known[id.Kind] = true, true
	}
	unknown := func(word string) bool {
		mentions := func(content []byte) bool { return bytes.Contains(content, []byte(word)) }
		return !known[word] && plainName.FindString(word) == word && !mentions(built) &&
			!slices.ContainsFunc(files.inputs, mentions)
	}
	for _, kustomization := range files.kustomizations {
		for _, entry := range slices.Concat(kustomization.At("patches").Children(),
			kustomization.At("patchesJson6902").Children()) {
			at := entry.At("target")
			fields, _ := at.Value.(map[string]any)
			selector := manifest.Object{Content: fields}
			like := ID{Kind: selector.Text("kind"), Name: selector.Text("name")}
			if unknown(like.Kind) || unknown(like.Name) {
				l.Warn(at.Errorf("the target %s matches no object%s", strings.Trim(like.String(), "/"),
					newCatalog(made).nearest(target{like: like})).Error())
			}
		}
	}
}
