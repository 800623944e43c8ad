package play

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
)

// leavesTraces reports whether a call would change something that outlasts the run.
func (s *scope) leavesTraces(m *module.Module, call *module.Call) bool {
	written := m.Writes
	if m.ActsOutside(call) {
		name := strings.TrimPrefix(m.Name, "ansible.builtin.")
		downloads := name == "uri" || name == "get_url"
		stubbed := downloads || m.AnyArgs || slices.Contains([]string{"command", "shell", "raw", "script"}, name) ||
			strings.HasPrefix(name, "community.rabbitmq.") ||
			name == "kubernetes.core.k8s_exec" && module.RunOf(s.ctx).InPod != nil
		if !stubbed || s.options.Unanswered == nil {
			return true
		}
		if downloads && call.Args.Str("dest") != "" {
			written = "dest"
		}
	}
	return written != "" && !slices.ContainsFunc(s.temporary, func(temporary string) bool {
		inside, err := filepath.Rel(temporary, call.Args.Str(written))
		return err == nil && filepath.IsLocal(inside)
	})
}

// unanswered is [Options.Unanswered], or 0.
func (s *scope) unanswered() int64 {
	if s.options.Unanswered == nil {
		return 0
	}
	return s.options.Unanswered()
}

// noteTemporary records what tempfile made in a dry run.
func (s *scope) noteTemporary(m *module.Module, result *value.Dict) {
	if s.options.DryRun && m.Name == "ansible.builtin.tempfile" {
		if path, ok := value.AsString(result.Dig("path")); ok {
			s.temporary = append(s.temporary, path)
		}
	}
}

func (s *scope) removeTemporary() {
	for _, path := range s.temporary {
		_ = os.RemoveAll(path) // It is in the temporary directory, where a leftover does no harm.
	}
}

func (s *scope) holdBack(plugin string) {
	s.notRun = append(s.notRun, NotRun{Task: s.taskName(), Plugin: plugin, Position: s.task.Position})
}
