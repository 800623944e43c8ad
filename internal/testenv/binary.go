package testenv

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/lockedfile"
)

// Root returns the repository's root.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := root()
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// Reeve returns the path of the reeve binary. It is built into bin/, where
// other packages' tests find it up to date and so do not link it again.
func Reeve(t testing.TB) string {
	t.Helper()
	path, err := reeve()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Operator returns the path of the reeve-operator binary, which starts in a
// fraction of reeve's time. It is built as [Reeve] is.
func Operator(t testing.TB) string {
	t.Helper()
	path, err := operator()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

var root = sync.OnceValues(func() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir, nil
		}
	}
	return "", errors.New("no go.mod above the working directory")
})

var (
	reeve    = sync.OnceValues(func() (string, error) { return build("reeve", "REEVE_TEST_BINARY") })
	operator = sync.OnceValues(func() (string, error) { return build("reeve-operator", "REEVE_TEST_OPERATOR") })
)

// build returns the path of a command's binary, unless the variable names one.
func build(command, variable string) (string, error) {
	if path := os.Getenv(variable); path != "" {
		return filepath.Abs(path)
	}
	dir, err := root()
	if err != nil {
		return "", err
	}
	if err := dependOnSources(dir); err != nil {
		return "", err
	}
	bin := filepath.Join(dir, "bin")
	if err := os.MkdirAll(bin, 0o755); err != nil {
		return "", err
	}
	unlock, err := lockedfile.MutexAt(filepath.Join(bin, ".lock")).Lock()
	if err != nil {
		return "", err
	}
	defer unlock()
	path := filepath.Join(bin, command)
	compile := exec.Command("go", "build", "-o", path, "./cmd/"+command)
	compile.Dir = dir
	if output, err := compile.CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build ./cmd/%s: %w\n%s", command, err, output)
	}
	return path, nil
}

// dependOnSources lists the source folders. The go command keys a cached test
// result on what the test opened, and cannot see what a child process read.
func dependOnSources(root string) error {
	visit := func(_ string, _ fs.DirEntry, err error) error { return err }
	return errors.Join(
		filepath.WalkDir(filepath.Join(root, "cmd"), visit),
		filepath.WalkDir(filepath.Join(root, "internal"), visit))
}
