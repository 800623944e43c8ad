// Package reaper does the duty of a container's first process, which is to collect the orphans that have ended.
//
// A plain wait for any child would also take the exit status of a command that a task is waiting for. But Linux
// hands orphans to the first thread, and keeps each other child with the thread that started it. So the first thread
// starts nothing, and waits for its own children alone.
package reaper

import (
	"os"
	"os/signal"
	"runtime"

	"golang.org/x/sys/unix"
)

// Only during initialisation is the main goroutine sure to be on the first thread.
func init() {
	if os.Getpid() == 1 {
		runtime.LockOSThread()
	}
}

// Run returns what program does, and collects orphans meanwhile if this is process 1. Only main may call it.
// No goroutine may end while locked to its thread, as that thread's children would pass to the first.
func Run(program func() int) int {
	if os.Getpid() != 1 {
		return program()
	}
	ended, done := make(chan os.Signal, 1), make(chan int)
	signal.Notify(ended, unix.SIGCHLD)
	go func() { done <- program() }()
	for {
		select {
		case status := <-done:
			return status
		case <-ended:
			collect()
		}
	}
}

func collect() {
	for {
		if pid, err := unix.Wait4(-1, nil, unix.WNOHANG|unix.WNOTHREAD, nil); pid <= 0 || err != nil {
			return
		}
	}
}
