package plugin

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/blang/semver/v4"

	"github.com/reeve/reeve/internal/ansible/py/pyyaml"
	"github.com/reeve/reeve/internal/ansible/value"
)

// Requirement is a collection that a requirements file of ansible-galaxy asks for.
type Requirement struct {
	// Name is the collection's, or the address of its repository.
	Name string
	// Version is a version, a list of conditions such as ">=1.2,<2", or the name of a branch or a tag.
	Version  string
	Position value.Position
}

// requirementsFiles are where operator-sdk and AWX look for one.
var requirementsFiles = []string{"requirements.yml", "requirements.yaml", "collections/requirements.yml"}

// Requirements returns the collections of which a project wants certain versions.
func Requirements(root string) (all []Requirement, err error) {
	for _, name := range requirementsFiles {
		file := filepath.Join(root, name)
		data, err := os.ReadFile(file)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		document, err := pyyaml.Parse(file, data)
		if err != nil {
			return nil, err
		}
		collections := document.Get("collections")
		if collections == nil {
			continue
		}
		for _, entry := range collections.Items {
			name, version := entry.Get("name"), entry.Get("version")
			if name != nil && version != nil && version.Value != nil {
				all = append(all, Requirement{value.Str(name.Value), value.Str(version.Value), version.Position})
			}
		}
	}
	return all, nil
}

// Installed is a collection on this machine.
type Installed struct {
	// Version is empty if the collection does not say.
	Name, Version, repository string
}

// ReadInstalled describes the collection in …/ansible_collections/NAMESPACE/NAME.
func ReadInstalled(dir string) Installed {
	info, _ := readYAML(filepath.Join(dir, "MANIFEST.json")).Dig("collection_info").(*value.Dict)
	if info == nil {
		info = readYAML(filepath.Join(dir, "galaxy.yml"))
	}
	found := Installed{Name: filepath.Base(filepath.Dir(dir)) + "." + filepath.Base(dir)}
	found.Version, _ = value.AsString(info.Dig("version"))
	found.repository, _ = value.AsString(info.Dig("repository"))
	return found
}

// readYAML returns nil for a file that is missing or broken.
func readYAML(file string) *value.Dict {
	text, _ := os.ReadFile(file)
	parsed, _ := pyyaml.Load(string(text))
	dict, _ := parsed.(*value.Dict)
	return dict
}

var versionCondition = regexp.MustCompile(`^\s*(==|!=|>=|<=|>|<|=|)\s*(v?\d+\.\d+.*?|\d{1,3})\s*$`)

// Rejects reports whether the requirement is for this collection, and asks for another version.
// A branch or a commit says nothing of the version, and so rejects none.
func (r Requirement) Rejects(collection Installed) bool {
	repository := path.Base(strings.TrimSuffix(r.Name, ".git"))
	if repository != collection.Name && repository != path.Base(strings.TrimSuffix(collection.repository, ".git")) {
		return false
	}
	installed, unknown := semver.ParseTolerant(collection.Version)
	for condition := range strings.SplitSeq(r.Version, ",") {
		parts := versionCondition.FindStringSubmatch(condition)
		if parts == nil {
			continue
		}
		bound, err := semver.ParseTolerant(parts[2])
		if err != nil {
			continue
		}
		allowed, err := semver.ParseRange(parts[1] + bound.String())
		if err == nil && (unknown != nil || !allowed(installed)) {
			return true
		}
	}
	return false
}
