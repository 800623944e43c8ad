package main

import (
	"errors"
	"flag"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

var soakFor = flag.Duration("soak", 0, "how long the soak benchmark runs; it is skipped without this")

func init() { register("soak", benchSoak) }

// benchSoak keeps 200 resources on a 2 s period, and each second replaces one,
// edits one and deletes a child. It compares the second sixth of the time with the last.
func benchSoak(b *Bench) error {
	if *soakFor == 0 {
		b.Skip("memory and goroutines over time", "it needs -soak, such as -soak 1h")
		return nil
	}
	reeve, err := b.reeveIn(fleetOperator)
	if err != nil {
		return err
	}
	const count, samples = 200, 60
	return b.WithCluster(fleetOperator, func(c *Cluster) error {
		var seen []Metrics
		_, err := c.WithOperator(reeve, shortPeriod, func(o *Operator) error {
			err := c.createItems(0, count, nil)
			for start, oldest := time.Now(), 0; err == nil && len(seen) < samples; oldest++ {
				if err = errors.Join(c.churn(oldest, count),
					b.pause(time.Second)); time.Since(start) >= *soakFor*time.Duration(len(seen)+1)/samples {
					metrics, scrapeErr := o.Metrics()
					seen, err = append(seen, metrics), errors.Join(err, scrapeErr)
				}
			}
			return err
		})
		if err != nil {
			return err
		}
		median := func(name string, from int) float64 {
			var values []float64
			for _, metrics := range seen[from : from+samples/6] {
				values = append(values, metrics[name])
			}
			return middle(values)
		}
		const early, late, memory = samples / 6, samples * 5 / 6, "process_resident_memory_bytes"
		what := fmt.Sprintf(" at the end of %s and %.0f runs", *soakFor, seen[samples-1].Runs())
		b.Report(Row{
			What: "memory" + what, Value: median(memory, late) / (1 << 20), Unit: "MiB",
			Against: "early on", Baseline: median(memory, early) / (1 << 20), AtMost: 1.1,
		})
		b.Report(Row{
			What: "goroutines" + what, Value: median("go_goroutines", late), Unit: "goroutines",
			Against: "early on", Baseline: median("go_goroutines", early), AtMost: 1.02,
		})
		return nil
	})
}

func (c *Cluster) churn(oldest, count int) error {
	name := func(i int) string { return fmt.Sprint("item-", oldest+i) }
	_, editErr := c.In(items, "default").Patch(c.Context, name(count/2), types.MergePatchType,
		fmt.Appendf(nil, `{"spec":{"size":%d}}`, oldest+2), metav1.PatchOptions{})
	driftErr := c.In(configMaps, "default").Delete(c.Context, name(count/4), metav1.DeleteOptions{})
	if apierrors.IsNotFound(driftErr) {
		driftErr = fmt.Errorf("the operator has fallen behind: %w", driftErr)
	}
	return errors.Join(editErr, driftErr, c.In(items, "default").Delete(c.Context, name(0), metav1.DeleteOptions{}),
		c.Create(items, "default", name(count), nil))
}
