package k8s

import (
	"context"
	"errors"
	"io"
	"net/http"

	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/remotecommand"
	clientexec "k8s.io/client-go/util/exec"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/module/process"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/kube"
)

var podParams = []module.Param{
	{Name: "namespace", Type: module.Str, Required: true},
	{Name: "pod", Type: module.Str, Required: true},
	{Name: "container", Type: module.Str},
}

func execModule() *module.Module {
	m := clusterModule("kubernetes.core.k8s_exec", (*task).exec, podParams, []module.Param{
		{Name: "command", Type: module.Str, Required: true},
	})
	m.Outside, m.CheckMode = true, false
	return m
}

func (t *task) exec(ctx context.Context) (*value.Dict, error) {
	words, err := process.Words(t.Args.Value("command"))
	if err != nil {
		return nil, err
	}
	var stdout process.Output
	defer stdout.Close()
	outcome, err := t.runInPod(ctx, process.Argv(words), nil, &stdout)
	if err != nil {
		return nil, err
	}
	if outcome.Stdout, err = stdout.Text(ctx); err != nil {
		return nil, err
	}
	result := outcome.Dict()
	result.Set("return_code", int64(outcome.Code))
	return result, outcome.Err()
}

// runInPod runs a command in the task's container. The result lacks Stdout, which goes to stdout.
func (t *task) runInPod(ctx context.Context, argv []string, stdin io.Reader, stdout io.Writer) (process.Result, error) {
	container := t.container(ctx)
	if answer := module.RunOf(ctx).InPod; answer != nil {
		reply, err := answer(t.Args.Str("namespace"), t.Args.Str("pod"), container, argv)
		if err == nil {
			_, err = io.WriteString(stdout, reply.Stdout)
		}
		return process.Result{Stderr: reply.Stderr, Code: reply.Code}, err
	}
	executor, err := t.executor(container, argv, stdin != nil)
	if err == nil {
		defer module.Waiting(ctx)()
		defer t.session.Distrust()
		var result process.Result
		if result, err = stream(ctx, executor, stdin, stdout); err == nil {
			return result, nil
		}
	}
	return process.Result{}, failf("Failed to execute on pod %s due to : %w", t.Args.Str("pod"), err)
}

func stream(
	ctx context.Context, executor remotecommand.Executor, stdin io.Reader, stdout io.Writer,
) (process.Result, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var stderr process.Output
	defer stderr.Close()
	err := executor.StreamWithContext(ctx, remotecommand.StreamOptions{
		Stdin: stdin, Stdout: stopper{stdout, stop}, Stderr: stopper{&stderr, stop},
	})
	if ctx.Err() != nil {
		return process.Result{}, context.Cause(ctx)
	}
	exit, exited := errors.AsType[clientexec.CodeExitError](err)
	if err != nil && !exited {
		return process.Result{}, err
	}
	text, err := stderr.Text(ctx)
	return process.Result{Stderr: text, Code: exit.Code}, err
}

// stopper ends a stream when a write fails. client-go would only log that, and go on.
type stopper struct {
	to   io.Writer
	stop context.CancelCauseFunc
}

func (s stopper) Write(data []byte) (int, error) {
	n, err := s.to.Write(data)
	if err != nil {
		s.stop(err)
	}
	return n, err
}

// container returns the one that the task names, or else the Pod's first.
func (t *task) container(ctx context.Context) string {
	container := t.Args.Str("container")
	if container == "" {
		// Without the right to read the Pod, the server still picks an only container.
		names, _ := t.containers(ctx, t.Args.Str("pod"))
		if len(names) > 0 {
			container = names[0]
		}
	}
	return container
}

// executor speaks WebSocket, or SPDY to a server that cannot, as kubectl does.
func (t *task) executor(container string, argv []string, hasInput bool) (remotecommand.Executor, error) {
	config := t.session.Cluster().Config()
	client, err := corev1client.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	request := client.RESTClient().Post().Namespace(t.Args.Str("namespace")).Resource("pods").
		Name(t.Args.Str("pod")).SubResource("exec").
		Param("container", container).Param("stdout", "true").Param("stderr", "true")
	if hasInput {
		request.Param("stdin", "true")
	}
	for _, word := range argv {
		request.Param("command", word)
	}
	if err := request.Error(); err != nil {
		return nil, err
	}
	websocket, err := remotecommand.NewWebSocketExecutor(config, http.MethodGet, request.URL().String())
	if err != nil {
		return nil, err
	}
	spdy, err := remotecommand.NewSPDYExecutor(config, http.MethodPost, request.URL())
	if err != nil {
		return nil, err
	}
	return remotecommand.NewFallbackExecutor(websocket, spdy, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	})
}

// containers names those of a Pod in the task's namespace.
func (t *task) containers(ctx context.Context, pod string) (names []string, err error) {
	var pods *kube.Resource
	if pods, err = t.resolve(ctx, "v1", "Pod"); err != nil {
		return nil, err
	}
	object, err := t.mustGet(ctx, pods.Ref(t.Args.Str("namespace"), pod))
	if err != nil {
		return nil, err
	}
	decoded, err := decodeShared(object)
	containers, _ := value.Items(decoded.Dig("spec", "containers"))
	for _, container := range containers {
		fields, _ := container.(*value.Dict)
		names = append(names, text(fields.Dig("name")))
	}
	return names, err
}
