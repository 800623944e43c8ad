package k8s

import (
	"context"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
)

// Operator is how one run's requeue_after and osdk_metric reach the operator.
type Operator struct {
	// Metrics takes the role's own metrics. Nil drops them.
	Metrics prometheus.Registerer
	// Requeued is set by requeue_after, which ends the run with
	// [module.ErrEndRun] and asks for the next one after RequeueAfter.
	Requeued     bool
	RequeueAfter time.Duration
}

type operatorKey struct{}

// WithOperator returns a context whose run is an operator's.
func WithOperator(ctx context.Context, operator *Operator) context.Context {
	return context.WithValue(ctx, operatorKey{}, operator)
}

func operatorOf(ctx context.Context) *Operator {
	operator, _ := ctx.Value(operatorKey{}).(*Operator)
	return operator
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
	operator := operatorOf(ctx)
	if operator == nil {
		return result, nil
	}
	operator.Requeued, operator.RequeueAfter = true, period
	return result, module.ErrEndRun
}
