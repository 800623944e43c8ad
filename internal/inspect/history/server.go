package history

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
)

// DefaultAddress is where an operator serves its records, next to the health probes' port.
const DefaultAddress = "127.0.0.1:6790"

// Header must be in every request. A web page cannot send it, nor can a resource
// that talks a role's uri task into fetching a URL.
const Header = "Reeve-Inspect"

// The paths that [Handler] serves. A [Query] is posted to RunsPath.
const (
	ResourcesPath = "/v1/resources"
	RunsPath      = "/v1/runs"
)

// The labels of an operator's Leases that say where its records are.
const (
	PodLabel          = "inspect.reeve.dev/pod"
	PodNamespaceLabel = "inspect.reeve.dev/pod-namespace"
	PortLabel         = "inspect.reeve.dev/port"
)

// LeaseLabels returns those labels, or none for a name that no label can hold.
func LeaseLabels(namespace, pod string, listener net.Listener) map[string]string {
	if len(validation.IsValidLabelValue(pod)) > 0 {
		return nil
	}
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	return map[string]string{PodLabel: pod, PodNamespaceLabel: namespace, PortLabel: port}
}

// LoopbackAddress completes an address that has no host, and refuses one that other machines could reach.
func LoopbackAddress(address string) (string, error) {
	host, port, err := net.SplitHostPort(address)
	switch {
	case err != nil:
		return "", err
	case host == "":
		return net.JoinHostPort("127.0.0.1", port), nil
	case !IsLoopback(address):
		return "", fmt.Errorf("%s is not a loopback address: records are read through a port-forward", host)
	}
	return address, nil
}

// IsLoopback reports whether HOST:PORT names this machine alone.
func IsLoopback(address string) bool {
	host, _, _ := net.SplitHostPort(address)
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

// Serve answers on a listener until stop is called.
func Serve(listener net.Listener, handler http.Handler) (stop func()) {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, WriteTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }() // It ends only by stop.
	return func() { _ = server.Close() }
}

// Handler serves a source as JSON.
func Handler(source Source) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+ResourcesPath, func(w http.ResponseWriter, r *http.Request) {
		resources, err := source.Resources(r.Context())
		reply(w, resources, err)
	})
	mux.HandleFunc("POST "+RunsPath, func(w http.ResponseWriter, r *http.Request) {
		var query Query
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 1<<16)).Decode(&query); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		runs, err := source.Runs(r.Context(), query)
		reply(w, runs, err)
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !IsLoopback(r.Host) || r.Header.Get(Header) == "" {
			http.Error(w, "these records are for `reeve inspect`, on loopback", http.StatusForbidden)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

func reply[T any](w http.ResponseWriter, answer T, err error) {
	switch {
	case errors.Is(err, ErrNotFound):
		http.Error(w, err.Error(), http.StatusGone)
	case err != nil:
		http.Error(w, err.Error(), http.StatusBadGateway)
	default:
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(answer) // The client has gone.
	}
}
