// Package rabbitmq holds community.rabbitmq's modules, over RabbitMQ's management API.
//
// Each module reads first, and writes only what differs: the API answers a
// write in the same way whether or not it changed anything.
package rabbitmq

import (
	"context"
	"errors"
	"slices"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
)

// Modules returns the package's modules.
func Modules() []*module.Module {
	return []*module.Module{queueModule(), exchangeModule(), bindingModule(), vhostModule(), userModule(), policyModule()}
}

var commonParams = []module.Param{
	{Name: "state", Type: module.Str, Default: "present", Choices: []string{"present", "absent"}},
	{Name: "login_port", Type: module.Str, Default: "15672"},
	{Name: "login_protocol", Type: module.Str, Default: "http", Choices: []string{"http", "https"}},
	{Name: "ca_cert", Aliases: []string{"cacert"}, Type: module.Path},
	{Name: "client_cert", Aliases: []string{"cert"}, Type: module.Path},
	{Name: "client_key", Aliases: []string{"key"}, Type: module.Path},
	{Name: "timeout", Type: module.Float, Default: 30.0},
}

// guestLogin is for the modules that have always used the management API.
var guestLogin = []module.Param{
	{Name: "login_host", Type: module.Str, Default: "localhost"},
	{Name: "login_user", Type: module.Str, Default: "guest"},
	{Name: "login_password", Type: module.Str, Default: "guest", Secret: true},
}

// explicitLogin is for those that, in the collection, run rabbitmqctl unless
// login_host is set. To guess a host for them could change the wrong broker.
var explicitLogin = []module.Param{
	{Name: "login_host", Type: module.Str},
	{Name: "login_user", Type: module.Str},
	{Name: "login_password", Type: module.Str, Secret: true},
	{Name: "node", Type: module.Str},
}

var (
	vhostParam     = module.Param{Name: "vhost", Type: module.Str, Default: "/"}
	argumentsParam = module.Param{Name: "arguments", Type: module.Dict}
)

// task is one call of a module.
type task struct {
	*module.Call
	// changed says that something was written, or in check mode would have been.
	changed bool
}

// define makes a module whose first parameter names its object.
func define(
	name string, run func(*task, context.Context) error, login []module.Param, params ...module.Param,
) *module.Module {
	return &module.Module{
		Name: "community.rabbitmq.rabbitmq_" + name, Params: slices.Concat(params, login, commonParams),
		CheckMode: true, Outside: true,
		Run: func(ctx context.Context, call *module.Call) (*value.Dict, error) {
			if call.Args.Str("login_host") == "" {
				return nil, errors.New("login_host is required: reeve uses the management API, and does not run rabbitmqctl")
			}
			t := &task{Call: call}
			err := run(t, ctx)
			subject := params[0].Name
			return value.DictOf("changed", t.changed, subject, call.Args.Value(subject), "state", call.Args.Value("state")), err
		},
	}
}

func (t *task) absent() bool { return t.Args.Str("state") == "absent" }
