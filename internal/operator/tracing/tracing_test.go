package tracing_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr/funcr"
	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/reeve/reeve/internal/operator/tracing"
	"github.com/reeve/reeve/internal/record"
)

const key = "let me in"

// receiver takes OTLP from those who know the key.
type receiver struct {
	collector.UnimplementedTraceServiceServer
	requests chan *collector.ExportTraceServiceRequest
}

func (r *receiver) Export(ctx context.Context, request *collector.ExportTraceServiceRequest,
) (*collector.ExportTraceServiceResponse, error) {
	if !slices.Contains(metadata.ValueFromIncomingContext(ctx, "api-key"), key) {
		return nil, status.Error(codes.Unauthenticated, "no key")
	}
	r.requests <- request
	return &collector.ExportTraceServiceResponse{}, nil
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body)
	decoded := &collector.ExportTraceServiceRequest{}
	if request.URL.Path != "/v1/traces" || request.Header.Get("Api-Key") != key || proto.Unmarshal(body, decoded) != nil {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	r.requests <- decoded
}

func listen(t *testing.T, protocol string) *receiver {
	r := &receiver{requests: make(chan *collector.ExportTraceServiceRequest, 1)}
	t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", protocol)
	if protocol != "grpc" {
		server := httptest.NewServer(r)
		t.Cleanup(server.Close)
		t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", server.URL)
		return r
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer()
	collector.RegisterTraceServiceServer(server, r)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "http://"+listener.Addr().String())
	return r
}

// trace exports one run, and returns what was logged.
func trace(t *testing.T) (logged string) {
	observers, stop, err := tracing.Start("widgets", funcr.New(func(_, line string) { logged += line }, funcr.Options{}))
	if err != nil || len(observers) != 1 {
		t.Fatal(observers, err)
	}
	observers[0].Ended(&record.Run{
		ID: "abc", Resource: record.Resource{Ref: record.Ref{Kind: "Widget", Name: "a"}},
		Started: time.Unix(100, 0), Seconds: 9, Outcome: record.Failed,
		Tasks: []record.Task{
			{Name: "include", Offset: 1, Seconds: 1},
			{Name: "inner", Depth: 1, Offset: 2, Seconds: 3, Output: "printed"},
			{Name: "last", Offset: 6, Seconds: 1, Status: record.TaskFailed, Failure: &record.Failure{Message: "no"}},
		},
	})
	stop()
	return logged
}

func TestARunIsATrace(t *testing.T) {
	for _, protocol := range []string{"http/protobuf", "grpc"} {
		t.Run(protocol, func(t *testing.T) {
			r := listen(t, protocol)
			if logged := trace(t); !strings.Contains(logged, "the receiver answers") {
				t.Errorf("a refusal was logged as %q", logged)
			}
			t.Setenv("OTEL_EXPORTER_OTLP_HEADERS", "api-key=let%20me%20in")
			t.Setenv("OTEL_SERVICE_NAME", "mine")
			if logged := trace(t); logged != "" {
				t.Fatal(logged)
			}
			received := (<-r.requests).GetResourceSpans()[0]
			want := []string{
				"include in reconcile Widget, 101-105", "inner in include, 102-105",
				"last in reconcile Widget, 106-107 failed", "reconcile Widget in , 100-109 failed",
			}
			if got := outline(received.GetScopeSpans()[0].GetSpans()); !slices.Equal(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
			if text := received.String(); !strings.Contains(text, `"mine"`) || strings.Contains(text, "printed") {
				t.Errorf("the receiver got %s", text)
			}
		})
	}
}

func outline(spans []*tracepb.Span) (lines []string) {
	names := map[string]string{}
	for _, span := range spans {
		names[string(span.GetSpanId())] = span.GetName()
	}
	for _, span := range spans {
		line := fmt.Sprintf("%s in %s, %d-%d", span.GetName(), names[string(span.GetParentSpanId())],
			span.GetStartTimeUnixNano()/1e9, span.GetEndTimeUnixNano()/1e9)
		if span.GetStatus().GetCode() == tracepb.Status_STATUS_CODE_ERROR {
			line += " failed"
		}
		lines = append(lines, line)
	}
	return lines
}

func TestNothingIsTracedUnlessAskedFor(t *testing.T) {
	for name, text := range map[string]string{
		"OTEL_EXPORTER_OTLP_ENDPOINT": "", "OTEL_SDK_DISABLED": "true", "OTEL_TRACES_EXPORTER": "none",
	} {
		t.Run(name, func(t *testing.T) {
			listen(t, "http/protobuf")
			t.Setenv(name, text)
			observers, _, err := tracing.Start("widgets", funcr.New(func(_, _ string) {}, funcr.Options{}))
			if observers != nil || err != nil {
				t.Error(observers, err)
			}
		})
	}
}
