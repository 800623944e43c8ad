// Package git reads earlier revisions of a user's files with the git program. It changes nothing in a repository.
package git

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// Root returns the top folder of the working tree that holds a path, as an absolute path, or "".
func Root(path string) string {
	folder, err := filepath.Abs(path)
	if err != nil {
		return ""
	}
	for {
		if _, err := os.Lstat(filepath.Join(folder, ".git")); err == nil {
			return folder
		}
		if filepath.Dir(folder) == folder {
			return ""
		}
		folder = filepath.Dir(folder)
	}
}

// Run returns what git prints when it is run in a folder.
func Run(ctx context.Context, folder string, args ...string) ([]byte, error) {
	output, err := exec.CommandContext(ctx, "git", append([]string{"-C", folder}, args...)...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return nil, fmt.Errorf("git: %s", strings.TrimPrefix(string(bytes.TrimSpace(exit.Stderr)), "fatal: "))
	}
	return output, err
}

// IsRevision reports whether the repository that holds a folder has the revision.
func IsRevision(ctx context.Context, folder, revision string) bool {
	if strings.HasPrefix(revision, "-") {
		return false
	}
	_, err := Run(ctx, folder, "rev-parse", "--verify", revision+"^{tree}")
	return err == nil
}

// largestExported is more than any manifest may have, and keeps videos and archives out of an export.
const largestExported = 64 << 20

// Export writes a revision's files below an empty folder. Unlike a checkout, it runs no filter and no hook.
func Export(ctx context.Context, root, revision, folder string) (err error) {
	listing, err := Run(ctx, root, "ls-tree", "-r", "-z", "--long", "--full-tree", revision)
	if err != nil {
		return err
	}
	var blobs []blob
	var ids strings.Builder
	for entry := range strings.SplitSeq(string(listing), "\x00") {
		details, path, _ := strings.Cut(entry, "\t")
		fields := strings.Fields(details) // mode, type, id and size
		if len(fields) != 4 || fields[1] != "blob" {
			continue
		}
		if size, err := strconv.Atoi(fields[3]); err == nil && size <= largestExported {
			blobs = append(blobs, blob{path: path, size: size, link: fields[0] == "120000"})
			ids.WriteString(fields[2] + "\n")
		}
	}
	target, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer target.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	reading := exec.CommandContext(ctx, "git", "-C", root, "cat-file", "--batch")
	reading.Stdin = strings.NewReader(ids.String())
	pipe, err := reading.StdoutPipe()
	if err != nil {
		return err
	}
	if err := reading.Start(); err != nil {
		return err
	}
	contents := bufio.NewReader(pipe)
	for _, b := range blobs {
		if err := b.write(contents, target); err != nil {
			cancel()
			_ = reading.Wait() // It was killed.
			return fmt.Errorf("%s:%s: %w", revision, b.path, err)
		}
	}
	return reading.Wait()
}

type blob struct {
	path string
	size int
	link bool
}

// write takes the blob from the output of cat-file: a heading, the content and a line break.
func (b blob) write(contents *bufio.Reader, target *os.Root) error {
	if _, err := contents.ReadString('\n'); err != nil {
		return err
	}
	content := make([]byte, b.size+1)
	if _, err := io.ReadFull(contents, content); err != nil {
		return err
	}
	if err := target.MkdirAll(filepath.Dir(b.path), fs.ModePerm); err != nil {
		return err
	}
	if b.link {
		return target.Symlink(string(content[:b.size]), b.path)
	}
	return target.WriteFile(b.path, content[:b.size], 0o600)
}
