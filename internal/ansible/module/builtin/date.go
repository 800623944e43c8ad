package builtin

import (
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/module/process"
	"github.com/reeve/reeve/internal/ansible/value"
)

// commandIsDate reports whether the command module will need no process. A $VARIABLE may expand to anything.
func commandIsDate(call *module.Call) bool {
	argv, err := process.Split(call.Args.Str("cmd"))
	for _, word := range call.Args.List("argv") {
		argv = append(argv, value.Str(word))
	}
	expands := slices.ContainsFunc(argv, func(word string) bool { return strings.Contains(word, "$") })
	return err == nil && !expands && process.IsDate(process.Command{Argv: argv, Environment: call.Environment})
}

func shellIsDate(call *module.Call) bool {
	command := process.Command{Argv: process.Shell(call.Args.Str("cmd")), Environment: call.Environment}
	return !call.Args.Has("executable") && process.IsDate(command)
}
