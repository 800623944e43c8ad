package image

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/docker/cli/cli/config"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
)

// logins are those of both Docker and Podman. The library's own keychain reads Podman's only where Docker has no file.
func logins() authn.Keychain {
	userHome, _ := os.UserHomeDir()
	const file = "containers/auth.json"
	ofSession := fmt.Sprintf("/run/containers/%d/auth.json", os.Getuid())
	if dir, ok := os.LookupEnv("XDG_RUNTIME_DIR"); ok {
		ofSession = filepath.Join(dir, file)
	}
	return authn.NewMultiKeychain(
		podmanLogins(os.Getenv("REGISTRY_AUTH_FILE")),
		authn.DefaultKeychain,
		podmanLogins(ofSession),
		podmanLogins(filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(userHome, ".config")), file)),
	)
}

// podmanLogins is the path of an auth.json, whose logins may be for a registry or for a part of one.
type podmanLogins string

func (file podmanLogins) Resolve(target authn.Resource) (authn.Authenticator, error) {
	opened, err := os.Open(string(file))
	if err != nil {
		return authn.Anonymous, nil
	}
	defer opened.Close()
	read, err := config.LoadFromReader(opened)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	if read.CredentialHelpers[target.RegistryStr()] != "" {
		login, err := read.GetAuthConfig(target.RegistryStr())
		return &authn.Basic{Username: login.Username, Password: login.Password}, err
	}
	for key := strings.Replace(target.String(), name.DefaultRegistry, "docker.io", 1); key != "."; key = path.Dir(key) {
		if login, ok := read.AuthConfigs[key]; ok {
			return authn.FromConfig(authn.AuthConfig{
				Username: login.Username, Password: login.Password, IdentityToken: login.IdentityToken,
			}), nil
		}
	}
	return authn.Anonymous, nil
}
