package manifests_test

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reeve/reeve/internal/project"
	"github.com/reeve/reeve/internal/release/manifests"
	"github.com/reeve/reeve/internal/release/rbac"
)

// The embedded cluster dials no Service, so this shakes hands as an API server would.
func TestWebhookCertificateServesItsService(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "play.yml"), []byte("- hosts: localhost"), 0o600))
	must(t,
		os.WriteFile(filepath.Join(dir, "watches.yaml"),
			[]byte("- {group: a.example.com, version: v1, kind: A, playbook: play.yml, immutable: [spec.b]}"), 0o600))
	operator, err := project.Load(project.Location{Dir: dir})
	must(t, err)
	bundle, err := manifests.Build(operator, rbac.Rules{}, manifests.Options{
		Image: "a", Immutable: manifests.Webhook,
	})
	must(t, err)
	secret := find[corev1.Secret](t, bundle, "Secret")
	target := find[registrationv1.ValidatingWebhookConfiguration](t, bundle,
		"ValidatingWebhookConfiguration").Webhooks[0].ClientConfig
	if service := find[corev1.Service](
		t, bundle, "Service",
	); service.Name != target.Service.Name || service.Namespace != target.Service.Namespace {
		t.Fatalf("the webhook names %v, and the Service is %s/%s", target.Service, service.Namespace, service.Name)
	}

	pair, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	must(t, err)
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	server.StartTLS()
	defer server.Close()
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(target.CABundle)
	connection, err := tls.Dial("tcp", server.Listener.Addr().String(), &tls.Config{
		RootCAs: roots, ServerName: target.Service.Name + "." + target.Service.Namespace + ".svc",
	})
	must(t, err)
	must(t, connection.Close())
}

func find[T any](t *testing.T, bundle *manifests.Set, kind string) (typed T) {
	t.Helper()
	for _, object := range bundle.Objects {
		if object["kind"] == kind {
			must(t, runtime.DefaultUnstructuredConverter.FromUnstructured(object, &typed))
			return typed
		}
	}
	t.Fatalf("there is no %s", kind)
	return typed
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
