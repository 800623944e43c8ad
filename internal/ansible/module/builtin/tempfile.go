package builtin

import (
	"cmp"
	"context"
	"os"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/module/process"
	"github.com/reeve/reeve/internal/ansible/value"
)

func tempfileModule() *module.Module {
	return define("tempfile", 0, (*task).tempfile, []module.Param{
		{Name: "state", Type: module.Str, Default: "file", Choices: []string{"file", "directory"}},
		{Name: "path", Type: module.Path},
		{Name: "prefix", Type: module.Str, Default: "ansible."},
		{Name: "suffix", Type: module.Str},
	})
}

func (t *task) tempfile(context.Context) (_ *value.Dict, err error) {
	tmpdir, _ := process.Getenv(t.Environment, "TMPDIR")
	dir, pattern := cmp.Or(t.path("path"), tmpdir), t.Args.Str("prefix")+"*"+t.Args.Str("suffix")
	var path string
	if t.Args.Str("state") == "directory" {
		path, err = os.MkdirTemp(dir, pattern)
	} else {
		var file *os.File
		if file, err = os.CreateTemp(dir, pattern); err == nil {
			path, err = file.Name(), file.Close()
		}
	}
	if err != nil {
		return nil, err
	}
	return t.describe(value.DictOf("changed", true, "path", path), path), nil
}
