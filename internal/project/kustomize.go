package project

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/patch"
)

// buildCRDs builds config/crd's kustomization, whose patches may hold a conversion webhook or a part of a schema.
// Each CRD that it gives replaces the content of its source and keeps that one's positions, unless the user named it.
func (p *Project) buildCRDs(named []manifest.Object) {
	dir, ok := patch.Kustomization(filepath.Join(p.Root, "config", "crd"))
	if !ok {
		return
	}
	loader := patch.Loader{Warn: func(message string) { p.Notes = append(p.Notes, message) }}
	built, err := loader.Load(context.Background(), []string{dir})
	if err != nil {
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
