package budget

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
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
// wait as long for a CPU that runs keep busy. It finds the operator's children itself, but is also told
// of each, since a shell can leave a job in the background and be gone between two looks.
type guard struct {
	limit int

	// mu guards the rest.
	mu sync.Mutex
	// started is the guard's input, and reports its output. They are nil while none runs.
	started io.Writer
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
	cmd := &exec.Cmd{
		Path: self, Args: []string{guardName, strconv.Itoa(os.Getpid()), strconv.Itoa(g.limit)},
		Env: []string{"GOMAXPROCS=1"}, Stdout: output, Stderr: os.Stderr,
	}
	started, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		reports.Close()
		return fmt.Errorf("start %s: %w", guardName, err)
	}
	g.started, g.reports, g.killedAt = started, reports, map[int]int{}
	go func() {
		_ = cmd.Wait() // Whatever ended it, the next command starts another.
		g.mu.Lock()
		defer g.mu.Unlock()
		reports.Close()
		g.started, g.reports = nil, nil
	}()
	return nil
}

// watch names a command's process group to the guard.
func (g *guard) watch(group int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.started != nil {
		fmt.Fprintln(g.started, group)
	}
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

// keepGuard is the guard's own program. It ends with its input, and so with the operator.
func keepGuard(operator, limit int) {
	// The guard looks again before commands that grow at this rate can have taken the room that is left.
	const bytesPerSecond = 4 << 30
	started := make(chan int)
	go func() {
		defer close(started)
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			group, _ := strconv.Atoi(lines.Text())
			started <- group
		}
	}()
	known := families{}
	for look := time.NewTimer(0); ; {
		select {
		case group, open := <-started:
			if !open {
				return
			}
			known[group] = group
		case <-look.C:
			all := processes()
			known = known.follow(all, operator)
			sizes := known.sizes(all)
			doomed, room := overLimit(sizes, privateMemory(operator), limit)
			for _, command := range doomed {
				known.kill(command, sizes[command])
			}
			untilFull := time.Duration(float64(room) / bytesPerSecond * float64(time.Second))
			look.Reset(min(max(untilFull, 5*time.Millisecond), time.Second))
		}
	}
}

// kill tells the operator first, and the log last: no task fails for what a command left in the background.
func (f families) kill(command, size int) {
	fmt.Println(command, size)
	for group, its := range f {
		if its == command {
			_ = syscall.Kill(-group, syscall.SIGKILL) // It may just have ended.
			delete(f, group)
		}
	}
	fmt.Fprintf(os.Stderr, `{"level":"info","ts":%q,"logger":%q,"msg":"killed a command for its memory","MiB":%d}`+"\n",
		time.Now().UTC().Format(time.RFC3339), guardName, size/mebibyte)
}

// overLimit returns the commands that have to go, and the room that the others leave.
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
