package play

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
)

// Visit is a task in its setting. The visits of a walk may be kept, and are for one goroutine.
type Visit struct {
	Task *Task
	// Role is nil for a task of the playbook itself.
	Role *Role
	// Handler says that the task is among the handlers.
	Handler bool
	// Unsure says that only an unsure [Include] leads here.
	Unsure bool
	// Computed says that the task includes or imports something whose name is not known without running.
	Computed bool
	// Found counts the includes for that name which exist, and Missing tells of
	// the others. They are set after the call of [Visitor.Task].
	Found   int
	Missing []error

	scope *scope
	frame *frame
}

func (v *Visit) enter() *scope {
	v.scope.at(v.Task, v.frame)
	return v.scope
}

// Where says where the task's plugins may be.
func (v *Visit) Where() Where { return v.enter().where() }

// Module resolves the task's module, natively or by the [Fallback].
func (v *Visit) Module() (*module.Module, error) { return v.enter().module() }

// Shadowed reports whether the project has a plugin of its own that the task gets in place of a native one.
func (v *Visit) Shadowed(kind, name string) bool {
	_, shadowed := v.enter().shadowed(kind, name)
	return shadowed
}

// PlaybookDir holds the playbook.
func (v *Visit) PlaybookDir() string { return v.frame.play.dir }

// HasDefaults reports whether module_defaults may give the task arguments.
func (v *Visit) HasDefaults() bool { return len(v.frame.moduleDefaults)+len(v.Task.moduleDefaults) > 0 }

// IgnoresErrors reports whether ignore_errors is set on the task or around it, to anything but false.
func (v *Visit) IgnoresErrors() bool {
	setting := cmp.Or(v.Task.ignoreErrors, v.frame.ignoreErrors)
	return setting != nil && setting.Raw() != false
}

// Delegated reports whether delegate_to, on the task or around it, names another host, such as a Pod.
// A template is taken to, unless it mentions a way to stay.
func (v *Visit) Delegated() bool {
	host := cmp.Or(v.Task.delegateTo, v.frame.delegateTo)
	if host == nil || host.Raw() == nil {
		return false
	}
	name := value.Str(host.Raw())
	stays := func(word string) bool { return strings.Contains(name, word) }
	return !isLocal(name) && !slices.ContainsFunc([]string{localhost, "inventory_hostname", "omit"}, stays)
}

// Candidates returns the paths that a name can mean, in the order searched. dir
// is "files", "templates", "vars", "tasks" or "roles".
func (v *Visit) Candidates(dir, name string) []string {
	request := search{place: v.enter().place(), dir: dir, name: name}
	switch dir {
	case "tasks":
		request.kind, request.dir = searchIncludedTasks, v.frame.includeDirs
	case "roles":
		p, settings := v.frame.play, v.scope.engine.settings
		roots := slices.Concat([]string{cmp.Or(p.rolesDir, filepath.Join(p.dir, "roles"))}, settings.RolesPath)
		for i, root := range roots {
			roots[i] = under(root, name)
		}
		return roots
	}
	return request.candidates()
}

// OnceInAnsible reports whether a short name looks like that of a module which Ansible has,
// or has moved to a collection.
func OnceInAnsible(name string) bool { return isAnsibleModule(withoutBuiltin(name)) }

// Local reports whether a host's name means the one that tasks run on.
func Local(host string) bool { return isLocal(host) }
