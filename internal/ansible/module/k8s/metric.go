package k8s

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
)

func metricModule() *module.Module {
	m := &module.Module{Name: "operator_sdk.util.osdk_metric", Run: metric, Params: []module.Param{
		{Name: "name", Type: module.Str, Required: true},
		{Name: "description", Type: module.Str, Required: true},
		// The metric goes straight to the operator, whatever its address.
		{Name: "address", Type: module.Str},
	}}
	for _, kind := range metricKinds {
		m.Params = append(m.Params, module.Param{Name: kind.name, Type: module.Dict, Options: kind.operations})
	}
	return m
}

// metricKind is a type of metric with its operations.
type metricKind struct {
	name       string
	operations []module.Param
	create     func(name, help string) prometheus.Collector
}

var (
	increment = module.Param{Name: "increment", Type: module.Bool}
	add       = module.Param{Name: "add", Type: module.Float}
	observe   = module.Param{Name: "observe", Type: module.Float}

	metricKinds = []metricKind{
		{"counter", []module.Param{increment, add}, func(name, help string) prometheus.Collector {
			return prometheus.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
		}},
		{"gauge", []module.Param{
			increment, add, {Name: "decrement", Type: module.Bool}, {Name: "subtract", Type: module.Float},
			{Name: "set", Type: module.Float}, {Name: "set_to_current_time", Type: module.Bool},
		}, func(name, help string) prometheus.Collector {
			return prometheus.NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
		}},
		{"histogram", []module.Param{observe}, func(name, help string) prometheus.Collector {
			return prometheus.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help})
		}},
		{"summary", []module.Param{observe}, func(name, help string) prometheus.Collector {
			return prometheus.NewSummary(prometheus.SummaryOpts{Name: name, Help: help})
		}},
	}
	metricName = regexp.MustCompile(`^[a-zA-Z_:][a-zA-Z0-9_:]*$`)
	// descriptions holds each name's first. Tasks describe their own step, and a registry refuses a second text.
	descriptions sync.Map
)

func metric(ctx context.Context, call *module.Call) (*value.Dict, error) {
	name := call.Args.Str("name")
	if !metricName.MatchString(name) {
		return nil, fmt.Errorf("%q is no metric name: use letters, digits and underscores", name)
	}
	var given []metricKind
	for _, kind := range metricKinds {
		if call.Args.Has(kind.name) {
			given = append(given, kind)
		}
	}
	if len(given) != 1 {
		return nil, errors.New("give exactly one of counter, gauge, histogram and summary")
	}
	kind := given[0]
	operations := call.Args.Options(kind.name)
	if kind.name == "counter" && operations.Float("add") < 0 {
		return nil, errors.New("a counter cannot go down: use a gauge")
	}
	registry := module.RunOf(ctx).Metrics
	if registry != nil {
		help, _ := descriptions.LoadOrStore(name, call.Args.Str("description"))
		collector, err := registered(registry, kind.create(name, help.(string)))
		if err != nil {
			return nil, fmt.Errorf("%s %s: %w", kind.name, name, err)
		}
		update(collector, operations)
	}
	return value.DictOf("changed", true), nil
}

// registered returns fresh, or the collector that an earlier run registered in its place.
func registered(registry prometheus.Registerer, fresh prometheus.Collector) (prometheus.Collector, error) {
	err := registry.Register(fresh)
	earlier, ok := errors.AsType[prometheus.AlreadyRegisteredError](err)
	switch {
	case !ok:
		return fresh, err
	case reflect.TypeOf(earlier.ExistingCollector) != reflect.TypeOf(fresh):
		return nil, errors.New("a metric of another type has that name")
	}
	return earlier.ExistingCollector, nil
}

func update(collector prometheus.Collector, operations module.Args) {
	if observer, ok := collector.(prometheus.Observer); ok && operations.Has("observe") {
		observer.Observe(operations.Float("observe"))
	}
	if gauge, ok := collector.(prometheus.Gauge); ok {
		if operations.Has("set") {
			gauge.Set(operations.Float("set"))
		}
		if operations.Bool("set_to_current_time") {
			gauge.SetToCurrentTime()
		}
		if operations.Bool("decrement") {
			gauge.Dec()
		}
		gauge.Sub(operations.Float("subtract"))
	}
	if counter, ok := collector.(prometheus.Counter); ok {
		if operations.Bool("increment") {
			counter.Inc()
		}
		counter.Add(operations.Float("add"))
	}
}
