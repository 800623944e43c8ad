package budget

import (
	"context"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"
)

const (
	// A command counts as expectedSize until it has had time to grow, and then as what it is seen to hold, or minSize.
	expectedSize = 32 * mebibyte
	minSize      = 4 * mebibyte
	timeToGrow   = time.Second
	samplePeriod = 100 * time.Millisecond
	niceness     = 5
)

// commandPool is the part of the container's limit that is for the commands that run at once.
func commandPool(limit int) int { return limit / 4 }

// commands admits child processes while the container can afford them. Only they wait for one another.
type commands struct {
	pool  int
	guard guard

	// mu guards all below, and the fields of each Command.
	mu       sync.Mutex
	running  []*Command
	waiting  []*Command
	sampling bool
	// workers is the memory that is set aside for processes which outlast runs.
	workers int
}

// Command is the place of one child process and all that it starts. A nil Command has no limit.
type Command struct {
	commands *commands
	turn     chan struct{}
	admitted time.Time
	// group is the process group, once it has started, and size the most that it was seen to hold.
	group, size int
	// setAside is a worker's part of [commands.workers].
	setAside int
}

// AdmitCommand waits until there is room for one more command of the context's run. The caller must end it.
func AdmitCommand(ctx context.Context) (*Command, error) {
	a := Of(ctx)
	if a == nil {
		return nil, nil
	}
	c := &a.budget.commands
	if err := c.guard.start(); err != nil {
		return nil, err
	}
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

// admit needs c.mu.
func (c *commands) admit() {
	used, largest := 0, 0
	for _, command := range c.running {
		largest = max(largest, command.size)
		if time.Since(command.admitted) < timeToGrow {
			used += max(command.size, expectedSize)
		} else {
			used += max(command.size, minSize)
		}
	}
	// No one command takes more than half of the pool from the others.
	pool := c.pool + max(0, largest-c.pool/2)
	for ; len(c.waiting) > 0 && (used == 0 || used+expectedSize <= pool); used += expectedSize {
		next := c.waiting[0]
		c.waiting, c.running = c.waiting[1:], append(c.running, next)
		next.admitted = time.Now()
		close(next.turn)
	}
	leaveToCommands(used + c.workers)
	if len(c.running) > 0 && !c.sampling {
		c.sampling = true
		go c.sample()
	}
}

// Started names the command's process group.
func (command *Command) Started(group int) {
	if command == nil {
		return
	}
	c := command.commands
	c.guard.watch(group)
	// Commands that compute must leave the CPU to the operator and its guard. It fails for one that has ended.
	_ = syscall.Setpriority(syscall.PRIO_PGRP, group, niceness)
	c.mu.Lock()
	defer c.mu.Unlock()
	command.group = group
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
	c.workers -= command.setAside
	c.admit()
	return c.guard.verdict(command.group)
}

// AdmitWorker sets bytes aside for a process that serves many runs, and so waits for no turn. The caller must end it.
func AdmitWorker(ctx context.Context, bytes int) (*Command, error) {
	a := Of(ctx)
	if a == nil {
		return nil, nil
	}
	c := &a.budget.commands
	if err := c.guard.start(); err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.workers += bytes
	c.admit()
	return &Command{commands: c, setAside: bytes}, nil
}

// sample measures the commands for as long as there are any.
func (c *commands) sample() {
	for more := true; more; {
		time.Sleep(samplePeriod)
		all := processes()
		c.mu.Lock()
		known := families{}
		for _, command := range c.running {
			known[command.group] = command.group
		}
		sizes := known.follow(all, os.Getpid()).sizes(all)
		for _, command := range c.running {
			command.size = max(command.size, sizes[command.group])
		}
		c.admit()
		more = len(c.running) > 0
		c.sampling = more
		c.mu.Unlock()
	}
}
