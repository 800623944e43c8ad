package controlplane

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/keyutil"

	"github.com/reeve/reeve/internal/cluster/node"
	"github.com/reeve/reeve/internal/pki"
)

// credentials are made anew at each start, but for the key that signs service
// accounts' tokens: those are stored in Secrets, and must outlive a restart.
type credentials struct {
	authority  *pki.Authority
	kubelet    pki.Pair
	adminToken string

	caFile, certFile, keyFile, tokenFile, signingKeyFile string
}

func newCredentials(runDir, stateDir string) (*credentials, error) {
	authority, err := pki.NewAuthority("reeve")
	if err != nil {
		return nil, err
	}
	c := &credentials{
		authority:      authority,
		adminToken:     rand.Text(),
		caFile:         filepath.Join(runDir, "ca.crt"),
		certFile:       filepath.Join(runDir, "apiserver.crt"),
		keyFile:        filepath.Join(runDir, "apiserver.key"),
		tokenFile:      filepath.Join(runDir, "tokens.csv"),
		signingKeyFile: filepath.Join(stateDir, "service-account.key"),
	}
	if c.kubelet, err = authority.Issue("system:node:" + node.Name); err != nil {
		return nil, err
	}
	server, err := authority.Issue("kube-apiserver")
	if err != nil {
		return nil, err
	}
	_, _, err = keyutil.LoadOrGenerateKeyFile(c.signingKeyFile)
	return c, errors.Join(err,
		server.Write(c.certFile, c.keyFile),
		os.WriteFile(c.caFile, authority.Cert, 0o600),
		os.WriteFile(c.tokenFile, []byte(c.adminToken+",admin,admin,system:masters\n"), 0o600))
}

func (c *credentials) admin(address string) *rest.Config {
	return &rest.Config{
		Host:               "https://" + address,
		BearerToken:        c.adminToken,
		TLSClientConfig:    rest.TLSClientConfig{CAData: c.authority.Cert},
		QPS:                -1,
		DisableCompression: true,
	}
}

func writeKubeconfig(path string, config *rest.Config) error {
	const name = "reeve"
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{
			name: {Server: config.Host, CertificateAuthorityData: config.CAData},
		},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"admin": {Token: config.BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: "admin", Namespace: "default"}},
		CurrentContext: name,
	}, path)
}
