package fetch

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

var digestFormat = regexp.MustCompile(`^sha256[=:]([0-9a-f]{64})$`)

// Digest returns the sha256 of content, as a pin writes it.
func Digest(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// cutPin separates a URL from its pin. Any other fragment is an error: a
// mistyped pin must not pass for no pin.
func cutPin(pinned string) (address, pin string, err error) {
	address, fragment, found := strings.Cut(pinned, "#")
	if !found {
		return address, "", nil
	}
	match := digestFormat.FindStringSubmatch(strings.ToLower(fragment))
	if match == nil {
		return "", "", fmt.Errorf("%q is not a pin: expected #sha256= and 64 hexadecimal digits", "#"+fragment)
	}
	return address, match[1], nil
}

// cachePath returns a file's place in a folder that names the layout's version.
func (c Client) cachePath(name string) (string, error) {
	dir := c.CacheDir
	if dir == "" {
		base, err := os.UserCacheDir()
		if err != nil {
			return "", err
		}
		dir = filepath.Join(base, "reeve")
	}
	return filepath.Join(dir, "downloads-v1", name), nil
}

// cached returns a pin's content if the cache has it undamaged.
func (c Client) cached(pin string) ([]byte, bool) {
	path, err := c.cachePath("sha256-" + pin)
	if err != nil {
		return nil, false
	}
	content, err := os.ReadFile(path)
	return content, err == nil && Digest(content) == pin
}

func (c Client) store(name string, content []byte) error {
	path, err := c.cachePath(name)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), "partial-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(content)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
