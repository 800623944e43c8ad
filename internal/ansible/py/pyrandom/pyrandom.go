// Package pyrandom is Python's random module. Roles seed it to get a value that
// stays the same from run to run, so a seed must give just what it gives there.
package pyrandom

import (
	"crypto/rand"
	"crypto/sha512"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"math/bits"

	"github.com/reeve/reeve/internal/ansible/value"
)

const stateWords = 624

// Random is a generator. The zero value is unseeded, and cryptographically strong.
type Random struct {
	// state is that of a Mersenne Twister, MT19937.
	state *[stateWords]uint32
	next  int
}

// New is Python's Random(seed), or its SystemRandom for None.
func New(seed value.Value) (*Random, error) {
	if seed == nil {
		return &Random{}, nil
	}
	number, ok := value.AsBig(seed)
	if text, isText := value.AsString(seed); isText {
		sum := sha512.Sum512([]byte(text))
		number = new(big.Int).SetBytes(append([]byte(text), sum[:]...))
	} else if f, isFloat := seed.(float64); isFloat {
		number = new(big.Int).SetUint64(uint64(hashFloat(f)))
	} else if !ok {
		return nil, fmt.Errorf("a seed must be a number or a string, not %s", value.TypeName(seed))
	}
	data := number.FillBytes(make([]byte, 4*max((number.BitLen()+31)/32, 1)))
	key := make([]uint32, len(data)/4)
	for i := range key {
		key[i] = binary.BigEndian.Uint32(data[len(data)-4*i-4:])
	}
	return &Random{state: initialState(key), next: stateWords}, nil
}

// hashFloat is Python's hash(): the number modulo the prime 2**61 - 1.
func hashFloat(f float64) int64 {
	fraction, exponent := math.Frexp(f)
	n := big.NewInt(int64(math.Ldexp(fraction, 53)))
	n.Lsh(n, uint(((exponent-53)%61+61)%61))
	hashed := n.Rem(n, big.NewInt(1<<61-1)).Int64()
	if hashed != -1 {
		return hashed
	}
	return -2
}

func initialState(key []uint32) *[stateWords]uint32 {
	state := &[stateWords]uint32{19650218}
	mixed := func(i int) uint32 { return state[i-1] ^ state[i-1]>>30 }
	for i := 1; i < stateWords; i++ {
		state[i] = 1812433253*mixed(i) + uint32(i)
	}
	i := 1
	advance := func() {
		i++
		if i == stateWords {
			state[0], i = state[stateWords-1], 1
		}
	}
	for k := range max(stateWords, len(key)) {
		state[i] = (state[i] ^ mixed(i)*1664525) + key[k%len(key)] + uint32(k%len(key))
		advance()
	}
	for range stateWords - 1 {
		state[i] = (state[i] ^ mixed(i)*1566083941) - uint32(i)
		advance()
	}
	state[0] = 1 << 31
	return state
}

func (r *Random) word() uint32 {
	if r.state == nil {
		var data [4]byte
		_, _ = rand.Read(data[:]) // It never fails.
		return binary.BigEndian.Uint32(data[:])
	}
	if r.next == stateWords {
		for i := range r.state {
			y := r.state[i]&(1<<31) | r.state[(i+1)%stateWords]&(1<<31-1)
			r.state[i] = r.state[(i+397)%stateWords] ^ y>>1 ^ (y&1)*0x9908b0df
		}
		r.next = 0
	}
	y := r.state[r.next]
	r.next++
	y ^= y >> 11
	y ^= y << 7 & 0x9d2c5680
	y ^= y << 15 & 0xefc60000
	return y ^ y>>18
}

// Below returns a number from 0 up to n, which must be positive and fit 32 bits.
func (r *Random) Below(n int) int {
	for {
		pick := int(r.word() >> bits.LeadingZeros32(uint32(n)))
		if pick < n {
			return pick
		}
	}
}

// BelowBig is [Random.Below] for a positive number of any size.
func (r *Random) BelowBig(n *big.Int) *big.Int {
	for {
		pick := new(big.Int)
		for low := 0; low < n.BitLen(); low += 32 {
			word := big.NewInt(int64(r.word() >> max(low+32-n.BitLen(), 0)))
			pick.Or(pick, word.Lsh(word, uint(low)))
		}
		if pick.Cmp(n) < 0 {
			return pick
		}
	}
}

// Shuffle shuffles items in place.
func Shuffle[T any](r *Random, items []T) {
	for i := len(items) - 1; i > 0; i-- {
		j := r.Below(i + 1)
		items[i], items[j] = items[j], items[i]
	}
}
