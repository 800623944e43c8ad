package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/procfs"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func init() { register("isolation", benchIsolation) }

const (
	isolationOperator = "bench/testdata/isolation"
	containerMiB      = 512
)

var tenants = kindOf("isolation.example.com/v1", "Tenant")

type spec = map[string]any

// abuse is some resources that would take an operator down, or hold its other resources up.
type abuse struct {
	what  string
	specs []spec
	// endless says that their runs outlast the benchmark, and fit that they must all succeed.
	endless, fit bool
}

func abuses(b *Bench) []abuse {
	times := func(count int, s spec) []spec { return slices.Repeat([]spec{s}, count) }
	longKey := spec{strings.Repeat("k", 100_000): slices.Repeat([]string{"v"}, 10_000)}
	return []abuse{
		{what: "a key of 100,000 characters over 10,000 items", specs: times(1, longKey), fit: true},
		{what: "a loop over 1,999,999", specs: times(1, spec{"loopCount": 1_999_999})},
		{what: "a template's for over a million", specs: times(1, spec{"renderCount": 1_000_000})},
		{what: "a command that prints 60 MB of short lines", specs: times(1, spec{"printCount": 60_000_000})},
		{what: "60 slow kubectl waits", specs: times(b.Size(60, 12), spec{"waitSeconds": 3}), fit: true},
		{what: "200 that list 1.5 MB and wait", specs: times(b.Size(200, 20), spec{"listSeconds": 3}), fit: true},
		{what: "generated hostile specs", specs: hostileSpecs(b.Size(24, 6))},
		{what: "eight behind a hanging webhook", specs: times(8, spec{"hang": true}), endless: true},
		{what: "eight with a backtracking expression", endless: true,
			specs: times(8, spec{"pattern": "(a|aa)+$", "text": strings.Repeat("a", 60) + "!"})},
	}
}

// hostileSpecs are within every stated limit, and most are past what one run may hold.
func hostileSpecs(count int) (specs []spec) {
	random := rand.New(rand.NewPCG(1, 1))
	upTo := func(most int) int { return most/10 + random.IntN(most-most/10) }
	makers := []func() spec{
		func() spec { return spec{"repeatCount": upTo(6_000_000), "text": "0123456789"} },
		func() spec { return spec{"splitCount": upTo(1_900_000)} },
		func() spec { return spec{"pairCount": upTo(1400)} },
		func() spec { return spec{"printCount": upTo(60_000_000)} },
		func() spec { return spec{"growCount": upTo(2_000_000_000)} },
		func() spec { return spec{"renderCount": upTo(1_000_000)} },
		func() spec { return spec{"loopCount": upTo(1_999_999)} },
		func() spec { return spec{"list": slices.Repeat([]spec{{"a": ""}}, upTo(100_000))} },
	}
	for i := range count {
		specs = append(specs, makers[i%len(makers)]())
	}
	return specs
}

// benchIsolation runs each abuse beside 100 healthy resources, in what a container of one CPU and 512 MiB gives.
func benchIsolation(b *Bench) error {
	reeve, err := b.reeveIn(isolationOperator)
	if err != nil {
		return err
	}
	if _, err := exec.LookPath("kubectl"); err != nil {
		b.Skip("hostile resources beside healthy ones", "kubectl is not on PATH")
		return nil
	}
	reeve.command = append([]string{"env", "GOMAXPROCS=1", "GOMEMLIMIT=460MiB"}, reeve.command...)
	// It accepts connections, and never answers.
	hanging, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer hanging.Close()
	return b.WithCluster(isolationOperator, func(c *Cluster) error {
		if err := c.prepareAbuses(hanging.Addr().String()); err != nil {
			return err
		}
		_, err := c.WithOperator(reeve, longPeriod, func(o *Operator) error {
			defer c.deleteTenants("default")
			if _, err := c.createTenants("default", "healthy", make([]spec, 100), isReady); err != nil {
				return err
			}
			for i, a := range abuses(b) {
				if err := c.endure(o, fmt.Sprint("abuse-", i), a); err != nil {
					return fmt.Errorf("%s: %w", a.what, err)
				}
			}
			return nil
		})
		return err
	})
}

func (c *Cluster) prepareAbuses(hanging string) error {
	rule := spec{"apiGroups": []any{""}, "apiVersions": []any{"v1"}, "resources": []any{"configmaps"},
		"operations": []any{"CREATE"}}
	webhook := spec{
		"name": "hang.example.com", "clientConfig": spec{"url": "https://" + hanging}, "rules": []any{rule},
		"objectSelector": spec{"matchLabels": spec{"hang": "always"}}, "timeoutSeconds": 30,
		"sideEffects": "None", "admissionReviewVersions": []any{"v1"},
	}
	webhooks := kindOf("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration")
	return errors.Join(
		c.Create(webhooks, "", "hang", spec{"webhooks": []any{webhook}}),
		c.Create(namespaces, "", "bulky", nil),
		inParallel(0, 15, func(i int) error {
			return c.Create(configMaps, "bulky", fmt.Sprint("part-", i), spec{
				"data": spec{"text": strings.Repeat("x", 100_000)},
			})
		}))
}

// endure starts an abuse, and times a new healthy resource while it is under way.
func (c *Cluster) endure(o *Operator, namespace string, a abuse) error {
	if err := c.Create(namespaces, "", namespace, nil); err != nil {
		return err
	}
	defer c.deleteTenants(namespace)
	peak := followPeak(o.cmd.Process.Pid)
	var healthy time.Duration
	count, done := len(a.specs), hasResult
	if a.fit {
		done = isReady
	}
	if a.endless {
		count, done = 1, func(*unstructured.Unstructured) bool { return true }
	}
	_, err := c.Time(tenants, namespace, count, done, func() error {
		if err := c.createAll(namespace, "hostile", a.specs); err != nil {
			return err
		}
		err := c.pause(time.Second)
		if err == nil {
			healthy, err = c.createTenants("default", namespace, make([]spec, 1), isReady)
		}
		return err
	})
	c.Report(Row{What: a.what + ": peak memory, commands included", Value: peak(), Unit: "MiB", AtMost: containerMiB})
	wait := Row{What: a.what + ": a healthy resource, until Ready", Value: healthy.Seconds(), Unit: "s"}
	// The target is for up to eight. Behind more new resources, a healthy one also waits for each of them to start.
	if len(a.specs) <= 8 {
		wait.AtMost = 2
	}
	c.Report(wait)
	if err != nil {
		return err
	}
	list, err := c.In(tenants, "default").List(c.Context, metav1.ListOptions{})
	if err == nil && slices.ContainsFunc(list.Items, func(o unstructured.Unstructured) bool { return !isReady(&o) }) {
		return errors.New("a healthy resource is no longer Ready")
	}
	return err
}

func (c *Cluster) createAll(namespace, prefix string, specs []spec) error {
	return inParallel(0, len(specs), func(i int) error {
		return c.Create(tenants, namespace, fmt.Sprint(prefix, "-", i), spec{"spec": specs[i]})
	})
}

func (c *Cluster) createTenants(
	namespace, prefix string, specs []spec, done func(*unstructured.Unstructured) bool,
) (time.Duration, error) {
	return c.Time(tenants, namespace, len(specs), done, func() error { return c.createAll(namespace, prefix, specs) })
}

func (c *Cluster) deleteTenants(namespace string) {
	// What is left only makes the later abuses harder.
	_ = c.In(tenants, namespace).DeleteCollection(c.Context, metav1.DeleteOptions{}, metav1.ListOptions{})
}

func hasResult(object *unstructured.Unstructured) bool {
	conditions, _, _ := unstructured.NestedSlice(object.Object, "status", "conditions")
	return slices.ContainsFunc(conditions, func(condition any) bool {
		fields, _ := condition.(map[string]any)
		return fields["type"] == "Failure"
	})
}

// followPeak samples a process and its descendants until the
// function that it returns is called, which gives their peak.
func followPeak(pid int) (peakMiB func() float64) {
	stop := make(chan struct{})
	var peak float64
	var sampling sync.WaitGroup
	sampling.Go(func() {
		for {
			peak = max(peak, treeMiB(pid))
			select {
			case <-stop:
				return
			case <-time.After(20 * time.Millisecond):
			}
		}
	})
	return func() float64 {
		close(stop)
		sampling.Wait()
		return peak
	}
}

// treeMiB counts the root's whole resident memory, and its descendants' but for the program files that they share.
func treeMiB(root int) float64 {
	all, _ := procfs.AllProcs()
	children := map[int][]procfs.Proc{}
	for _, process := range all {
		if stat, err := process.Stat(); err == nil {
			children[stat.PPID] = append(children[stat.PPID], process)
		}
	}
	var bytes uint64
	isRoot := func(process procfs.Proc) bool { return process.PID == root }
	tree := slices.DeleteFunc(children[os.Getpid()], func(process procfs.Proc) bool { return !isRoot(process) })
	for ; len(tree) > 0; tree = append(tree[1:], children[tree[0].PID]...) {
		status, _ := tree[0].NewStatus() // One that has ended holds nothing.
		bytes += status.RssAnon
		if isRoot(tree[0]) {
			bytes += status.RssFile
		}
	}
	return float64(bytes) / (1 << 20)
}
