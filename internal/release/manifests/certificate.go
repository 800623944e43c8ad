package manifests

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	corev1 "k8s.io/api/core/v1"
	certutil "k8s.io/client-go/util/cert"

	"github.com/reeve/reeve/internal/pki"
)

// certificateLife is long because nothing renews it, and an expired one turns the webhook off in silence.
const certificateLife = 10 * 365 * 24 * time.Hour

// serving is a webhook's certificate and key, and what the API server is to trust, as PEM.
type serving struct{ cert, key, authority []byte }

// certificate returns the one that dir holds, or else a new one, which it keeps there unless dir is empty.
func certificate(dir, host string) (s serving, err error) {
	certFile, keyFile := filepath.Join(dir, corev1.TLSCertKey), filepath.Join(dir, corev1.TLSPrivateKeyKey)
	if dir != "" && (exists(certFile) || exists(keyFile)) {
		return readCertificate(dir, host)
	}
	// The chain ends in its own authority, whose key is thrown away.
	options := certutil.SelfSignedCertKeyOptions{Host: host, MaxAge: certificateLife}
	s.cert, s.key, err = certutil.GenerateSelfSignedCertKeyWithOptions(options)
	s.authority = s.cert
	if err != nil || dir == "" {
		return s, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return s, err
	}
	return s, pki.Pair{Cert: s.cert, Key: s.key}.Write(certFile, keyFile)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

func readCertificate(dir, host string) (s serving, err error) {
	read := func(name string) []byte {
		data, readErr := os.ReadFile(filepath.Join(dir, name))
		err = errors.Join(err, readErr)
		return data
	}
	s.cert, s.key = read(corev1.TLSCertKey), read(corev1.TLSPrivateKeyKey)
	s.authority = s.cert
	if exists(filepath.Join(dir, corev1.ServiceAccountRootCAKey)) {
		s.authority = read(corev1.ServiceAccountRootCAKey)
	}
	if err != nil {
		return s, err
	}
	if err := s.verify(host); err != nil {
		return s, fmt.Errorf("the certificate in %s cannot serve %s: %w", dir, host, err)
	}
	return s, nil
}

// verify judges the certificate as the API server will.
func (s serving) verify(host string) error {
	pair, err := tls.X509KeyPair(s.cert, s.key)
	if err != nil {
		return err
	}
	roots, chain := x509.NewCertPool(), x509.NewCertPool()
	roots.AppendCertsFromPEM(s.authority)
	chain.AppendCertsFromPEM(s.cert)
	_, err = pair.Leaf.Verify(x509.VerifyOptions{DNSName: host, Roots: roots, Intermediates: chain})
	return err
}
