package play

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/reeve/reeve/internal/ansible/pypath"
)

// memo is a cache that stops growing at maxRemembered entries, since a
// resource can choose the names that a role looks for.
type memo[K comparable, V any] struct {
	mutex   sync.RWMutex
	entries map[K]V
}

func (m *memo[K, V]) get(key K) (V, bool) {
	m.mutex.RLock()
	defer m.mutex.RUnlock()
	v, ok := m.entries[key]
	return v, ok
}

func (m *memo[K, V]) put(key K, v V) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.entries == nil {
		m.entries = map[K]V{}
	}
	if _, known := m.entries[key]; known || len(m.entries) < maxRemembered {
		m.entries[key] = v
	}
}

// project knows which directories hold the project's own, unchanging files.
type project struct {
	mutex sync.RWMutex
	roots []string
}

func (p *project) add(dir string) {
	// Everything is below the file system's root, temporary files included.
	if dir == filepath.Dir(dir) || dir == filepath.Clean(os.TempDir()) || p.holds(dir) {
		return
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.roots = append(p.roots, dir+"/")
}

func (p *project) holds(path string) bool {
	p.mutex.RLock()
	defer p.mutex.RUnlock()
	return slices.ContainsFunc(p.roots, func(root string) bool { return strings.HasPrefix(path, root) })
}

// parsedFiles remembers what the project's files of one kind parse to.
type parsedFiles[K comparable, T any] struct{ memo[K, *parsedFile[T]] }

type parsedFile[T any] struct {
	data   []byte
	parsed T
	err    error
}

// load returns a file's parse. With recheck it reads a known file again, and
// parses it again if it has changed.
func (c *parsedFiles[K, T]) load(p *project, key K, path string, recheck bool, parse func([]byte) (T, error)) (T, error) {
	known, ok := c.get(key)
	if ok && !recheck {
		return known.parsed, known.err
	}
	data, err := readFile(path)
	if err != nil {
		var none T
		return none, err
	}
	if !ok || !bytes.Equal(known.data, data) {
		known = &parsedFile[T]{data: data}
		known.parsed, known.err = parse(data)
		if p.holds(path) {
			c.put(key, known)
		}
	}
	return known.parsed, known.err
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", path, maxFileSize>>20)
	}
	return data, err
}

// varsExtensions are those of the files that hold tasks or variables.
var varsExtensions = []string{".yml", ".yaml", ".json", ""}

// namedFiles returns the file that a name stands for, with or without an
// extension, or every such file below it if it is a directory.
func namedFiles(name string) []string {
	for _, extension := range varsExtensions {
		if path := name + extension; pypath.IsDir(path) {
			return filesBelow(path, 0)
		} else if pypath.Exists(path) {
			return []string{path}
		}
	}
	return nil
}

func filesBelow(dir string, depth int) []string {
	entries, err := os.ReadDir(dir)
	if err != nil || depth > maxDirectoryDepth {
		return nil
	}
	var files []string
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(dir, entry.Name())
		switch {
		case strings.HasPrefix(name, ".") || strings.HasSuffix(name, "~"):
		case pypath.IsDir(path):
			files = append(files, filesBelow(path, depth+1)...)
		case slices.Contains(varsExtensions, filepath.Ext(name)):
			files = append(files, path)
		}
	}
	return files
}
