package k8s

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/module/process"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/kube"
)

func logModule() *module.Module {
	names := nameParams()
	names[1].Default = "Pod"
	return clusterModule("kubernetes.core.k8s_log", (*task).log, names, []module.Param{
		{Name: "label_selectors", Type: module.List},
		{Name: "container", Type: module.Str},
		{Name: "all_containers", Type: module.Bool},
		{Name: "since_seconds", Type: module.Str},
		{Name: "previous", Type: module.Bool},
		{Name: "tail_lines", Type: module.Int},
	})
}

func (t *task) log(ctx context.Context) (*value.Dict, error) {
	if err := t.Args.Exclusive([2]string{"container", "all_containers"}); err != nil {
		return nil, err
	}
	pod, err := t.loggingPod(ctx)
	if err != nil {
		return nil, err
	}
	containers := []string{t.Args.Str("container")}
	if t.Args.Bool("all_containers") {
		if containers, err = t.containers(ctx, pod); err != nil {
			return nil, err
		}
	}
	var log process.Output
	defer log.Close()
	for _, container := range containers {
		if err := t.readLog(ctx, &log, pod, container); errors.Is(err, process.ErrTooMuchOutput) {
			return nil, fmt.Errorf("the log is larger than the limit of %d MiB: set tail_lines", process.MaxOutput>>20)
		} else if err != nil {
			return nil, failf("Unable to retrieve log from Pod due to: %w", err)
		}
	}
	text, err := log.Text(ctx)
	if err != nil {
		return nil, err
	}
	return value.DictOf("changed", false, "log", text, "log_lines", value.Strings(strings.Split(text, "\n"))), nil
}

// loggingPod names the Pod given, or the first that the labels or a workload select.
func (t *task) loggingPod(ctx context.Context) (string, error) {
	name, selector := t.Args.Str("name"), t.selector("label_selectors")
	if (name == "") == (selector == "") {
		return "", errors.New("exactly one of name or label_selectors must be provided")
	}
	if name != "" {
		if t.Args.Str("kind") == "Pod" {
			return name, nil
		}
		ref, object, err := t.named(ctx)
		if err != nil || ref.HasSubresource("log") {
			return name, err
		}
		selector = podSelector(object)
		if selector == "" {
			return "", fmt.Errorf("%s has neither a log nor a Pod selector", ref)
		}
	}
	pods, err := t.resolve(ctx, "v1", "Pod")
	if err != nil {
		return "", err
	}
	found, err := t.find(ctx, kube.Query{Resource: pods, Namespace: t.Args.Str("namespace"), LabelSelector: selector})
	if err != nil {
		return "", err
	}
	if len(found) == 0 {
		return "", failf("No pods in namespace %s matched selector %s", t.Args.Str("namespace"), selector)
	}
	return found[0].Name, nil
}

// podSelector reads spec.selector in a Service's form or a Deployment's.
func podSelector(object *kube.Object) string {
	var plain struct{ Spec struct{ Selector labels.Set } }
	if json.Unmarshal(object.JSON, &plain) == nil {
		return plain.Spec.Selector.String()
	}
	var full struct {
		Spec struct{ Selector metav1.LabelSelector }
	}
	if json.Unmarshal(object.JSON, &full) != nil {
		return ""
	}
	selector, err := metav1.LabelSelectorAsSelector(&full.Spec.Selector)
	if err != nil {
		return ""
	}
	return selector.String()
}

func (t *task) readLog(ctx context.Context, to io.Writer, pod, container string) error {
	client, err := corev1client.NewForConfig(t.session.Cluster().Config())
	if err != nil {
		return err
	}
	request := client.RESTClient().Get().Namespace(t.Args.Str("namespace")).Resource("pods").
		Name(pod).SubResource("log").Param("container", container)
	for param, name := range map[string]string{"sinceSeconds": "since_seconds", "previous": "previous",
		"tailLines": "tail_lines"} {
		given := t.Args.Value(name)
		if value.Truthy(given) {
			request.Param(param, text(given))
		}
	}
	defer module.Waiting(ctx)()
	log, err := request.Stream(ctx)
	if err != nil {
		return err
	}
	defer log.Close()
	_, err = io.Copy(to, log)
	return err
}
