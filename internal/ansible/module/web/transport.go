// Package web makes the HTTP requests of modules and lookups, over connections
// that are kept between tasks and runs.
package web

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/module/process"
)

// maxTransports bounds the pool, which grows when certificates are rotated.
const maxTransports = 64

// Connection says how a server is reached. The zero value checks certificates
// against the system's roots and honours the proxy variables.
type Connection struct {
	// Insecure accepts any certificate.
	Insecure bool
	// CAPath, ClientCert and ClientKey name PEM files. The key may be in the certificate's file.
	CAPath, ClientCert, ClientKey string
	// NoProxy ignores the proxy variables.
	NoProxy bool
	// UnixSocket is dialled instead of the URL's host.
	UnixSocket string
	// Environment is the task's, for its proxy variables.
	Environment []string
}

// settings holds the content of a connection's files, not their names, so that
// a file that changes takes effect, and equal tempfiles share connections.
type settings struct {
	insecure      bool
	ca, cert, key string
	socket        string
	proxy         httpproxy.Config
}

var pool struct {
	sync.Mutex
	transports map[settings]*http.Transport
}

// Transport returns the host's transport if it has one, and otherwise the one
// that all equal connections share.
func (c Connection) Transport(ctx context.Context) (http.RoundTripper, error) {
	switch transport := module.RunOf(ctx).Transport.(type) {
	case nil:
		return c.shared()
	case module.Forwarder:
		return transport.Forwarding(c.shared), nil
	default:
		return transport, nil
	}
}

func (c Connection) shared() (http.RoundTripper, error) {
	key, err := c.settings()
	if err != nil {
		return nil, err
	}
	pool.Lock()
	defer pool.Unlock()
	if transport, ok := pool.transports[key]; ok {
		return transport, nil
	}
	transport, err := key.transport()
	if err != nil {
		return nil, err
	}
	if pool.transports == nil || len(pool.transports) == maxTransports {
		for _, old := range pool.transports {
			old.CloseIdleConnections()
		}
		pool.transports = map[settings]*http.Transport{}
	}
	pool.transports[key] = transport
	return transport, nil
}

func (c Connection) settings() (settings, error) {
	s := settings{insecure: c.Insecure, socket: c.UnixSocket}
	if !c.NoProxy && c.UnixSocket == "" {
		s.proxy = httpproxy.Config{
			HTTPProxy: c.getenv("http_proxy"), HTTPSProxy: c.getenv("https_proxy"), NoProxy: c.getenv("no_proxy"),
		}
	}
	for content, path := range map[*string]string{&s.ca: c.CAPath, &s.cert: c.ClientCert,
		&s.key: cmp.Or(c.ClientKey, c.ClientCert)} {
		if path == "" {
			continue
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return s, err
		}
		*content = string(data)
	}
	return s, nil
}

func (c Connection) getenv(lower string) string {
	upper := strings.ToUpper(lower)
	for _, name := range []string{lower, upper} {
		if text, ok := process.Getenv(c.Environment, name); ok {
			return text
		}
	}
	return cmp.Or(os.Getenv(lower), os.Getenv(upper))
}

func (s settings) transport() (*http.Transport, error) {
	config := &tls.Config{InsecureSkipVerify: s.insecure}
	if s.ca != "" {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM([]byte(s.ca)) {
			return nil, errNoCertificate
		}
	}
	if s.cert != "" {
		pair, err := tls.X509KeyPair([]byte(s.cert), []byte(s.key))
		if err != nil {
			return nil, fmt.Errorf("client certificate: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	proxy := s.proxy.ProxyFunc()
	return &http.Transport{
		TLSClientConfig: config,
		Proxy:           func(request *http.Request) (*url.URL, error) { return proxy(request.URL) },
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			if s.socket != "" {
				network, address = "unix", s.socket
			}
			return (&net.Dialer{Timeout: 2 * time.Minute}).DialContext(ctx, network, address)
		},
		DisableCompression:  true,
		TLSHandshakeTimeout: 2 * time.Minute,
		MaxIdleConnsPerHost: 16,
		IdleConnTimeout:     90 * time.Second,
	}, nil
}
