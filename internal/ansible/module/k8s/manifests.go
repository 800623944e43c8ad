package k8s

import (
	"context"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/py/pyyaml"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/budget"
	"github.com/reeve/reeve/internal/memo"
)

// A settled role renders the same texts at every run. What reading and encoding
// them gives depends on nothing but the text and its origins, and so is remembered.
var knownManifests = memo.New[manifests](8 << 20)

var seed = maphash.MakeSeed()

// manifests is a text with its documents, and the request's body for each that is a mapping.
type manifests struct {
	text      *value.Text
	applied   bool
	documents []value.Value
	bodies    [][]byte
}

// bodyKey names a body: that of a client-side apply has the record of itself.
type bodyKey struct {
	definition *value.Dict
	applied    bool
}

// loadManifests returns the documents of a str, which other runs may share.
func (t *task) loadManifests(ctx context.Context, str value.Value) ([]value.Value, error) {
	if err := budget.Take(ctx, budget.ParseCost(value.Str(str))); err != nil {
		return nil, err
	}
	// Text with a secret in it is not kept.
	if _, isText := value.AsString(str); !isText || value.HasSecret(str) {
		return pyyaml.LoadManifests(str)
	}
	text, applied := value.AsText(str), t.Args.Bool("apply")
	digest := maphash.String(seed, text.S)
	if applied {
		digest++
	}
	known, wanted := knownManifests.Get(digest)
	if known != nil && known.areOf(text, applied) {
		t.noteBodies(known)
		return known.documents, nil
	}
	if !wanted {
		return pyyaml.LoadManifests(str)
	}
	// The text may be a part of a larger one, which its scalars would keep alive.
	text = &value.Text{S: strings.Clone(text.S), Spans: slices.Clone(text.Spans), Safe: text.Safe}
	documents, err := pyyaml.LoadManifests(text)
	if err != nil {
		return nil, err
	}
	made := &manifests{text: text, applied: applied, documents: slices.Clip(documents)}
	made.encode()
	knownManifests.Keep(digest, made, made.size())
	t.noteBodies(made)
	return made.documents, nil
}

func (m *manifests) areOf(text *value.Text, applied bool) bool {
	return m.applied == applied && m.text.Safe == text.Safe && m.text.S == text.S &&
		slices.Equal(m.text.Spans, text.Spans)
}

func (m *manifests) encode() {
	m.bodies = make([][]byte, len(m.documents))
	for i, document := range m.documents {
		if definition, ok := document.(*value.Dict); ok {
			// The task that sends it reports a fault.
			if body, err := bodyOf(definition, m.applied); err == nil {
				m.bodies[i] = slices.Clip(slices.Clone(body))
			}
		}
	}
}

func (m *manifests) size() int {
	// Each span is there twice: in the text, and in a scalar.
	const spanBytes = 2 * 40
	size := len(m.text.S) + spanBytes*len(m.text.Spans) + value.Footprint(value.Tuple(m.documents))
	for _, body := range m.bodies {
		size += len(body)
	}
	return size
}

func (t *task) noteBodies(m *manifests) {
	if t.bodies == nil {
		t.bodies = map[bodyKey][]byte{}
	}
	for i, body := range m.bodies {
		if body != nil {
			t.bodies[bodyKey{m.documents[i].(*value.Dict), m.applied}] = body
		}
	}
}

// body is [bodyOf]. A document that the task's arguments have added to is a new dict, and is encoded afresh.
func (t *task) body(definition *value.Dict, applied bool) ([]byte, error) {
	if body, ok := t.bodies[bodyKey{definition, applied}]; ok {
		return body, nil
	}
	return bodyOf(definition, applied)
}

// bodyOf returns a definition as it is sent. That of a client-side apply records the definition on the
// object, in kubernetes.core's exact bytes, so that taking over an object that Ansible applied does not rewrite it.
func bodyOf(definition *value.Dict, applied bool) ([]byte, error) {
	if !applied {
		return encode(definition)
	}
	record, err := sortedJSON(definition)
	if err != nil {
		return nil, err
	}
	return encode(with(definition, record, "metadata", "annotations", lastApplied))
}
