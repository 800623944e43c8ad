package budget

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"
)

const (
	// A command counts as expectedSize until it has had time to grow, and then as what it is seen to hold, or minSize.
	expectedSize = 32 * mebibyte
	minSize      = 4 * mebibyte
	timeToGrow   = time.Second
	samplePeriod = 25 * time.Millisecond
)

// commands admits child processes while the container can afford them. Only they wait for one another.
type commands struct {
	limit, pool int

	// mu guards all below, and the fields of each Command.
	mu       sync.Mutex
	running  []*Command
	waiting  []*Command
	sampling bool
}

// Command is the place of one child process and all that it starts. A nil Command has no limit.
type Command struct {
	commands *commands
	turn     chan struct{}
	admitted time.Time
	// group is the process group, once it has started, and size the most that it was seen to hold.
	group, size int
	killed      error
}

// AdmitCommand waits until there is room for one more command of the context's run. The caller must end it.
func AdmitCommand(ctx context.Context) (*Command, error) {
	a := Of(ctx)
	if a == nil {
		return nil, nil
	}
	c := &a.budget.commands
	command := &Command{commands: c, turn: make(chan struct{})}
	c.mu.Lock()
	c.waiting = append(c.waiting, command)
	c.admit()
	admitted := !command.admitted.IsZero()
	c.mu.Unlock()
	if admitted {
		return command, nil
	}
	defer a.waits("other runs' commands to end")()
	select {
	case <-command.turn:
		return command, nil
	case <-ctx.Done():
		_ = command.End()
		return nil, context.Cause(ctx)
	}
}

func (c *commands) admit() {
	used := 0
	for _, command := range c.running {
		if time.Since(command.admitted) < timeToGrow {
			used += max(command.size, expectedSize)
		} else {
			used += max(command.size, minSize)
		}
	}
	for ; len(c.waiting) > 0 && (used == 0 || used+expectedSize <= c.pool); used += expectedSize {
		next := c.waiting[0]
		c.waiting, c.running = c.waiting[1:], append(c.running, next)
		next.admitted = time.Now()
		close(next.turn)
	}
	if len(c.running) > 0 && !c.sampling {
		c.sampling = true
		go c.sample()
	}
}

// Started names the command's process group.
func (command *Command) Started(group int) {
	if command != nil {
		command.commands.mu.Lock()
		defer command.commands.mu.Unlock()
		command.group = group
	}
}

// End frees the command's place. Its error says that the command was killed for its memory.
func (command *Command) End() error {
	if command == nil {
		return nil
	}
	c := command.commands
	c.mu.Lock()
	defer c.mu.Unlock()
	isThis := func(other *Command) bool { return other == command }
	c.running, c.waiting = slices.DeleteFunc(c.running, isThis), slices.DeleteFunc(c.waiting, isThis)
	c.admit()
	return command.killed
}

// sample measures the commands for as long as there are any.
func (c *commands) sample() {
	for more := true; more; {
		time.Sleep(samplePeriod)
		c.mu.Lock()
		c.measure()
		c.admit()
		more = len(c.running) > 0
		c.sampling = more
		c.mu.Unlock()
	}
}

// measure kills the largest commands if the kernel would otherwise soon kill the operator.
func (c *commands) measure() {
	sizes := map[int]int{}
	for _, command := range c.running {
		if command.group != 0 && command.killed == nil {
			sizes[command.group] = 0
		}
	}
	addProcesses(sizes)
	sum := 0
	for _, command := range c.running {
		command.size, sum = max(command.size, sizes[command.group]), sum+sizes[command.group]
	}
	leaveToCommands(sum)
	// There is no time to collect garbage first: a command can take a gigabyte in a second.
	room := c.limit/4*3 - residentGo()
	largestFirst := func(a, b *Command) int { return sizes[b.group] - sizes[a.group] }
	for _, command := range slices.SortedFunc(slices.Values(c.running), largestFirst) {
		size := sizes[command.group]
		// Go gives back what ordinary commands need, so those are left alone while they fit their pool.
		ordinary := size <= expectedSize && sum <= c.pool
		if sum <= room || size == 0 || ordinary || sum <= c.pool && sum <= room+c.limit/16 {
			return
		}
		command.killed = fmt.Errorf("the command was killed at %d MiB, since the operator's memory limit of %d MiB "+
			"has no room for more: raise the container's memory limit", size/mebibyte, c.limit/mebibyte)
		_ = syscall.Kill(-command.group, syscall.SIGKILL) // It may just have ended.
		sum -= size
	}
}

// addProcesses adds each process's private memory to its group, if that is in sizes. Without /proc it adds nothing.
func addProcesses(sizes map[int]int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		group, _ := syscall.Getpgid(pid)
		if _, wanted := sizes[group]; !wanted {
			continue
		}
		// A process that has ended meanwhile reads as nothing.
		var virtual, resident, shared int
		text, _ := os.ReadFile("/proc/" + entry.Name() + "/statm")
		_, _ = fmt.Sscan(string(text), &virtual, &resident, &shared)
		sizes[group] += (resident - shared) * os.Getpagesize()
	}
}
