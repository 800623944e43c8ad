package rabbitmq

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
)

func bindingModule() *module.Module {
	return define("binding", (*task).binding, guestLogin,
		module.Param{Name: "name", Aliases: []string{"src", "source"}, Type: module.Str, Required: true}, vhostParam,
		argumentsParam,
		module.Param{Name: "destination", Aliases: []string{"dst", "dest"}, Type: module.Str, Required: true},
		module.Param{
			Name: "destination_type", Aliases: []string{"type", "dest_type"}, Type: module.Str, Required: true,
			Choices: []string{"queue", "exchange"},
		},
		module.Param{Name: "routing_key", Type: module.Str, Default: "#"},
	)
}

func (t *task) binding(ctx context.Context) error {
	vhost, source, destination := t.Args.Str("vhost"), t.Args.Str("name"), t.Args.Str("destination")
	key, arguments := t.Args.Str("routing_key"), mapping(t.Args.Dict, "arguments")
	if err := cmp.Or(
		checkName("vhost", vhost), checkName("name", source), checkName("destination", destination),
		checkShortString("routing_key", key),
	); err != nil {
		return err
	}
	between := path("bindings").join(vhost, "e", source, t.Args.Str("destination_type")[:1], destination)
	bindings, err := t.list(ctx, between)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(bindings, func(live *value.Dict) bool {
		return text(live, "routing_key") == key && value.Equal(mapping(live, "arguments"), arguments)
	})
	switch {
	case i < 0 && !t.absent():
		return t.write(ctx, http.MethodPost, between, value.DictOf("routing_key", key, "arguments", arguments))
	case i >= 0 && t.absent():
		return t.remove(ctx, between.join(bindingName(bindings[i])))
	}
	return nil
}

// bindingName is the broker's name for a binding. It is form-encoded already,
// and is escaped again in a path: otherwise that of "a+b" reads as that of "a b".
func bindingName(binding *value.Dict) string {
	name := text(binding, "properties_key")
	if name == "." || name == ".." {
		return strings.ReplaceAll(name, ".", "%2E")
	}
	return name
}
