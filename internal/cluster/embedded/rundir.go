package embedded

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	runDirPrefix = "reeve-cluster-"
	lockFile     = "lock"
	instanceFile = "instance.json"
)

// ErrLocked is [Lock]'s error for a directory that another process holds.
var ErrLocked = errors.New("in use by another reeve")

// Lock holds a directory until the returned file is closed or the process ends.
func Lock(dir string) (*os.File, error) {
	file, err := os.OpenFile(filepath.Join(dir, lockFile), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if err == nil {
		return file, nil
	}
	_ = file.Close()
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, ErrLocked
	}
	return nil, err
}

// RunDir is the private temporary directory of a running cluster. Its lock
// tells a live cluster from the remains of one that was killed.
type RunDir struct {
	Path string
	lock *os.File
}

// NewRunDir makes a directory, and removes those of clusters that were killed.
func NewRunDir() (*RunDir, error) {
	for _, dir := range runDirs() {
		// A directory with no instance file may be one whose lock is about to be taken.
		if _, err := os.Stat(filepath.Join(dir, instanceFile)); err == nil && !held(dir) {
			_ = os.RemoveAll(dir)
		}
	}
	path, err := os.MkdirTemp("", runDirPrefix)
	if err != nil {
		return nil, err
	}
	if path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	lock, err := Lock(path)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(path))
	}
	dir := &RunDir{Path: path, lock: lock}
	if err := dir.Announce(Instance{}); err != nil {
		return nil, errors.Join(err, dir.Remove())
	}
	return dir, nil
}

// Announce lists the cluster in [Running], if the instance names a project.
func (d *RunDir) Announce(instance Instance) error {
	text, err := json.Marshal(instance)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(d.Path, instanceFile), text, 0o600)
}

// Remove deletes the directory.
func (d *RunDir) Remove() error {
	return errors.Join(os.RemoveAll(d.Path), d.lock.Close())
}

// Instance describes a running cluster to other processes.
type Instance struct {
	Kubeconfig string    `json:"kubeconfig"`
	Project    string    `json:"project"`
	WorkingDir string    `json:"workingDir"`
	Started    time.Time `json:"started"`
}

// Running returns the user's running clusters, those started for or in the
// directory here first, and the newest first among equals.
func Running(here string) []Instance {
	var near, far []Instance
	for _, dir := range runDirs() {
		var instance Instance
		text, err := os.ReadFile(filepath.Join(dir, instanceFile))
		switch {
		case err != nil || json.Unmarshal(text, &instance) != nil || instance.Project == "" || !held(dir):
		case here == instance.WorkingDir || strings.HasPrefix(here+"/", instance.Project+"/"):
			near = append(near, instance)
		default:
			far = append(far, instance)
		}
	}
	newestFirst := func(a, b Instance) int { return b.Started.Compare(a.Started) }
	slices.SortFunc(near, newestFirst)
	slices.SortFunc(far, newestFirst)
	return append(near, far...)
}

// runDirs returns the user's own run directories: anyone can write to the
// temporary directory, and a kubeconfig can name a program to run.
func runDirs() []string {
	entries, _ := os.ReadDir(os.TempDir())
	var dirs []string
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), runDirPrefix) {
			continue
		}
		if info, err := entry.Info(); err == nil && int(info.Sys().(*syscall.Stat_t).Uid) == os.Getuid() {
			dirs = append(dirs, filepath.Join(os.TempDir(), entry.Name()))
		}
	}
	return dirs
}

// held probes with a shared lock, so that two probes never take each other for the owner.
func held(dir string) bool {
	file, err := os.Open(filepath.Join(dir, lockFile))
	if err != nil {
		return false
	}
	defer file.Close()
	return syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) != nil
}
