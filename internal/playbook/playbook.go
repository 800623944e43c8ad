// Package playbook runs one playbook for a person or a script: it connects to
// a cluster only if a task asks for one, and reports with secrets masked.
package playbook

import (
	"context"
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"

	"k8s.io/client-go/rest"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/py/pyjson"
	"github.com/reeve/reeve/internal/ansible/py/pyyaml"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/record"
)

// Reporter shows a run.
type Reporter interface {
	Event(record.Event)
	// Done is called once, at the end.
	Done(*play.Result) error
}

// Request is a run to make.
type Request struct {
	Plan    *play.Plan
	Options play.Options
	// Cluster is called for each task that needs one.
	Cluster func() (*rest.Config, error)
	// Environment is added to that of child processes.
	Environment []string
	Reporter    Reporter
	// Warnings takes a line for each warning.
	Warnings io.Writer
}

// Run runs the plan and reports it. The error is the reporter's.
func Run(ctx context.Context, request Request) (*play.Result, error) {
	run := &module.Run{
		Record:      record.Start(record.Run{}),
		Environment: func() ([]string, error) { return request.Environment, nil },
	}
	warn := func(message string) { fmt.Fprintln(request.Warnings, "[WARNING]:", run.Redact(message)) }
	run.Cluster = &lazyCluster{load: request.Cluster, connect: func(config *rest.Config) (*kube.Session, error) {
		cluster, err := kube.NewCluster(ctx, config, kube.Options{})
		if err != nil {
			return nil, err
		}
		return cluster.Session(kube.SessionOptions{Warn: warn}), nil
	}}
	run.Record.Listen(func(event record.Event) {
		if event.Kind == record.Warned {
			fmt.Fprintln(request.Warnings, "[WARNING]:", event.Text)
		} else {
			request.Reporter.Event(event)
		}
	})
	result := request.Plan.Run(module.WithRun(ctx, run), request.Options)
	return result, request.Reporter.Done(result)
}

// lazyCluster connects when a task first needs it, and again if a task has changed the kubeconfig.
type lazyCluster struct {
	load    func() (*rest.Config, error)
	connect func(*rest.Config) (*kube.Session, error)
	// config is that of the last of sessions.
	config   *rest.Config
	sessions []*kube.Session
}

func (c *lazyCluster) Connect() (*kube.Session, error) {
	config, err := c.load()
	if err != nil {
		return nil, err
	}
	if !reflect.DeepEqual(config, c.config) {
		session, err := c.connect(config)
		if err != nil {
			return nil, err
		}
		c.config, c.sessions = config, append(c.sessions, session)
	}
	return c.sessions[len(c.sessions)-1], nil
}

// Distrust has nothing to do, as such a session remembers nothing.
func (*lazyCluster) Distrust() {}

func (c *lazyCluster) Secrets() (secrets [][]byte) {
	for _, session := range c.sessions {
		secrets = append(secrets, session.Secrets()...)
	}
	return secrets
}

// lastItem is the one that an ItemEnded event reports.
func lastItem(event record.Event) record.Item { return event.Task.Items[len(event.Task.Items)-1] }

// ExtraVars reads the arguments of -e: key=value words, JSON or YAML, @FILE, or
// @- for stdin. A later one wins.
func ExtraVars(arguments []string, stdin io.Reader) (*value.Dict, error) {
	all := &value.Dict{}
	for _, argument := range arguments {
		vars, err := extraVars(argument, stdin)
		if err != nil {
			return nil, fmt.Errorf("extra vars: %w", err)
		}
		for name, v := range vars.All() {
			all.Set(name, v)
		}
	}
	return all, nil
}

func extraVars(argument string, stdin io.Reader) (*value.Dict, error) {
	name, isFile := strings.CutPrefix(argument, "@")
	var data []byte
	var err error
	switch {
	case argument == "@-":
		data, err = io.ReadAll(stdin)
	case isFile:
		data, err = os.ReadFile(name)
	case strings.HasPrefix(argument, "{") || strings.HasPrefix(argument, "["):
		name, data = "-e", []byte(argument)
	default:
		return play.ParseKeyValues(argument)
	}
	if err != nil {
		return nil, err
	}
	// As in Ansible, JSON comes first: YAML 1.1 reads 1e3 as text.
	loaded, err := pyjson.Decode(data)
	if err != nil {
		node, err := pyyaml.Parse(name, data)
		if err != nil {
			return nil, err
		}
		loaded = node.Value
	}
	vars, ok := loaded.(*value.Dict)
	if !ok && loaded != nil {
		return nil, fmt.Errorf("%s holds a %s, and must hold a dictionary", name, value.TypeName(loaded))
	}
	return vars, nil
}
