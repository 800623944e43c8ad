package vault

import (
	"errors"
	"fmt"
	"os"
	"strings"
)

// Keyring is the password files that Ansible's settings name. The zero value has none.
type Keyring struct {
	Identities []Identity
	// MatchID tries only the passwords whose label is that of the text.
	MatchID bool
}

// Identity is a password file and its label.
type Identity struct{ ID, File string }

// ErrNoPassword says that the keyring is empty. It begins as Ansible's error does.
//
//nolint:staticcheck // Ansible's wording.
var ErrNoPassword = errors.New("Attempting to decrypt but no vault secrets found: " +
	"this is encrypted with Ansible Vault, so name a password file in ANSIBLE_VAULT_PASSWORD_FILE")

// Decrypt tries each password in turn. It reads the files at each call, so they may be mounted late.
func (k Keyring) Decrypt(text string) (string, error) {
	if len(k.Identities) == 0 {
		return "", ErrNoPassword
	}
	e, err := parse(text)
	if err != nil {
		return "", err
	}
	var unreadable error
	for _, identity := range k.Identities {
		if k.MatchID && identity.ID != e.id {
			continue
		}
		password, err := identity.password()
		if err != nil {
			unreadable = err
			continue
		}
		if plain, err := e.open(password); !errors.Is(err, ErrWrongPassword) {
			return plain, err
		}
	}
	if unreadable != nil {
		return "", unreadable
	}
	return "", ErrWrongPassword
}

func (i Identity) password() (string, error) {
	data, err := os.ReadFile(i.File)
	if err != nil {
		// The cause is not wrapped: a caller would take it for the encrypted file's own absence.
		return "", errors.New("read the vault password file: " + err.Error())
	}
	password := strings.TrimSpace(string(data))
	info, err := os.Stat(i.File)
	switch {
	case password == "":
		return "", fmt.Errorf("the vault password file %s is empty", i.File)
	case err == nil && info.Mode()&0o111 != 0 && strings.HasPrefix(password, "#!"):
		return "", fmt.Errorf("the vault password file %s is a script, which is not supported: "+
			"name a file that holds the password, such as a mounted Secret", i.File)
	}
	return password, nil
}
