package rabbitmq

import (
	"context"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
)

func exchangeModule() *module.Module {
	return define("exchange", (*task).exchange, guestLogin,
		module.Param{Name: "name", Type: module.Str, Required: true}, vhostParam, argumentsParam,
		module.Param{Name: "exchange_type", Aliases: []string{"type"}, Type: module.Str, Default: "direct",
			Choices: []string{
				"fanout", "direct", "headers", "topic",
				"x-delayed-message", "x-random", "x-consistent-hash", "x-recent-history",
			}},
		module.Param{Name: "durable", Type: module.Bool, Default: true},
		module.Param{Name: "auto_delete", Type: module.Bool, Default: false},
		module.Param{Name: "internal", Type: module.Bool, Default: false},
	)
}

func (t *task) exchange(ctx context.Context) error {
	at, err := t.locate("exchanges", "vhost", "name")
	if err != nil {
		return err
	}
	if t.absent() {
		return t.removeIfPresent(ctx, at)
	}
	return t.declare(ctx, "exchange", at, value.DictOf(
		"type", t.Args.Str("exchange_type"), "durable", t.Args.Bool("durable"), "auto_delete", t.Args.Bool("auto_delete"),
		"internal", t.Args.Bool("internal"), "arguments", mapping(t.Args.Dict, "arguments")))
}
