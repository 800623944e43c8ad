package runner

import (
	"os"
	"path"
	"path/filepath"
)

// scratch is where ansible-operator keeps a resource's runs, below the temporary directory.
func (w *Watch) scratch(namespace, name string) string {
	return path.Join("ansible-operator/runner", w.Group, w.Version, w.Kind, namespace, name)
}

// inventoryFile does not exist. Roles split its path to learn the kind, so that is fixed.
func (w *Watch) inventoryFile(namespace, name string) string {
	return "/tmp/" + w.scratch(namespace, name) + "/inventory/hosts"
}

// playbookDir is a role's working directory. It is made when a task first needs it.
func (w *Watch) playbookDir(namespace, name string) string {
	return filepath.Join(os.TempDir(), w.scratch(namespace, name), "project")
}

// Clean removes what the resource's runs left in their working directory, and the directories that then are empty.
func (w *Watch) Clean(namespace, name string) {
	// Nearly always there is nothing, and what cannot be removed does no harm.
	_ = os.RemoveAll(w.playbookDir(namespace, name))
	for dir := w.scratch(namespace, name); dir != "." && os.Remove(filepath.Join(os.TempDir(), dir)) == nil; {
		dir = path.Dir(dir)
	}
}
