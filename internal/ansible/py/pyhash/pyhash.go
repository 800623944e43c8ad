// Package pyhash has the algorithms of Python's hashlib, under its names.
package pyhash

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha3"
	"crypto/sha512"
	"hash"

	"golang.org/x/crypto/blake2b"
	"golang.org/x/crypto/blake2s"
)

// Algorithms are those that every Python has, less the two whose digests have no fixed size.
var Algorithms = map[string]func() hash.Hash{
	"md5": md5.New, "sha1": sha1.New,
	"sha224": sha256.New224, "sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New,
	"sha3_224": func() hash.Hash { return sha3.New224() },
	"sha3_256": func() hash.Hash { return sha3.New256() },
	"sha3_384": func() hash.Hash { return sha3.New384() },
	"sha3_512": func() hash.Hash { return sha3.New512() },
	"blake2b":  func() hash.Hash { return unkeyed(blake2b.New512) },
	"blake2s":  func() hash.Hash { return unkeyed(blake2s.New256) },
}

func unkeyed(newHash func(key []byte) (hash.Hash, error)) hash.Hash {
	h, _ := newHash(nil) // Only a key can be at fault.
	return h
}
