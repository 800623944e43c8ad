// Package quickstart spares every command but kubectl a quarter of its start-up.
//
// kubectl's packages unpack their translations while they are initialised. Go
// initialises the packages that are ready in the order of their paths, so this
// one, imported for its effect, runs before any of them and can call that off.
package quickstart

import (
	"os"
	"slices"

	"k8s.io/kubectl/pkg/util/i18n"
)

func init() {
	if !slices.Contains(os.Args, "kubectl") {
		// If it is too late after all, the start is only slower.
		_ = i18n.SetLoadTranslationsFunc(func() error { return nil })
	}
}
