package memo

import (
	"math/rand/v2"
	"testing"
)

// use asks for an input as a caller does, and reports whether that was a hit.
func use(t *testing.T, c *Cache[uint64], input uint64, size int) bool {
	t.Helper()
	result, wanted := c.Get(input)
	if result != nil && *result != input {
		t.Fatalf("got the result of %d for %d", *result, input)
	}
	if wanted {
		c.Keep(input, &input, size)
	}
	return result != nil
}

func TestWhatRecursIsKeptAndWhatHasEndedMakesRoom(t *testing.T) {
	const inputs, size = 600, 1000
	c := New[uint64](inputs * (size + entryBytes))
	for _, first := range []uint64{0, inputs} {
		hits := 0
		for range 2*sweepEvery/inputs + 3 {
			hits = 0
			for i := range uint64(inputs) {
				if use(t, c, first+i, size) {
					hits++
				}
			}
		}
		if hits != inputs {
			t.Errorf("the inputs from %d had %d hits in their last round, want %d", first, hits, inputs)
		}
	}
}

func TestALargeFleetKeepsNothing(t *testing.T) {
	c := New[uint64](8 << 20)
	for i := range uint64(50_000) {
		use(t, c, i%10_000, 1000)
	}
	if c.bytes != 0 || len(c.entries) > 2*sweepEvery {
		t.Errorf("%d bytes in %d entries", c.bytes, len(c.entries))
	}
}

func TestTheLimitHolds(t *testing.T) {
	const limit = 100_000
	random, c := rand.New(rand.NewPCG(1, 2)), New[uint64](limit)
	for step := range 50_000 {
		input := random.Uint64N(1 << random.IntN(16))
		use(t, c, input, int(input*7919%(limit/4)))
		if step%500 != 0 {
			continue
		}
		held := 0
		for _, e := range c.entries {
			if e.result != nil {
				held += e.size
			}
		}
		if held != c.bytes || held > limit {
			t.Fatalf("step %d: %d bytes are held and %d counted, with a limit of %d", step, held, c.bytes, limit)
		}
	}
}
