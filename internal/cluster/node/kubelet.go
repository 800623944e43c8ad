package node

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/cri-streaming/pkg/streaming/remotecommand"
	utilexec "k8s.io/utils/exec"

	"github.com/reeve/reeve/internal/cluster/stub"
	"github.com/reeve/reeve/internal/pki"
)

const (
	// cannotExecute is the status of a command that no stub matches, as a shell would give.
	cannotExecute = 126
	// inputPause ends a command's input. The v4 WebSocket protocol has no other way to.
	inputPause = 2 * time.Second
)

// Kubelet serves the node's exec, log and port-forward endpoints on loopback, from stubs.
type Kubelet struct {
	stubs   *stub.Player
	server  *http.Server
	address *net.TCPAddr
}

// StartKubelet serves only clients that the authority has signed for.
func StartKubelet(identity pki.Pair, authority []byte, stubs *stub.Player) (*Kubelet, error) {
	cert, err := tls.X509KeyPair(identity.Cert, identity.Key)
	if err != nil {
		return nil, err
	}
	clients := x509.NewCertPool()
	clients.AppendCertsFromPEM(authority)
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{
		Certificates: []tls.Certificate{cert}, ClientCAs: clients, ClientAuth: tls.RequireAndVerifyClientCert,
	})
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	k := &Kubelet{stubs: stubs, server: &http.Server{Handler: mux}, address: listener.Addr().(*net.TCPAddr)}
	mux.HandleFunc("/exec/{namespace}/{pod}/{container}", k.serveExec)
	mux.HandleFunc("/containerLogs/{namespace}/{pod}/{container}", k.serveLog)
	mux.HandleFunc("/portForward/{namespace}/{pod}", k.servePortForward)
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "simulated Pods run nothing: the node answers only exec, logs and port-forward",
			http.StatusNotImplemented)
	})
	go func() { _ = k.server.Serve(listener) }() // It ends at Close.
	return k, nil
}

// Port is the port that the Node advertises.
func (k *Kubelet) Port() int { return k.address.Port }

// Dial connects to the kubelet, whatever address a Node may claim.
func (k *Kubelet) Dial(ctx context.Context, _, _ string) (net.Conn, error) {
	return (&net.Dialer{}).DialContext(ctx, "tcp", k.address.String())
}

// Close stops serving.
func (k *Kubelet) Close() error { return k.server.Close() }

func target(r *http.Request) stub.Container {
	return stub.Container{Namespace: r.PathValue("namespace"), Pod: r.PathValue("pod"), Name: r.PathValue("container")}
}

func (k *Kubelet) serveLog(w http.ResponseWriter, r *http.Request) {
	text := k.stubs.Log(target(r))
	if tail, err := strconv.Atoi(r.FormValue("tailLines")); err == nil && tail >= 0 {
		lines := slices.Collect(strings.Lines(text))
		text = strings.Join(lines[max(0, len(lines)-tail):], "")
	}
	if limit, err := strconv.Atoi(r.FormValue("limitBytes")); err == nil && limit > 0 {
		text = text[:min(limit, len(text))]
	}
	w.Header().Set("Content-Type", "text/plain")
	_, _ = io.WriteString(w, text)
}

func (k *Kubelet) serveExec(w http.ResponseWriter, r *http.Request) {
	streams, err := remotecommand.NewOptions(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	c := target(r)
	remotecommand.ServeExec(w, r, executor{k.stubs, c}, c.Pod, "", c.Name, r.URL.Query()["command"], streams,
		time.Hour, remotecommand.DefaultStreamCreationTimeout, remotecommand.SupportedStreamingProtocols)
}

// executor looks its stub up only once the streams stand, so that a client
// which falls back from one protocol to another uses up one reply.
type executor struct {
	stubs     *stub.Player
	container stub.Container
}

func (e executor) ExecInContainer(
	_ context.Context, _, _, _ string, command []string, stdin io.Reader, stdout, stderr io.WriteCloser, tty bool,
	_ <-chan remotecommand.TerminalSize, _ time.Duration,
) error {
	reply, found := e.stubs.Exec(e.container, command)
	if !found {
		reply = stub.Exec{ExitCode: cannotExecute, Stderr: fmt.Sprintf(
			"simulated Pods run nothing, and no stub matches %q in container %s of Pod %s/%s: give it a reply with --stubs\n",
			strings.Join(command, " "), e.container.Name, e.container.Namespace, e.container.Pod)}
	}
	if stdin != nil {
		drain(stdin)
	}
	if tty {
		stderr = stdout
	}
	if err := errors.Join(send(stdout, reply.Stdout), send(stderr, reply.Stderr)); err != nil || reply.ExitCode == 0 {
		return err
	}
	return utilexec.CodeExitError{Code: int(reply.ExitCode), Err: fmt.Errorf("exit code %d", reply.ExitCode)}
}

// send writes to a stream, if the client asked for it.
func send(stream io.Writer, text string) error {
	if stream == nil || text == "" {
		return nil
	}
	_, err := io.WriteString(stream, text)
	return err
}

// drain discards input until it ends or pauses, so that a copy into the Pod is not cut off.
func drain(input io.Reader) {
	ctx, done := context.WithCancel(context.Background())
	pause := time.AfterFunc(inputPause, done)
	go func() {
		defer done()
		for buffer := make([]byte, 32<<10); ; pause.Reset(inputPause) {
			if _, err := input.Read(buffer); err != nil {
				return
			}
		}
	}()
	<-ctx.Done()
}
