// Package testenv gives tests the real things: the reeve binary, a cluster,
// outside programs and the corpus. It links none of them, so tests link fast.
//
// Four variables steer it:
//
//	REEVE_TEST_BINARY      a built reeve, used instead of building one
//	REEVE_TEST_OPERATOR    the same for reeve-operator
//	REEVE_TEST_KUBECONFIG  a running cluster, used instead of starting one
//	REEVE_CORPUS           the folder of recorded cases and third-party inputs
package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// Patience is how long a test waits for a condition. It is generous, because
// only a failing test ever waits it out.
const Patience = 2 * time.Minute

// Main runs a package's tests, then stops the cluster if one was started.
// A package that calls [Cluster] calls it from TestMain, with any further
// flags for `reeve dev`, such as --stubs.
func Main(m interface{ Run() int }, flags ...string) {
	devFlags = flags
	status := m.Run()
	if err := stopCluster(); err != nil {
		fmt.Fprintln(os.Stderr, "testenv:", err)
		status = 1
	}
	os.Exit(status)
}

// InCI reports whether a missing program is a failure instead of a reason to skip.
func InCI() bool { return os.Getenv("CI") == "true" }

// Program returns the path of an outside program. Without it the test is
// skipped, or fails when CI=true.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	switch {
	case err == nil:
	case InCI():
		t.Fatalf("CI must provide %s: %v", name, err)
	default:
		t.Skipf("needs %s on PATH", name)
	}
	return path
}

// Corpus returns a path below $REEVE_CORPUS, and skips the test when that is not set.
func Corpus(t testing.TB, sub string) string {
	t.Helper()
	root := os.Getenv("REEVE_CORPUS")
	if root == "" {
		t.Skip("needs the corpus: set REEVE_CORPUS")
	}
	path := filepath.Join(root, sub)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("REEVE_CORPUS: %v", err)
	}
	return path
}

// Eventually waits until check returns nil, and fails the test with its last
// error when that takes longer than [Patience].
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	if err := Poll(check); err != nil {
		t.Fatal(err)
	}
}

// Poll is [Eventually] for callers that report the failure themselves.
func Poll(check func() error) error {
	deadline := time.Now().Add(Patience)
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, 500*time.Millisecond) {
		err := check()
		if err == nil {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("still after %v: %w", Patience, err)
		}
		time.Sleep(pause)
	}
}
