package controlplane

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apiserver/pkg/server/egressselector"
	"k8s.io/apiserver/pkg/util/webhook"
	"k8s.io/client-go/rest"
)

// Service and Pod addresses here are made up, and on the user's network they
// may be somebody's. So the API server reaches loopback and nothing else.

// dialLoopback refuses any other host without looking its name up.
func dialLoopback(ctx context.Context, network, address string) (net.Conn, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	if host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return nil, fmt.Errorf("the embedded cluster connects only to loopback, not to %s", address)
	}
	return (&net.Dialer{}).DialContext(ctx, network, address)
}

// noServices is the resolver of webhooks and APIServices that name a Service.
type noServices struct{}

func (noServices) ResolveEndpoint(namespace, name string, _ int32) (*url.URL, error) {
	return nil, fmt.Errorf("nothing serves Service %s/%s: simulated Pods run nothing", namespace, name)
}

// loopbackWebhooks gives the client of every webhook [dialLoopback], and no proxy.
type loopbackWebhooks struct{}

func confineWebhooks(webhook.AuthenticationInfoResolver) webhook.AuthenticationInfoResolver {
	return loopbackWebhooks{}
}

func (loopbackWebhooks) ClientConfigFor(string) (*rest.Config, error) {
	return &rest.Config{Dial: dialLoopback, Proxy: noProxy}, nil
}

func (w loopbackWebhooks) ClientConfigForService(name, _ string, _ int) (*rest.Config, error) {
	return w.ClientConfigFor(name)
}

func noProxy(*http.Request) (*url.URL, error) { return nil, nil }

// always is an egress rule that sends every connection through dial.
func always(dial utilnet.DialFunc) egressselector.Lookup {
	return func(egressselector.NetworkContext) (utilnet.DialFunc, error) { return dial, nil }
}
