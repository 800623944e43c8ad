package outside

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"

	"github.com/reeve/reeve/internal/ansible/module"
)

// Stubs returns what has the caller asked about each request, connection and program of a run.
func (c Caller) Stubs() module.Stubs {
	standard := func() (http.RoundTripper, error) { return http.DefaultTransport, nil }
	return module.Stubs{Transport: transport{c, standard}, Dial: c.dial, Intercept: c.Program}
}

type transport struct {
	caller Caller
	// real gives the transport for a request that is let through.
	real func() (http.RoundTripper, error)
}

// Forwarding implements [module.Forwarder].
func (t transport) Forwarding(real func() (http.RoundTripper, error)) http.RoundTripper {
	return transport{t.caller, real}
}

func (t transport) RoundTrip(sent *http.Request) (*http.Response, error) {
	address := *sent.URL
	address.User = nil
	r := Request{Method: sent.Method, URL: address.String()}
	if sent.Body != nil {
		defer sent.Body.Close()
		var err error
		if r.Body, err = io.ReadAll(sent.Body); err != nil {
			return nil, err
		}
	}
	reply, err := t.caller.Request(r)
	if err != nil {
		return nil, err
	}
	if reply == nil {
		return t.forward(sent.Clone(sent.Context()), r.Body)
	}
	return &http.Response{
		StatusCode: reply.Status, Status: fmt.Sprintf("%d %s", reply.Status, http.StatusText(reply.Status)),
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1, Header: reply.Header, Request: sent,
		Body: io.NopCloser(strings.NewReader(reply.Body)), ContentLength: int64(len(reply.Body)),
	}, nil
}

func (t transport) forward(r *http.Request, body []byte) (*http.Response, error) {
	if len(body) > 0 {
		r.Body = io.NopCloser(bytes.NewReader(body))
	}
	real, err := t.real()
	if err != nil {
		return nil, err
	}
	return real.RoundTrip(r)
}

// dial gives a connection on which the port says the stub's body.
func (c Caller) dial(ctx context.Context, network, address string) (net.Conn, error) {
	reply, err := c.Request(Request{Method: http.MethodConnect, URL: network + "://" + address})
	switch {
	case err != nil:
		return nil, err
	case reply == nil:
		return new(net.Dialer).DialContext(ctx, network, address)
	case reply.Status >= http.StatusBadRequest:
		return nil, fmt.Errorf("the stub for %s refuses the connection", address)
	}
	client, server := net.Pipe()
	go func() {
		defer server.Close()
		_, _ = io.WriteString(server, reply.Body) // The role may hang up without reading.
	}()
	return client, nil
}
