package testenv

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// Access is an administrator's way into the shared cluster.
type Access struct {
	Config     *rest.Config
	Kubeconfig string
}

// devFlags are those given to [Main].
var devFlags []string

// stopCluster is replaced when a cluster starts.
var stopCluster = func() error { return nil }

// Cluster returns the one cluster that this process's tests share, starting
// it at first use. Tests keep apart by [Access.Namespace] and by API group.
func Cluster(t testing.TB) Access {
	t.Helper()
	access, err := SharedCluster()
	if err != nil {
		t.Fatal(err)
	}
	return access
}

// SharedCluster is [Cluster] for callers that report the failure themselves.
func SharedCluster() (Access, error) {
	path, err := kubeconfig()
	if err != nil {
		return Access{}, err
	}
	return accessBy(path)
}

func accessBy(kubeconfig string) (Access, error) {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return Access{}, err
	}
	config.QPS = -1
	return Access{Config: config, Kubeconfig: kubeconfig}, nil
}

// Namespace creates a namespace that no other test uses, and returns its name.
func (a Access) Namespace(t testing.TB) string {
	t.Helper()
	name, err := a.NewNamespace(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return name
}

// NewNamespace is [Access.Namespace] for callers that report the failure themselves.
func (a Access) NewNamespace(ctx context.Context) (string, error) {
	client, err := corev1client.NewForConfig(a.Config)
	if err != nil {
		return "", err
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	namespace, err = client.Namespaces().Create(ctx, namespace, metav1.CreateOptions{})
	if err != nil {
		return "", err
	}
	return namespace.Name, nil
}

var kubeconfig = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("REEVE_TEST_KUBECONFIG"); path != "" {
		return path, nil
	}
	binary, err := reeve()
	if err != nil {
		return "", err
	}
	access, stop, err := StartCluster(binary, devFlags...)
	if err == nil {
		stopCluster = stop
	}
	return access.Kubeconfig, err
})

// StartCluster runs `reeve dev` with some flags and no operator. Its command lasts
// as long as its input is open, so the cluster ends even when this process is killed.
func StartCluster(reeve string, flags ...string) (access Access, stop func() error, err error) {
	dir, err := os.MkdirTemp("", "reeve-test-")
	if err != nil {
		return Access{}, nil, err
	}
	var stderr bytes.Buffer
	dev := exec.Command(reeve,
		slices.Concat([]string{"dev", dir}, flags, []string{"--", "sh", "-c", `echo "$KUBECONFIG" && exec cat`})...)
	// A TMPDIR of its own hides it from the developer's `reeve kubectl`.
	dev.Env = append(os.Environ(), "TMPDIR="+dir)
	dev.Stderr = &stderr
	stdin, inErr := dev.StdinPipe()
	stdout, outErr := dev.StdoutPipe()
	if err := errors.Join(inErr, outErr, dev.Start()); err != nil {
		return Access{}, nil, errors.Join(err, os.RemoveAll(dir))
	}
	stop = sync.OnceValue(func() error {
		_ = stdin.Close()
		if err := errors.Join(dev.Wait(), os.RemoveAll(dir)); err != nil {
			return fmt.Errorf("reeve dev: %w\n%s", err, &stderr)
		}
		return nil
	})
	line, err := bufio.NewReader(stdout).ReadString('\n')
	if err == nil {
		access, err = accessBy(strings.TrimSpace(line))
	}
	if err != nil {
		return Access{}, nil, errors.Join(fmt.Errorf("the cluster did not start: %w", err), stop())
	}
	return access, stop, nil
}
