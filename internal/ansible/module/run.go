package module

import (
	"context"
	"errors"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/reeve/reeve/internal/ansible/redact"
	"github.com/reeve/reeve/internal/budget"
	"github.com/reeve/reeve/internal/record"
)

// ErrEndRun, returned by a module, ends the run without failure. Only handlers and always sections follow.
var ErrEndRun = errors.New("the run was ended")

// ErrUnavailable marks the error of a plugin that this machine cannot run at all.
// As with an unknown module, a task cannot ignore or rescue it.
var ErrUnavailable = errors.New("the plugin is not available")

// Run is the one value that carries a run: its record, its cluster, what the
// program around it offers, and the means to stop it. Every field is optional.
//
// [WithRun] starts it. From then on it belongs to the run's goroutine, but for
// [Run.Drain], [Run.Stop] and [Run.Abort], which any goroutine may call.
type Run struct {
	// Record takes all that the run does.
	Record *record.Recorder
	// Cluster is the run's way into Kubernetes.
	Cluster Cluster
	// Memory is charged for what the run holds.
	Memory *budget.Account
	// Environment returns variables for child processes, such as KUBECONFIG.
	Environment func() ([]string, error)
	// Waiting is told when a task starts to wait on a timer, a watch or a
	// service, so that another run can work meanwhile. The task calls resume
	// when the wait is over.
	Waiting func() (resume func())
	// Metrics takes those of osdk_metric. Nil drops them.
	Metrics prometheus.Registerer
	// CanRequeue says that an operator makes the run. Only then does requeue_after end it and set RequeueAfter.
	CanRequeue   bool
	RequeueAfter *time.Duration
	// ComparePort has each plugin in Starlark compared with one of its name in Python, and is told of every call.
	ComparePort func(PortResult)
	Stubs

	stopping
	// secrets has the first known of the cluster's Secrets.
	secrets redact.Secrets
	known   int
}

// Cluster is as much of a *kube.Session as the language needs. Package k8s asks for the rest.
type Cluster interface {
	// Distrust is called after a process or service may have changed the cluster.
	Distrust()
	// Secrets returns the JSON of each Secret that the run has come across, oldest first.
	Secrets() [][]byte
}

// Stubs stand in for the world outside the cluster, under test.
type Stubs struct {
	// Transport carries every HTTP request of uri, get_url and the url lookup.
	Transport http.RoundTripper
	// Dial makes the connections of wait_for, and those to another cluster.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Intercept is asked before a task starts a program. A reply stands in for the program.
	Intercept func(argv []string) (*Reply, error)
	// InPod answers each command in a container, in place of the cluster.
	InPod func(namespace, pod, container string, argv []string) (Reply, error)
}

// PythonProgram, followed by a plugin's name, is what [Stubs.Intercept] is asked about
// for a module or lookup in Python. The reply's Stdout is the result, as JSON.
const PythonProgram = "ansible-python"

// Forwarder is a [Stubs.Transport] that passes some requests on.
type Forwarder interface {
	// Forwarding returns the transport for one task, given the one that the task would have without stubs.
	Forwarding(real func() (http.RoundTripper, error)) http.RoundTripper
}

// Reply is what a program would have left.
type Reply struct {
	Stdout, Stderr string
	Code           int
}

type runKey struct{}

// WithRun starts a run, and returns the context of its tasks. The end of ctx aborts the run.
func WithRun(ctx context.Context, run *Run) context.Context {
	return run.start(budget.With(context.WithValue(ctx, runKey{}, run), run.Memory))
}

// RunOf returns the run that a context belongs to, or an empty one that has not started.
func RunOf(ctx context.Context) *Run {
	if run, ok := ctx.Value(runKey{}).(*Run); ok {
		return run
	}
	return &Run{}
}

// ActedOutside notes that a process or service may have changed the cluster.
func (r *Run) ActedOutside() {
	if r.Cluster != nil {
		r.Cluster.Distrust()
	}
}

// Secrets returns those that the run has come across so far.
func (r *Run) Secrets() *redact.Secrets {
	if r.Cluster != nil {
		for _, secret := range r.Cluster.Secrets()[r.known:] {
			r.secrets.AddObject(secret)
			r.known++
		}
	}
	return &r.secrets
}

// Redact masks text from a server, a program or an error. For a value, see [redact.Secrets.Show].
func (r *Run) Redact(text string) string { return r.Secrets().Apply(text) }

// Waiting marks a wait: `defer module.Waiting(ctx)()`.
func Waiting(ctx context.Context) (resume func()) {
	waiting := RunOf(ctx).Waiting
	if waiting != nil {
		return waiting()
	}
	return func() {}
}

// Secret asks that text be looked for in what servers and programs say. To mark a value, see [value.Secret].
func Secret(ctx context.Context, text string) { RunOf(ctx).secrets.Add(text) }

// Doubt notes that a module or lookup carried on after something went wrong, so
// that the run prunes nothing. The reason is in reeve's words, and quotes no value.
func Doubt(ctx context.Context, reason string) { RunOf(ctx).Record.Doubt(reason) }
