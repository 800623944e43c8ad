package builtin

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/py/pypath"
	"github.com/reeve/reeve/internal/ansible/value"
)

// FileParams are the arguments that [Files.Write] and [Files.SetAttributes] read.
var FileParams = append([]module.Param{{Name: "backup", Type: module.Bool}}, attributeParams...)

// Files lets a module of another collection treat files as Ansible's own modules do.
type Files struct{ t *task }

// NewFiles returns the files of a call.
func NewFiles(call *module.Call) Files { return Files{&task{Call: call}} }

// Path returns a path argument as this process can use it, or "".
func (f Files) Path(name string) string { return f.t.path(name) }

// Read returns the content of a regular file.
func (f Files) Read(path string) (string, error) { return readFile(path) }

// Write puts content at path in one step, with the mode unless that is nil. It returns the name of any backup.
func (f Files) Write(ctx context.Context, path, content string, mode value.Value) (backup string, err error) {
	if !pypath.IsDir(filepath.Dir(path)) {
		return "", module.Failf("The directory %s does not exist or the file is not a directory",
			f.t.shown(filepath.Dir(path)))
	}
	return f.t.replaceFile(ctx, path, strings.NewReader(content), mode)
}

// Remove deletes a file, and returns the name of any backup.
func (f Files) Remove(ctx context.Context, path string) (backup string, err error) {
	if f.t.Args.Bool("backup") {
		if backup, err = f.t.replaceFile(ctx, path, strings.NewReader(""), nil); err != nil {
			return "", err
		}
	}
	return backup, os.Remove(path)
}

// SetAttributes gives a file the task's owner and group, and the mode unless that is nil.
func (f Files) SetAttributes(path string, mode value.Value) (changed bool, err error) {
	var made changes
	err = f.t.setAttributes(path, mode, &made)
	return made.any(), err
}
