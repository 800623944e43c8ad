package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func init() {
	register("burst", benchBurst)
	register("fleet", func(b *Bench) error { return benchFleet(b, b.Size(10_000, 200), 150) })
	register("large-fleet", func(b *Bench) error { return benchFleet(b, b.Size(50_000, 20), 600) })
	register("secrets", benchSecrets)
}

// fleetOperator gives each resource a ConfigMap and a Service, and reads a Secret if it names one.
const fleetOperator = "bench/testdata/fleet"

var items = kindOf("fleet.example.com/v1", "Item")

// benchBurst creates many resources at once. Each side is measured with the plain job,
// and as it also cleans up: reeve by pruning, and the hand-written operator by a finalizer.
func benchBurst(b *Bench) error {
	plain := filepath.Join(b.Dir, "plain")
	watches, readErr := os.ReadFile(filepath.Join(devExample, "watches.yaml"))
	pruning, reeveErr := b.reeveIn(devExample)
	byHand, handErr := b.handwritten()
	unpruned := strings.Replace(string(watches), "prune: true", "prune: false", 1)
	err := errors.Join(readErr, reeveErr, handErr, os.CopyFS(plain, os.DirFS(devExample)),
		os.WriteFile(filepath.Join(plain, "watches.yaml"), []byte(unpruned), 0o600))
	if err != nil {
		return err
	}
	count := b.Size(1000, 20)
	cleaning := contender{"Go with a finalizer", append(slices.Clone(byHand.command), "-finalizer"), byHand.dir}
	usages, err := b.bursts(count, byHand, contender{pruning.name, pruning.command, plain}, cleaning, pruning)
	if err != nil {
		return err
	}
	for _, pair := range []struct {
		how, against string
		ours, theirs Usage
		time, memory float64
	}{
		{"without pruning", byHand.name, usages[1], usages[0], 1.25, 1.5},
		{"with pruning", cleaning.name, usages[3], usages[2], 1.15, 1.5},
		{"with pruning", byHand.name, usages[3], usages[0], 0, 0},
	} {
		what := fmt.Sprintf("%d new resources %s", count, pair.how)
		b.Report(Row{
			What: what + ", until all are Ready", Value: pair.ours.Wall.Seconds(), Unit: "s",
			Against: pair.against, Baseline: pair.theirs.Wall.Seconds(), AtMost: pair.time,
		})
		b.Report(Row{
			What: what + ", peak memory", Value: pair.ours.PeakMiB, Unit: "MiB",
			Against: pair.against, Baseline: pair.theirs.PeakMiB, AtMost: pair.memory,
		})
	}
	return nil
}

// bursts returns each contender's median. They take turns, as one burst's time varies by a third.
func (b *Bench) bursts(count int, contenders ...contender) ([]Usage, error) {
	walls, peaks := make([][]time.Duration, len(contenders)), make([][]float64, len(contenders))
	for range b.Size(5, 1) {
		for i, who := range contenders {
			err := b.WithCluster(devExample, func(c *Cluster) error {
				usage, err := c.WithOperator(who, longPeriod, func(*Operator) error {
					took, err := c.createPrunes(count)
					walls[i] = append(walls[i], took)
					return err
				})
				peaks[i] = append(peaks[i], usage.PeakMiB)
				return err
			})
			if err != nil {
				return nil, err
			}
		}
	}
	var medians []Usage
	for i := range contenders {
		medians = append(medians, Usage{Wall: middle(walls[i]), PeakMiB: middle(peaks[i])})
	}
	return medians, nil
}

func (c *Cluster) createItems(first, end int, spec map[string]any) error {
	_, err := c.Time(items, "", end-first, isReady, func() error {
		return inParallel(first, end, func(i int) error {
			return c.Create(items, "default", fmt.Sprint("item-", i), map[string]any{"spec": spec})
		})
	})
	return err
}

// benchFleet grows a fleet tenfold, and then restarts its operator.
func benchFleet(b *Bench, large int, maxMiB float64) error {
	reeve, err := b.reeveIn(fleetOperator)
	if err != nil {
		return err
	}
	small := large / 10
	return b.WithCluster(fleetOperator, func(c *Cluster) error {
		var atSmall Metrics
		grown, err := c.WithOperator(reeve, longPeriod, func(o *Operator) (err error) {
			if err = c.createItems(0, small, nil); err == nil {
				atSmall, err = o.Metrics()
			}
			if err == nil {
				err = c.createItems(small, large, nil)
			}
			return err
		})
		if err != nil {
			return err
		}
		what := fmt.Sprintf("%d resources with two children each", large)
		b.Report(Row{What: what + ", peak memory", Value: grown.PeakMiB, Unit: "MiB", AtMost: maxMiB})
		b.Report(Row{
			What: "CPU to create each of them", Value: grown.CPU.Seconds() * 1000 / float64(large), Unit: "ms",
			Against: fmt.Sprint("each of the first ", small), AtMost: 1.25,
			Baseline: atSmall["process_cpu_seconds_total"] * 1000 / float64(small),
		})
		return c.restartFleet(reeve, large, maxMiB)
	})
}

func (c *Cluster) restartFleet(reeve contender, count int, maxMiB float64) error {
	before, err := c.versions()
	if err != nil {
		return err
	}
	var newcomer time.Duration
	var requests float64
	restarted, err := c.WithOperator(reeve, longPeriod, func(o *Operator) (err error) {
		isNew := func(object *unstructured.Unstructured) bool { return object.GetName() == "newcomer" }
		newcomer, err = c.Time(services, "default", 1, isNew, func() error {
			return c.Create(items, "default", "newcomer", nil)
		})
		if err != nil {
			return err
		}
		return o.Until(func(m Metrics) bool {
			requests = m["rest_client_requests_total"]
			return int(m.Runs()) > count
		})
	})
	after, listErr := c.versions()
	if err := errors.Join(err, listErr); err != nil {
		return err
	}
	changed := 0
	for name, version := range before {
		if after[name] != version {
			changed++
		}
	}
	c.Report(Row{What: "a restart, until all have run", Value: restarted.Wall.Seconds(), Unit: "s"})
	c.Report(Row{
		What:  "that restart's CPU for each resource",
		Value: restarted.CPU.Seconds() * 1000 / float64(count), Unit: "ms",
	})
	c.Report(Row{
		What: "its requests", Value: requests, Unit: "requests",
		Against: "a read for each child", Baseline: 2 * float64(count), AtMost: 0.05,
	})
	c.Report(Row{What: "its peak memory", Value: restarted.PeakMiB, Unit: "MiB", AtMost: maxMiB})
	c.Report(Row{What: "objects that it changed", Value: float64(changed), Unit: "objects", Zero: true})
	c.Report(Row{
		What:  "a resource created as it starts, until it has its children",
		Value: newcomer.Seconds(), Unit: "s", AtMost: 1,
	})
	return nil
}

// versions returns the resourceVersion of every resource and child.
func (c *Cluster) versions() (map[string]string, error) {
	versions := map[string]string{}
	for _, kind := range []Kind{items, configMaps, services} {
		for options := (metav1.ListOptions{Limit: 1000}); ; {
			page, err := c.In(kind, "default").List(c.Context, options)
			if err != nil {
				return nil, err
			}
			for _, object := range page.Items {
				versions[kind.Kind+"/"+object.GetName()] = object.GetResourceVersion()
			}
			if options.Continue = page.GetContinue(); options.Continue == "" {
				break
			}
		}
	}
	return versions, nil
}

// benchSecrets runs an operator that reads one Secret: alone, while many others are created, and once they are there.
func benchSecrets(b *Bench) error {
	reeve, err := b.reeveIn(fleetOperator)
	if err != nil {
		return err
	}
	count := b.Size(20000, 100)
	data := map[string]any{"stringData": map[string]any{"blob": strings.Repeat("x", 10<<10)}}
	return b.WithCluster(fleetOperator, func(c *Cluster) error {
		ran := func(o *Operator) error { return o.Until(func(m Metrics) bool { return m.Runs() > 0 }) }
		alone, aloneErr := c.WithOperator(reeve, longPeriod, func(*Operator) error {
			return errors.Join(c.Create(secrets, "default", "mine", data),
				c.createItems(0, 1, map[string]any{"secret": "mine"}))
		})
		during, duringErr := c.WithOperator(reeve, longPeriod, func(o *Operator) error {
			return errors.Join(ran(o), inParallel(0, count, func(i int) error {
				return c.Create(secrets, "default", fmt.Sprint("other-", i), data)
			}))
		})
		after, afterErr := c.WithOperator(reeve, longPeriod, ran)
		if err := errors.Join(aloneErr, duringErr, afterErr); err != nil {
			return err
		}
		what := fmt.Sprintf("peak memory that %d unrelated 10 KiB Secrets add", count)
		b.Report(Row{What: what, Value: max(during.PeakMiB, after.PeakMiB) - alone.PeakMiB, Unit: "MiB", AtMost: 40})
		return nil
	})
}
