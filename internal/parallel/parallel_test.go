package parallel

import (
	"runtime"
	"testing"
)

func TestMapKeepsOrderAndStopsAnEndlessStream(t *testing.T) {
	taken := 0
	endless := func(yield func(int) bool) {
		for ; yield(taken); taken++ {
		}
	}
	next := 0
	for square := range Map(endless, func(n int) int { runtime.Gosched(); return n * n }) {
		if square != next*next {
			t.Fatalf("result %d is %d", next, square)
		}
		if next++; next == 1000 {
			break
		}
	}
	if ahead := taken - next; ahead > lookahead+2*runtime.GOMAXPROCS(0) {
		t.Errorf("ran %d items ahead", ahead)
	}
}
