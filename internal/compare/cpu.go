package compare

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// cpuTime returns that of this process and of its children. Only Linux tells of those that are still running.
func cpuTime() (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage) // It fails only for a wrong argument.
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total + runningChildrenCPU("self")
}

// runningChildrenCPU passes over a child that ends meanwhile, which then counts in its parent.
func runningChildrenCPU(pid string) (total time.Duration) {
	// tick is the unit of times in /proc, on every architecture that Go supports.
	const tick = 10 * time.Millisecond
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			stat, err := os.ReadFile("/proc/" + child + "/stat")
			if err != nil {
				continue
			}
			// These are utime, stime, cutime and cstime: see proc_pid_stat(5).
			for _, field := range strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))[11:15] {
				ticks, _ := strconv.Atoi(field)
				total += time.Duration(ticks) * tick
			}
			total += runningChildrenCPU(child)
		}
	}
	return total
}
