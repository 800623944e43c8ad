package facts

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/reeve/reeve/internal/ansible/value"
)

// Python is the path of the machine's Python. Without one it is the usual path, where a command will find nothing.
func Python() string {
	path, _ := exec.LookPath(cmp.Or(os.Getenv("REEVE_PYTHON"), "python3"))
	return cmp.Or(path, "/usr/bin/python3")
}

// pythonVersion starts Python once in the life of the process. It is nil if that fails.
var pythonVersion = sync.OnceValue(func() *value.Dict {
	const patience = 30 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	output, err := exec.CommandContext(ctx, Python(), "-IS", "-c", "import sys; print(*sys.version_info)").Output()
	if err != nil {
		return nil
	}
	var major, minor, micro, serial int64
	var level string
	if _, err := fmt.Sscan(string(output), &major, &minor, &micro, &level, &serial); err != nil {
		return nil
	}
	return value.DictOf("major", major, "minor", minor, "micro", micro, "releaselevel", level, "serial", serial)
})

func python(_ context.Context, request Request) *value.Dict {
	if request.SkipPython {
		return nil
	}
	about := value.DictOf("executable", Python(), "type", "cpython", "has_sslcontext", true)
	version := pythonVersion()
	if version == nil {
		return value.DictOf("python", about)
	}
	var parts []value.Value
	for _, part := range version.All() {
		parts = append(parts, part)
	}
	about.Set("version", version)
	about.Set("version_info", value.NewList(parts...))
	return value.DictOf("python", about, "python_version", fmt.Sprintf("%d.%d.%d", parts[0], parts[1], parts[2]))
}
