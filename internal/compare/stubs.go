package compare

import (
	_ "embed"
	"encoding/json"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/harness/outside"
)

// hooks makes every Python that Ansible starts ask before it calls outside.
//
//go:embed sitecustomize.py
var hooks []byte

// question is one of the hooks': about a request, a program, or a module or lookup.
type question struct {
	outside.Request
	Argv           []string
	Module, Lookup string
}

// answer is empty for a call that is to be made.
type answer struct {
	Response *outside.Response `json:",omitempty"`
	Reply    *module.Reply     `json:",omitempty"`
	Error    string            `json:",omitempty"`
}

// serveStubs answers Ansible from the cluster's stubs, and as ansible-operator would, on a socket in a private folder.
func (a *ansibleOperator) serveStubs() (stop func(), err error) {
	socket := filepath.Join(a.dir, "stubs")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(a.dir, "sitecustomize.py"), hooks, 0o600); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	path := slices.Insert(filepath.SplitList(os.Getenv("PYTHONPATH")), 0, a.dir)
	a.env = []string{"PYTHONPATH=" + strings.Join(path, ":"), "REEVE_STUBS=" + socket}
	go func() {
		for {
			connection, err := listener.Accept()
			if err != nil {
				return
			}
			// Without an answer the hook fails its task, so these errors need no other report.
			var q question
			if json.NewDecoder(connection).Decode(&q) == nil {
				_ = json.NewEncoder(connection).Encode(a.answer(q))
			}
			_ = connection.Close()
		}
	}()
	return func() { _ = listener.Close() }, nil
}

func (a *ansibleOperator) answer(q question) (reply answer) {
	engine := a.Operator.Program.Engine
	plugin := q.Module + q.Lookup
	var err error
	switch {
	case q.Module == "operator_sdk.util.osdk_metric":
		reply.Reply = &module.Reply{Stdout: `{"changed": true}`} // It would post to a port of ansible-operator's.
	case q.Module == "operator_sdk.util.requeue_after":
		// ansible-operator takes the cluster away from the later tasks.
		err = errRequeued
		(*a.interrupt.Load())(err)
	case q.URL != "":
		reply.Response, err = a.caller().Request(q.Request)
	case len(q.Argv) > 0:
		reply.Reply, err = a.caller().Program(q.Argv)
	case strings.HasPrefix(plugin, "ansible.builtin.") || strings.HasPrefix(plugin, "ansible.legacy."):
	case q.Module != "" && engine.Module(plugin) == nil, q.Lookup != "" && engine.Lookup(plugin) == nil:
		// Only a plugin that reeve too would run in Python is stubbed whole.
		reply.Reply, err = a.caller().Program([]string{module.PythonProgram, plugin})
	}
	if err != nil {
		reply.Error = err.Error()
	}
	return reply
}
