package inspect

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"sync"

	corev1 "k8s.io/api/core/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/streaming/pkg/httpstream"
)

// pod is a port on the loopback of an operator's Pod.
type pod struct{ namespace, name, port string }

func (p pod) String() string { return "Pod " + p.namespace + "/" + p.name }

// forwarder sends HTTP requests through a port-forward. Unlike kubectl it opens no
// local port, through which this machine's other users could read the records.
type forwarder struct {
	pod    pod
	config *rest.Config

	// mu guards the connection and the count of its requests.
	mu         sync.Mutex
	connection httpstream.Connection
	requests   int
}

func (f *forwarder) RoundTrip(request *http.Request) (*http.Response, error) {
	connection, id, err := f.connect()
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(request.Context(), f.close)()
	response, err := f.exchange(connection, id, request)
	if err != nil {
		f.close()
	}
	return response, err
}

func (f *forwarder) exchange(connection httpstream.Connection, id int, request *http.Request) (*http.Response, error) {
	open := func(streamType string) (httpstream.Stream, error) {
		headers := http.Header{}
		headers.Set(corev1.StreamType, streamType)
		headers.Set(corev1.PortHeader, f.pod.port)
		headers.Set(corev1.PortForwardRequestIDHeader, strconv.Itoa(id))
		return connection.CreateStream(headers)
	}
	faults, err := open(corev1.StreamTypeError)
	if err != nil {
		return nil, err
	}
	data, err := open(corev1.StreamTypeData)
	if err != nil {
		return nil, err
	}
	defer connection.RemoveStreams(faults, data)
	_ = faults.Close() // Nothing is written to it.

	// The node says why it cannot reach the port on a stream of its own, and may then leave the request unread.
	fault := make(chan []byte, 1)
	go func() {
		text, _ := io.ReadAll(faults)
		_ = data.Close()
		if len(text) > 0 {
			_ = data.Reset()
		}
		fault <- text
	}()
	response, err := send(data, request)
	_ = data.Close()
	if err != nil {
		_ = data.Reset()
		if text := <-fault; len(text) > 0 {
			return nil, errors.New(string(text))
		}
	}
	return response, err
}

// send writes a request to a stream, and reads the whole response.
func send(stream io.ReadWriter, request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Close = true
	if err := request.Write(stream); err != nil {
		return nil, err
	}
	whole, err := io.ReadAll(stream)
	if err != nil {
		return nil, err
	}
	return http.ReadResponse(bufio.NewReader(bytes.NewReader(whole)), request)
}

func (f *forwarder) connect() (connection httpstream.Connection, id int, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.connection != nil {
		select {
		case <-f.connection.CloseChan():
			f.connection = nil
		default:
		}
	}
	if f.connection == nil {
		if f.connection, err = f.dial(); err != nil {
			return nil, 0, err
		}
	}
	f.requests++
	return f.connection, f.requests, nil
}

// dial tries WebSockets, and then SPDY for servers before 1.31, as kubectl does.
func (f *forwarder) dial() (httpstream.Connection, error) {
	core, err := corev1client.NewForConfig(f.config)
	if err != nil {
		return nil, err
	}
	url := core.RESTClient().Post().Resource("pods").Namespace(f.pod.namespace).Name(f.pod.name).
		SubResource("portforward").URL()
	transport, upgrader, err := spdy.RoundTripperFor(f.config)
	if err != nil {
		return nil, err
	}
	websockets, err := portforward.NewSPDYOverWebsocketDialerForStreaming(url, f.config)
	if err != nil {
		return nil, err
	}
	plain := spdy.NewDialerForStreaming(upgrader, &http.Client{Transport: transport}, http.MethodPost, url)
	dialer := portforward.NewFallbackDialerForStreaming(websockets, plain, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	})
	connection, _, err := dialer.Dial(portforward.PortForwardProtocolV1Name)
	return connection, err
}

func (f *forwarder) close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.connection != nil {
		_ = f.connection.Close()
		f.connection = nil
	}
}
