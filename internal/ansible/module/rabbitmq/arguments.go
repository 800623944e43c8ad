package rabbitmq

import (
	"fmt"
	"strings"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
)

// knownKeys are the keys that the broker acts on, with the type that it insists
// on. A policy has them as they are here, and most arguments with "x-" before them.
var knownKeys = map[string]module.Type{
	"expires": module.Int, "message-ttl": module.Int, "max-length": module.Int, "max-length-bytes": module.Int,
	"max-in-memory-length": module.Int, "max-in-memory-bytes": module.Int, "max-priority": module.Int,
	"delivery-limit": module.Int, "consumer-timeout": module.Int, "queue-version": module.Int,
	"quorum-initial-group-size": module.Int, "quorum-target-group-size": module.Int, "target-group-size": module.Int,
	"initial-cluster-size": module.Int, "stream-max-segment-size-bytes": module.Int,
	"stream-filter-size-bytes": module.Int,
	"single-active-consumer":   module.Bool,

	"dead-letter-exchange": module.Raw, "dead-letter-routing-key": module.Raw, "dead-letter-strategy": module.Raw,
	"overflow": module.Raw, "queue-mode": module.Raw, "max-age": module.Raw, "queue-leader-locator": module.Raw,
	"alternate-exchange": module.Raw, "delayed-type": module.Raw, "hash-header": module.Raw, "hash-property": module.Raw,
}

func knownKey(key value.Value) (module.Type, bool) {
	kind, ok := knownKeys[strings.TrimPrefix(value.Str(key), "x-")]
	return kind, ok
}

// typed returns a copy of arguments or a policy's definition in which known
// keys have their types: a template gives "1000" where the broker wants 1000.
func typed(given *value.Dict) (*value.Dict, error) {
	converted := value.NewDict(given.Len() + 1)
	for key, item := range given.All() {
		kind, _ := knownKey(key)
		if kind != module.Raw {
			exact, err := module.Convert(item, kind)
			if err != nil {
				return nil, fmt.Errorf("%s must be of type %s, and is %s", value.Str(key), kind, value.Repr(item))
			}
			item = exact
		}
		converted.Set(value.Str(key), item)
	}
	return converted, nil
}
