package operator

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/reeve/reeve/internal/record"
	"github.com/reeve/reeve/internal/version"
)

// The names, labels and types of these are ansible-operator's, so that dashboards keep working.
var (
	buildInfo = prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "ansible_operator_build_info", Help: "The build of the operator.",
		ConstLabels: prometheus.Labels{"commit": version.Commit(), "version": version.Version()},
	})
	results = prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: "ansible_operator_reconcile_result", Help: "Runs that succeeded or failed.",
	}, []string{"GVK", "result"})
	durations = prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "ansible_operator_reconciles", Help: "Seconds that a run takes.",
	}, []string{"GVK"})
	createdAt = describeResources("resource_created_at_seconds", "When a resource was created.")
)

var (
	runsTotal = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "reeve_runs_total", Help: "Runs, by why they began and how they ended.",
	}, []string{"GVK", "trigger", "outcome"})
	objectChanges = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "reeve_object_changes_total", Help: "Objects that runs created, changed, deleted or pruned.",
	}, []string{"GVK", "change"})
	resourceCount = prometheus.NewDesc("reeve_resources",
		"Resources that are paused, or else failing, or else ok.", []string{"GVK", "state"}, nil)
	failingFor = describeResources("reeve_resource_failing_seconds", "For how long a resource's runs have failed.")
	pausedNow  = describeResources("reeve_resource_paused", "1 for a resource that is paused.")
	runningFor = describeResources("reeve_resource_running_seconds",
		"For how long a resource's run has been under way.")
)

func describeResources(name, help string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, []string{"group", "version", "kind", "namespace", "name"}, nil)
}

func init() {
	buildInfo.Set(1)
	metrics.Registry.MustRegister(buildInfo, results, durations, runsTotal, objectChanges)
}

type kindMetrics struct {
	kind      string
	succeeded prometheus.Gauge
	failed    prometheus.Gauge
	duration  prometheus.Observer
}

func metricsOf(kind schema.GroupVersionKind) kindMetrics {
	name := kind.String()
	return kindMetrics{
		kind: name, duration: durations.WithLabelValues(name),
		succeeded: results.WithLabelValues(name, "succeeded"), failed: results.WithLabelValues(name, "failed"),
	}
}

func (m kindMetrics) observe(run *record.Run, changes []record.Change) {
	runsTotal.WithLabelValues(m.kind, string(run.Trigger.Reason), string(run.Outcome)).Inc()
	for _, change := range changes {
		objectChanges.WithLabelValues(m.kind, change.Change).Inc()
	}
	switch run.Outcome {
	case record.Cancelled:
		return
	case record.Failed:
		m.failed.Inc()
	default:
		m.succeeded.Inc()
	}
	m.duration.Observe(run.Seconds)
}

// register offers the operator's series for each resource. The registry takes
// them from one operator at a time, and only tests run several in a process.
func register(o *Operator) (unregister func()) {
	collector := resourceCollector{o}
	if metrics.Registry.Register(collector) != nil {
		return func() {}
	}
	return func() { metrics.Registry.Unregister(collector) }
}

// resourceCollector makes its series when scraped, so that they take no memory in between.
type resourceCollector struct{ operator *Operator }

func (resourceCollector) Describe(descriptions chan<- *prometheus.Desc) {
	for _, description := range []*prometheus.Desc{createdAt, resourceCount, failingFor, pausedNow, runningFor} {
		descriptions <- description
	}
}

func (r resourceCollector) Collect(out chan<- prometheus.Metric) {
	for _, c := range r.operator.kinds() {
		states := map[string]float64{"ok": 0, "failing": 0, "paused": 0}
		for _, resource := range c.snapshot() {
			send := func(description *prometheus.Desc, value float64) {
				out <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, value,
					c.kind.Group, c.kind.Version, c.kind.Kind, resource.Namespace, resource.Name)
			}
			send(createdAt, float64(resource.version.Created.Unix()))
			if resource.Running != nil {
				send(runningFor, time.Since(resource.Running.Started()).Seconds())
			}
			switch {
			case resource.Paused:
				states["paused"]++
				send(pausedNow, 1)
			case !resource.FailingSince.IsZero():
				states["failing"]++
				send(failingFor, time.Since(resource.FailingSince).Seconds())
			default:
				states["ok"]++
			}
		}
		for state, count := range states {
			out <- prometheus.MustNewConstMetric(resourceCount, prometheus.GaugeValue, count, c.metrics.kind, state)
		}
	}
}
