// Package confighash names a ConfigMap or Secret by its content, as kubernetes.core does.
package confighash

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/reeve/reeve/internal/ansible/py/pyjson"
	"github.com/reeve/reeve/internal/ansible/value"
)

// consonants keeps a hash from spelling words, as kubectl's --append-hash does.
var consonants = strings.NewReplacer("0", "g", "1", "h", "3", "k", "a", "m", "e", "t")

// Of returns what the k8s module's append_hash puts after the name of
// a ConfigMap or Secret and a hyphen.
func Of(resource *value.Dict) (string, error) {
	orEmpty := func(path ...string) value.Value { return cmp.Or(resource.Dig(path...), value.Value("")) }
	nameKey := "name"
	if !value.Truthy(orEmpty("metadata", "name")) && value.Truthy(orEmpty("metadata", "generateName")) {
		nameKey = "generateName"
	}
	// The keys are hashed in this order, and only those of the data are sorted.
	fields := value.DictOf("data", orEmpty("data"), "kind", orEmpty("kind"), nameKey, orEmpty("metadata", nameKey))
	if data, ok := resource.Get("data"); ok {
		fields.Set("data", data)
	}
	kind := value.Str(orEmpty("kind"))
	switch kind {
	case "ConfigMap":
	case "Secret":
		fields.Set("type", orEmpty("type"))
	default:
		return "", fmt.Errorf("only a ConfigMap or a Secret has a hash, not %q", kind)
	}
	var parts []string
	for key, field := range fields.All() {
		text, err := pyjson.Dumps(field, pyjson.Options{SortKeys: true, ItemSeparator: ",", KeySeparator: ":"})
		if err != nil {
			return "", err
		}
		parts = append(parts, fmt.Sprintf("%q:%s", key, text))
	}
	sum := sha256.Sum256([]byte("{" + strings.Join(parts, ",") + "}"))
	return consonants.Replace(hex.EncodeToString(sum[:5])), nil
}
