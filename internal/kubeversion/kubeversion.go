// Package kubeversion makes Kubernetes' code in this process behave as an earlier release does.
//
// It uses the API server's own emulation, which is set for the whole process: feature gates, the kinds that are served,
// and the CEL libraries and formats that a CRD may use. Offline verdicts and the embedded cluster both follow it.
package kubeversion

import (
	"fmt"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apiserver/pkg/util/compatibility"
	"k8s.io/apiserver/pkg/util/feature"
	base "k8s.io/component-base/compatibility"
)

// emulated is how many releases back the server's emulation reaches.
const emulated = 3

// Effective returns the versions that Kubernetes' code goes by.
func Effective() base.EffectiveVersion {
	return compatibility.DefaultComponentGlobalsRegistry.EffectiveVersionFor(base.DefaultKubeComponent)
}

// Current returns the release whose behaviour is in force, such as 1.37.
func Current() *version.Version { return Effective().EmulationVersion() }

// Before reports whether the current release is older than 1.minor.
func Before(minor uint) bool { return Current().Minor() < minor }

func supported() (oldest, newest *version.Version) {
	binary := Effective().BinaryVersion()
	newest = version.MajorMinor(binary.Major(), binary.Minor())
	return newest.SubtractMinor(emulated), newest
}

// Emulate takes a version such as 1.35 or v1.35.2. It must be called before anything is judged or started.
func Emulate(text string) error {
	oldest, newest := supported()
	wanted, err := version.ParseMajorMinor(text)
	if err != nil || wanted.LessThan(oldest) || wanted.GreaterThan(newest) {
		return fmt.Errorf("the Kubernetes version must be from %s to %s", oldest, newest)
	}
	// A server accepts only what the release before it could read. The default floor would lose that for the oldest.
	effective := base.NewEffectiveVersion(Effective().BinaryVersion(), true, oldest, oldest.SubtractMinor(1))
	effective.SetEmulationVersion(wanted)
	registry := compatibility.DefaultComponentGlobalsRegistry
	registry.Reset()
	if err := registry.Register(base.DefaultKubeComponent, effective, feature.DefaultMutableFeatureGate); err != nil {
		return err
	}
	return registry.Set()
}

// AddFlag declares --kubernetes-version, which takes effect as it is parsed.
func AddFlag(flags *pflag.FlagSet) {
	oldest, newest := supported()
	usage := fmt.Sprintf("behave as Kubernetes `1.N` does, from %s to %s (default %s)", oldest, newest, newest)
	flags.Func("kubernetes-version", usage, Emulate)
}
