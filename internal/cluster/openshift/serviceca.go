package openshift

import (
	"cmp"
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corelisters "k8s.io/client-go/listers/core/v1"

	"github.com/reeve/reeve/internal/pki"
)

const (
	annotationPrefix = "service.beta.openshift.io/"
	injectCA         = annotationPrefix + "inject-cabundle"
	injectTrusted    = "config.openshift.io/inject-trusted-cabundle"
)

// serviceCA stands in for the operator that issues Services their certificates. Its key lasts as long as the process.
type serviceCA struct {
	clients
	authority *pki.Authority
	secrets   corelisters.SecretLister
}

func servingSecret(service *corev1.Service) string {
	return cmp.Or(service.Annotations[annotationPrefix+"serving-cert-secret-name"],
		service.Annotations["service.alpha.openshift.io/serving-cert-secret-name"])
}

// lacksCertificate is also true of a Secret that an earlier start of the cluster signed.
func (ca serviceCA) lacksCertificate(service *corev1.Service) bool {
	if servingSecret(service) == "" || service.DeletionTimestamp != nil {
		return false
	}
	secret, err := ca.secrets.Secrets(service.Namespace).Get(servingSecret(service))
	return err != nil || secret.Annotations[annotationPrefix+"originating-service-uid"] == string(service.UID) &&
		!strings.HasSuffix(string(secret.Data[corev1.TLSCertKey]), string(ca.authority.Cert))
}

func (ca serviceCA) issue(ctx context.Context, service *corev1.Service) error {
	if !ca.lacksCertificate(service) {
		return nil
	}
	host := service.Name + "." + service.Namespace + ".svc"
	hosts := []string{host, host + ".cluster.local"}
	if service.Spec.ClusterIP == corev1.ClusterIPNone {
		hosts = append(hosts, "*."+hosts[0], "*."+hosts[1])
	}
	pair, err := ca.authority.Issue(host, hosts...)
	if err != nil {
		return err
	}
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Name: servingSecret(service),
			Annotations: map[string]string{
				annotationPrefix + "originating-service-name": service.Name,
				annotationPrefix + "originating-service-uid":  string(service.UID),
			},
			OwnerReferences: []metav1.OwnerReference{
				{APIVersion: "v1", Kind: "Service", Name: service.Name, UID: service.UID},
			},
		},
		Type: corev1.SecretTypeTLS,
		Data: map[string][]byte{
			corev1.TLSCertKey: append(pair.Cert, ca.authority.Cert...), corev1.TLSPrivateKeyKey: pair.Key,
		},
	}
	secrets := ca.typed.CoreV1().Secrets(service.Namespace)
	if outdated, err := ca.secrets.Secrets(service.Namespace).Get(secret.Name); err == nil {
		secret.ResourceVersion = outdated.ResourceVersion
		_, err = secrets.Update(ctx, secret, metav1.UpdateOptions{})
		return err
	}
	_, err = secrets.Create(ctx, secret, metav1.CreateOptions{})
	return unlessExists(err)
}

// inject puts the authority's certificate in a ConfigMap that asks for it, or for the cluster's trusted ones.
func (ca serviceCA) inject(ctx context.Context, configMap *corev1.ConfigMap) error {
	key := "service-ca.crt"
	switch {
	case configMap.Labels[injectTrusted] == "true":
		key = "ca-bundle.crt"
	case configMap.Annotations[injectCA] != "true":
		return nil
	}
	if configMap.Data[key] == string(ca.authority.Cert) {
		return nil
	}
	configMap = configMap.DeepCopy()
	configMap.Data = withDefaults(map[string]string{key: string(ca.authority.Cert)}, configMap.Data)
	_, err := ca.typed.CoreV1().ConfigMaps(configMap.Namespace).Update(ctx, configMap, metav1.UpdateOptions{})
	return err
}

// publish gives a namespace the ConfigMap that every namespace has.
func (ca serviceCA) publish(ctx context.Context, namespace *corev1.Namespace) error {
	if namespace.DeletionTimestamp != nil {
		return nil
	}
	_, err := ca.typed.CoreV1().ConfigMaps(namespace.Name).Create(ctx, &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: "openshift-service-ca.crt", Annotations: map[string]string{injectCA: "true"}},
		Data:       map[string]string{"service-ca.crt": string(ca.authority.Cert)},
	}, metav1.CreateOptions{})
	return unlessExists(err)
}

func unlessExists(err error) error {
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}
