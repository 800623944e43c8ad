package scenario

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/reeve/reeve/internal/ansible/module"
)

// request is an HTTP request that a role made.
type request struct {
	method, url string
	body        []byte
}

func (r request) String() string { return r.method + " " + r.url }

// player answers from a trial's stubs, and keeps the requests. It is safe for concurrent use.
type player struct {
	mu    sync.Mutex
	stubs stubs
	// These count the uses of each stub.
	httpUses, programUses []int
	requests              []request
	// stored has the bodies that stores hold, by URL.
	stored map[string]string
}

// load replaces the stubs, and counts their uses from zero.
func (p *player) load(s stubs) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stubs, p.httpUses, p.programUses = s, make([]int, len(s.http)), make([]int, len(s.programs))
}

// heard returns the requests so far.
func (p *player) heard() []request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.requests)
}

func (p *player) forRequest(r request) (httpStub, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests = append(p.requests, r)
	s, found := firstUnspent(p.stubs.http, p.httpUses, func(s httpStub) (bool, int) { return s.matches(r), s.times })
	if s.store {
		s = p.fromStore(s, r)
	}
	return s, found
}

// fromStore answers as a REST collection does. The stub's own reply is for what it does not hold.
func (p *player) fromStore(missing httpStub, r request) httpStub {
	key, _, _ := strings.Cut(r.url, "?")
	body, held := p.stored[key]
	switch {
	case r.method == http.MethodPut:
		p.stored[key] = string(r.body)
		if held {
			return httpStub{status: http.StatusNoContent}
		}
		return httpStub{status: http.StatusCreated}
	case held && r.method == http.MethodGet:
		return httpStub{body: body, headers: http.Header{"Content-Type": {"application/json"}}}
	case held && r.method == http.MethodDelete:
		delete(p.stored, key)
		return httpStub{status: http.StatusNoContent}
	}
	missing.status = cmp.Or(missing.status, http.StatusNotFound)
	return missing
}

func (p *player) forProgram(line string) (programStub, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return firstUnspent(p.stubs.programs, p.programUses, func(s programStub) (bool, int) { return s.command.MatchString(line), s.times })
}

func firstUnspent[Stub any](stubs []Stub, uses []int, ask func(Stub) (matches bool, times int)) (none Stub, found bool) {
	for i, s := range stubs {
		if matches, times := ask(s); matches && (times == 0 || uses[i] < times) {
			uses[i]++
			return s, true
		}
	}
	return none, false
}

// outside is the world beyond the cluster, as one run sees it.
type outside struct {
	stubs *player
	// refuse fails the trial, even if the role would retry or ignore the error.
	refuse func(error) error
	// real gives the transport for a request that is let through.
	real func() (http.RoundTripper, error)
}

// Forwarding implements [module.Forwarder].
func (o outside) Forwarding(real func() (http.RoundTripper, error)) http.RoundTripper {
	o.real = real
	return &o
}

func (o *outside) stubFor(r request) (httpStub, error) {
	s, ok := o.stubs.forRequest(r)
	if !ok {
		return s, o.refuse(fmt.Errorf("no stub answers %s: add one under stubs.http, with `real: true` to let it through", r))
	}
	return s, nil
}

func (o *outside) RoundTrip(sent *http.Request) (*http.Response, error) {
	address := *sent.URL
	address.User = nil
	r := request{method: sent.Method, url: address.String()}
	if sent.Body != nil {
		defer sent.Body.Close()
		var err error
		if r.body, err = io.ReadAll(sent.Body); err != nil {
			return nil, err
		}
	}
	s, err := o.stubFor(r)
	if err != nil {
		return nil, err
	}
	if s.real {
		again := sent.Clone(sent.Context())
		if len(r.body) > 0 {
			again.Body = io.NopCloser(bytes.NewReader(r.body))
		}
		transport, err := o.real()
		if err != nil {
			return nil, err
		}
		return transport.RoundTrip(again)
	}
	status, header := cmp.Or(s.status, http.StatusOK), http.Header{}
	maps.Copy(header, s.headers)
	return &http.Response{
		StatusCode: status, Status: fmt.Sprintf("%d %s", status, http.StatusText(status)), Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header: header, Body: io.NopCloser(strings.NewReader(s.body)), ContentLength: int64(len(s.body)), Request: sent,
	}, nil
}

// dial treats a connection as the request CONNECT tcp://HOST:PORT. The stub's body is what the port says.
func (o *outside) dial(ctx context.Context, network, address string) (net.Conn, error) {
	s, err := o.stubFor(request{method: http.MethodConnect, url: network + "://" + address})
	switch {
	case err != nil:
		return nil, err
	case s.real:
		return new(net.Dialer).DialContext(ctx, network, address)
	case s.status >= http.StatusBadRequest:
		return nil, fmt.Errorf("the stub for %s refuses the connection", address)
	}
	client, server := net.Pipe()
	go func() {
		defer server.Close()
		_, _ = io.WriteString(server, s.body) // The role may hang up without reading.
	}()
	return client, nil
}

func (o *outside) intercept(argv []string) (*module.Reply, error) {
	line := strings.Join(argv, " ")
	s, ok := o.stubs.forProgram(line)
	switch {
	case !ok:
		// The other arguments may hold a password.
		name := argv[0]
		if name == module.PythonProgram && len(argv) == 2 {
			name = line
		}
		return nil, o.refuse(fmt.Errorf("no stub answers the program %s: add one under stubs.programs, with `real: true` to let it run", name))
	case s.real:
		return nil, nil
	}
	return &module.Reply{Stdout: s.stdout, Stderr: s.stderr, Code: s.exitCode}, nil
}
