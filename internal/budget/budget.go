// Package budget shares a container's memory among the runs of one process and
// their commands, so that no resource can take the operator down.
//
// Go does not say which goroutine holds what, so each run has an [Account], to
// which the engine charges what it is about to build. Those are estimates. The
// real heap has the last word in two ways: an account is corrected by it before
// its run fails, and [Afford] refuses any large allocation that would not fit.
package budget

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
)

const (
	mebibyte = 1 << 20
	// A run is small up to this size. Small runs have a pool of their own, so that large ones do not hold them up.
	smallRun = mebibyte
	// minKept is the size below which a variable is not worth following.
	minKept = 1 << 10
)

// Budget is the memory of one process. A nil Budget has no limit.
type Budget struct {
	// limit is the container's. share is the most that one run may hold, and total what all large runs may.
	limit, share, total, smallPool int
	commands                       commands

	// mu guards all below, and every Account's fields.
	mu        sync.Mutex
	smallUsed int
	large     map[*Account]bool
	waiting   []*waiter
	// idleHeap is the live heap when no run was last large: what the operator holds for itself.
	idleHeap int
}

// New returns the budget of a container with a memory limit of so many bytes.
func New(limit int) *Budget {
	b := &Budget{limit: limit, share: limit / 4, total: limit / 2, smallPool: limit / 16, large: map[*Account]bool{}}
	b.commands.guard.limit, b.commands.pool = limit, commandPool(limit)
	return b
}

// Share returns the bytes that one run may hold.
func (b *Budget) Share() int { return b.share }

// OverShareError fails a run that needs more than one run may have.
type OverShareError struct{ share int }

func (e OverShareError) Error() string {
	return fmt.Sprintf("the run needs more memory than the limit of %d MiB, which is a quarter of the operator's: "+
		"make the task's data smaller, or raise the container's memory limit", e.share/mebibyte)
}

// Account is what one run holds. A nil Account has no limit.
type Account struct {
	budget *Budget
	// waits is told when the run begins to wait for its turn, and what for.
	waits func(what string) (resume func())

	// kept lasts as long as the run, and working until the task or loop item ends.
	kept, working int
	variables     map[string]int
	// granted is the sum of the two, as far as the budget has agreed to it.
	granted int
}

type waiter struct {
	account *Account
	want    int
	turn    chan struct{}
}

// Open starts a run's account. The caller must close it.
func (b *Budget) Open(waits func(what string) (resume func())) *Account {
	if b == nil {
		return nil
	}
	return &Account{budget: b, waits: waits}
}

type accountKey struct{}

// With returns a context whose work is charged to the account.
func With(ctx context.Context, account *Account) context.Context {
	if account == nil {
		return ctx
	}
	return context.WithValue(ctx, accountKey{}, account)
}

// Of returns the account of a context's run, or nil.
func Of(ctx context.Context) *Account {
	account, _ := ctx.Value(accountKey{}).(*Account)
	return account
}

// Take charges the context's run for bytes that its task is about to use. It waits while
// other runs have the memory, and fails if this run alone would pass its share.
func Take(ctx context.Context, bytes int) error { return take(ctx, bytes, false) }

// Took is [Take] for what has been built already. A run would hold that while it waited, so
// where the heap has no room for much more beside the largest run's share, it fails instead.
func Took(ctx context.Context, bytes int) error { return take(ctx, bytes, true) }

func take(ctx context.Context, bytes int, built bool) error {
	a := Of(ctx)
	if a == nil {
		return nil
	}
	w, err := a.ask(bytes, built)
	if w == nil {
		return err
	}
	defer a.waits("memory that other runs hold")()
	select {
	case <-w.turn:
		return nil
	case <-ctx.Done():
	}
	a.edit(func(b *Budget) {
		b.waiting = slices.DeleteFunc(b.waiting, func(other *waiter) bool { return other == w })
		a.working = max(0, a.working-bytes)
	})
	return context.Cause(ctx)
}

// ask grants bytes or refuses them, or else returns the run's place in the line.
func (a *Account) ask(bytes int, built bool) (*waiter, error) {
	b := a.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if a.kept+a.working+bytes > b.share && !a.correct(bytes) {
		return nil, OverShareError{b.share}
	}
	a.working += bytes
	if b.grant(a, a.kept+a.working, len(b.waiting) > 0) {
		return nil, nil
	}
	if built && bytes > smallRun && liveHeap()+bytes/2 > b.total {
		a.working -= bytes
		return nil, noRoom(bytes)
	}
	w := &waiter{account: a, want: a.kept + a.working, turn: make(chan struct{})}
	b.waiting = append(b.waiting, w)
	return w, nil
}

// correct lowers the account to what the heap shows that it can be at most, since
// much of what was charged may be garbage by now. It reports whether bytes more then
// fit with some room, without which the run would be back for another collection at once.
func (a *Account) correct(bytes int) bool {
	b := a.budget
	if bytes > b.share {
		return false
	}
	b.mu.Unlock()
	runtime.GC()
	b.mu.Lock()
	most := liveHeap() - b.idleHeap
	for other := range b.large {
		if other != a {
			most -= other.kept
		}
	}
	a.kept = min(a.kept, max(most, 0))
	a.working = min(a.working, max(most-a.kept, 0))
	b.shrink(a)
	return a.kept+a.working+bytes <= b.share-b.share/8
}

// grant sets an account to want if that is safe: the largest run must still be able to
// reach its share. That run can then end and free it, so runs never wait for one another in a circle.
// With behind set, a run that is not large yet does not pass those that wait.
func (b *Budget) grant(a *Account, want int, behind bool) bool {
	isLarge := b.large[a]
	if !isLarge && want <= smallRun && b.smallUsed-a.granted+want <= b.smallPool {
		b.smallUsed, a.granted = b.smallUsed-a.granted+want, want
		return true
	}
	sum, largest := want, want
	for other := range b.large {
		if other != a {
			sum, largest = sum+other.granted, max(largest, other.granted)
		}
	}
	if want > a.granted && (sum-largest+b.share > b.total || behind && !isLarge) {
		return false
	}
	if len(b.large) == 0 {
		b.idleHeap = liveHeap()
	}
	if !isLarge {
		b.smallUsed -= a.granted
	}
	b.large[a], a.granted = true, want
	return true
}

// shrink gives back what an account no longer needs, and serves those that wait.
func (b *Budget) shrink(a *Account) {
	want := min(a.granted, a.kept+a.working)
	switch {
	case !b.large[a]:
		b.smallUsed -= a.granted - want
	case want <= smallRun && b.smallUsed+want <= b.smallPool || want == 0:
		delete(b.large, a)
		b.smallUsed += want
	}
	a.granted = want

	behind := false
	b.waiting = slices.DeleteFunc(b.waiting, func(w *waiter) bool {
		served := b.grant(w.account, w.want, behind)
		if served {
			close(w.turn)
		}
		behind = behind || !served
		return served
	})
}

// edit changes an account under the lock. It cannot wait, so what it adds is asked for by the next [Take].
func (a *Account) edit(change func(*Budget)) {
	if a == nil {
		return
	}
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	change(a.budget)
	a.budget.shrink(a)
}

// Mark notes what the run works with now, for [Account.Rewind].
func (a *Account) Mark() int {
	if a == nil {
		return 0
	}
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	return a.working
}

// Rewind gives back what was taken since a mark, but for the bytes that are still in use.
func (a *Account) Rewind(mark, inUse int) {
	a.edit(func(*Budget) { a.working = min(a.working, mark) + inUse })
}

// Keep charges for bytes that stay until the run ends.
func (a *Account) Keep(bytes int) { a.edit(func(*Budget) { a.kept += bytes }) }

// KeepVariable charges for a variable's new value, in place of its last.
func (a *Account) KeepVariable(name string, bytes int) {
	a.edit(func(*Budget) {
		if bytes < minKept && a.variables[name] == 0 {
			return
		}
		if a.variables == nil {
			a.variables = map[string]int{}
		}
		a.kept = max(0, a.kept-a.variables[name]) + bytes
		a.variables[name] = bytes
	})
}

// Close gives everything back.
func (a *Account) Close() { a.edit(func(*Budget) { a.kept, a.working = 0, 0 }) }
