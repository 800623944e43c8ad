package project

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/profile"
)

// Location is what the user said about where an operator's parts are.
type Location struct {
	// Dir is the root. It defaults to WatchesFile's folder, or else the working directory.
	Dir string
	// WatchesFile replaces Dir's watches.yaml. A relative path is also looked for in Dir.
	WatchesFile string
	// CRDs are further files and folders of CRDs, which win over those in Dir.
	CRDs []string
	// RemoteBases lets config/crd's kustomization fetch what it names by URL.
	RemoteBases bool
	// Profile is the distribution whose kinds the operator may use.
	Profile profile.Profile
	// ReadPod, if set, reads how the operator in a directory is started.
	ReadPod func(root string) (Pod, error)
}

// Project is an operator's directory. Its objects are found by their kind,
// below config/ (operator-sdk 1.x) and deploy/ (0.x).
type Project struct {
	Root    string
	Profile profile.Profile
	// WatchesFile is empty in a directory that has none.
	WatchesFile string
	// CRDs has one definition of each kind, as config/crd's kustomization builds it or else as written.
	// Some may be v1beta1.
	CRDs []manifest.Object
	// Built are the kinds that the kustomization gives, and BuildErr is why it could not be built.
	Built    []schema.GroupKind
	BuildErr error
	Pod      Pod
	// RBAC holds the ServiceAccounts, roles and bindings that install the operator.
	RBAC []manifest.Object
	// Samples are the objects of the kinds that CRDs defines.
	Samples []manifest.Object
	// Inputs are the other objects in a sample's file or in a samples folder, such as a Secret that it names.
	Inputs []manifest.Object
	// Notes say, with file and line, what was passed over and why. Those on samples are in SampleNotes.
	Notes, SampleNotes []string
}

// Open reads an operator's directory, but not its watches file or roles.
func Open(at Location) (*Project, error) {
	p := &Project{Root: cmp.Or(at.Dir, filepath.Dir(at.WatchesFile)), Profile: at.Profile}
	if info, err := os.Stat(p.Root); err != nil {
		return nil, err
	} else if !info.IsDir() {
		return nil, fmt.Errorf("%s is a file: name the operator's directory", p.Root)
	}
	var err error
	if p.Pod, err = at.readPod(p.Root); err != nil {
		return nil, err
	}
	if err := p.findWatches(cmp.Or(at.WatchesFile, p.Pod.WatchesFile)); err != nil {
		return nil, err
	}
	named, err := readCRDs(at.CRDs)
	if err != nil {
		return nil, err
	}
	files, err := p.manifestFiles()
	if err != nil {
		return nil, err
	}
	found, unreadable := readManifests(files)
	if len(named) == 0 && !slices.ContainsFunc(found, IsCRD) {
		found = append(found, p.bundledCRDs()...)
	}
	p.chooseCRDs(named, found)
	p.buildCRDs(named, at.RemoteBases)
	p.sortObjects(found)
	if err := p.judge(unreadable); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *Project) findWatches(named string) error {
	candidates := []string{filepath.Join(p.Root, "watches.yaml"), filepath.Join(p.Root, "watches.yml")}
	if named != "" {
		candidates = []string{named, filepath.Join(p.Root, named)}
	}
	for _, path := range candidates {
		if _, err := os.Lstat(path); err == nil {
			p.WatchesFile = path
			return nil
		}
	}
	if named != "" {
		return fmt.Errorf("watches file %s: %w", named, os.ErrNotExist)
	}
	return nil
}

// manifestFiles lists config/ and deploy/. An operator that has neither keeps its manifests beside its watches.
func (p *Project) manifestFiles() ([]string, error) {
	var files []string
	for _, name := range []string{"config", "deploy"} {
		dir := filepath.Join(p.Root, name)
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			continue
		}
		below, err := manifest.Files(dir)
		if err != nil {
			return nil, err
		}
		files = append(files, below...)
	}
	if len(files) > 0 || p.WatchesFile == "" {
		return files, nil
	}
	entries, err := os.ReadDir(p.Root)
	for _, entry := range entries {
		path := filepath.Join(p.Root, entry.Name())
		if !entry.IsDir() && manifest.HasExtension(path) && path != filepath.Clean(p.WatchesFile) {
			files = append(files, path)
		}
	}
	return files, err
}

// bundledCRDs are those of the project's OLM bundle, which may be the only ones that are no Helm templates.
func (p *Project) bundledCRDs() []manifest.Object {
	// A kind that then lacks its CRD is reported.
	crds, _ := readCRDs([]string{filepath.Join(p.Root, "bundle", "manifests")})
	return crds
}

func readCRDs(paths []string) ([]manifest.Object, error) {
	var crds []manifest.Object
	for _, path := range paths {
		files, err := manifest.Files(path)
		if err != nil {
			return nil, err
		}
		objects, unreadable := readManifests(files)
		for _, u := range unreadable {
			err = errors.Join(err, u.err)
		}
		before := len(crds)
		for _, object := range objects {
			if IsCRD(object) {
				crds = append(crds, object)
			}
		}
		if err == nil && len(crds) == before {
			err = fmt.Errorf("%s holds no CustomResourceDefinition", path)
		}
		if err != nil {
			return nil, err
		}
	}
	return crds, nil
}

func noteAt(at manifest.Object, format string, args ...any) string {
	return fmt.Sprintf("%s:%d: ", at.File, at.Line) + fmt.Sprintf(format, args...)
}
