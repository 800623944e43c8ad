package launch

import (
	"io/fs"
	"os"
	"path/filepath"
)

// FindCSVs returns the ClusterServiceVersions that a project keeps as the start of its OLM bundle. They are from the
// first of the usual places that has any, of which the last is a bundle itself.
func FindCSVs(root string) []string {
	for _, dir := range []string{"config/manifests/bases", "deploy/olm-catalog/*/manifests", "bundle/manifests"} {
		found, _ := fs.Glob(os.DirFS(root), dir+"/*.clusterserviceversion.y*ml")
		for i, name := range found {
			found[i] = filepath.Join(root, name)
		}
		if len(found) > 0 {
			return found
		}
	}
	return nil
}
