package budget

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

func open(ctx context.Context, b *Budget) (context.Context, *Account) {
	account := b.Open(func(string) func() { return func() {} })
	return With(ctx, account), account
}

// A circle of waits would make synctest fail.
func TestRunsThatFitAllEndAndNeverPassTheTotal(t *testing.T) {
	for seed := range uint64(20) {
		synctest.Test(t, func(t *testing.T) {
			b := New(512 * mebibyte)
			var runs sync.WaitGroup
			for i := range uint64(100) {
				runs.Go(func() { playRun(t, b, rand.New(rand.NewPCG(seed, i))) })
			}
			runs.Wait()
			if b.smallUsed != 0 || len(b.large) != 0 || len(b.waiting) != 0 {
				t.Errorf("seed %d leaves %d small bytes and %d large runs", seed, b.smallUsed, len(b.large))
			}
		})
	}
}

func playRun(t *testing.T, b *Budget, random *rand.Rand) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if random.IntN(10) == 0 {
		time.AfterFunc(time.Duration(random.IntN(20))*time.Second, cancel)
	}
	ctx, account := open(ctx, b)
	defer account.Close()
	most := []int{smallRun / 4, 4 * mebibyte, b.share / 10}[random.IntN(3)]
	for range 10 {
		size, mark := random.IntN(most), account.Mark()
		if err := Take(ctx, size); err != nil {
			if ctx.Err() == nil {
				t.Error(err)
			}
			return
		}
		b.mu.Lock()
		sum := b.smallUsed
		for other := range b.large {
			sum += other.granted
		}
		b.mu.Unlock()
		if sum > b.total+b.smallPool {
			t.Errorf("runs hold %d MiB", sum/mebibyte)
		}
		time.Sleep(time.Duration(random.IntN(1000)) * time.Millisecond)
		account.Keep(size * random.IntN(2))
		account.Rewind(mark, 0)
	}
}

// crowd fills the budget with runs that hold their memory, and returns a function that ends them.
func crowd(t *testing.T, b *Budget) (release func()) {
	var accounts []*Account
	for _, size := range []int{b.share, b.total - b.share} {
		ctx, account := open(t.Context(), b)
		if err := Take(ctx, size); err != nil {
			t.Fatal(err)
		}
		accounts = append(accounts, account)
	}
	return func() { accounts[0].Close(); accounts[1].Close() }
}

func TestALargeReplyWaitsUnreadAndASmallRunDoesNotWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(512 * mebibyte)
		release := crowd(t, b)
		large, account := open(t.Context(), b)
		asked, got := 0, 0
		go func() {
			data, _ := ReadAll(large, func() (io.ReadCloser, error) {
				asked++
				return io.NopCloser(strings.NewReader(strings.Repeat("x", 2*mebibyte))), nil
			})
			got = len(data)
		}()
		synctest.Wait()
		if asked != 1 || got != 0 || account.granted != 0 {
			t.Errorf("asked %d times, got %d bytes and holds %d", asked, got, account.granted)
		}
		small, _ := open(t.Context(), b)
		if err := Take(small, smallRun/2); err != nil {
			t.Error(err)
		}
		release()
		synctest.Wait()
		if asked != 2 || got != 2*mebibyte {
			t.Errorf("asked %d times, and got %d bytes", asked, got)
		}
	})
}

func TestARunDoesNotWaitWithWhatTheHeapHasNoRoomFor(t *testing.T) {
	b := New(64 * mebibyte)
	defer crowd(t, b)()
	held := make([]byte, b.total)
	runtime.GC()
	ctx, _ := open(t.Context(), b)
	if err := Took(ctx, 8*mebibyte); err == nil || !strings.Contains(err.Error(), "what other runs hold") {
		t.Errorf("got %v", err)
	}
	runtime.KeepAlive(held)
}

func TestARunFailsForWhatItHoldsAndNotForItsGarbage(t *testing.T) {
	build := func(hold bool) error {
		runtime.GC()
		ctx, account := open(t.Context(), New(128*mebibyte))
		defer account.Close()
		var held [][]byte
		for range 100 {
			if err := Take(ctx, mebibyte); err != nil {
				return err
			}
			if hold {
				held = append(held, make([]byte, mebibyte))
			}
		}
		runtime.KeepAlive(held)
		return nil
	}
	if err := build(false); err != nil {
		t.Errorf("garbage: %v", err)
	}
	if err := build(true); !errors.As(err, new(OverShareError)) || !strings.Contains(err.Error(), "limit of 32 MiB") {
		t.Errorf("100 MiB held: %v", err)
	}
}

func TestACommandThatOutgrowsTheContainerIsKilled(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("commands are measured through /proc")
	}
	ctx, _ := open(t.Context(), New(64*mebibyte))
	command, err := AdmitCommand(ctx)
	if err != nil {
		t.Fatal(err)
	}
	// tail holds the one line that it has read, while sleep keeps its input open.
	child := exec.Command("sh", "-c", "(head -c 80000000 /dev/zero; sleep 600) | tail")
	child.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	command.Started(child.Process.Pid)
	// The operator may be too busy to look.
	command.commands.mu.Lock()
	_ = child.Wait()
	command.commands.mu.Unlock()
	if err := command.End(); err == nil || !strings.Contains(err.Error(), "limit of 64 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestTheLargestCommandsGoFirstAndOrdinaryOnesStay(t *testing.T) {
	for _, test := range []struct {
		operator    int
		sizes, want []int
	}{
		{operator: 100, sizes: []int{300, 10}},
		{operator: 200, sizes: []int{150, 30, 140}, want: []int{0}},
		{operator: 380, sizes: []int{50, 30, 60}, want: []int{2, 0}},
		{operator: 450, sizes: []int{30, 31, 29, 28}},
		{operator: 450, sizes: []int{30, 31, 29, 28, 27}, want: []int{1}},
	} {
		sizes := map[int]int{}
		for group, size := range test.sizes {
			sizes[group] = size * mebibyte
		}
		if got, _ := overLimit(sizes, test.operator*mebibyte, 512*mebibyte); !slices.Equal(got, test.want) {
			t.Errorf("%+v: got %v", test, got)
		}
	}
}

func TestOneLargeCommandLeavesRoomForOthers(t *testing.T) {
	b := New(512 * mebibyte)
	c := &b.commands
	c.sampling, c.running = true, []*Command{{size: 200 * mebibyte}}
	for range 3 {
		c.waiting = append(c.waiting, &Command{turn: make(chan struct{})})
	}
	c.admit()
	if len(c.running) != 3 {
		t.Errorf("%d commands run beside it, want 2", len(c.running)-1)
	}
}
