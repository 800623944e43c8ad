package k8s

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/reeve/reeve/internal/ansible/value"
)

// consonants keeps a hash from spelling words, as kubectl's --append-hash does.
var consonants = strings.NewReplacer("0", "g", "1", "h", "3", "k", "a", "m", "e", "t")

// withHashedName ends the name of a ConfigMap or Secret in a hash of its content.
func withHashedName(definition *value.Dict) (*value.Dict, error) {
	kind, nameField := text(definition.Dig("kind")), "name"
	if nameOf(definition) == "" {
		nameField = "generateName"
	}
	name := text(definition.Dig("metadata", nameField))
	if name == "" || kind != "ConfigMap" && kind != "Secret" {
		return definition, nil
	}
	fields := []string{"data", "kind", nameField}
	if kind == "Secret" {
		fields = append(fields, "type")
	}
	named := with(definition, name, nameField)
	for i, field := range fields {
		content, ok := named.Get(field)
		if !ok {
			content = ""
		}
		encoded, err := sortedJSON(content)
		if err != nil {
			return nil, err
		}
		fields[i] = fmt.Sprintf("%q:%s", field, encoded)
	}
	sum := sha256.Sum256([]byte("{" + strings.Join(fields, ",") + "}"))
	return with(definition, name+"-"+consonants.Replace(fmt.Sprintf("%x", sum[:5])), "metadata", nameField), nil
}
