package play

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
)

// leavesTraces reports whether a call would change something that outlasts the run.
func (r *run) leavesTraces(m *module.Module, args module.Args) bool {
	return m.Outside || m.Writes != "" && !slices.ContainsFunc(r.temporary, func(temporary string) bool {
		inside, err := filepath.Rel(temporary, args.Str(m.Writes))
		return err == nil && filepath.IsLocal(inside)
	})
}

// noteTemporary records what tempfile made in a dry run.
func (r *run) noteTemporary(m *module.Module, result *value.Dict) {
	if r.options.DryRun && m.Name == "ansible.builtin.tempfile" {
		if path, ok := value.AsString(result.Dig("path")); ok {
			r.temporary = append(r.temporary, path)
		}
	}
}

func (r *run) removeTemporary() {
	for _, path := range r.temporary {
		_ = os.RemoveAll(path) // It is in the temporary directory, where a leftover does no harm.
	}
}

func (r *run) holdBack(plugin string) {
	r.result.NotRun = append(r.result.NotRun, NotRun{Task: r.taskName(), Plugin: plugin, Position: r.task.Position})
}
