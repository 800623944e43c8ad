package plugin

import (
	"io/fs"
	"path/filepath"
	"strings"
)

// Ports returns the plugins in Starlark below a directory that have one of the same name in Python beside them.
// Their names are the short ones.
func Ports(root string) (ports []Plugin) {
	_ = filepath.WalkDir(root, func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return nil //nolint:nilerr // What cannot be read provides no plugin.
		}
		if dir != root && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		for _, kind := range []Kind{Filter, Test, Lookup} {
			if entry.Name() != kind.ownDir() && !strings.HasSuffix(dir, filepath.Join("plugins", string(kind))) {
				continue
			}
			found := &index{files: map[provided]string{}}
			found.read(kind, dir, maxModuleDepth)
			for p, file := range found.files {
				if p.language == Starlark && found.files[provided{Python, p.name}] != "" {
					ports = append(ports, Plugin{Kind: kind, Language: Starlark, Name: p.name, File: file})
				}
			}
		}
		return nil
	})
	return ports
}
