// Package gateway is the way into the cluster for a role's child processes, such as kubectl. It passes
// their requests on as the operator's, and marks what they create as the child of the run's resource.
package gateway

import (
	"crypto/rand"
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/pki"
)

// name is that of the context, cluster and user in a run's kubeconfig.
const name = "reeve"

// Gateway listens on loopback from its first use, so most operators open no port. Each run has a token of its own.
type Gateway struct {
	// mu guards the rest.
	mu sync.Mutex
	// server is nil before the first use.
	server  *http.Server
	address clientcmdapi.Cluster
	dir     string
	runs    map[string]*kube.Session
}

// Admit returns a function that gives the variables which point a run's processes at the gateway,
// and one that shuts them out again.
func (g *Gateway) Admit(session *kube.Session) (environment func() ([]string, error), end func()) {
	var token, path string
	environment = sync.OnceValues(func() ([]string, error) {
		g.mu.Lock()
		defer g.mu.Unlock()
		if g.server == nil {
			if err := g.start(session.Cluster().Config()); err != nil {
				return nil, err
			}
		}
		// Roles print their environment, so the file's name is not the token.
		token, path = rand.Text(), filepath.Join(g.dir, rand.Text())
		g.runs[token] = session
		variables := []string{"KUBECONFIG=" + path, "K8S_AUTH_KUBECONFIG=" + path}
		return variables, clientcmd.WriteToFile(clientcmdapi.Config{
			CurrentContext: name,
			Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
			Clusters:       map[string]*clientcmdapi.Cluster{name: &g.address},
			AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		}, path)
	})
	return environment, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		if token != "" {
			delete(g.runs, token)
			_ = os.Remove(path) // Close removes what is left.
		}
	}
}

// start serves TLS, without which kubectl sends no token.
func (g *Gateway) start(config *rest.Config) error {
	proxy, err := newProxy(config)
	if err != nil {
		return err
	}
	authority, cert, err := pki.SelfServed("reeve-gateway")
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	if g.dir, err = os.MkdirTemp("", "reeve-kubeconfig-"); err != nil {
		return errors.Join(err, listener.Close())
	}
	server := &http.Server{Handler: g.admitted(proxy), ErrorLog: proxy.ErrorLog}
	g.server, g.runs = server, map[string]*kube.Session{}
	g.address = clientcmdapi.Cluster{Server: "https://" + listener.Addr().String(), CertificateAuthorityData: authority}
	secured := tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{cert}})
	go func() { _ = server.Serve(secured) }() // Close ends it.
	return nil
}

func newProxy(config *rest.Config) (*httputil.ReverseProxy, error) {
	// exec and port-forward upgrade their connection, which HTTP/2 cannot.
	config.NextProtos = []string{"http/1.1"}
	transport, transportErr := rest.TransportFor(config)
	server, _, urlErr := rest.DefaultServerUrlFor(config)
	return &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(server)
			r.Out.Header.Del("Authorization")
		},
		Transport: transport, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
		ModifyResponse: func(response *http.Response) error {
			// A wrapper of the transport may have put another body in place of the server's.
			if response.ContentLength > 0 {
				response.Header.Set("Content-Length", strconv.FormatInt(response.ContentLength, 10))
			}
			noteAnswer(response.Request, response.StatusCode)
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
			if r.Context().Err() == nil {
				noteAnswer(r, http.StatusBadGateway)
			}
			http.Error(w, err.Error(), http.StatusBadGateway)
		},
	}, errors.Join(transportErr, urlErr)
}

func (g *Gateway) admitted(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		g.mu.Lock()
		session := g.runs[token]
		g.mu.Unlock()
		if session == nil {
			http.Error(w, "no run has this token: a KUBECONFIG lasts only as long as its run", http.StatusUnauthorized)
			return
		}
		serve(w, r, session, next)
	})
}

// Close stops the server and removes its files.
func (g *Gateway) Close() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.server == nil {
		return nil
	}
	return errors.Join(g.server.Close(), os.RemoveAll(g.dir))
}
