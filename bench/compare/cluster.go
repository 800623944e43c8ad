package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/reeve/reeve/internal/watches"
)

// cluster is a running `reeve dev` that holds the operator's CRDs and resources, but runs no operator.
type cluster struct {
	*comparison
	kubeconfig string
	log        *os.File
	stop       func()
	// initial are the objects that were there before the operator ran.
	initial objects
	// resources are those that the operator watches.
	resources []resource
}

type resource struct {
	unstructured.Unstructured
	watch *watches.Watch
}

func (c *comparison) startCluster(ctx context.Context, log *os.File) (*cluster, error) {
	noWatches := filepath.Join(c.keep, "no-watches.yaml")
	if err := os.WriteFile(noWatches, []byte("[]\n"), 0o600); err != nil {
		return nil, err
	}
	// The cluster lives until its command's input is closed, which the end of this process does too.
	hold := []string{"--", "sh", "-c", `echo "$KUBECONFIG"; cat`}
	dev := exec.CommandContext(context.WithoutCancel(ctx), c.reeve,
		slices.Concat([]string{"dev", c.settings.Root, "--watches-file", noWatches}, c.devFlags, hold)...)
	dev.Stderr = log
	input, inputErr := dev.StdinPipe()
	output, outputErr := dev.StdoutPipe()
	if err := errors.Join(inputErr, outputErr, dev.Start()); err != nil {
		return nil, err
	}
	k := &cluster{comparison: c, log: log, stop: func() { _, _ = input.Close(), dev.Wait() }}
	line, err := bufio.NewReader(output).ReadString('\n')
	if err == nil {
		k.kubeconfig = strings.TrimSpace(line)
		err = k.survey(ctx)
	}
	if err != nil {
		k.stop()
		return nil, fmt.Errorf("start a cluster: %w", err)
	}
	return k, nil
}

// survey notes what the cluster starts with.
func (k *cluster) survey(ctx context.Context) error {
	all, err := k.list(ctx)
	if err != nil {
		return err
	}
	for _, object := range all {
		for _, watch := range k.watches.Watches {
			if object.GroupVersionKind().GroupKind() == watch.GroupKind() && watch.Selector.Matches(labels.Set(object.GetLabels())) {
				k.resources = append(k.resources, resource{object, watch})
			}
		}
	}
	if len(k.resources) == 0 {
		return errors.New("it holds no resource of a watched kind: name one with -f")
	}
	k.initial = k.essence(all)
	return nil
}

// made returns the objects that were made or changed since the start, and nil for each that was deleted.
func (k *cluster) made(ctx context.Context) (objects, error) {
	all, err := k.list(ctx)
	return k.essence(all).changedSince(k.initial), err
}

// bookkeeping is what the cluster and the operator's runtime write about other objects.
var bookkeeping = []string{"events", "events.events.k8s.io", "leases.coordination.k8s.io", "ipaddresses.networking.k8s.io", "componentstatuses"}

func (k *cluster) list(ctx context.Context) ([]unstructured.Unstructured, error) {
	names, err := k.kubectl(ctx, "api-resources", "--verbs=list", "--output=name")
	if err != nil {
		return nil, err
	}
	kinds := slices.DeleteFunc(strings.Fields(string(names)), func(name string) bool { return slices.Contains(bookkeeping, name) })
	text, err := k.kubectl(ctx, "get", strings.Join(kinds, ","), "--all-namespaces", "--show-managed-fields", "--output=json")
	if err != nil {
		return nil, err
	}
	var list unstructured.UnstructuredList
	err = list.UnmarshalJSON(text)
	return list.Items, err
}

// kubectlOn runs a verb on one resource.
func (k *cluster) kubectlOn(ctx context.Context, verb string, r resource, args ...string) ([]byte, error) {
	kind := r.watch.Kind + "." + r.watch.Version + "." + r.watch.Group
	return k.kubectl(ctx, append([]string{verb, kind, r.GetName(), "--namespace=" + cmp.Or(r.GetNamespace(), "default")}, args...)...)
}

func (k *cluster) kubectl(ctx context.Context, args ...string) ([]byte, error) {
	command := k.command(ctx, k.reeve, append([]string{"kubectl"}, args...)...)
	command.Stdout, command.Dir = nil, ""
	output, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("kubectl %s: %w", args[0], err)
	}
	return output, nil
}

// command has the directory and environment that an operator has in its image.
func (k *cluster) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, program, args...)
	command.Cancel = func() error { return command.Process.Signal(os.Interrupt) }
	command.Dir, command.Stdout, command.Stderr = k.settings.Root, k.log, k.log
	command.Env = append(os.Environ(),
		"KUBECONFIG="+k.kubeconfig, "K8S_AUTH_KUBECONFIG="+k.kubeconfig,
		"KUBECACHEDIR="+filepath.Join(filepath.Dir(k.kubeconfig), "kubectl-cache"),
		"ANSIBLE_GATHERING="+cmp.Or(os.Getenv("ANSIBLE_GATHERING"), "explicit"),
	)
	return command
}
