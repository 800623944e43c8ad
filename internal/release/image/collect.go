package image

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/watches"
)

// Limits far above any operator, which stop a stray folder or a loop of links.
const (
	mostBytes = 1 << 30
	mostFiles = 200_000
)

// ansibleEntries are the names in an operator's directory that Ansible gives a meaning.
var ansibleEntries = strings.Fields(`ansible.cfg roles playbooks collections group_vars host_vars
	tasks handlers defaults vars meta templates files
	library module_utils plugins action_plugins filter_plugins lookup_plugins test_plugins`)

// litter is never copied.
var litter = regexp.MustCompile(`^(\.git|\.DS_Store|__pycache__|\.mypy_cache|.*\.pyc|\..*\.swp|.*~)$`)

// Sources say where an operator's files are.
type Sources struct {
	Settings play.Settings
	Watches  *watches.File
	// Include lists further files and folders, relative to the root.
	Include []string
	// Collections are the folders, …/ansible_collections/NAMESPACE/NAME, of those that the operator uses.
	Collections []string
}

// Collect reads what the operator needs at run time, and nothing else of its
// directory, where kubeconfigs and sample Secrets lie too. That is the watches
// file and what it names, Ansible's own folders, and what those files refer to.
func Collect(sources Sources) (Files, error) {
	c := newCollector(sources)
	if err := c.addWatches(); err != nil {
		return nil, err
	}
	for _, name := range ansibleEntries {
		if _, err := os.Lstat(filepath.Join(c.root, name)); err == nil {
			c.wantOwn(name)
		}
	}
	for _, name := range sources.Include {
		if !filepath.IsLocal(name) {
			return nil, fmt.Errorf("--include %s: expected a relative path inside the operator's directory", name)
		}
		c.wantOwn(name)
	}
	for _, dir := range sources.Collections {
		c.wantCollection(dir)
	}
	for len(c.queue) > 0 {
		next := c.queue[0]
		c.queue = c.queue[1:]
		if err := c.copy(next, nil); err != nil {
			return nil, err
		}
	}
	return c.files, nil
}

func newCollector(sources Sources) *collector {
	return &collector{Sources: sources, root: sources.Settings.Root, files: Files{}, taken: map[string]bool{}}
}

type collector struct {
	Sources
	root  string
	files Files
	bytes int64
	queue []entry
	taken map[string]bool
}

// entry is a file or folder to copy to a path below the image's home. No link in it may lead out of bounds.
type entry struct{ from, to, bounds string }

func (c *collector) want(e entry) {
	if !c.taken[e.to] {
		c.taken[e.to], c.queue = true, append(c.queue, e)
	}
}

func (c *collector) wantOwn(name string) {
	c.want(entry{from: filepath.Join(c.root, name), to: filepath.ToSlash(name), bounds: c.root})
}

func (c *collector) wantCollection(dir string) {
	to := path.Join(".ansible/collections/ansible_collections", filepath.Base(filepath.Dir(dir)), filepath.Base(dir))
	if !within(filepath.Join(c.root, "collections"), dir) || !c.taken["collections"] {
		c.want(entry{from: dir, to: to, bounds: dir})
	}
}

func within(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}

func (c *collector) addWatches() error {
	text, err := os.ReadFile(c.Watches.Path)
	if err != nil {
		return err
	}
	c.files[home+"/watches.yaml"], c.taken["watches.yaml"] = file{content: text, mode: 0o644}, true
	// A Deployment may name the file as the project does, or choose another of several.
	others, _ := fs.Glob(os.DirFS(c.root), "watches*.y*ml")
	if absolute, err := filepath.Abs(c.Watches.Path); err == nil && within(c.root, absolute) {
		own, _ := filepath.Rel(c.root, absolute)
		others = append(others, own)
	}
	for _, name := range others {
		c.wantOwn(name)
	}
	for _, watch := range c.Watches.Watches {
		targets := []string{watch.Role, watch.Playbook}
		if watch.Finalizer != nil {
			targets = append(targets, watch.Finalizer.Role, watch.Finalizer.Playbook)
		}
		for _, target := range targets {
			if target != "" && !c.wantTarget(target, string(text)) {
				return fmt.Errorf("%s: the image would not have %s: keep it in the operator's directory, and "+
					"name it by a relative path", watch.Position, target)
			}
		}
	}
	return nil
}

// wantTarget reports whether a watch's role or playbook will be found in the image.
func (c *collector) wantTarget(target, watchesText string) bool {
	parent := filepath.Dir(target)
	collection := filepath.Dir(parent)
	isAbsolute := regexp.MustCompile(`[\s"']` + regexp.QuoteMeta(target)).MatchString(watchesText)
	switch {
	case isAbsolute && !within("/"+home, target):
		return false
	case filepath.Base(filepath.Dir(filepath.Dir(collection))) == "ansible_collections":
		c.wantCollection(collection)
	case target == c.root:
	case within(c.root, target):
		relative, _ := filepath.Rel(c.root, target)
		top, _, _ := strings.Cut(relative, string(filepath.Separator))
		c.wantOwn(top)
	case slices.Contains(c.Settings.RolesPath, parent):
		c.want(entry{from: target, to: "roles/" + filepath.Base(target), bounds: target})
	default:
		return false
	}
	return true
}

// copy reads an entry, following links. above holds the real folders that led to it.
func (c *collector) copy(e entry, above []string) error {
	real, err := filepath.EvalSymlinks(e.from)
	if err != nil {
		return fmt.Errorf("%s: %w", e.from, err)
	}
	if bounds, err := filepath.EvalSymlinks(e.bounds); err != nil || !within(bounds, real) {
		return fmt.Errorf("%s is a link to %s, outside %s: copy it in", e.from, real, e.bounds)
	}
	info, err := os.Stat(real)
	switch {
	case err != nil:
		return err
	case slices.Contains(above, real):
		return fmt.Errorf("%s is a link to a folder above itself", e.from)
	case c.bytes+info.Size() > mostBytes || len(c.files) > mostFiles:
		return fmt.Errorf("%s: the files pass the limit of %d MiB or %d files", e.from, mostBytes>>20, mostFiles)
	case info.IsDir():
		return c.copyFolder(e, append(above, real))
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is neither a file nor a folder", e.from)
	}
	content, err := os.ReadFile(real)
	copied := file{content: content, mode: 0o644}
	if info.Mode()&0o100 != 0 {
		copied.mode = 0o755
	}
	at := path.Join(home, e.to)
	if _, present := c.files[at]; !present {
		c.files[at], c.bytes = copied, c.bytes+info.Size()
		c.wantMentioned(e, content)
	}
	return err
}

func (c *collector) copyFolder(e entry, above []string) error {
	children, err := os.ReadDir(e.from)
	if err != nil {
		return err
	}
	// A role's tests often link back to the role, and nothing runs them in the image.
	isRole := slices.ContainsFunc(children, func(child fs.DirEntry) bool { return child.Name() == "tasks" })
	for _, child := range children {
		name := child.Name()
		if litter.MatchString(name) || isRole && (name == "molecule" || name == "tests") {
			continue
		}
		if err := c.copy(entry{filepath.Join(e.from, name), path.Join(e.to, name), e.bounds}, above); err != nil {
			return err
		}
	}
	return nil
}

var (
	// pathIntoRoot finds the first step of /opt/ansible/x and of ../x.
	pathIntoRoot = regexp.MustCompile(`(?:/opt/ansible/|(?:\.\./)+)(\w[\w.-]*)`)
	// pathInPlaybook finds the first step of what looks like a relative path.
	pathInPlaybook = regexp.MustCompile(`(?m)(?:^|[\s"'\[=]|\./|}}/)(\w[\w.-]*(?:/|\.\w+))`)
	roleReference  = regexp.MustCompile(`(?m)(?:\b(?:role|name)\s*[:=]|^\s*-|[\[,])\s*["']?(\w[\w.-]*)`)
)

// wantMentioned takes what a YAML file refers to: the root's other entries,
// and roles that were installed on the roles path.
func (c *collector) wantMentioned(e entry, content []byte) {
	isYAML := strings.HasSuffix(e.to, ".yml") || strings.HasSuffix(e.to, ".yaml")
	if !isYAML || c.root == "" || strings.HasPrefix(e.to, ".ansible/") {
		return
	}
	mentions := pathIntoRoot.FindAllSubmatch(content, -1)
	if path.Dir(e.to) == "." && !strings.HasPrefix(e.to, "watches") {
		mentions = append(mentions, pathInPlaybook.FindAllSubmatch(content, -1)...)
	}
	for _, mention := range mentions {
		name := strings.TrimSuffix(string(mention[1]), "/")
		if _, err := os.Lstat(filepath.Join(c.root, name)); err == nil {
			c.wantOwn(name)
		}
	}
	for _, mention := range roleReference.FindAllSubmatch(content, -1) {
		c.wantRole(string(mention[1]))
	}
}

// wantRole takes the first role of a name beside the playbooks or on the roles path, if there is one.
func (c *collector) wantRole(name string) {
	dirs := slices.Concat([]string{filepath.Join(c.root, "roles")}, c.Settings.RolesPath, []string{c.root})
	for _, dir := range dirs {
		role := filepath.Join(dir, name)
		if !slices.ContainsFunc([]string{"tasks", "meta", "defaults"}, func(part string) bool {
			_, err := os.Stat(filepath.Join(role, part))
			return err == nil
		}) {
			continue
		}
		if dir == c.root {
			c.wantOwn(name)
		} else if dir != filepath.Join(c.root, "roles") {
			c.want(entry{from: role, to: "roles/" + name, bounds: role})
		}
		return
	}
}
