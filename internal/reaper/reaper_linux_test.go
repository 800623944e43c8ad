package reaper_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/reeve/reeve/internal/reaper"
)

func TestMain(m *testing.M) {
	if os.Getenv("AS_FIRST_PROCESS") == "" {
		os.Exit(m.Run())
	}
	os.Exit(reaper.Run(func() int {
		var group errgroup.Group
		for range 40 {
			group.Go(leaveOrphan)
		}
		if err := group.Wait(); err != nil {
			fmt.Println(err)
			return 1
		}
		return 0
	}))
}

func leaveOrphan() error {
	output, err := exec.Command("sh", "-c", "sleep 0.1 & echo $!; exit 7").Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 7 {
		return fmt.Errorf("the shell's status was lost: %w", err)
	}
	orphan, err := strconv.Atoi(strings.TrimSpace(string(output)))
	// A zombie still takes signals.
	for deadline := time.Now().Add(time.Minute); err == nil && syscall.Kill(orphan, 0) == nil; {
		if time.Now().After(deadline) {
			return fmt.Errorf("process %d was not collected", orphan)
		}
		time.Sleep(10 * time.Millisecond)
	}
	return err
}

func TestOrphansAreCollectedAndCommandsKeepTheirStatus(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	first := exec.Command(self)
	first.Env, first.Stdout, first.Stderr = append(os.Environ(), "AS_FIRST_PROCESS=1"), t.Output(), t.Output()
	first.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWPID | syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
	}
	if err := first.Start(); err != nil {
		t.Skip("this kernel allows no process namespace:", err)
	}
	if err := first.Wait(); err != nil {
		t.Fatal(err)
	}
}
