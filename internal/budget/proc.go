package budget

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"strconv"
	"syscall"
)

// process is one that /proc lists.
type process struct{ pid, parent, group int }

// processes returns those of the container, mostly parents first. Without /proc there are none.
func processes() (all []process) {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0)
	for _, name := range names {
		pid, err := strconv.Atoi(name)
		if err != nil {
			continue
		}
		// A group of 0 is the kernel's, or one outside the container.
		group, _ := syscall.Getpgid(pid)
		if group > 0 {
			all = append(all, process{pid: pid, parent: parentOf(pid), group: group})
		}
	}
	return all
}

// families says which command each process group belongs to, by the group that the command began with.
// A command can begin further groups, as `timeout` and `setsid` do.
type families map[int]int

// follow returns the groups that still have a member, with those that they or the operator have begun since.
func (f families) follow(all []process, operator int) families {
	groupOf, alive := map[int]int{}, families{}
	for _, p := range all {
		groupOf[p.pid] = p.group
	}
	for _, p := range all {
		command := cmp.Or(alive[p.group], f[p.group], alive[groupOf[p.parent]], f[groupOf[p.parent]])
		if command == 0 && p.parent == operator {
			command = p.group
		}
		if command != 0 && p.group != groupOf[operator] {
			alive[p.group] = command
		}
	}
	return alive
}

// sizes returns the private memory of each command.
func (f families) sizes(all []process) map[int]int {
	sizes := map[int]int{}
	for _, p := range all {
		if command, ours := f[p.group]; ours {
			sizes[command] += privateMemory(p.pid)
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
