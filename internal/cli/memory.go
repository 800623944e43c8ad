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
	// The heap starts small, so the first collection waits far longer: a short run needs none.
	const firstPercent, laterPercent = 1500, 300
	debug.SetGCPercent(firstPercent)
	runtime.AddCleanup(new([64]byte), func(percent int) { debug.SetGCPercent(percent) }, laterPercent)
}
