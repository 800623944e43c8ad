package value

import (
	"hash/maphash"
	"strings"
	"sync/atomic"
)

// maxInterned is the length past which a string is unlikely to be a key that recurs.
const maxInterned = 40

// interned is a lossy table of short strings that are already in an interface.
var (
	interned   [4096]atomic.Pointer[Value]
	internSeed = maphash.MakeSeed()
)

// Intern returns s as a Value, without the allocation that this costs if s was
// seen lately. It is for the keys that decoders meet in every document.
func Intern(s string) Value {
	if len(s) > maxInterned {
		return s
	}
	slot := &interned[maphash.String(internSeed, s)%uint64(len(interned))]
	known := slot.Load()
	if known != nil && (*known).(string) == s {
		return *known
	}
	var v Value = strings.Clone(s)
	slot.Store(&v)
	return v
}
