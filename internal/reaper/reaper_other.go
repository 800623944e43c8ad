//go:build !linux

package reaper

// Run returns what program does. Only on Linux can reeve be a container's first process.
func Run(program func() int) int { return program() }
