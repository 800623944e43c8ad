package play

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/py/pypath"
	"github.com/reeve/reeve/internal/ansible/py/pyyaml"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/spell"
)

// Role is a loaded role. It is shared by all runs and never changes.
type Role struct {
	// Name is what the role was asked for by, less its collection or absolute directory.
	Name string
	Dir  string
	// Collection is the collection that holds the role, if one does.
	Collection string
	// Collections are those that its meta/main.yml lists.
	Collections []string

	tasks, handlers *taskFile
	// defaults and vars are its files of variables, weakest first.
	defaults, vars  []*varSet
	dependencies    []*roleEntry
	allowDuplicates bool
	// validation checks the variables that its entry point takes, if it describes them.
	validation *Task
}

// roleRequest is all that decides which role a name means, and which of its files are used.
type roleRequest struct {
	name string
	from entryPoints
	// playDir holds the playbook, rolesDir the plan's own role, and besideDir the role that asks.
	playDir, rolesDir, besideDir string
	// collections are searched first. They are joined with spaces.
	collections string
}

// entryPoints are tasks_from and its kin. Empty means main.
type entryPoints struct {
	tasks, vars, defaults, handlers string
	unvalidated                     bool
}

type loadedRole struct {
	role *Role
	err  error
}

func (e *Engine) role(request roleRequest) (*Role, error) {
	if known, ok := e.roles.get(request); ok {
		return known.role, known.err
	}
	role, err := e.findRole(request)
	if err == nil {
		e.project.add(role.Dir)
		e.noteShadows(role.Dir)
		err = e.loadRole(role, request.from)
	}
	e.roles.put(request, loadedRole{role, err})
	return role, err
}

func (e *Engine) findRole(request roleRequest) (*Role, error) {
	name := request.name
	qualified := []string{name}
	for collection := range strings.FieldsSeq(request.collections) {
		qualified = append(qualified, collection+"."+name)
	}
	for _, full := range qualified {
		// Further dots name directories below the collection's roles.
		parts := strings.Split(full, ".")
		if len(parts) < 3 || strings.Contains(full, "/") {
			continue
		}
		for _, root := range append([]string{filepath.Join(request.playDir, "collections")},
			e.settings.CollectionsPath...) {
			root = strings.TrimSuffix(root, "/ansible_collections")
			dir := filepath.Join(root, "ansible_collections", parts[0], parts[1], "roles", filepath.Join(parts[2:]...))
			if pypath.IsDir(dir) {
				return &Role{Name: strings.Join(parts[2:], "."), Dir: dir, Collection: parts[0] + "." + parts[1]}, nil
			}
		}
	}
	roots := slices.Concat([]string{cmp.Or(request.rolesDir, filepath.Join(request.playDir, "roles"))},
		e.settings.RolesPath,
		[]string{cmp.Or(request.besideDir, request.playDir), request.playDir, e.settings.Root})
	roots = slices.Compact(roots)
	var dirs []string
	for _, root := range roots {
		dirs = append(dirs, under(root, module.ExpandPath(name)))
	}
	if inImage, ok := strings.CutPrefix(name, imageHome); ok {
		dirs = append(dirs, filepath.Join(e.settings.Root, inImage))
	}
	// An operator's image has its roles directory on the path.
	dirs = append(dirs, filepath.Join(e.settings.Root, "roles", name))
	i := slices.IndexFunc(dirs, pypath.IsDir)
	if i >= 0 && name != "" {
		if filepath.IsAbs(name) {
			name = filepath.Base(name)
		}
		return &Role{Name: name, Dir: dirs[i], Collection: collectionOf(dirs[i])}, nil
	}
	return nil, missingError(fmt.Sprintf("the role '%s' was not found in %s%s",
		name, strings.Join(roots, ":"), spell.Hint(name, namesIn(roots))))
}

// collectionOf names the collection that a role's directory is in, if any.
func collectionOf(dir string) string {
	_, inside, _ := strings.Cut(dir, "/ansible_collections/")
	parts := strings.Split(inside, "/")
	if len(parts) >= 4 && parts[2] == "roles" {
		return parts[0] + "." + parts[1]
	}
	return ""
}

func namesIn(dirs []string) []string {
	var names []string
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir) // A missing directory has no names to suggest.
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
	}
	return names
}

func (e *Engine) loadRole(r *Role, from entryPoints) (err error) {
	if r.defaults, err = e.roleVars(r, "defaults", from.defaults); err != nil {
		return err
	}
	if r.vars, err = e.roleVars(r, "vars", from.vars); err != nil {
		return err
	}
	if r.tasks, err = e.roleTasks(r, "tasks", from.tasks); err != nil {
		return err
	}
	if r.handlers, err = e.roleTasks(r, "handlers", from.handlers); err != nil {
		return err
	}
	return e.loadMeta(r, cmp.Or(from.tasks, "main"))
}

func (e *Engine) roleVars(r *Role, dir, name string) ([]*varSet, error) {
	files := namedFiles(filepath.Join(r.Dir, dir, cmp.Or(name, "main")))
	if files == nil && name != "" {
		return nil, r.lacks(dir, name)
	}
	return e.varsOfFiles(files)
}

func (e *Engine) roleTasks(r *Role, dir, name string) (*taskFile, error) {
	path := r.file(dir, cmp.Or(name, "main"))
	if path != "" {
		return e.taskFile(path, false)
	}
	if name != "" {
		return nil, r.lacks(dir, name)
	}
	return &taskFile{}, nil
}

// lackError says that a role has no such entry point. No rescue catches it, as one does a [missingError].
type lackError string

func (e lackError) Error() string { return string(e) }

func (r *Role) lacks(dir, name string) error {
	return lackError(fmt.Sprintf("could not find specified file in role %s: %s/%s", r.Name, dir, name))
}

// file returns the path of a YAML file named with or without its extension, or "".
func (r *Role) file(dir, name string) string {
	for _, extension := range varsExtensions {
		path := filepath.Join(r.Dir, dir, name+extension)
		if pypath.IsFile(path) {
			return path
		}
	}
	return ""
}

func (e *Engine) metaFile(r *Role, name string) (*pyyaml.Node, error) {
	path := r.file("meta", name)
	if path == "" {
		return nil, nil
	}
	data, err := readFile(path)
	if err != nil {
		return nil, err
	}
	node, err := e.parse(path, data)
	if err == nil && value.Truthy(node.Value) && !isDict(node) {
		err = node.Position.Errorf("a role's metadata must be a dictionary")
	}
	return node, err
}

func (e *Engine) loadMeta(r *Role, entryPoint string) error {
	meta, err := e.metaFile(r, "main")
	if err != nil {
		return err
	}
	specs, err := e.metaFile(r, "argument_specs")
	if err != nil {
		return err
	}
	p := e.parser(r.Dir)
	r.Collections = textsOf(meta.Get("collections"))
	r.dependencies = p.roleEntries(meta.Get("dependencies"))
	r.allowDuplicates, _ = module.ParseBool(textOf(meta.Get("allow_duplicates")))
	spec := cmp.Or(specs, meta).Get("argument_specs").Get(entryPoint)
	if spec != nil && value.Truthy(spec.Value) {
		r.validation = p.validation(r, entryPoint, spec)
	}
	return p.err
}

// roleUse is a role in its setting: with its parameters, the roles that
// brought it in, and its dependencies. It never changes once it is made.
type roleUse struct {
	*Role
	entry        *roleEntry
	from         entryPoints
	parent       *roleUse
	dependencies []*roleUse
	// computed says that the name of a dependency, at any depth, is a template.
	computed bool
	// These are what its tasks see, weakest first.
	allDefaults, allVars, allParams []*varSet
	// These are what the rest of the play sees, if the role is public.
	exportedDefaults, exportedVars []*varSet
}

// layer works out the variables of a role whose dependencies are known.
func (u *roleUse) layer() {
	var chainDefaults, chainVars []*varSet
	for outer := u.parent; outer != nil; outer = outer.parent {
		chainDefaults = slices.Concat(outer.defaults, chainDefaults)
		chainVars = slices.Concat(sets(outer.entry.vars), outer.vars, chainVars)
		u.allParams = slices.Concat(sets(outer.entry.params), u.allParams)
	}
	var neededDefaults, neededVars []*varSet
	for _, dependency := range u.dependencies {
		neededDefaults = append(neededDefaults, dependency.exportedDefaults...)
		neededVars = append(neededVars, dependency.exportedVars...)
	}
	u.exportedDefaults = slices.Concat(neededDefaults, u.defaults)
	u.exportedVars = slices.Concat(neededVars, u.vars)
	u.allDefaults = slices.Concat(neededDefaults, chainDefaults, u.defaults)
	u.allVars = slices.Concat(chainVars, u.exportedVars, sets(u.entry.vars))
	u.allParams = append(u.allParams, sets(u.entry.params)...)
}

// fullName is the role's name with its collection's.
func (r *Role) fullName() string {
	if r.Collection == "" {
		return r.Name
	}
	return r.Collection + "." + r.Name
}
