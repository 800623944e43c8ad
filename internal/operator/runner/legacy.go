package runner

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/reeve/reeve/internal/ansible/value"
)

// legacyMeta matches how a role for operator-sdk before 1.0 asks for its resource's name or namespace.
var legacyMeta = regexp.MustCompile(`(?:^|[^\w.])meta(?:\.|\[['"]|\.get\(['"])name(space)?\b`)

// keepMeta keeps the spec's key meta from changing the name and namespace that a legacy role reads there.
func (w *Watch) keepMeta(vars, meta *value.Dict) {
	given, ok := vars.Get("meta")
	if !ok || !w.isLegacy() {
		return
	}
	fields, _ := given.(*value.Dict)
	fields = fields.Clone()
	for key, item := range meta.All() {
		fields.Set(key, item)
	}
	vars.Set("meta", fields)
}

// readsLegacyMeta reports whether the watch's role, or else any of the operator's, takes meta for its resource.
// One that knows ansible_operator_meta, and reads no meta.namespace, has a meta.name of its own.
func (w *Watch) readsLegacyMeta() bool {
	own := w.Role
	if w.Playbook != "" {
		own = filepath.Dir(w.Playbook)
	}
	for _, dir := range []string{own, filepath.Join(w.engine.Settings().Root, "roles")} {
		found := metaUsesIn(dir)
		if found != (metaUses{}) {
			return found.namespace || !found.modern
		}
	}
	return false
}

type metaUses struct{ name, namespace, modern bool }

func metaUsesIn(dir string) (found metaUses) {
	// A file that cannot be read cannot be run either.
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return fs.SkipDir
		case entry.IsDir() && name != "." && (entry.Name()[0] == '.' || entry.Name() == "molecule"):
			return fs.SkipDir
		case !slices.Contains([]string{".yml", ".yaml", ".j2"}, filepath.Ext(name)):
			return nil
		}
		data, _ := os.ReadFile(filepath.Join(dir, name))
		found.modern = found.modern || bytes.Contains(data, []byte("ansible_operator_meta"))
		for _, match := range legacyMeta.FindAllSubmatch(data, -1) {
			found.name, found.namespace = true, found.namespace || len(match[1]) > 0
		}
		return nil
	})
	return found
}
