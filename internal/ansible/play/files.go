package play

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reeve/reeve/internal/ansible/py/pypath"
	"github.com/reeve/reeve/internal/ansible/vault"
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

// project knows which directories hold the project's own files, which are worth remembering.
type project struct {
	// frozen says that no edit of them is looked for. See [Engine.Freeze].
	frozen atomic.Bool
	// round rises as a run begins, has slept or may have written a file.
	// A file is looked at once in each round, however often it is used.
	round atomic.Uint64
	// roundBegan is when a run last began one.
	roundBegan atomic.Pointer[time.Time]
	// encrypted has the files that were Ansible Vault's when they were read.
	encrypted memo[string, bool]
	// mutex guards roots.
	mutex sync.RWMutex
	roots []string
	// keyring opens the files that are encrypted.
	keyring vault.Keyring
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

// sharedRound is how long periodic runs may join a round that another run began.
const sharedRound = 100 * time.Millisecond

func (p *project) beginRound(periodic bool) {
	now, began := time.Now(), p.roundBegan.Load()
	if periodic && began != nil && now.Sub(*began) < sharedRound {
		return
	}
	p.round.Add(1)
	p.roundBegan.Store(new(now))
}

// trusts reports whether a file that was last looked at in one round needs no look in another.
func (p *project) trusts(looked *atomic.Uint64, round uint64) bool {
	return p.frozen.Load() || looked.Load() == round
}

func (p *project) holds(path string) bool {
	p.mutex.RLock()
	defer p.mutex.RUnlock()
	return slices.ContainsFunc(p.roots, func(root string) bool { return strings.HasPrefix(path, root) })
}

// parsedFiles remembers what the project's files of one kind parse to.
type parsedFiles[K comparable, T any] struct {
	memo[K, *parsedFile[T]]
	// followEdits has each run look whether the file has changed, as a mounted ConfigMap does.
	followEdits bool
}

type parsedFile[T any] struct {
	// info is nil if the file was so new that a further edit might not show in it.
	info   fs.FileInfo
	looked atomic.Uint64
	data   []byte
	parsed T
	err    error
}

// timeGrain is more than the coarsest step of a file system's times.
const timeGrain = 3 * time.Second

func (f *parsedFile[T]) sameAs(now fs.FileInfo) bool {
	return f.info != nil && os.SameFile(f.info, now) && f.info.Size() == now.Size() &&
		f.info.ModTime().Equal(now.ModTime())
}

// load returns a file's parse. With recheck it reads a known file again, and
// parses it again if it has changed.
func (c *parsedFiles[K, T]) load(
	p *project, key K, path string, recheck bool, parse func([]byte) (T, error),
) (T, error) {
	known, ok := c.get(key)
	round := p.round.Load()
	if ok && !recheck && (!c.followEdits || p.trusts(&known.looked, round)) {
		return known.parsed, known.err
	}
	info, err := os.Stat(path)
	if err == nil && ok && !recheck && known.sameAs(info) {
		known.looked.Store(round)
		return known.parsed, known.err
	}
	now := &parsedFile[T]{}
	now.looked.Store(round)
	if err == nil && time.Since(info.ModTime()).Abs() > timeGrain {
		now.info = info
	}
	if now.data, err = p.read(path); err != nil {
		return now.parsed, err
	}
	if ok && bytes.Equal(known.data, now.data) {
		now.parsed, now.err = known.parsed, known.err
	} else {
		now.parsed, now.err = parse(now.data)
	}
	if p.holds(path) {
		c.put(key, now)
	}
	return now.parsed, now.err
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
		path := name + extension
		if pypath.IsDir(path) {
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
