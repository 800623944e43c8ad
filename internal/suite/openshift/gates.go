package openshift

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/reeve/reeve/internal/manifest"
)

const (
	featureSetKey   = "release.openshift.io/feature-set"
	majorVersionKey = "release.openshift.io/major-version"
	profilePrefix   = "include.release.openshift.io/"
	gatesFolder     = "payload-manifests/featuregates"
)

// gateFiles reads the FeatureGate objects of each repository once.
type gateFiles struct{ byFolder sync.Map }

// selects reports whether a CRD file has each gate on, and each "-gate" off.
func (g *gateFiles) selects(gates []string, crd manifest.Object) (bool, error) {
	if len(gates) == 0 {
		return true, nil
	}
	if slices.Contains(annotationList(crd, featureSetKey), "CustomNoUpgrade") {
		return !slices.ContainsFunc(gates, func(gate string) bool { return strings.HasPrefix(gate, "-") }), nil
	}
	profile := firstProfile(crd)
	if profile == "" {
		return true, nil
	}
	states, err := g.statesFor(crd, profile)
	if err != nil {
		return false, err
	}
	selected := true
	for _, gate := range gates {
		name, wantOff := strings.CutPrefix(gate, "-")
		on := listsGate(states, "enabled", name)
		if !on && !listsGate(states, "disabled", name) {
			return false, fmt.Errorf("%s does not know the feature gate %s", states.File, name)
		}
		selected = selected && on != wantOff
	}
	return selected, nil
}

// statesFor finds the FeatureGate object for a CRD's profile, feature set and major version.
func (g *gateFiles) statesFor(crd manifest.Object, profile string) (manifest.Object, error) {
	folder, err := findGatesFolder(filepath.Dir(crd.File))
	if err != nil {
		return manifest.Object{}, err
	}
	read, _ := g.byFolder.LoadOrStore(folder, sync.OnceValues(func() ([]manifest.Object, error) {
		return manifest.ReadFile(folder)
	}))
	all, err := read.(func() ([]manifest.Object, error))()
	sets, majors := annotationList(crd, featureSetKey), annotationList(crd, majorVersionKey)
	if len(sets) == 0 {
		sets = []string{"Default"}
	}
	for _, states := range all {
		if states.Get("metadata", "annotations", profile) != nil && overlap(sets, annotationList(states, featureSetKey)) &&
			(len(majors) == 0 || overlap(majors, annotationList(states, majorVersionKey))) {
			return states, err
		}
	}
	return manifest.Object{}, cmp.Or(err, fmt.Errorf("no file in %s fits %s", folder, crd.File))
}

func findGatesFolder(from string) (string, error) {
	at, err := filepath.Abs(from)
	for ; err == nil; at = filepath.Dir(at) {
		if _, err := os.Stat(filepath.Join(at, gatesFolder)); err == nil {
			return filepath.Join(at, gatesFolder), nil
		}
		if at == filepath.Dir(at) {
			err = fmt.Errorf("the suite has feature gates, but no folder above %s holds %s", from, gatesFolder)
		}
	}
	return "", err
}

func firstProfile(crd manifest.Object) string {
	annotations, _ := crd.Get("metadata", "annotations").(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		if strings.HasPrefix(key, profilePrefix) && annotations[key] == "true" {
			return key
		}
	}
	return ""
}

func listsGate(states manifest.Object, list, name string) bool {
	gates, _ := states.Get("status", "featureGates", "0", list).([]any)
	return slices.ContainsFunc(gates, func(gate any) bool {
		fields, _ := gate.(map[string]any)
		return fields["name"] == name
	})
}

func annotationList(object manifest.Object, key string) []string {
	return strings.FieldsFunc(object.Text("metadata", "annotations", key), func(r rune) bool {
		return r == ',' || r == ' '
	})
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(item string) bool { return slices.Contains(b, item) })
}
