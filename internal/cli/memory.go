package cli

import (
	"os"
	"runtime"
	"runtime/debug"
)

// collectLessOften trades memory for time in a command that makes much garbage
// and keeps little, unless the user has set GOGC.
func collectLessOften() {
	runtime.MemProfileRate = 0 // Linking the servers turns the sampling on.
	if os.Getenv("GOGC") != "" {
		return
	}
	// The first collection waits for this much memory, so that a short run needs none.
	const headStart = 112 << 20
	limit := debug.SetMemoryLimit(-1)
	debug.SetMemoryLimit(min(limit, headStart))
	debug.SetGCPercent(-1)
	afterFirst := func(percent int) {
		debug.SetGCPercent(percent)
		debug.SetMemoryLimit(limit)
	}
	runtime.AddCleanup(new([64]byte), afterFirst, 200)
}
