// Package pypath asks about files as Python's os.path and glob do: a path that
// cannot be examined does not exist, and links are followed.
package pypath

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Exists reports whether there is anything at path.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// IsDir reports whether path is a directory.
func IsDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// IsFile reports whether path is a regular file.
func IsFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

var respelling = strings.NewReplacer("[!", "[^", `\`, `\\`)

// Pattern respells a shell pattern for package filepath.
func Pattern(pattern string) string { return respelling.Replace(pattern) }

// Files returns the regular files that a shell pattern matches, sorted. A wildcard skips hidden files.
func Files(pattern string) []string {
	found, _ := filepath.Glob(Pattern(pattern)) // A bad pattern matches nothing.
	return slices.DeleteFunc(found, func(name string) bool {
		return !IsFile(name) || filepath.Base(name)[0] == '.' && filepath.Base(pattern)[0] != '.'
	})
}
