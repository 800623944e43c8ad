package k8s

import (
	"bytes"
	"hash/maphash"

	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/budget"
	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/memo"
)

// A settled role reads the same versions of its objects at every run.
var knownObjects = memo.New[decodedObject](4 << 20)

type decodedObject struct {
	json   []byte
	fields *value.Dict
}

// decodeShared is [decode] for a caller that changes nothing in the result.
// A Secret is the exception: it is never kept, and so is the caller's own.
func decodeShared(object *kube.Object) (*value.Dict, error) {
	if object == nil {
		return decode(nil)
	}
	digest := maphash.Bytes(seed, object.JSON)
	known, wanted := knownObjects.Get(digest)
	if known != nil && bytes.Equal(known.json, object.JSON) {
		return known.fields, nil
	}
	fields, err := decode(object)
	if err == nil && wanted && text(fields.Dig("kind")) != "Secret" {
		knownObjects.Keep(digest, &decodedObject{object.JSON, fields}, len(object.JSON)+budget.DecodeCost(object.JSON))
	}
	return fields, err
}
