package k8s

import (
	"context"
	"encoding/base64"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/kube"
)

// decodeWithOrigin is [decode] for an object that a role gets: a Secret's data is
// secret, and the spec of the run's own resource is a resource's text however it is read.
func (t *task) decodeWithOrigin(object *kube.Object) (*value.Dict, error) {
	read := decodeShared
	if len(t.Args.List("hidden_fields")) > 0 {
		// Those are taken out in place.
		read = decode
	}
	decoded, err := read(object)
	if err != nil || object == nil {
		return decoded, err
	}
	owner := t.session.Owner()
	if owner != nil && owner.UID == object.UID && decoded.Dig("spec") != nil {
		decoded = with(decoded, value.FromResource(value.DeepCopy(decoded.Dig("spec")), "spec", true), "spec")
	}
	MarkSecret(decoded)
	return decoded, nil
}

// MarkSecret marks the data of an object, in place, if that is a Secret.
func MarkSecret(object *value.Dict) {
	if text(object.Dig("kind")) != "Secret" || text(object.Dig("apiVersion")) != "v1" {
		return
	}
	mark := func(holder *value.Dict, key string) {
		if v, ok := holder.Get(key); ok {
			holder.Set(key, value.Secret(v))
		}
	}
	annotations, _ := object.Dig("metadata", "annotations").(*value.Dict)
	mark(object, "data")
	mark(object, "stringData")
	mark(annotations, lastApplied)
}

// noteSecretData tells the run of a Secret's data, since the task may fail before the session has seen it.
func noteSecretData(ctx context.Context, definition *value.Dict) {
	if text(definition.Dig("kind")) != "Secret" {
		return
	}
	secrets := module.RunOf(ctx).Secrets()
	plain, _ := definition.Dig("stringData").(*value.Dict)
	for _, item := range plain.All() {
		secrets.AddValue(item)
	}
	encoded, _ := definition.Dig("data").(*value.Dict)
	for _, item := range encoded.All() {
		secrets.AddValue(item)
		if decoded, err := base64.StdEncoding.DecodeString(text(item)); err == nil {
			secrets.AddValue(value.Derive(string(decoded), item))
		}
	}
}
