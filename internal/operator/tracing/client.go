package tracing

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
	"k8s.io/client-go/transport"
)

// client sends OTLP over HTTP or gRPC, each of which is one POST. OpenTelemetry's
// own exporters link all of gRPC, which would add a quarter to the operator's image.
type client struct {
	http   http.Client
	url    string
	header http.Header
	grpc   bool
}

const (
	defaultTimeout = 10 * time.Second
	maxReply       = 64 << 10
)

// setting returns a variable of the OTLP exporter. The one for traces wins.
func setting(name string) string {
	return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
}

func newClient() (*client, error) {
	c := &client{header: http.Header{"Content-Type": {"application/x-protobuf"}}}
	protocols := &http.Protocols{}
	protocols.SetHTTP2(true)
	switch strings.ToLower(setting("PROTOCOL")) {
	case "", "http/protobuf":
		protocols.SetHTTP1(true)
	case "grpc":
		protocols.SetUnencryptedHTTP2(true)
		c.grpc, c.header = true, http.Header{"Content-Type": {"application/grpc"}, "Te": {"trailers"}}
	default:
		return nil, fmt.Errorf("OTEL_EXPORTER_OTLP_PROTOCOL is %q, and must be http/protobuf or grpc",
			setting("PROTOCOL"))
	}
	tlsConfig, err := transport.TLSConfigFor(&transport.Config{TLS: transport.TLSConfig{
		CAFile: setting("CERTIFICATE"), CertFile: setting("CLIENT_CERTIFICATE"), KeyFile: setting("CLIENT_KEY"),
	}})
	if err != nil {
		return nil, fmt.Errorf("the certificates for OTLP: %w", err)
	}
	c.http.Transport = &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: tlsConfig, Protocols: protocols,
	}
	c.http.Timeout = defaultTimeout
	if milliseconds, err := strconv.Atoi(setting("TIMEOUT")); err == nil {
		c.http.Timeout = time.Duration(milliseconds) * time.Millisecond
	}
	return c, errors.Join(c.readEndpoint(), c.readHeaders())
}

func (c *client) readEndpoint() error {
	endpoint := setting("ENDPOINT")
	switch {
	case endpoint == "" && c.grpc:
		endpoint = "http://localhost:4317"
	case endpoint == "":
		endpoint = "http://localhost:4318"
	case strings.Contains(endpoint, "://") || !c.grpc:
	case strings.EqualFold(setting("INSECURE"), "true"):
		endpoint = "http://" + endpoint
	default:
		endpoint = "https://" + endpoint
	}
	address, err := url.Parse(endpoint)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return errors.New("OTEL_EXPORTER_OTLP_ENDPOINT must be a URL such as http://collector:4318")
	}
	if c.grpc {
		address.Path = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"
	} else if os.Getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") == "" {
		address = address.JoinPath("v1", "traces")
	}
	c.url = address.String()
	return nil
}

func (c *client) readHeaders() error {
	for pair := range strings.FieldsFuncSeq(setting("HEADERS"), func(r rune) bool { return r == ',' }) {
		name, escaped, found := strings.Cut(pair, "=")
		text, err := url.PathUnescape(strings.TrimSpace(escaped))
		if !found || err != nil {
			return errors.New("OTEL_EXPORTER_OTLP_HEADERS must be NAME=VALUE pairs, percent-encoded, between commas")
		}
		c.header.Set(strings.TrimSpace(name), text)
	}
	return nil
}

func (*client) Start(context.Context) error { return nil }

func (c *client) Stop(context.Context) error {
	c.http.CloseIdleConnections()
	return nil
}

// UploadTraces tries once. Spans that the receiver does not take are lost, and logged as such.
func (c *client) UploadTraces(ctx context.Context, spans []*tracepb.ResourceSpans) error {
	// OTLP keeps TracesData the same on the wire as ExportTraceServiceRequest.
	body, err := proto.Marshal(&tracepb.TracesData{ResourceSpans: spans})
	if err != nil {
		return err
	}
	if c.grpc {
		// A message follows a flag for compression, and its length.
		body = append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(body))), body...)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = c.header.Clone()
	response, err := c.http.Do(request)
	if err != nil {
		return errors.Unwrap(err) // The URL may hold a key.
	}
	defer response.Body.Close()
	// Trailers come after the body.
	if _, err := io.Copy(io.Discard, io.LimitReader(response.Body, maxReply)); err != nil {
		return err
	}
	trailer := func(name string) string { return cmp.Or(response.Trailer.Get(name), response.Header.Get(name)) }
	switch {
	case response.StatusCode >= http.StatusMultipleChoices:
		return fmt.Errorf("the receiver answers %s", response.Status)
	case c.grpc && trailer("Grpc-Status") != "0":
		return fmt.Errorf("the receiver answers with gRPC status %s: %s",
			trailer("Grpc-Status"), trailer("Grpc-Message"))
	}
	return nil
}
