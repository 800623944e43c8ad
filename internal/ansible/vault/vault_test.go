package vault

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestKeyring(t *testing.T) {
	text, err := Encrypt("plain", "sesame", "prod", []byte("salt"))
	if err != nil {
		t.Fatal(err)
	}
	identity := func(id, password string) Identity {
		file := filepath.Join(t.TempDir(), "password")
		if err := os.WriteFile(file, []byte(password), 0o600); err != nil {
			t.Fatal(err)
		}
		return Identity{ID: id, File: file}
	}
	right, wrong := identity("dev", "sesame\r\n"), identity("prod", "barley")
	for name, c := range map[string]struct {
		keyring Keyring
		want    error
	}{
		"none":        {Keyring{}, ErrNoPassword},
		"wrong":       {Keyring{Identities: []Identity{wrong}}, ErrWrongPassword},
		"second":      {Keyring{Identities: []Identity{wrong, right}}, nil},
		"other label": {Keyring{Identities: []Identity{right}, MatchID: true}, ErrWrongPassword},
	} {
		plain, err := c.keyring.Decrypt(strings.ReplaceAll(text, "\n", "\r\n"))
		if !errors.Is(err, c.want) || (plain == "plain") != (c.want == nil) {
			t.Errorf("%s: got %q, %v; want the error %v", name, plain, err, c.want)
		}
	}
}

func FuzzDecrypt(f *testing.F) {
	text, _ := Encrypt("plain", "sesame", "", []byte("salt"))
	f.Add(text)
	f.Fuzz(func(t *testing.T, text string) {
		plain, err := Decrypt(text, "sesame")
		if err == nil && plain != "plain" {
			t.Errorf("text that was tampered with gave %q", plain)
		}
	})
}
