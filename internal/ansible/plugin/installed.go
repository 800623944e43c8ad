package plugin

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/reeve/reeve/internal/ansible/play"
)

// CollectionDirs returns the directory of a collection, and then those of the
// installed collections that it depends on. It is empty if the collection is not installed.
func (f *Finder) CollectionDirs(collection string, where play.Where) (dirs []string) {
	for queue := []string{collection}; len(queue) > 0; queue = queue[1:] {
		dir := f.collectionDir(queue[0], where)
		if dir == "" || !pluginName.MatchString(queue[0]) || slices.Contains(dirs, dir) {
			continue
		}
		var manifest struct {
			Info struct{ Dependencies map[string]string } `json:"collection_info"`
		}
		// A collection that was copied by hand has no manifest, and so names no dependency.
		text, _ := os.ReadFile(filepath.Join(dir, "MANIFEST.json"))
		_ = json.Unmarshal(text, &manifest)
		dirs, queue = append(dirs, dir), append(queue, slices.Sorted(maps.Keys(manifest.Info.Dependencies))...)
	}
	return dirs
}
