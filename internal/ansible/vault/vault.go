// Package vault reads and writes the format of Ansible Vault, versions 1.1 and 1.2.
package vault

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
)

// Header begins all encrypted text.
const Header = "$ANSIBLE_VAULT"

const (
	// DefaultID labels a password, or encrypted text, that has no label of its own.
	DefaultID = "default"

	cipherName = "AES256"
	iterations = 10_000
	keySize    = 32
	lineLength = 80
)

var (
	errMalformed = errors.New("the Ansible Vault text is damaged: it must be a header and lines of hexadecimal digits")
	// ErrWrongPassword is worded as Ansible's error is.
	//nolint:staticcheck // Roles match on the words.
	ErrWrongPassword = errors.New("Decryption failed (no vault secrets were found that could decrypt)")
)

// IsEncrypted reports whether data begins as Ansible Vault's does.
func IsEncrypted(data []byte) bool { return bytes.HasPrefix(data, []byte(Header)) }

// IsEncryptedFile is [IsEncrypted] for a regular file. One that cannot be read is not.
func IsEncryptedFile(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start := make([]byte, len(Header))
	_, err = io.ReadFull(file, start)
	return err == nil && IsEncrypted(start)
}

// envelope is encrypted text, taken apart.
type envelope struct {
	id                    string
	salt, mac, ciphertext []byte
}

func parse(text string) (*envelope, error) {
	header, body, _ := strings.Cut(strings.TrimSpace(text), "\n")
	fields := strings.Split(strings.TrimSpace(header), ";")
	if len(fields) < 3 || fields[0] != Header {
		return nil, errMalformed
	}
	if fields[2] != cipherName {
		return nil, fmt.Errorf("the Ansible Vault cipher %.20q is not supported, only %s", fields[2], cipherName)
	}
	inner, err := hex.DecodeString(strings.Join(strings.Fields(body), ""))
	parts := bytes.Split(inner, []byte("\n"))
	if err != nil || len(parts) != 3 {
		return nil, errMalformed
	}
	for i, part := range parts {
		if parts[i], err = hex.AppendDecode(nil, part); err != nil {
			return nil, errMalformed
		}
	}
	e := &envelope{id: DefaultID, salt: parts[0], mac: parts[1], ciphertext: parts[2]}
	if len(fields) > 3 {
		e.id = fields[3]
	}
	return e, nil
}

// keys are what a password and a salt give: a stream to encrypt or decrypt with, and the key that signs.
type keys struct {
	stream  cipher.Stream
	signing []byte
}

func derive(password string, salt []byte) (keys, error) {
	derived, err := pbkdf2.Key(sha256.New, password, salt, iterations, 2*keySize+aes.BlockSize)
	if err != nil {
		return keys{}, err
	}
	block, err := aes.NewCipher(derived[:keySize])
	if err != nil {
		return keys{}, err
	}
	return keys{stream: cipher.NewCTR(block, derived[2*keySize:]), signing: derived[keySize : 2*keySize]}, nil
}

func (k keys) sign(ciphertext []byte) []byte {
	mac := hmac.New(sha256.New, k.signing)
	mac.Write(ciphertext)
	return mac.Sum(nil)
}

func (e *envelope) open(password string) (string, error) {
	k, err := derive(password, e.salt)
	if err != nil {
		return "", err
	}
	if !hmac.Equal(k.sign(e.ciphertext), e.mac) {
		return "", ErrWrongPassword
	}
	padded := make([]byte, len(e.ciphertext))
	k.stream.XORKeyStream(padded, e.ciphertext)
	if len(padded) == 0 || int(padded[len(padded)-1]) > min(len(padded), aes.BlockSize) {
		return "", errMalformed
	}
	return string(padded[:len(padded)-int(padded[len(padded)-1])]), nil
}

// Decrypt returns the plain text of encrypted text.
func Decrypt(text, password string) (string, error) {
	e, err := parse(text)
	if err != nil {
		return "", err
	}
	return e.open(password)
}

// Encrypt returns text as ansible-vault writes it, labelled with id unless that is empty or [DefaultID].
func Encrypt(plain, password, id string, salt []byte) (string, error) {
	k, err := derive(password, salt)
	if err != nil {
		return "", err
	}
	padding := aes.BlockSize - len(plain)%aes.BlockSize
	data := append([]byte(plain), bytes.Repeat([]byte{byte(padding)}, padding)...)
	k.stream.XORKeyStream(data, data)
	lines := []string{Header + ";1.1;" + cipherName}
	if id != "" && id != DefaultID {
		lines[0] = Header + ";1.2;" + cipherName + ";" + id
	}
	body := hex.AppendEncode(nil, fmt.Appendf(nil, "%x\n%x\n%x", salt, k.sign(data), data))
	for line := range slices.Chunk(body, lineLength) {
		lines = append(lines, string(line))
	}
	return strings.Join(lines, "\n") + "\n", nil
}
