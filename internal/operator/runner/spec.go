package runner

import (
	"bytes"
	"context"
	"fmt"
	"hash/maphash"

	"github.com/reeve/reeve/internal/ansible/py/pyjson"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/budget"
	"github.com/reeve/reeve/internal/memo"
)

// Most runs are for a spec that has run before, so what it decodes to is remembered.
var (
	knownSpecs = memo.New[decodedSpec](4 << 20)
	specSeed   = maphash.MakeSeed()
)

// specRules are the settings of a watch that decide how its spec is decoded.
type specRules struct{ markUnsafe, snakeCase bool }

// decodedSpec is a resource's spec as a role sees it. Runs share it.
type decodedSpec struct {
	json  []byte
	rules specRules
	// written has the keys as they are, and parameters as variables have them.
	written, parameters *value.Dict
}

// spec decodes a resource's, which is nil if it has none.
func (w *Watch) spec(ctx context.Context, data []byte) (*decodedSpec, error) {
	// The spec is there twice: as it is, and with its keys in snake case.
	cost := 2 * budget.DecodeCost(data)
	if err := budget.Take(ctx, cost); err != nil {
		return nil, fmt.Errorf("the resource's spec: %w", err)
	}
	rules := specRules{w.MarkUnsafe, w.SnakeCaseParameters}
	digest := maphash.Bytes(specSeed, data) + maphash.Comparable(specSeed, rules)
	known, wanted := knownSpecs.Get(digest)
	if known != nil && known.rules == rules && bytes.Equal(known.json, data) {
		return known, nil
	}
	spec, err := w.decodeSpec(data)
	if err == nil && wanted {
		// The original is a part of the whole resource, and would keep that alive.
		spec.json, spec.rules = bytes.Clone(data), rules
		knownSpecs.Keep(digest, spec, cost)
	}
	return spec, err
}

func (w *Watch) decodeSpec(data []byte) (*decodedSpec, error) {
	written := value.NewDict(0)
	if data != nil {
		decoded, err := pyjson.Decode(data)
		if err != nil {
			return nil, fmt.Errorf("decode spec: %w", err)
		}
		if fields, ok := w.part("spec", decoded).(*value.Dict); ok {
			written = fields
		}
	}
	spec := &decodedSpec{written: written, parameters: written}
	if w.SnakeCaseParameters {
		spec.parameters = snakeCaseKeys(written).(*value.Dict)
	}
	return spec, nil
}
