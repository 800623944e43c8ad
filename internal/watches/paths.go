package watches

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/py/pyyaml"
	"github.com/reeve/reeve/internal/spell"
)

// imageHome is where ansible-operator's image holds an operator's files.
const imageHome = "/opt/ansible/"

// Settings returns Ansible's settings for the operator in root: those of the
// environment, [ImageSettings] and ansible.cfg, and the search paths that ansible-operator's image adds.
func Settings(root string) (play.Settings, error) {
	unlessSet := map[string]string{}
	for _, setting := range ImageSettings(root) {
		unlessSet[setting.Name] = setting.Value
	}
	settings, err := play.LoadSettingsWith(root, unlessSet)
	if err != nil {
		return settings, err
	}
	settings.RolesPath = withImagePaths(settings.Root, settings.RolesPath, "roles")
	settings.CollectionsPath = withImagePaths(settings.Root, settings.CollectionsPath, ".ansible/collections")
	settings.PluginPaths["library"] = append(settings.PluginPaths["library"], filepath.Join(settings.Root, "library"))
	for kind, paths := range settings.PluginPaths {
		settings.PluginPaths[kind] = withImagePaths(settings.Root, paths)
	}
	if places := underRoot(settings.Root, settings.Inventory); len(places) > 1 {
		settings.Inventory = cmp.Or(firstThere(true, places), firstThere(false, places), settings.Inventory)
	}
	return settings, nil
}

func withImagePaths(root string, paths []string, standard ...string) (all []string) {
	for _, path := range slices.Concat(paths, standard) {
		for _, candidate := range underRoot(root, path) {
			if !slices.Contains(all, candidate) {
				all = append(all, candidate)
			}
		}
	}
	return all
}

// underRoot returns the places that a path can mean.
func underRoot(root, path string) []string {
	if rest, ok := strings.CutPrefix(path, imageHome); ok {
		return []string{path, filepath.Join(root, rest)}
	}
	if filepath.IsAbs(path) {
		return []string{path}
	}
	return []string{filepath.Join(root, path)}
}

// targetNodes are a target's paths as written.
type targetNodes struct{ role, playbook *pyyaml.Node }

func (d *decoder) targetFields(nodes *targetNodes, target *Target) fields {
	return fields{
		"role":     func(_ string, node *pyyaml.Node) { nodes.role = node },
		"playbook": func(_ string, node *pyyaml.Node) { nodes.playbook = node },
		"vars":     func(key string, node *pyyaml.Node) { target.Vars = d.dict(key, node) },
	}
}

// resolve finds the playbook, or else the role, and reports whether either was named.
func (d *decoder) resolve(nodes targetNodes, target *Target) bool {
	// A path is relative to the root. One beside a watches file that lies elsewhere is found too.
	beside, _ := filepath.Abs(filepath.Dir(d.file.Path))
	switch {
	case nodes.playbook != nil && scalar(nodes.playbook) != "":
		name := scalar(nodes.playbook)
		// Some Dockerfiles copy what is in playbooks/ to the image's home.
		unpacked := underRoot(filepath.Join(d.settings.Root, "playbooks"), name)
		target.Playbook = firstThere(false, underRoot(d.settings.Root, name), underRoot(beside, name), unpacked)
		if target.Playbook == "" {
			d.fail(nodes.playbook, "playbook: %s was not found in %s", name, d.settings.Root)
		}
	case nodes.role != nil && scalar(nodes.role) != "":
		name := scalar(nodes.role)
		target.Role = firstThere(true, d.roleCandidates(d.settings.Root, name), d.roleCandidates(beside, name))
		if target.Role == "" {
			d.fail(nodes.role, "role: %s was not found in %s or on the roles path%s", name,
				filepath.Join(d.settings.Root, "roles"), spell.Hint(name, d.roleNames()))
		}
	default:
		return false
	}
	return true
}

// roleCandidates are in ansible-operator's order, which knows the roles path only from the environment.
func (d *decoder) roleCandidates(root, name string) (paths []string) {
	if filepath.IsAbs(name) {
		return underRoot(root, name)
	}
	if parts := strings.Split(name, "."); len(parts) >= 3 {
		for _, dir := range d.settings.CollectionsPath {
			paths = append(paths,
				filepath.Join(dir, "ansible_collections", parts[0], parts[1], "roles", filepath.Join(parts[2:]...)))
		}
	}
	for _, dir := range filepath.SplitList(os.Getenv("ANSIBLE_ROLES_PATH")) {
		paths = append(paths, underRoot(root, filepath.Join(dir, name))...)
		paths = append(paths, underRoot(root, filepath.Join(dir, "roles", name))...)
	}
	paths = append(paths, filepath.Join(root, "roles", name), filepath.Join(root, name))
	for _, dir := range d.settings.RolesPath {
		paths = append(paths, filepath.Join(dir, name))
	}
	return paths
}

func (d *decoder) roleNames() (names []string) {
	entries, _ := os.ReadDir(filepath.Join(d.settings.Root, "roles")) // Without the folder there is nothing to suggest.
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func firstThere(dir bool, candidates ...[]string) string {
	for _, path := range slices.Concat(candidates...) {
		if info, err := os.Stat(path); err == nil && info.IsDir() == dir {
			return filepath.Clean(path)
		}
	}
	return ""
}
