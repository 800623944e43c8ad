package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// tick is the unit of times in Linux's /proc, on every architecture that Go supports.
const tick = 10 * time.Millisecond

// treeCPU returns the CPU time of a process, of the children that have ended, and of those still running.
func treeCPU(pid int) (time.Duration, error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0, err
	}
	var total time.Duration
	// These are utime, stime, cutime and cstime: see proc_pid_stat(5).
	for _, field := range strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))[11:15] {
		ticks, err := strconv.Atoi(field)
		if err != nil {
			return 0, err
		}
		total += time.Duration(ticks) * tick
	}
	lists, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	if err != nil || len(lists) == 0 {
		return 0, fmt.Errorf("this kernel does not list the children of process %d", pid)
	}
	// A thread or child that ends meanwhile cannot be read, and is counted in its parent the next time.
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			id, _ := strconv.Atoi(child)
			cpu, _ := treeCPU(id)
			total += cpu
		}
	}
	return total, nil
}
