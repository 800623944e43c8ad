package builtin

import (
	"context"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
)

func rawModule() *module.Module {
	m := define("raw", outside, (*task).raw, []module.Param{
		{Name: "cmd", Aliases: []string{"_raw_params"}, Type: module.Str},
		{Name: "executable", Type: module.Str},
	})
	m.FreeForm = "cmd"
	return m
}

// raw is shell with less in its result, since on localhost both start the same process.
func (t *task) raw(ctx context.Context) (*value.Dict, error) {
	result, err := t.shell(ctx)
	if result != nil {
		for _, name := range []string{"cmd", "start", "end", "delta", "msg"} {
			result.Delete(name)
		}
	}
	return result, err
}
