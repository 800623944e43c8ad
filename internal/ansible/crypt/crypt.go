// Package crypt makes the password hashes of crypt(3) with a chosen salt, for
// the password_hash filter and the password lookup. Go's libraries choose the
// salt themselves, which would make a role change its Secret on every run.
package crypt

import (
	"bytes"
	"cmp"
	"context"
	"crypto/md5"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"fmt"
	"hash"
	"slices"
	"strings"

	"golang.org/x/crypto/blowfish" //nolint:staticcheck // bcrypt is built on it, and x/crypto's own takes no salt.
)

// The limits keep one hash to some seconds.
const (
	maxRounds        = 10_000_000
	maxCost          = 18
	maxPasswordBytes = 512
)

const (
	alphabet = "./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	// implicitRounds is the number of rounds that a SHA hash does not spell out.
	implicitRounds = 5000
)

var bcryptEncoding = base64.NewEncoding("./ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789").
	WithPadding(base64.NoPadding)

// Settings say how to hash. All but Scheme are optional, and default as in Ansible.
type Settings struct {
	// Scheme is md5, sha256 or sha512, with or without "_crypt", or bcrypt or blowfish.
	Scheme string
	// Salt is random if empty, and then has SaltSize characters.
	Salt     string
	SaltSize int
	Rounds   int
	// Ident is bcrypt's version, such as "2b".
	Ident string
}

func (s Settings) scheme() string {
	return strings.Replace(strings.TrimSuffix(s.Scheme, "_crypt"), "blowfish", "bcrypt", 1)
}

var saltSizes = map[string]int{"md5": 8, "sha256": 16, "sha512": 16, "bcrypt": 22}

// NewSalt returns a random salt that suits the settings.
func NewSalt(settings Settings) string {
	salt := make([]byte, min(max(cmp.Or(settings.SaltSize, saltSizes[settings.scheme()]), 1), 22))
	_, _ = rand.Read(salt) // It never fails.
	for i := range salt {
		salt[i] = alphabet[salt[i]%64]
	}
	return string(salt)
}

// Hash returns the hash of a password in the modular crypt format.
func Hash(ctx context.Context, password string, settings Settings) (string, error) {
	size, known := saltSizes[settings.scheme()]
	salt := cmp.Or(settings.Salt, NewSalt(settings))
	switch {
	case !known:
		return "", fmt.Errorf("the hash type %q is not supported: use sha512, sha256, md5 or bcrypt", settings.Scheme)
	case strings.Trim(salt, alphabet) != "":
		return "", errors.New("invalid characters in salt")
	case len(salt) > size, settings.scheme() == "bcrypt" && len(salt) != size:
		return "", fmt.Errorf("invalid salt size: %s takes %d characters", settings.Scheme, size)
	case len(password) > maxPasswordBytes:
		return "", fmt.Errorf("the password is longer than %d bytes", maxPasswordBytes)
	}
	switch settings.scheme() {
	case "md5":
		return md5Crypt(ctx, []byte(password), []byte(salt))
	case "sha256":
		return shaCrypt(ctx, sha256.New(), []byte(password), []byte(salt), cmp.Or(settings.Rounds, 535_000))
	case "sha512":
		return shaCrypt(ctx, sha512.New(), []byte(password), []byte(salt), cmp.Or(settings.Rounds, 656_000))
	}
	return bcrypt(ctx, password, salt, cmp.Or(settings.Rounds, 12), cmp.Or(settings.Ident, "2b"))
}

func sum(h hash.Hash, parts ...[]byte) []byte {
	h.Reset()
	for _, part := range parts {
		h.Write(part)
	}
	return h.Sum(nil)
}

func cycle(data []byte, size int) []byte { return bytes.Repeat(data, size/len(data)+1)[:size] }

// stretch is the loop of rounds that MD5 and SHA crypt share.
func stretch(ctx context.Context, h hash.Hash, digest, password, salt []byte, rounds int) ([]byte, error) {
	for round := range rounds {
		parts := [4][]byte{digest, salt, password, password}
		if round%2 == 1 {
			parts[0], parts[3] = password, digest
		}
		if round%3 == 0 {
			parts[1] = nil
		}
		if round%7 == 0 {
			parts[2] = nil
		}
		digest = sum(h, parts[:]...)
		if round%1024 == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	return digest, nil
}

// encode writes the digest's bytes in the given order, three at a time, low bits first.
func encode(digest []byte, order []int) string {
	var text []byte
	for group := range slices.Chunk(order, 3) {
		word := 0
		for _, i := range group {
			word = word<<8 | int(digest[i])
		}
		for range len(group) + 1 {
			text, word = append(text, alphabet[word&63]), word>>6
		}
	}
	return string(text)
}

func md5Crypt(ctx context.Context, password, salt []byte) (string, error) {
	h := md5.New()
	parts := [][]byte{password, []byte("$1$"), salt, cycle(sum(h, password, salt, password), len(password))}
	for n := len(password); n > 0; n >>= 1 {
		parts = append(parts, [][]byte{password[:1], {0}}[n&1])
	}
	digest, err := stretch(ctx, h, sum(h, parts...), password, salt, 1000)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("$1$%s$%s", salt, encode(digest, []int{
		0, 6, 12, 1, 7, 13, 2, 8, 14, 3, 9, 15, 4, 10, 5, 11,
	})), nil
}

func shaCrypt(ctx context.Context, h hash.Hash, password, salt []byte, rounds int) (string, error) {
	prefix, order := shaLayout(h.Size())
	if rounds < 1000 || rounds > maxRounds {
		return "", fmt.Errorf("rounds must be from 1000 to %d", maxRounds)
	}
	if rounds != implicitRounds {
		prefix += fmt.Sprintf("rounds=%d$", rounds)
	}
	alternate := sum(h, password, salt, password)
	parts := [][]byte{password, salt, cycle(alternate, len(password))}
	for n := len(password); n > 0; n >>= 1 {
		parts = append(parts, [][]byte{password, alternate}[n&1])
	}
	digest := sum(h, parts...)
	passwordBytes := cycle(sum(h, bytes.Repeat(password, len(password))), len(password))
	saltBytes := cycle(sum(h, bytes.Repeat(salt, 16+int(digest[0]))), len(salt))
	digest, err := stretch(ctx, h, digest, passwordBytes, saltBytes, rounds)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%s%s$%s", prefix, salt, encode(digest, order)), nil
}

// shaLayout returns the prefix of a SHA crypt hash, and the order of its digest's bytes.
func shaLayout(size int) (prefix string, order []int) {
	prefix, turn, tail := "$6$", 1, []int{63}
	if size == sha256.Size {
		prefix, turn, tail = "$5$", 2, []int{31, 30}
	}
	third := size / 3
	for i := range third {
		for j := range 3 {
			order = append(order, i+(i*turn+j)%3*third)
		}
	}
	return prefix, append(order, tail...)
}

func bcrypt(ctx context.Context, password, saltText string, cost int, ident string) (string, error) {
	if cost < 4 || cost > maxCost {
		return "", fmt.Errorf("rounds must be from 4 to %d for bcrypt", maxCost)
	}
	if !slices.Contains([]string{"2a", "2b", "2y"}, ident) {
		return "", errors.New("ident must be 2a, 2b or 2y")
	}
	salt, err := bcryptEncoding.DecodeString(saltText)
	if err != nil {
		return "", err
	}
	key := []byte(password + "\x00")
	cipher, err := blowfish.NewSaltedCipher(key, salt)
	if err != nil {
		return "", err
	}
	for range 1 << cost {
		if err := ctx.Err(); err != nil {
			return "", err
		}
		blowfish.ExpandKey(key, cipher)
		blowfish.ExpandKey(salt, cipher)
	}
	digest := []byte("OrpheanBeholderScryDoubt")
	for block := range slices.Chunk(digest, blowfish.BlockSize) {
		for range 64 {
			cipher.Encrypt(block, block)
		}
	}
	return fmt.Sprintf("$%s$%02d$%s%s",
		ident, cost, bcryptEncoding.EncodeToString(salt), bcryptEncoding.EncodeToString(digest[:23])), nil
}
