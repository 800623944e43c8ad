// Package tracing exports each run as an OpenTelemetry trace: a span for the
// run, and below it one for each task. The spans are made from the run's record
// when it ends, so tracing costs a run nothing while it works.
package tracing

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"

	"github.com/reeve/reeve/internal/record"
	"github.com/reeve/reeve/internal/version"
)

const (
	// queueSize holds the spans of a long run, which all end at once. The SDK's default would drop most.
	queueSize = 2 * record.MaxTasks
	// flushTime bounds the last export, at the process's end.
	flushTime = 3 * time.Second
)

// Start reads the standard OTEL_ variables. Unless they ask for traces, it returns no
// observer. service is the default of service.name. stop sends the spans that are left.
func Start(service string, log logr.Logger) (observers []record.Observer, stop func(), err error) {
	if !wanted() {
		return nil, func() {}, nil
	}
	ctx := context.Background()
	client, err := newClient()
	if err != nil {
		return nil, nil, err
	}
	exporter, err := otlptrace.New(ctx, client)
	if err != nil {
		return nil, nil, err
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { log.Info("cannot export traces: " + err.Error()) }))
	defaults := resource.WithAttributes(
		attribute.String("service.name", service), attribute.String("service.version", version.Version()))
	process, err := resource.New(ctx, defaults, resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		return nil, nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	var batching []sdk.BatchSpanProcessorOption
	if os.Getenv("OTEL_BSP_MAX_QUEUE_SIZE") == "" {
		batching = append(batching, sdk.WithMaxQueueSize(queueSize))
	}
	provider := sdk.NewTracerProvider(sdk.WithBatcher(exporter, batching...), sdk.WithResource(process))
	tracer := provider.Tracer("reeve")
	stop = func() {
		ctx, cancel := context.WithTimeout(ctx, flushTime)
		defer cancel()
		if err := provider.Shutdown(ctx); err != nil {
			otel.Handle(err)
		}
	}
	return []record.Observer{{Ended: func(run *record.Run) { export(tracer, run) }}}, stop, nil
}

func wanted() bool {
	exporters := strings.ToLower(os.Getenv("OTEL_TRACES_EXPORTER"))
	if strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") {
		return false
	}
	return strings.Contains(exporters, "otlp") || exporters == "" && setting("ENDPOINT") != ""
}
