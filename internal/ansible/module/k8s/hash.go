package k8s

import (
	"github.com/reeve/reeve/internal/ansible/confighash"
	"github.com/reeve/reeve/internal/ansible/value"
)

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
	hash, err := confighash.Of(definition)
	return with(definition, name+"-"+hash, "metadata", nameField), err
}
