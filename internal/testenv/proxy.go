package testenv

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Proxy stands on loopback between a client and a real API server. It records
// requests, and can answer some of them itself.
type Proxy struct {
	// Access is the way in through the proxy.
	Access
	server *httptest.Server

	mu        sync.Mutex
	upstream  http.Handler
	intercept Interceptor
	requests  []string
}

// Interceptor answers a request, or passes it on to next.
type Interceptor func(w http.ResponseWriter, r *http.Request, next http.Handler)

// NewProxy starts a proxy that lasts as long as the test.
func NewProxy(t testing.TB, upstream *rest.Config) *Proxy {
	t.Helper()
	p := &Proxy{}
	p.Point(t, upstream)
	p.server = httptest.NewServer(p)
	t.Cleanup(func() {
		_ = p.server.Listener.Close()
		p.Disconnect()
	})
	p.Config, p.Kubeconfig = &rest.Config{Host: p.server.URL, QPS: -1}, filepath.Join(t.TempDir(), "kubeconfig")
	err := clientcmd.WriteToFile(clientcmdapi.Config{
		CurrentContext: "proxy",
		Contexts:       map[string]*clientcmdapi.Context{"proxy": {Cluster: "proxy"}},
		Clusters:       map[string]*clientcmdapi.Cluster{"proxy": {Server: p.server.URL}},
	}, p.Kubeconfig)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// Point sends later requests to another server, or as another user.
func (p *Proxy) Point(t testing.TB, upstream *rest.Config) {
	t.Helper()
	transport, err := rest.TransportFor(upstream)
	if err != nil {
		t.Fatal(err)
	}
	target, err := url.Parse(upstream.Host)
	if err != nil {
		t.Fatal(err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.upstream = &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport: transport, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
	}
}

// Intercept puts a function in front of the server. Nil removes it.
func (p *Proxy) Intercept(intercept Interceptor) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.intercept = intercept
}

// Disconnect cuts every open connection, and with them the watches.
func (p *Proxy) Disconnect() { p.server.CloseClientConnections() }

// Take returns the requests since it was last called, as "METHOD path". It leaves out watches.
func (p *Proxy) Take() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	requests := slices.Clone(p.requests)
	p.requests = nil
	return requests
}

// IsWatch reports whether a request opens a watch.
func IsWatch(r *http.Request) bool { return r.URL.Query().Get("watch") == "true" }

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	upstream, intercept := p.upstream, p.intercept
	if !IsWatch(r) {
		p.requests = append(p.requests, r.Method+" "+r.URL.Path)
	}
	p.mu.Unlock()
	if intercept == nil {
		upstream.ServeHTTP(w, r)
	} else {
		intercept(w, r, upstream)
	}
}
