package operator_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"

	"k8s.io/client-go/util/cert"
)

const immutableWatch = "immutable: [spec.target.vhost, spec.optional], " +
	"finalizer: {name: GROUP/cleanup, vars: {text: finalized}}"

func TestImmutableFieldsStopTheRole(t *testing.T) {
	r := newRig(t, immutableWatch,
		configMap+"- k8s: {api_version: v1, kind: ConfigMap, name: 'NS-{{ target.vhost }}', namespace: default}\n")
	r.start()
	r.widget("a", "target: {vhost: one}, text: first")
	r.ready("a")

	r.patch("Widget", "a", "spec: {target: {vhost: two}, text: second}")
	r.fails("a", "spec.target.vhost is immutable")
	r.patch("Widget", "a", "{metadata: {annotations: null}, spec: {target: null, optional: late}}")
	r.fails("a", "spec.target.vhost, spec.optional are immutable")
	r.await("ConfigMap", "a", "first", "data", "text")
	r.patch("Widget", "a", "spec: {target: {vhost: one}, optional: null}")
	r.await("ConfigMap", "a", "second", "data", "text")

	r.op.signal(syscall.SIGTERM)
	r.patch("Widget", "a", "spec: {target: {vhost: two}}")
	r.delete("Widget", "a")
	r.start()
	r.fails("a", "spec.target.vhost is immutable")
	if r.find("default/ConfigMap", "NS-two") != nil {
		t.Error("the role ran against the changed target")
	}
	r.patch("Widget", "a", "spec: {target: {vhost: one}}")
	r.awaitGone("Widget", "a")
}

func TestWebhookRefusesTheEdit(t *testing.T) {
	r := newRig(t, immutableWatch, configMap)
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	r.must(err)
	r.must(errors.Join(os.WriteFile(r.dir+"/tls.crt", certificate, 0o600), os.WriteFile(r.dir+"/tls.key", key, 0o600)))
	address := r.freeAddress()
	host, port, err := net.SplitHostPort(address)
	r.must(err)
	r.start("--webhook-host", host, "--webhook-port", port, "--webhook-cert-dir", r.dir)
	r.widget("a", "target: {vhost: one}")
	r.ready("a")
	r.patch("Widget", "a", "spec: {target: {vhost: slipped-through}}")
	// The escape keeps the rig from expanding a chance NS.
	bundle := strings.ReplaceAll(base64.StdEncoding.EncodeToString(certificate), "S", `\x53`)
	r.create(fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration,
		metadata: {name: NS}, webhooks: [{
		name: GROUP, sideEffects: None, admissionReviewVersions: [v1],
			clientConfig: {url: "https://%s/validate-immutable", caBundle: "%s"},
		rules: [{operations: [UPDATE], apiGroups: [GROUP], apiVersions: [v1],
			resources: [widgets]}]}]}`, address, bundle))
	attempt := 0
	r.eventually(func() error {
		attempt++
		if err := r.tryPatch("Widget", "a", fmt.Sprintf("spec: {target: {vhost: v%d}}", attempt)); err == nil ||
			!strings.Contains(err.Error(), "spec.target.vhost is immutable") {
			return errors.Join(errors.New("the edit was not refused"), err)
		}
		return nil
	})
	r.patch("Widget", "a", "spec: {target: {vhost: one}, text: allowed}")
	r.await("ConfigMap", "a", "allowed", "data", "text")
}
