package controlplane

import (
	"context"
	"net"
	"strings"
	"testing"
)

func TestDialLoopback(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	conn, err := dialLoopback(t.Context(), "tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()

	// The context is over already, so that even a broken guard sends nothing.
	over, cancel := context.WithCancel(t.Context())
	cancel()
	for _, address := range []string{"192.0.2.1:443", "[2001:db8::1]:443", "localhost.invalid:443"} {
		if _, err := dialLoopback(over, "tcp", address); err == nil || !strings.Contains(err.Error(), "only to loopback") {
			t.Errorf("%s: got %v, want a refusal", address, err)
		}
	}
}
