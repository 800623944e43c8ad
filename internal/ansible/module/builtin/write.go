package builtin

import (
	"context"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/module/process"
	"github.com/reeve/reeve/internal/ansible/value"
)

const (
	// maxFile bounds a file that a module holds in memory.
	maxFile = 64 << 20
	// maxDiff is Ansible's limit on a file that a diff shows.
	maxDiff = 104448
)

var writeParams = append([]module.Param{{Name: "backup", Type: module.Bool}, {Name: "validate", Type: module.Str}},
	attributeParams...)

// replaceFile puts content at path in one step, once the validate command has
// accepted it. An existing file keeps its mode and owner, unless the task sets
// them. It returns the name of the backup, if it made one.
func (t *task) replaceFile(
	ctx context.Context, path string, content io.Reader, mode value.Value,
) (backup string, err error) {
	old, _ := inspect(path, true)
	if old != nil && !old.is(unix.S_IFREG) {
		return "", failf("Destination %s is not a regular file", t.shown(path))
	}
	staged, err := os.CreateTemp(filepath.Dir(path), ".ansible_tmp*"+filepath.Ext(path))
	if err != nil && t.Args.Bool("unsafe_writes") {
		staged, err = os.CreateTemp("", ".ansible_tmp")
	}
	if err != nil {
		return "", failf("Destination %s not writable: %w", t.shown(filepath.Dir(path)), errors.Unwrap(err))
	}
	defer os.Remove(staged.Name())
	_, err = io.Copy(staged, content)
	if err := errors.Join(err, staged.Close()); err != nil {
		return "", err
	}
	if err := t.prepare(staged.Name(), old, mode); err != nil {
		return "", err
	}
	if err := t.validate(ctx, staged.Name()); err != nil {
		return "", err
	}
	if old != nil && t.Args.Bool("backup") {
		backup = fmt.Sprintf("%s.%d.%s~", path, os.Getpid(), time.Now().Format("2006-01-02@15:04:05"))
		if err := copyContent(path, backup, old.permissions()); err != nil {
			return "", err
		}
	}
	if err = os.Rename(staged.Name(), path); err != nil && t.Args.Bool("unsafe_writes") {
		err = copyContent(staged.Name(), path, 0o666)
	}
	return t.shown(backup), err
}

// prepare gives a staged file its final owner and mode, so that it is never more open than asked.
func (t *task) prepare(staged string, old *inode, mode value.Value) (err error) {
	final := 0o666 &^ umask
	if old != nil {
		final = old.permissions()
		// Only root may give a file away, and Ansible goes on without.
		_ = os.Chown(staged, int(old.Uid), int(old.Gid))
	}
	if mode != nil {
		if final, err = parseMode(mode, final, false); err != nil {
			return err
		}
	}
	return t.setAttributes(staged, int64(final), &changes{})
}

func (t *task) validate(ctx context.Context, staged string) error {
	command := t.Args.Str("validate")
	if command == "" {
		return nil
	}
	if !strings.Contains(command, "%s") {
		return fmt.Errorf("validate must contain %%s: %s", command)
	}
	words, err := process.Words(t.Args.Value("validate"))
	if err != nil {
		return err
	}
	argv := process.Argv(words)
	for i, word := range argv {
		argv[i] = strings.NewReplacer("%%", "%", "%s", staged).Replace(word)
	}
	outcome, err := process.Run(ctx, process.Command{Argv: argv, Dir: t.workDir(), Environment: t.Environment})
	if err == nil && outcome.Code != 0 {
		err = invalidError(outcome)
	}
	return err
}

// invalidError is what a validate command left when it refused a file.
type invalidError process.Result

func (e invalidError) Error() string {
	return fmt.Sprintf("failed to validate: rc:%d error:%s", e.Code, e.Stderr)
}

func copyContent(from, to string, mode permissions) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	return writeInPlace(to, source, mode)
}

func writeInPlace(to string, source io.Reader, mode permissions) error {
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, os.FileMode(mode).Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}

// openRegular refuses a device or a pipe, whose reading may never end.
func openRegular(path string) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() && path != os.DevNull {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	return os.Open(path)
}

// readFile reads a file of at most maxFile bytes.
func readFile(path string) (string, error) {
	file, err := openRegular(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	var content strings.Builder
	if _, err := io.Copy(&content, io.LimitReader(file, maxFile+1)); err != nil {
		return "", err
	}
	if content.Len() > maxFile {
		return "", fmt.Errorf("%s is larger than the limit of %d MiB", path, maxFile>>20)
	}
	return content.String(), nil
}

var hashes = map[string]func() hash.Hash{
	"md5": md5.New, "sha1": sha1.New, "sha224": sha256.New224, "sha256": sha256.New,
	"sha384": sha512.New384, "sha512": sha512.New,
}

// digest returns the hex checksum of content, which it reads from the start and rewinds.
func digest(content io.ReadSeeker, algorithm string) (string, error) {
	sum := hashes[algorithm]()
	if _, err := content.Seek(0, io.SeekStart); err != nil {
		return "", err
	}
	if _, err := io.Copy(sum, content); err != nil {
		return "", err
	}
	_, err := content.Seek(0, io.SeekStart)
	return hex.EncodeToString(sum.Sum(nil)), err
}

// fileDigest is "" for a file that cannot be read.
func fileDigest(path, algorithm string) string {
	file, err := openRegular(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	sum, _ := digest(file, algorithm)
	return sum
}

// contentDiff is the diff of a result, which leaves out large and binary content.
func contentDiff(header, before, after string) *value.Dict {
	diff := value.DictOf("before_header", header, "after_header", header)
	for _, side := range []struct{ key, flag, content string }{{"before", "dst", before}, {"after", "src", after}} {
		switch {
		case len(side.content) > maxDiff:
			diff.Set(side.flag+"_larger", int64(maxDiff))
		case strings.Contains(side.content, "\x00"):
			diff.Set(side.flag+"_binary", int64(1))
		default:
			diff.Set(side.key, side.content)
		}
	}
	return diff
}
