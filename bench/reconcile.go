package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reeve/reeve/internal/operator/runner"
)

var ansibleOperator = flag.String("ansible-operator", "", "also measure the ansible-operator binary at this path")

func init() { register("reconcile", benchReconcile) }

var resourceprunes = kindOf("resourceprune.cluster-ops.example.com/v1", "Resourceprune")

const (
	shortPeriod = 2 * time.Second
	longPeriod  = 10 * time.Hour
)

func tenant(i int) string { return fmt.Sprint("tenant-", i) }

// createPrunes makes resources, each in its own namespace, and returns how long they took to be Ready.
func (c *Cluster) createPrunes(count int) (time.Duration, error) {
	if err := inParallel(0, count, func(i int) error { return c.Create(namespaces, "", tenant(i), nil) }); err != nil {
		return 0, err
	}
	// Each new namespace gives the cluster's own controllers work, which must not be counted.
	if err := c.awaitCount(configMaps, count); err != nil {
		return 0, err
	}
	return c.Time(resourceprunes, "", count, isReady, func() error {
		return inParallel(0, count, func(i int) error { return c.Create(resourceprunes, tenant(i), "nightly", nil) })
	})
}

func (c *Cluster) awaitCount(kind Kind, count int) error {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		list, err := c.In(kind, "").List(c.Context, metav1.ListOptions{Limit: 1})
		if err != nil {
			return err
		}
		if remaining := list.GetRemainingItemCount(); remaining != nil && int(*remaining) >= count {
			return c.pause(time.Second)
		}
		if err := c.pause(500 * time.Millisecond); err != nil {
			return err
		}
	}
	return fmt.Errorf("there are still fewer than %d %s", count, kind.Resource)
}

// benchReconcile measures reconciles of examples/resourceprune that run every task and change nothing.
func benchReconcile(b *Bench) error {
	reeve, reeveErr := b.reeveIn(devExample)
	byHand, handErr := b.handwritten()
	if err := errors.Join(reeveErr, handErr); err != nil {
		return err
	}
	count := b.Size(200, 10)
	var ours, theirs steady
	var usage Usage
	var mend time.Duration
	var costs []bar
	measure := func(c *Cluster, o *Operator, into *steady) (err error) {
		if _, err = c.createPrunes(count); err == nil {
			*into, err = o.Steady(time.Duration(b.Size(25, 2))*time.Second, time.Duration(b.Size(20, 3))*time.Second)
		}
		return err
	}
	err := b.WithCluster(devExample, func(c *Cluster) (err error) {
		usage, err = c.WithOperator(reeve, shortPeriod, func(o *Operator) error { return measure(c, o, &ours) })
		if err == nil {
			err = c.reportOverheads(reeve, count)
		}
		if err == nil {
			// With no period to do it by chance, only the watch can mend a child.
			_, err = c.WithOperator(reeve, longPeriod, func(o *Operator) (err error) {
				if err = o.Until(func(m Metrics) bool { return int(m.Runs()) >= count }); err == nil {
					mend, err = c.medianMend(min(count, 41))
				}
				return err
			})
		}
		if err == nil {
			costs, err = c.ansibleCosts()
		}
		return err
	})
	if err == nil {
		err = b.WithCluster(devExample, func(c *Cluster) error {
			_, err := c.WithOperator(byHand, shortPeriod, func(o *Operator) error { return measure(c, o, &theirs) })
			return err
		})
	}
	if err != nil {
		return err
	}
	const what = "CPU of a no-change reconcile"
	for _, cost := range costs {
		b.Report(Row{
			What: what, Value: ours.cpu * 1000, Unit: "ms", Against: cost.name,
			Baseline: cost.seconds * 1000, AtMost: 1.0 / 5000,
		})
	}
	b.Report(Row{
		What: what, Value: ours.cpu * 1000, Unit: "ms", Against: byHand.name, Baseline: theirs.cpu * 1000, AtMost: 1,
	})
	b.Report(Row{What: "API requests in all of those reconciles", Value: ours.requests, Unit: "requests", Zero: true})
	b.Report(Row{
		What: fmt.Sprintf("%d resources on a 2 s period", count), Value: ours.perSecond, Unit: "runs/s",
		AtLeast: 0.95 * float64(count) / shortPeriod.Seconds(),
	})
	b.Report(Row{What: "their peak memory", Value: usage.PeakMiB, Unit: "MiB", AtMost: 100})
	b.Report(Row{
		What: "mending an edited or deleted child, median", Value: mend.Seconds() * 1000, Unit: "ms", AtMost: 100,
	})
	return writeChart(append(costs, bar{byHand.name, theirs.cpu}, bar{reeve.name, ours.cpu}))
}

// medianMend edits and deletes children in turn, and times each from the request to the mended object.
func (c *Cluster) medianMend(count int) (time.Duration, error) {
	const child, drift = "cronjob-prune-images", "0 0 1 1 *"
	mended := func(object *unstructured.Unstructured) bool {
		schedule, _, _ := unstructured.NestedString(object.Object, "spec", "schedule")
		return object.GetName() == child && schedule != drift
	}
	var times []time.Duration
	for i := range count {
		took, err := c.Time(cronJobs, tenant(i), 1, mended, func() error {
			if i%2 == 0 {
				return c.In(cronJobs, tenant(i)).Delete(c.Context, child, metav1.DeleteOptions{})
			}
			_, err := c.In(cronJobs, tenant(i)).Patch(c.Context, child, types.MergePatchType,
				[]byte(`{"spec":{"schedule":"`+drift+`"}}`), metav1.PatchOptions{})
			return err
		})
		if err != nil {
			return 0, err
		}
		times = append(times, took)
	}
	return middle(times), nil
}

// ansibleCosts runs the same role for a resource whose children are all in place.
func (c *Cluster) ansibleCosts() (costs []bar, err error) {
	if program, err := exec.LookPath("ansible-playbook"); err != nil {
		c.Skip("against ansible-playbook", "it is not on PATH")
	} else {
		usage, err := c.playbookCost(program, filepath.Join(devExample, "roles", "resourceprune"),
			resourceprunes, tenant(0), "nightly")
		if err != nil {
			return nil, err
		}
		costs = append(costs, bar{"ansible-playbook", usage.CPU.Seconds()})
	}
	if *ansibleOperator == "" {
		return costs, nil
	}
	program, err := filepath.Abs(*ansibleOperator)
	if err != nil {
		return nil, err
	}
	// Its children's time is known only at its exit, so its start, about 1% of a run, is counted too.
	var runs float64
	who := contender{"ansible-operator", []string{"env", "WATCH_NAMESPACE=" +
		tenant(0), program, "run", "--health-probe-bind-address=0"}, devExample}
	usage, err := c.WithOperator(who, longPeriod, func(o *Operator) error {
		return o.Until(func(m Metrics) bool { runs = m.Runs(); return runs > 0 })
	})
	return append(costs, bar{who.name, usage.CPU.Seconds() / runs}), err
}

// playbookCost runs a role under ansible-playbook, with the variables that an operator would give it for a resource.
func (c *Cluster) playbookCost(program, role string, kind Kind, namespace, name string) (Usage, error) {
	resource, err := c.In(kind, namespace).Get(c.Context, name, metav1.GetOptions{})
	if err != nil {
		return Usage{}, err
	}
	spec, _ := resource.Object["spec"].(map[string]any)
	vars := snakeCased(spec)
	vars["ansible_operator_meta"] = map[string]any{"name": name, "namespace": namespace}
	vars["_"+strings.NewReplacer(".", "_", "-", "_").Replace(kind.Group)+"_"+strings.ToLower(kind.Kind)] = resource.Object
	text, err := json.Marshal(vars)
	role, absErr := filepath.Abs(role)
	playbook := filepath.Join(c.Dir, "playbook.yml")
	if err := errors.Join(err, absErr, os.WriteFile(playbook,
		fmt.Appendf(nil, "- {hosts: localhost, gather_facts: false, roles: [%q]}\n", role), 0o600)); err != nil {
		return Usage{}, err
	}
	return Median(c.Size(3, 1), func() *exec.Cmd {
		cmd := c.Command(program, "-e", string(text), playbook)
		cmd.Env = append(os.Environ(), "K8S_AUTH_KUBECONFIG="+c.Kubeconfig)
		return cmd
	})
}

func snakeCased(spec map[string]any) map[string]any {
	vars := map[string]any{}
	for key, field := range spec {
		if inner, ok := field.(map[string]any); ok {
			field = snakeCased(inner)
		}
		vars[runner.SnakeCase(key)] = field
	}
	return vars
}
