package kube

import (
	"os"
	"path/filepath"
	"sync"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// ChildConfig gives a role's child processes the operator's own way into the
// cluster. The file is written at first use, so most operators write none.
type ChildConfig struct {
	Config *rest.Config

	mu  sync.Mutex
	dir string
}

// Environment returns the variables that point kubectl and Python's client at the file.
func (c *ChildConfig) Environment() ([]string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.dir == "" {
		dir, err := os.MkdirTemp("", "reeve-kubeconfig-")
		if err != nil {
			return nil, err
		}
		if err := clientcmd.WriteToFile(kubeconfigOf(c.Config), filepath.Join(dir, "config")); err != nil {
			_ = os.RemoveAll(dir) // The write's error is the one to report.
			return nil, err
		}
		c.dir = dir
	}
	path := filepath.Join(c.dir, "config")
	return []string{"KUBECONFIG=" + path, "K8S_AUTH_KUBECONFIG=" + path}, nil
}

// Close removes the file.
func (c *ChildConfig) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	dir := c.dir
	c.dir = ""
	return os.RemoveAll(dir)
}

func kubeconfigOf(config *rest.Config) clientcmdapi.Config {
	cluster := &clientcmdapi.Cluster{
		Server: config.Host, TLSServerName: config.ServerName, InsecureSkipTLSVerify: config.Insecure, CertificateAuthorityData: config.CAData,
	}
	user := &clientcmdapi.AuthInfo{
		ClientCertificateData: config.CertData, ClientKeyData: config.KeyData,
		Username: config.Username, Password: config.Password, AuthProvider: config.AuthProvider, Exec: config.ExecProvider,
		Impersonate: config.Impersonate.UserName, ImpersonateGroups: config.Impersonate.Groups,
	}
	// A kubeconfig may not have both the data and the file.
	if len(config.CAData) == 0 {
		cluster.CertificateAuthority = config.CAFile
	}
	if len(config.CertData) == 0 {
		user.ClientCertificate, user.ClientKey = config.CertFile, config.KeyFile
	}
	// A Pod's token is rotated, so it is read from its file each time.
	if user.TokenFile = config.BearerTokenFile; user.TokenFile == "" {
		user.Token = config.BearerToken
	}
	return clientcmdapi.Config{
		CurrentContext: FieldManager,
		Contexts:       map[string]*clientcmdapi.Context{FieldManager: {Cluster: FieldManager, AuthInfo: FieldManager}},
		Clusters:       map[string]*clientcmdapi.Cluster{FieldManager: cluster},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{FieldManager: user},
	}
}
