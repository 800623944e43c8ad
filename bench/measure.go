package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

const modulePath = "github.com/reeve/reeve"

// Usage is what a process cost, with the children that it waited for.
type Usage struct {
	// CPU is user plus system time.
	CPU, Wall time.Duration
	// PeakMiB is the largest resident set. Linux starts a child's count at this
	// program's own, so keep large data out of it: see [Bench.Child].
	PeakMiB float64
}

// Binary builds cmd/NAME once and returns its path, unless the variable that tests read names one that is built.
func (b *Bench) Binary(name string) (string, error) {
	variables := map[string]string{"reeve": "REEVE_TEST_BINARY", "reeve-operator": "REEVE_TEST_OPERATOR"}
	built := os.Getenv(variables[name])
	if built != "" {
		return built, nil
	}
	if path, ok := b.session.binaries[name]; ok {
		return path, nil
	}
	path := filepath.Join(b.session.dir, name)
	if _, err := Measure(b.Command("go", "build", "-o", path, modulePath+"/cmd/"+name)); err != nil {
		return "", err
	}
	b.session.binaries[name] = path
	return path, nil
}

// Corpus returns a path below $REEVE_CORPUS, and whether it is there.
func (b *Bench) Corpus(sub string) (string, bool) {
	root := os.Getenv("REEVE_CORPUS")
	_, err := os.Stat(filepath.Join(root, sub))
	return filepath.Join(root, sub), root != "" && err == nil
}

// Command returns a command that an interrupt of the benchmark interrupts too.
func (b *Bench) Command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(b.Context, program, args...)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 30 * time.Second
	return cmd
}

// Child returns a command that runs an entry of [children] in a fresh process.
func (b *Bench) Child(name string, args ...string) *exec.Cmd {
	self, err := os.Executable()
	cmd := b.Command(self, append([]string{"-child", name, "--"}, args...)...)
	if err != nil {
		cmd.Err = err
	}
	return cmd
}

// Measure runs a command to its end. A failure carries what the command wrote
// to stderr, unless the caller redirected that.
func Measure(cmd *exec.Cmd) (Usage, error) {
	var stderr bytes.Buffer
	if cmd.Stderr == nil {
		cmd.Stderr = &stderr
	}
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return Usage{}, fmt.Errorf("%s: %w\n%s", strings.Join(cmd.Args, " "), err, &stderr)
	}
	return UsageOf(cmd.ProcessState, time.Since(start)), nil
}

// Median measures a fresh command several times, and returns the median of each figure.
func Median(runs int, command func() *exec.Cmd) (Usage, error) {
	var cpu, wall []time.Duration
	var peak []float64
	for range runs {
		usage, err := Measure(command())
		if err != nil {
			return Usage{}, err
		}
		cpu, wall, peak = append(cpu, usage.CPU), append(wall, usage.Wall), append(peak, usage.PeakMiB)
	}
	return Usage{CPU: middle(cpu), Wall: middle(wall), PeakMiB: middle(peak)}, nil
}

func middle[T time.Duration | float64](values []T) T {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

// UsageOf reads the cost of a process that has been waited for.
func UsageOf(state *os.ProcessState, wall time.Duration) Usage {
	usage := Usage{CPU: state.UserTime() + state.SystemTime(), Wall: wall}
	if resources, ok := state.SysUsage().(*syscall.Rusage); ok {
		usage.PeakMiB = float64(resources.Maxrss) / 1024
		if runtime.GOOS == "darwin" { // counts bytes where Linux counts KiB
			usage.PeakMiB /= 1024
		}
	}
	return usage
}

// OwnCPU returns the CPU time that this process has used so far.
func OwnCPU() time.Duration {
	var resources syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &resources) // fails only for a bad argument
	return time.Duration(resources.Utime.Nano() + resources.Stime.Nano())
}
