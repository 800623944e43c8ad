package k8s

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/kube"
)

// Connector is a [module.Run.Cluster] that connects only when a task first needs it.
type Connector interface {
	// Connect returns the same session each time.
	Connect() (*kube.Session, error)
}

// SessionOf returns the session of the run that a context belongs to.
func SessionOf(ctx context.Context) (*kube.Session, error) {
	switch cluster := module.RunOf(ctx).Cluster.(type) {
	case *kube.Session:
		return cluster, nil
	case Connector:
		return cluster.Connect()
	}
	return nil, errors.New("this run has no cluster")
}

func requeueModule() *module.Module {
	return &module.Module{
		Name:   "operator_sdk.util.requeue_after",
		Params: []module.Param{{Name: "time", Type: module.Str, Required: true}},
		Run:    requeue,
	}
}

// requeue does nothing outside an operator, as under ansible-playbook.
func requeue(ctx context.Context, call *module.Call) (*value.Dict, error) {
	period, err := time.ParseDuration(call.Args.Str("time"))
	if err != nil || period < 0 {
		return nil, fmt.Errorf("invalid time input %q: write it as 30s, 5m or 1h30m", call.Args.Str("time"))
	}
	result := value.DictOf("changed", false, "period", call.Args.Value("time"))
	run := module.RunOf(ctx)
	if !run.CanRequeue {
		return result, nil
	}
	run.RequeueAfter = &period
	return result, module.ErrEndRun
}
