package budget

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// guard kills the largest of the operator's commands before the kernel would kill the container.
//
// It is a process of its own: a command can take a gigabyte in a second, and a goroutine may
// wait as long for a CPU that runs keep busy. Before each kill it prints the group and its size.
type guard struct {
	limit int

	// mu guards the rest.
	mu sync.Mutex
	// reports is the guard's output, or nil while none runs.
	reports *os.File
	// killedAt has the sizes that were reported and not yet asked for, by group.
	killedAt map[int]int
}

// guardName, as its command's name, makes any program that links this package the guard.
const guardName = "reeve-memory-guard"

// The guard begins here, since to initialise Kubernetes' packages would take several times its memory.
func init() {
	var operator, limit int
	if _, err := fmt.Sscanf(strings.Join(os.Args, " "), guardName+" %d %d", &operator, &limit); err == nil {
		keepGuard(operator, limit)
		os.Exit(0)
	}
}

// start starts the guard unless it runs. Without /proc there can be none.
func (g *guard) start() error {
	const self = "/proc/self/exe"
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.reports != nil {
		return nil
	}
	if _, err := os.Readlink(self); err != nil {
		return nil
	}
	reports, output, err := os.Pipe()
	if err != nil {
		return fmt.Errorf("start %s: %w", guardName, err)
	}
	defer output.Close()
	process := &exec.Cmd{
		Path: self, Args: []string{guardName, strconv.Itoa(os.Getpid()), strconv.Itoa(g.limit)},
		Env: []string{"GOMAXPROCS=1"}, Stdout: output,
	}
	if err := process.Start(); err != nil {
		reports.Close()
		return fmt.Errorf("start %s: %w", guardName, err)
	}
	g.reports, g.killedAt = reports, map[int]int{}
	go func() {
		_ = process.Wait() // Whatever ended it, the next command starts another.
		g.mu.Lock()
		defer g.mu.Unlock()
		reports.Close()
		g.reports = nil
	}()
	return nil
}

// verdict returns an error if the guard killed a process group that has ended.
func (g *guard) verdict(group int) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	for line := range bytes.Lines(pending(g.reports)) {
		var killed, size int
		_, _ = fmt.Sscan(string(line), &killed, &size)
		g.killedAt[killed] = size
	}
	size := g.killedAt[group]
	if size == 0 {
		return nil
	}
	delete(g.killedAt, group)
	return fmt.Errorf("the process was killed at %d MiB, since the operator's memory limit of %d MiB "+
		"has no room for more: raise the container's memory limit", size/mebibyte, g.limit/mebibyte)
}

// pending returns what a pipe holds, and does not wait for more.
func pending(pipe *os.File) []byte {
	raw, err := pipe.SyscallConn()
	if err != nil {
		return nil
	}
	buffer, n := make([]byte, 4<<10), 0
	_ = raw.Control(func(descriptor uintptr) { n, _ = syscall.Read(int(descriptor), buffer) })
	return buffer[:max(n, 0)]
}

// keepGuard watches each process group that a child of the operator began, for as long as the operator lives.
func keepGuard(operator, limit int) {
	// The guard looks again before commands that grow at this rate can have taken the room that is left.
	const bytesPerSecond = 4 << 30
	var sizes map[int]int
	for os.Getppid() == operator {
		known := sizes
		sizes = groupSizes(func(group int) bool {
			_, ours := known[group]
			return ours || parentOf(group) == operator
		})
		doomed, room := overLimit(sizes, privateMemory(operator), limit)
		for _, group := range doomed {
			fmt.Println(group, sizes[group])
			_ = syscall.Kill(-group, syscall.SIGKILL) // It may just have ended.
		}
		untilFull := time.Duration(float64(room) / bytesPerSecond * float64(time.Second))
		time.Sleep(min(max(untilFull, 5*time.Millisecond), time.Second))
	}
}

// overLimit returns the groups that have to go, and the room that the others leave.
func overLimit(sizes map[int]int, operator, limit int) (doomed []int, room int) {
	sum := 0
	for _, size := range sizes {
		sum += size
	}
	// The rest is for the programs' own code, and for growth between two looks.
	most := limit/16*13 - operator
	largestFirst := func(a, b int) int { return cmp.Compare(sizes[b], sizes[a]) }
	for _, group := range slices.SortedFunc(maps.Keys(sizes), largestFirst) {
		// Go gives back what ordinary commands need, so those are left alone while they fit their pool.
		if sum <= most || sizes[group] <= expectedSize && sum <= commandPool(limit) {
			break
		}
		doomed, sum = append(doomed, group), sum-sizes[group]
	}
	return doomed, most - sum
}
