// Package playbook runs one playbook for a person or a script: it connects to
// a cluster only if a task asks for one, and reports with secrets masked.
package playbook

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"k8s.io/client-go/rest"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/ansible/value/pyjson"
	"github.com/reeve/reeve/internal/ansible/value/pyyaml"
	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/redact"
)

// Reporter shows a run.
type Reporter interface {
	Event(*play.Event, Mask)
	// Done is called once, at the end.
	Done(*play.Result, Mask) error
}

// Mask hides every secret that the run has come across so far.
type Mask func(string) string

// Request is a run to make.
type Request struct {
	Plan    *play.Plan
	Options play.Options
	// Cluster is called when a task first needs one.
	Cluster func() (*rest.Config, error)
	// Environment is added to that of child processes.
	Environment []string
	Reporter    Reporter
	// Warnings takes a line for each warning.
	Warnings io.Writer
}

// Run runs the plan and reports it. The error is the reporter's.
func Run(ctx context.Context, request Request) (*play.Result, error) {
	r := &run{Request: request}
	host := &module.Host{
		Secret:      r.secrets.Add,
		Environment: func() ([]string, error) { return request.Environment, nil },
	}
	r.Options.Observe = func(event *play.Event) {
		if event.Kind == play.Warning {
			r.warn(event.Msg)
		} else {
			r.Reporter.Event(event, r.mask)
		}
	}
	connect := func() (*kube.Session, error) { return r.connect(ctx) }
	result := r.Plan.Run(kube.WithSession(module.WithHost(ctx, host), connect), r.Options)
	return result, r.Reporter.Done(result, r.mask)
}

type run struct {
	Request
	session *kube.Session
	secrets redact.Secrets
	// known is how many of the session's Secrets are in secrets.
	known int
}

func (r *run) connect(ctx context.Context) (*kube.Session, error) {
	if r.session != nil {
		return r.session, nil
	}
	config, err := r.Cluster()
	if err != nil {
		return nil, err
	}
	cluster, err := kube.NewCluster(ctx, config, kube.Options{})
	if err != nil {
		return nil, err
	}
	r.session = cluster.Session(kube.SessionOptions{Warn: r.warn})
	return r.session, nil
}

func (r *run) warn(message string) { fmt.Fprintln(r.Warnings, "[WARNING]:", r.mask(message)) }

func (r *run) mask(text string) string {
	if r.session != nil {
		for _, secret := range r.session.Secrets()[r.known:] {
			r.secrets.AddObject(secret)
			r.known++
		}
	}
	return r.secrets.Apply(text)
}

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
