package rabbitmq

import (
	"context"
	"net/http"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
)

func vhostModule() *module.Module {
	return define("vhost", (*task).vhost, explicitLogin,
		module.Param{Name: "name", Aliases: []string{"vhost"}, Type: module.Str, Required: true},
		module.Param{Name: "tracing", Aliases: []string{"trace"}, Type: module.Bool},
	)
}

func (t *task) vhost(ctx context.Context) error {
	at, err := t.locate("vhosts", "name")
	if err != nil {
		return err
	}
	if t.absent() {
		return t.removeIfPresent(ctx, at)
	}
	live, err := t.get(ctx, at+withoutStatistics)
	tracing := t.Args.Bool("tracing")
	if err != nil || live != nil && value.Truthy(live.Dig("tracing")) == tracing {
		return err
	}
	// A PUT resets what it leaves out.
	body := value.DictOf("tracing", tracing)
	for _, name := range []string{"description", "tags", "default_queue_type"} {
		if kept := live.Dig("metadata", name); kept != nil && !value.Equal(kept, "undefined") {
			body.Set(name, kept)
		}
	}
	return t.write(ctx, http.MethodPut, at, body)
}
