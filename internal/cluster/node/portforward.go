package node

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"

	"k8s.io/cri-streaming/pkg/streaming/portforward"
	"k8s.io/cri-streaming/pkg/streaming/remotecommand"

	"github.com/reeve/reeve/internal/cluster/stub"
)

func (k *Kubelet) servePortForward(w http.ResponseWriter, r *http.Request) {
	options, err := portforward.NewV4Options(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	pod := target(r)
	portforward.ServePortForward(w, r, forwarder{k.stubs, pod.Namespace}, pod.Pod, "", options,
		time.Hour, remotecommand.DefaultStreamCreationTimeout, portforward.SupportedProtocols)
}

// forwarder reaches this machine's loopback only where a stub says so. Otherwise
// a role that forwards to its database's Pod would find the developer's own database.
type forwarder struct {
	stubs     *stub.Player
	namespace string
}

func (f forwarder) PortForward(ctx context.Context, pod, _ string, port int32, stream io.ReadWriteCloser) error {
	if !f.stubs.Forwards(f.namespace, pod, port) {
		return fmt.Errorf("simulated Pods run nothing, and no stub opens port %d of Pod %s/%s: add one with --stubs",
			port, f.namespace, pod)
	}
	conn, err := (&net.Dialer{}).DialContext(ctx, "tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(int(port))))
	if err != nil {
		return err
	}
	defer conn.Close()
	go func() {
		// A broken connection also ends the copy below, which reports it.
		_, _ = io.Copy(conn, stream)
		_ = conn.(*net.TCPConn).CloseWrite()
	}()
	_, err = io.Copy(stream, conn)
	return err
}
