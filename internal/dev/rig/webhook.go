package rig

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"slices"
	"strings"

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
	plural    func(schema.GroupVersionKind) string
	// registered is the name of the ValidatingWebhookConfiguration, if there is one.
	registered string
}

func newWebhookServer(cluster kubernetes.Interface, plural func(schema.GroupVersionKind) string) (*webhookServer, error) {
	authority, cert, err := pki.SelfServed("reeve-webhook")
	if err != nil {
		return nil, err
	}
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{cert}})
	return &webhookServer{Server: webhook.NewServer(webhook.Options{}), listener: listener, authority: authority, cluster: cluster, plural: plural}, err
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
	guarded := slices.DeleteFunc(slices.Clone(all), func(w *watches.Watch) bool {
		return len(w.Immutable) == 0 || s.plural(w.GroupVersionKind) == ""
	})
	if len(guarded) == 0 {
		return nil
	}
	s.registered = "reeve-dev." + strings.ToLower(guarded[0].GroupKind().String())
	// A run that was killed may have left one in a data directory.
	if err := s.delete(ctx); err != nil {
		return err
	}
	target := registrationv1.WebhookClientConfig{URL: new("https://" + s.listener.Addr().String() + operator.WebhookPath), CABundle: s.authority}
	configuration := operator.WebhookConfiguration(s.registered, guarded, s.plural, target)
	_, err := s.cluster.AdmissionregistrationV1().ValidatingWebhookConfigurations().Create(ctx, configuration, metav1.CreateOptions{})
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
	return client.IgnoreNotFound(s.cluster.AdmissionregistrationV1().ValidatingWebhookConfigurations().Delete(ctx, s.registered, metav1.DeleteOptions{}))
}

func (s *webhookServer) close() error {
	_ = s.listener.Close() // Serving has closed it already, unless it never began.
	ctx, cancel := context.WithTimeout(context.Background(), stopTimeout)
	defer cancel()
	return s.unregister(ctx)
}
