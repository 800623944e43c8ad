// Package quickstart shortens the initialisation of a binary that holds a control plane.
//
// Go initialises the packages that are ready in the order of their paths, so this one runs before Kubernetes' own.
// Should it run later after all, the start is only slower.
package quickstart

import (
	"os"
	"runtime/debug"
	"slices"

	"k8s.io/kubectl/pkg/util/i18n"
)

// Initialisation would collect garbage four times, and makes little.
var gcPercent = debug.SetGCPercent(-1)

func init() {
	if !slices.Contains(os.Args, "kubectl") {
		// kubectl's packages would unpack their translations.
		_ = i18n.SetLoadTranslationsFunc(func() error { return nil })
	}
}

// Done lets garbage be collected again. main calls it first.
func Done() { debug.SetGCPercent(gcPercent) }
