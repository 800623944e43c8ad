package image

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/version"
)

const modulePath = "github.com/reeve/reeve"

// compileBinary builds reeve-operator from the source that this program was built from.
func compileBinary(ctx context.Context, arch, ownDir string) (Binary, error) {
	scratch, err := os.MkdirTemp("", "reeve-build-")
	if err != nil {
		return Binary{}, err
	}
	defer os.RemoveAll(scratch)
	source, err := findSource(ctx, ownDir, scratch)
	if err != nil {
		return Binary{}, err
	}
	output := filepath.Join(scratch, "reeve-operator")
	linker := fmt.Sprintf("-ldflags=-s -w -X %s/internal/version.release=%s", modulePath, version.Version())
	build := goCommand(ctx, source,
		"build", "-trimpath", "-buildvcs=false", linker, "-o", output, "./cmd/reeve-operator")
	build.Env = append(build.Env, "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+arch)
	if said, err := build.CombinedOutput(); err != nil {
		return Binary{}, fmt.Errorf("go build: %w\n%s", err, bytes.TrimSpace(said))
	}
	return readBinary(output)
}

func goCommand(ctx context.Context, dir string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, "go", args...)
	command.Dir, command.Env = dir, append(os.Environ(), "GOWORK=off")
	return command
}

// findSource returns the checkout that this program came from, or else its version of the module.
func findSource(ctx context.Context, ownDir, scratch string) (string, error) {
	_, thisFile, _, _ := runtime.Caller(0)
	places := []string{filepath.Dir(thisFile), ownDir}
	unpublished := version.Version() == "devel" || strings.HasSuffix(version.Version(), "+dirty")
	if dir, err := os.Getwd(); err == nil && unpublished {
		places = append(places, dir)
	}
	for _, dir := range places {
		for ; filepath.IsAbs(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			text, err := os.ReadFile(filepath.Join(dir, "go.mod"))
			if err == nil && slices.Contains(strings.Split(string(text), "\n"), "module "+modulePath) {
				return dir, nil
			}
		}
	}
	if unpublished {
		return "", errors.New("this reeve is no release, and its checkout is not at hand")
	}
	var module struct{ Dir, Error string }
	answer, err := goCommand(ctx, scratch, "mod", "download", "-json", modulePath+"@"+version.Version()).Output()
	if json.Unmarshal(answer, &module) == nil && module.Error != "" {
		err = errors.New(module.Error)
	}
	return module.Dir, err
}
