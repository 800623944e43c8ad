package web

import (
	"os"
	"path/filepath"
	"testing"
)

func TestNetrcLogin(t *testing.T) {
	file := filepath.Join(t.TempDir(), "netrc")
	const text = "# machine b login no\nmachine a\n  login ann password \"one\"\ndefault login guest password two\n"
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	for host, want := range map[string]string{"a": "ann:one", "b": "guest:two"} {
		username, password := netrcLogin(host, []string{"NETRC=" + file})
		if username+":"+password != want {
			t.Errorf("%s: got %s:%s, want %s", host, username, password, want)
		}
	}
}
