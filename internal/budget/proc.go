package budget

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"syscall"
)

// groupSizes returns the private memory of each wanted process group that has a member. Without /proc it finds none.
func groupSizes(wanted func(group int) bool) map[int]int {
	members := map[int][]int{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		// A group of 0 is the kernel's, or one outside the container.
		if group, _ := syscall.Getpgid(pid); group > 0 {
			members[group] = append(members[group], pid)
		}
	}
	sizes := map[int]int{}
	for group, pids := range members {
		if !wanted(group) {
			continue
		}
		for _, pid := range pids {
			sizes[group] += privateMemory(pid)
		}
	}
	return sizes
}

// privateMemory is what a process holds, but for the files that it has mapped. One that has ended holds none.
func privateMemory(pid int) int {
	var virtual, resident, shared int
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	_, _ = fmt.Sscan(string(text), &virtual, &resident, &shared)
	return (resident - shared) * os.Getpagesize()
}

// parentOf returns 0 for a process that has ended.
func parentOf(pid int) (parent int) {
	var state string
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	// The name, in brackets, may hold any character.
	_, _ = fmt.Sscan(string(text[bytes.LastIndexByte(text, ')')+1:]), &state, &parent)
	return parent
}
