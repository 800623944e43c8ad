package rabbitmq

import (
	"context"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
)

const queueTypeArgument = "x-queue-type"

func queueModule() *module.Module {
	return define("queue", (*task).queue, guestLogin,
		module.Param{Name: "name", Type: module.Str, Required: true}, vhostParam, argumentsParam,
		module.Param{Name: "durable", Type: module.Bool, Default: true},
		module.Param{Name: "auto_delete", Type: module.Bool, Default: false},
		module.Param{Name: "message_ttl", Type: module.Int},
		module.Param{Name: "auto_expires", Type: module.Int},
		module.Param{Name: "max_length", Type: module.Int},
		module.Param{Name: "max_priority", Type: module.Int},
		module.Param{Name: "dead_letter_exchange", Type: module.Str},
		module.Param{Name: "dead_letter_routing_key", Type: module.Str},
		module.Param{Name: "force", Type: module.Bool},
		module.Param{Name: "statistics_lag", Type: module.Float, Default: defaultLag},
	)
}

// shorthands are the parameters that stand for an argument.
var shorthands = [][2]string{
	{"message_ttl", "x-message-ttl"}, {"auto_expires", "x-expires"}, {"max_length", "x-max-length"},
	{"max_priority", "x-max-priority"},
	{"dead_letter_exchange", "x-dead-letter-exchange"}, {"dead_letter_routing_key", "x-dead-letter-routing-key"},
}

func (t *task) queue(ctx context.Context) error {
	at, err := t.locate("queues", "vhost", "name")
	switch {
	case err != nil:
		return err
	case t.absent() && t.Args.Bool("force"):
		return t.removeIfPresent(ctx, at)
	case t.absent():
		return t.removeIfEmpty(ctx, at)
	}
	arguments, err := typed(t.Args.Map("arguments"))
	if err != nil {
		return err
	}
	for _, pair := range shorthands {
		param, argument := pair[0], pair[1]
		if t.Args.Has(param) && arguments.Dig(argument) == nil {
			arguments.Set(argument, t.Args.Value(param))
		}
	}
	return t.declare(ctx, "queue", at, value.DictOf(
		"durable", t.Args.Bool("durable"), "auto_delete", t.Args.Bool("auto_delete"), "arguments", arguments))
}
