package builtin

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/py/pypath"
	"github.com/reeve/reeve/internal/ansible/value"
)

// attributeParams are common to the modules that make files.
var attributeParams = []module.Param{
	{Name: "mode"},
	{Name: "owner", Type: module.Str},
	{Name: "group", Type: module.Str},
	{Name: "unsafe_writes", Type: module.Bool},
	{Name: "attributes", Aliases: []string{"attr"}, Type: module.Str, Unsupported: true},
	{Name: "seuser", Type: module.Str, Unsupported: true},
	{Name: "serole", Type: module.Str, Unsupported: true},
	{Name: "setype", Type: module.Str, Unsupported: true},
	{Name: "selevel", Type: module.Str, Unsupported: true},
}

// inode is what the system knows of a file.
type inode struct{ unix.Stat_t }

func inspect(path string, follow bool) (*inode, error) {
	var node inode
	stat := unix.Lstat
	if follow {
		stat = unix.Stat
	}
	if err := stat(path, &node.Stat_t); err != nil {
		return nil, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	return &node, nil
}

func (n *inode) is(fileType int) bool     { return int(n.Mode)&unix.S_IFMT == fileType }
func (n *inode) permissions() permissions { return permissions(n.Mode) & allPermissions }

// stateOf returns the file module's word for what is at a path.
func stateOf(path string) string {
	node, err := inspect(path, false)
	switch {
	case err != nil:
		return "absent"
	case node.is(unix.S_IFLNK):
		return "link"
	case node.is(unix.S_IFDIR):
		return "directory"
	case node.Nlink > 1:
		return "hard"
	}
	return "file"
}

// changes collects what a task changes of a file, for its diff.
type changes struct{ before, after value.Dict }

func (c *changes) note(what string, before, after value.Value) {
	c.before.Set(what, before)
	c.after.Set(what, after)
}

func (c *changes) any() bool { return c.after.Len() > 0 }

func (c *changes) diff(path string) *value.Dict {
	before, after := c.before.Clone(), c.after.Clone()
	before.Set("path", path)
	after.Set("path", path)
	return value.DictOf("before", before, "after", after)
}

// setAttributes gives a file the task's owner and group, and a mode unless that is nil.
func (t *task) setAttributes(path string, mode value.Value, made *changes) error {
	if !t.Args.Has("owner") && !t.Args.Has("group") && mode == nil || t.Check && stateOf(path) == "absent" {
		return nil
	}
	node, err := inspect(path, false)
	if err != nil {
		return err
	}
	if err := t.setOwner(path, node, made); err != nil || mode == nil || node.is(unix.S_IFLNK) {
		return err
	}
	wanted, err := parseMode(mode, node.permissions(), node.is(unix.S_IFDIR))
	if err != nil {
		return err
	}
	if wanted != node.permissions() {
		made.note("mode", node.permissions().String(), wanted.String())
	}
	// A new owner costs a file its set-ID bits, so any change sets the mode again.
	if t.Check || !made.any() {
		return nil
	}
	return chmod(path, wanted)
}

func chmod(path string, mode permissions) error {
	if err := unix.Chmod(path, uint32(mode)); err != nil {
		return &fs.PathError{Op: "chmod", Path: path, Err: err}
	}
	return nil
}

func (t *task) setOwner(path string, node *inode, made *changes) error {
	uid, err := idOf(t.Args.Str("owner"), node.Uid, userID)
	if err != nil {
		return fmt.Errorf("chown failed: failed to look up user %s", t.Args.Str("owner"))
	}
	gid, err := idOf(t.Args.Str("group"), node.Gid, groupID)
	if err != nil {
		return fmt.Errorf("chgrp failed: failed to look up group %s", t.Args.Str("group"))
	}
	if uid != node.Uid {
		made.note("owner", int64(node.Uid), int64(uid))
	}
	if gid != node.Gid {
		made.note("group", int64(node.Gid), int64(gid))
	}
	if t.Check || uid == node.Uid && gid == node.Gid {
		return nil
	}
	return os.Lchown(path, int(uid), int(gid))
}

// idOf takes a number or a name, and gives current for neither.
func idOf(name string, current uint32, lookUp func(string) string) (uint32, error) {
	if name == "" {
		return current, nil
	}
	id, err := strconv.ParseUint(name, 10, 32)
	if err != nil {
		id, err = strconv.ParseUint(lookUp(name), 10, 32)
	}
	return uint32(id), err
}

func userID(name string) string {
	if found, err := user.Lookup(name); err == nil {
		return found.Uid
	}
	return ""
}

func groupID(name string) string {
	if found, err := user.LookupGroup(name); err == nil {
		return found.Gid
	}
	return ""
}

// ownerNames are empty for IDs without a name, as a Pod's often are.
func (n *inode) ownerNames() (owner, group string) {
	if found, err := user.LookupId(fmt.Sprint(n.Uid)); err == nil {
		owner = found.Username
	}
	if found, err := user.LookupGroupId(fmt.Sprint(n.Gid)); err == nil {
		group = found.Name
	}
	return owner, group
}

// describe adds what Ansible tells of the file that a result names.
func (t *task) describe(result *value.Dict, path string) *value.Dict {
	if t.Unread {
		return result
	}
	node, err := inspect(path, false)
	if err != nil || !pypath.Exists(path) {
		return result
	}
	owner, group := node.ownerNames()
	return extend(result, "uid", int64(node.Uid), "gid", int64(node.Gid), "owner", cmp.Or(owner, fmt.Sprint(node.Uid)),
		"group", cmp.Or(group, fmt.Sprint(node.Gid)), "mode", fmt.Sprintf("0%03o", uint32(node.permissions())),
		"state", stateOf(path), "size", node.Size)
}

// extend sets alternating keys and values.
func extend(result *value.Dict, pairs ...value.Value) *value.Dict {
	for i := 0; i+1 < len(pairs); i += 2 {
		result.Set(pairs[i], pairs[i+1])
	}
	return result
}
