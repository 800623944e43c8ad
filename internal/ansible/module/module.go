// Package module says what a module is: a function from arguments to a result,
// run in process. The packages below it hold the modules themselves.
package module

import (
	"context"

	"github.com/reeve/reeve/internal/ansible/value"
)

// Module is something that a task can call.
type Module struct {
	// Name is the full name, such as "kubernetes.core.k8s". Its last part works alone too.
	Name string
	// Aliases are other full or short names.
	Aliases []string
	// Params are the arguments that it takes; any other is an error.
	Params []Param
	// AnyArgs takes every argument as it is, in place of Params.
	AnyArgs bool
	// FreeForm names the parameter that takes text which is not key=value.
	FreeForm string
	// CheckMode says that Run honours Call.Check. Otherwise check mode skips the task.
	CheckMode bool
	// Outside says that it acts beyond the cluster's API and the run's own
	// files: it starts a process or calls a service. Such a task does not run
	// in a dry run, and remembered reads are not trusted after it.
	Outside bool
	// InProcess, if set, reports whether an Outside module answers a call without acting outside.
	InProcess func(call *Call) bool
	// Writes names the parameter that holds the path it changes. A dry run
	// holds it back, unless that is in a temporary file or directory of the run.
	Writes string
	// Run returns the result, or an error for a failed task. A failed task may
	// have a result too, such as rc and stderr. The runner adds what is missing
	// of "changed", "failed" and "msg", and marks the result's text unsafe.
	// A result with "ansible_facts" sets those facts.
	Run func(ctx context.Context, call *Call) (*value.Dict, error)
}

// ActsOutside reports whether a call starts a process or calls a service.
func (m *Module) ActsOutside(call *Call) bool {
	return m.Outside && (m.InProcess == nil || !m.InProcess(call))
}

// ReplyKey in the result of a failed task holds up to MaxReply bytes of a server's reply.
// That goes to the run's record, and the role does not see it.
const (
	ReplyKey = "_reply"
	MaxReply = 64 << 10
)

// Call is one use of a module.
type Call struct {
	// Args are templated, checked against Params, converted and defaulted.
	Args Args
	// Check asks what would change, and Diff for a "diff" in the result.
	Check, Diff bool
	// Unread says that the task has no register, until, changed_when or
	// failed_when, so a module may leave costly parts out of its result.
	Unread bool
	// Environment is the task's `environment`, as NAME=value, to put over the process's own.
	Environment []string
	// Task reaches the run that makes the call.
	Task Task
}

// Task is what a module or lookup can ask of the run.
type Task interface {
	// Var returns a variable, fully templated, or a *value.Undefined.
	Var(name string) (value.Value, error)
	// VarNames returns the names of all variables.
	VarNames() []string
	// FindFile resolves a name by Ansible's search path; dir is "files", "templates" or "vars".
	FindFile(dir, name string) (string, error)
	// RenderFile finds a template and renders it to a str, with vars over the task's variables.
	RenderFile(name string, vars *value.Dict, options TemplateOptions) (value.Value, error)
	// Decrypt returns the plain text of what Ansible Vault encrypted.
	Decrypt(text string) (string, error)
	// Warn reports something that does not fail the task.
	Warn(message string)
}

// TemplateOptions are the template module's options. The zero value is Ansible's default.
type TemplateOptions struct {
	BlockStart, BlockEnd       string
	VariableStart, VariableEnd string
	CommentStart, CommentEnd   string
	NewlineSequence            string
	NoTrimBlocks, LstripBlocks bool
}
