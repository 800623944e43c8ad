// Package files tells when the user has saved a file.
package files

import (
	"context"
	"crypto/sha256"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"
)

// quiet is the pause that ends a save. An editor may truncate, write and rename.
const quiet = 40 * time.Millisecond

// Watcher follows files and folder trees. Its paths are absolute.
type Watcher struct {
	notify  *fsnotify.Watcher
	targets []string
	ignore  func(path string) bool
	// digests tell a save that changed nothing, as a role's own write into its folder often is.
	digests map[string][sha256.Size]byte
}

// Watch follows the paths, but for what ignore names, hidden files and editors' scratch files.
func Watch(paths []string, ignore func(path string) bool) (*Watcher, error) {
	notify, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, err
	}
	w := &Watcher{notify: notify, ignore: ignore, digests: map[string][sha256.Size]byte{}}
	for _, path := range paths {
		w.targets = append(w.targets, path)
		if info, statErr := os.Stat(path); statErr == nil && info.IsDir() {
			_, err = w.addTree(path)
		} else {
			// A save may replace the file, so it is its folder that is watched.
			err = notify.Add(filepath.Dir(path))
		}
		if err != nil {
			return nil, errors.Join(err, notify.Close())
		}
	}
	return w, nil
}

// Close stops watching.
func (w *Watcher) Close() error { return w.notify.Close() }

// Next waits for a save, and returns the files that it changed, made or removed.
func (w *Watcher) Next(ctx context.Context) ([]string, error) {
	touched := map[string]bool{}
	var settled <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case err := <-w.notify.Errors:
			return nil, err
		case event := <-w.notify.Events:
			if event.Op == fsnotify.Chmod || !w.follows(event.Name) {
				continue
			}
			paths, err := w.addTree(event.Name)
			if err != nil {
				return nil, err
			}
			for _, path := range paths {
				touched[path] = true
			}
			settled = time.After(quiet)
		case <-settled:
			if changed := slices.DeleteFunc(slices.Sorted(maps.Keys(touched)), w.sameAsBefore); len(changed) > 0 {
				return changed, nil
			}
			clear(touched)
		}
	}
}

// addTree watches the folders at and below root, and returns all else that is there, or was.
func (w *Watcher) addTree(root string) (paths []string, err error) {
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return []string{root}, nil
	}
	// The separator makes the walk follow a root that is a link.
	err = filepath.WalkDir(root+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		path = filepath.Clean(path)
		switch {
		case err != nil:
			return nil // It has gone again, or the role cannot read it either.
		case !w.follows(path) && entry.IsDir():
			return fs.SkipDir
		case entry.IsDir():
			if err := w.notify.Add(path); !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
				return err
			}
		case w.follows(path):
			paths = append(paths, path)
		}
		return nil
	})
	return paths, err
}

func (w *Watcher) follows(path string) bool {
	if slices.Contains(w.targets, path) {
		return true
	}
	return slices.ContainsFunc(w.targets, func(target string) bool { return Within(path, target) }) &&
		!isScratch(filepath.Base(path)) && !w.ignore(path)
}

// isScratch reports whether a file or folder of this name is hidden, or is a tool's by-product.
func isScratch(name string) bool {
	const vimProbe = "4913"
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "#") || strings.HasSuffix(name, "~") ||
		slices.Contains([]string{vimProbe, "__pycache__", "node_modules"}, name) ||
		slices.Contains([]string{".swp", ".tmp", ".log", ".retry"}, filepath.Ext(name))
}

func (w *Watcher) sameAsBefore(path string) bool {
	var text []byte
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		text, _ = os.ReadFile(path)
		text = append(text, 0) // An empty file differs from none.
	}
	before, known := w.digests[path]
	w.digests[path] = sha256.Sum256(text)
	return known && before == w.digests[path]
}

// Within reports whether path is dir or lies below it. Both are clean and absolute.
func Within(path, dir string) bool {
	return strings.HasPrefix(path+"/", strings.TrimSuffix(dir, "/")+"/")
}
