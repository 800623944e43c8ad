package module

import (
	"context"
	"errors"
	"net"
	"net/http"
)

// ErrEndRun, returned by a module, ends the whole run at once and without failure.
var ErrEndRun = errors.New("the run was ended")

// ErrUnavailable marks the error of a plugin that this machine cannot run at all.
// As with an unknown module, a task cannot ignore or rescue it.
var ErrUnavailable = errors.New("the plugin is not available")

// Host is what the program around a run offers its modules and lookups.
// Every field is optional.
type Host struct {
	// Environment returns variables for child processes, such as KUBECONFIG.
	Environment func() ([]string, error)
	// ActedOutside is told after a process or service may have changed the cluster.
	ActedOutside func()
	// Changed is told the kind and name of each object that a task changed, once that task has been observed.
	Changed func(object string)
	// Waiting is told when a task starts to wait on a timer, a watch or a
	// service, so that another run can work meanwhile. The task calls resume
	// when the wait is over.
	Waiting func() (resume func())
	// Secret is told of text that must not be shown, such as a password.
	Secret func(text string)
	// Transport, if set, carries every HTTP request of uri, get_url and the url lookup.
	Transport http.RoundTripper
	// Dial, if set, makes the connections of wait_for, and those to another cluster.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Intercept, if set, is asked before a task starts a program. A reply stands in for the program.
	Intercept func(argv []string) (*Reply, error)
}

// PythonProgram, followed by a plugin's name, is what [Host.Intercept] is asked about
// for a module or lookup in Python. The reply's Stdout is the result, as JSON.
const PythonProgram = "ansible-python"

// Forwarder is a [Host.Transport] that passes some requests on.
type Forwarder interface {
	// Forwarding returns the transport for one task, given the one that the task would have without a host.
	Forwarding(real func() (http.RoundTripper, error)) http.RoundTripper
}

// Reply is what a program would have left.
type Reply struct {
	Stdout, Stderr string
	Code           int
}

type hostKey struct{}

// WithHost returns a context whose runs use host.
func WithHost(ctx context.Context, host *Host) context.Context {
	return context.WithValue(ctx, hostKey{}, host)
}

// HostOf returns the context's host, or an empty one.
func HostOf(ctx context.Context) *Host {
	if host, ok := ctx.Value(hostKey{}).(*Host); ok {
		return host
	}
	return &Host{}
}

// Waiting marks a wait: `defer module.Waiting(ctx)()`.
func Waiting(ctx context.Context) (resume func()) {
	if waiting := HostOf(ctx).Waiting; waiting != nil {
		return waiting()
	}
	return func() {}
}

// Secret asks that text be masked wherever the run is reported.
func Secret(ctx context.Context, text string) {
	if secret := HostOf(ctx).Secret; secret != nil {
		secret(text)
	}
}
