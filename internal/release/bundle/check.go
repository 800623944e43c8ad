package bundle

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	olmmanifests "github.com/operator-framework/api/pkg/manifests"
	"github.com/operator-framework/api/pkg/validation"
	olmerrors "github.com/operator-framework/api/pkg/validation/errors"

	"github.com/reeve/reeve/internal/crd/definition"
	"github.com/reeve/reeve/internal/crd/diff"
	"github.com/reeve/reeve/internal/crd/upgrade"
)

// Validate runs operator-framework's validators, with those of OperatorHub, and returns their warnings and errors.
func (f Files) Validate() (warnings []string, err error) {
	// Their loader, which also measures a bundle against OLM's limit, reads only a folder.
	dir, err := os.MkdirTemp("", "reeve-bundle-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	if err := f.Write(dir, nil); err != nil {
		return nil, err
	}
	loaded, err := olmmanifests.GetBundleFromDir(dir)
	if err != nil {
		return nil, err
	}
	validators := validation.DefaultBundleValidators.WithValidators(
		validation.ObjectValidator, validation.OperatorHubV2Validator, validation.StandardCapabilitiesValidator,
		validation.StandardCategoriesValidator, validation.GoodPracticesValidator)
	var faults []string
	for _, result := range validators.Validate(loaded.ObjectsToValidate()...) {
		faults, warnings = append(faults, messages(result.Errors)...), append(warnings, messages(result.Warnings)...)
	}
	slices.Sort(warnings)
	for _, fault := range slices.Compact(slices.Sorted(slices.Values(faults))) {
		err = errors.Join(err, errors.New(fault))
	}
	return slices.Compact(warnings), err
}

func messages(faults []olmerrors.Error) (all []string) {
	for _, fault := range faults {
		fault.Level = ""
		all = append(all, strings.TrimPrefix(strings.TrimLeft(fault.Error(), ": "), "Value : "))
	}
	return all
}

// ChangesSince compares the CRDs with those of an earlier bundle, as `crd diff` does.
func (f Files) ChangesSince(previous Files) ([]definition.Finding, error) {
	old, err := previous.crds()
	if err != nil {
		return nil, fmt.Errorf("the last bundle: %w", err)
	}
	now, err := f.crds()
	if err != nil {
		return nil, err
	}
	var changes []definition.Finding
	for _, pair := range diff.Match(old, now) {
		changes = append(changes, pair.Changes()...)
	}
	return changes, nil
}

func (f Files) crds() (crds []*definition.Definition, err error) {
	objects, err := f.objects()
	for _, object := range objects {
		if definition.Is(object) {
			crd, decodeErr := upgrade.Decode(object)
			crds, err = append(crds, crd), errors.Join(err, decodeErr)
		}
	}
	return crds, err
}
