package harness

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/reeve/reeve/internal/operator"
	"github.com/reeve/reeve/internal/pki"
	"github.com/reeve/reeve/internal/watches"
)

// webhookServer is controller-runtime's, on a loopback port that is ours
// before anyone is told of it, and with a certificate that stays in memory.
type webhookServer struct {
	webhook.Server
	listener  net.Listener
	authority []byte
	cluster   kubernetes.Interface
	plural    pluralFunc
	// registered is the name of the ValidatingWebhookConfiguration, if there is one.
	registered string
}

// pluralFunc returns a kind's resource name, or "".
type pluralFunc = func(schema.GroupVersionKind) string

func newWebhookServer(cluster kubernetes.Interface, plural pluralFunc) (*webhookServer, error) {
	authority, cert, err := pki.SelfServed("reeve-webhook")
	if err != nil {
		return nil, err
	}
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{cert}})
	server := webhook.NewServer(webhook.Options{})
	return &webhookServer{Server: server, listener: listener, authority: authority, cluster: cluster, plural: plural}, err
}

// Start serves until ctx ends.
func (s *webhookServer) Start(ctx context.Context) error {
	server := &http.Server{Handler: s.WebhookMux()}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// register makes the cluster consult the server about the watches that have immutable fields.
func (s *webhookServer) register(ctx context.Context, all []*watches.Watch) error {
	if err := s.unregister(ctx); err != nil {
		return err
	}
	immutable := slices.DeleteFunc(slices.Clone(all), func(w *watches.Watch) bool {
		return len(w.Immutable) == 0 || s.plural(w.GroupVersionKind) == ""
	})
	if len(immutable) == 0 {
		return nil
	}
	s.registered = "reeve-dev." + strings.ToLower(immutable[0].GroupKind().String())
	// A run that was killed may have left one in a data directory.
	if err := s.delete(ctx); err != nil {
		return err
	}
	url := "https://" + s.listener.Addr().String() + operator.WebhookPath
	target := registrationv1.WebhookClientConfig{URL: &url, CABundle: s.authority}
	configuration := operator.WebhookConfiguration(s.registered, immutable, s.plural, target)
	configurations := s.cluster.AdmissionregistrationV1().ValidatingWebhookConfigurations()
	_, err := configurations.Create(ctx, configuration, metav1.CreateOptions{})
	return err
}

func (s *webhookServer) unregister(ctx context.Context) error {
	if s.registered == "" {
		return nil
	}
	defer func() { s.registered = "" }()
	return s.delete(ctx)
}

func (s *webhookServer) delete(ctx context.Context) error {
	configurations := s.cluster.AdmissionregistrationV1().ValidatingWebhookConfigurations()
	return client.IgnoreNotFound(configurations.Delete(ctx, s.registered, metav1.DeleteOptions{}))
}

func (s *webhookServer) close() error {
	_ = s.listener.Close() // Serving has closed it already, unless it never began.
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	return s.unregister(ctx)
}
