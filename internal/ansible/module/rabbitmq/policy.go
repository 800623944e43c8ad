package rabbitmq

import (
	"context"
	"errors"
	"net/http"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
)

func policyModule() *module.Module {
	return define("policy", (*task).policy, explicitLogin,
		module.Param{Name: "name", Type: module.Str, Required: true}, vhostParam,
		module.Param{
			Name: "apply_to", Type: module.Str, Default: "all",
			Choices: []string{"all", "exchanges", "queues", "classic_queues", "quorum_queues", "streams"},
		},
		module.Param{Name: "pattern", Type: module.Str},
		module.Param{Name: "tags", Type: module.Dict},
		module.Param{Name: "priority", Type: module.Int},
	)
}

func (t *task) policy(ctx context.Context) error {
	at, err := t.locate("policies", "vhost", "name")
	switch {
	case err != nil:
		return err
	case t.absent():
		return t.removeIfPresent(ctx, at)
	case !t.Args.Has("pattern") || t.Args.Map("tags").Len() == 0:
		return errors.New("state is present but all of the following are required: pattern, tags")
	}
	definition, err := typed(t.Args.Map("tags"))
	if err != nil {
		return err
	}
	wanted := value.DictOf("pattern", t.Args.Str("pattern"), "definition", definition,
		"apply-to", t.Args.Str("apply_to"), "priority", t.Args.Int("priority"))
	live, err := t.get(ctx, at)
	if err != nil || live != nil && difference(live, wanted) == nil {
		return err
	}
	return t.write(ctx, http.MethodPut, at, wanted)
}
