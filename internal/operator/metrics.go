package operator

import (
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/reeve/reeve/internal/version"
)

// The names, labels and types of all but the last are ansible-operator's, so that dashboards keep working.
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
	createdAt = prometheus.NewDesc("resource_created_at_seconds", "When a resource was created.",
		[]string{"group", "version", "kind", "namespace", "name"}, nil)
	objectChanges = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "reeve_object_changes_total", Help: "Objects that runs created, changed, deleted or pruned.",
	}, []string{"GVK", "change"})
)

func init() {
	buildInfo.Set(1)
	metrics.Registry.MustRegister(buildInfo, results, durations, objectChanges)
}

type kindMetrics struct {
	kind      string
	succeeded prometheus.Gauge
	failed    prometheus.Gauge
	duration  prometheus.Observer
}

func metricsOf(kind schema.GroupVersionKind) kindMetrics {
	name := kind.String()
	return kindMetrics{name, results.WithLabelValues(name, "succeeded"), results.WithLabelValues(name, "failed"), durations.WithLabelValues(name)}
}

func (m kindMetrics) observe(run *Run) {
	if m.duration.Observe(run.Duration.Seconds()); run.Failure == "" {
		m.succeeded.Inc()
	} else {
		m.failed.Inc()
	}
	for _, change := range run.Changes {
		objectChanges.WithLabelValues(m.kind, change.Verb()).Inc()
	}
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

func (resourceCollector) Describe(descriptions chan<- *prometheus.Desc) { descriptions <- createdAt }

func (r resourceCollector) Collect(out chan<- prometheus.Metric) {
	for _, c := range r.operator.kinds() {
		var series []prometheus.Metric
		c.each(func(r *resource) {
			_, meta := r.Current()
			series = append(series, prometheus.MustNewConstMetric(createdAt, prometheus.GaugeValue, float64(meta.CreationTimestamp.Unix()),
				c.kind.Group, c.kind.Version, c.kind.Kind, r.Namespace, r.Name))
		})
		for _, metric := range series {
			out <- metric
		}
	}
}
