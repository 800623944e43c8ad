package builtin

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/py/pypath"
	"github.com/reeve/reeve/internal/ansible/value"
)

func statModule() *module.Module {
	return define("stat", checks, (*task).stat, []module.Param{
		{Name: "path", Aliases: []string{"dest", "name"}, Type: module.Path, Required: true},
		{Name: "follow", Type: module.Bool},
		{Name: "get_checksum", Type: module.Bool, Default: true},
		{
			Name: "checksum_algorithm", Aliases: []string{"checksum", "checksum_algo"},
			Type: module.Str, Default: "sha1", Choices: slices.Sorted(maps.Keys(hashes)),
		},
		{Name: "get_mime", Aliases: []string{"mime", "mime_type", "mime-type"}, Type: module.Bool, Default: true},
		{Name: "get_attributes", Aliases: []string{"attr", "attributes"}, Type: module.Bool, Default: true},
	})
}

func (t *task) stat(context.Context) (*value.Dict, error) {
	path := t.path("path")
	node, err := inspect(path, t.Args.Bool("follow"))
	if errors.Is(err, fs.ErrNotExist) {
		return value.DictOf("stat", value.DictOf("exists", false)), nil
	} else if err != nil {
		return nil, err
	}
	facts := extend(node.facts(t.shown(path)), "exists", true,
		"blocks", node.Blocks, "block_size", wide(node.Blksize), "device_type", wide(node.Rdev),
		"readable", unix.Access(path, unix.R_OK) == nil, "writeable", unix.Access(path, unix.W_OK) == nil,
		"executable", unix.Access(path, unix.X_OK) == nil)
	if target, err := os.Readlink(path); err == nil && node.is(unix.S_IFLNK) {
		extend(facts, "lnk_source", followLinks(path), "lnk_target", target)
	}
	if t.Args.Bool("get_checksum") && node.is(unix.S_IFREG) {
		sum := fileDigest(path, t.Args.Str("checksum_algorithm"))
		if sum != "" {
			facts.Set("checksum", sum)
		}
	}
	if t.Args.Bool("get_mime") {
		mimetype, charset := node.mediaType(path)
		extend(facts, "mimetype", mimetype, "charset", charset)
	}
	// This is Ansible's answer where the program lsattr is missing.
	if t.Args.Bool("get_attributes") {
		extend(facts, "version", nil, "attributes", &value.List{}, "attr_flags", "")
	}
	return value.DictOf("stat", facts), nil
}

// mediaType judges a file by its first bytes, in the terms of the program file, which knows many more types.
func (n *inode) mediaType(path string) (mimetype, charset string) {
	switch {
	case n.is(unix.S_IFDIR):
		return "inode/directory", "binary"
	case n.is(unix.S_IFLNK):
		return "inode/symlink", "binary"
	case n.is(unix.S_IFREG) && n.Size == 0:
		return "inode/x-empty", "binary"
	}
	file, err := openRegular(path)
	if err != nil {
		return "unknown", "unknown"
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 4<<10)) // What could be read has to do.
	mimetype, charset, isText := strings.Cut(http.DetectContentType(start), "; charset=")
	switch {
	case !isText:
		charset = "binary"
	case !slices.ContainsFunc(start, func(c byte) bool { return c >= utf8.RuneSelf }):
		charset = "us-ascii"
	}
	return strings.Replace(mimetype, "x-gzip", "gzip", 1), charset
}

// wide evens out the types of Stat_t's fields, which differ between systems.
func wide[T int32 | int64 | uint16 | uint32 | uint64](n T) int64 { return int64(n) }

// facts are what stat and find both tell.
func (n *inode) facts(path string) *value.Dict {
	facts := value.DictOf("path", path, "mode", n.permissions().String(),
		"isdir", n.is(unix.S_IFDIR), "ischr", n.is(unix.S_IFCHR), "isblk", n.is(unix.S_IFBLK),
		"isreg", n.is(unix.S_IFREG),
		"isfifo", n.is(unix.S_IFIFO), "islnk", n.is(unix.S_IFLNK), "issock", n.is(unix.S_IFSOCK),
		"uid", wide(n.Uid), "gid", wide(n.Gid), "size", n.Size, "inode", wide(n.Ino),
		"dev", wide(n.Dev), "nlink", wide(n.Nlink),
		"atime", epoch(time.Unix(n.Atim.Unix())), "mtime", epoch(time.Unix(n.Mtim.Unix())),
		"ctime", epoch(time.Unix(n.Ctim.Unix())),
		"isuid", n.Mode&unix.S_ISUID != 0, "isgid", n.Mode&unix.S_ISGID != 0)
	for i, name := range []string{"rusr", "wusr", "xusr", "rgrp", "wgrp", "xgrp", "roth", "woth", "xoth"} {
		facts.Set(name, n.permissions()&(0o400>>i) != 0)
	}
	owner, group := n.ownerNames()
	if owner != "" {
		facts.Set("pw_name", owner)
	}
	if group != "" {
		facts.Set("gr_name", group)
	}
	return facts
}

func slurpModule() *module.Module {
	return define("slurp", checks, (*task).slurp, []module.Param{
		{Name: "src", Aliases: []string{"path"}, Type: module.Path, Required: true},
	})
}

func (t *task) slurp(context.Context) (*value.Dict, error) {
	content, err := readFile(t.path("src"))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("file not found: %s", t.Args.Str("src"))
	case err != nil && pypath.IsDir(t.path("src")):
		return nil, fmt.Errorf("source is a directory and must be a file: %s", t.Args.Str("src"))
	case err != nil:
		return nil, err
	}
	return value.DictOf("content", base64.StdEncoding.EncodeToString([]byte(content)),
		"source", t.Args.Value("src"), "encoding", "base64"), nil
}
