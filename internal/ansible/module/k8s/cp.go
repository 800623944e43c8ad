package k8s

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/module/archive"
	"github.com/reeve/reeve/internal/ansible/value"
)

func copyModule() *module.Module {
	m := clusterModule("kubernetes.core.k8s_cp", (*task).copy, podParams, []module.Param{
		{Name: "remote_path", Type: module.Str, Required: true, Check: value.CheckPath},
		{Name: "local_path", Type: module.Path},
		{Name: "content", Type: module.Str},
		{Name: "state", Type: module.Str, Default: "to_pod", Choices: []string{"to_pod", "from_pod"}},
		{Name: "no_preserve", Type: module.Bool},
	})
	m.Outside = true
	return m
}

func (t *task) copy(ctx context.Context) (*value.Dict, error) {
	if err := t.Args.Exclusive([2]string{"local_path", "content"}); err != nil {
		return nil, err
	}
	local, remote := t.Args.Str("local_path"), path.Clean(t.Args.Str("remote_path"))
	run, done := t.upload, local+" successfully copied into remote Pod into "+remote
	fromPod := t.Args.Str("state") == "from_pod"
	switch {
	case fromPod && local != "":
		run, done = t.download, remote+" successfully copied locally into "+local
	case !fromPod && t.Args.Has("content"):
		run, done = t.uploadContent, "Content successfully copied into "+remote+" on remote Pod"
	case local == "":
		return nil, errors.New("local_path is required, or content for a copy to the Pod")
	}
	if !t.Check {
		if err := run(ctx, local, remote); err != nil {
			return nil, err
		}
	}
	return value.DictOf("changed", true, "result", done), nil
}

func (t *task) uploadContent(ctx context.Context, _, remote string) error {
	content := t.Args.Str("content")
	return t.sendArchive(ctx, remote, func(files *tar.Writer) error {
		header := &tar.Header{
			Name: strings.TrimPrefix(remote, "/"), Mode: 0o600, Size: int64(len(content)),
			ModTime: time.Now(), Uid: os.Getuid(), Gid: os.Getgid(),
		}
		if err := files.WriteHeader(header); err != nil {
			return err
		}
		_, err := io.WriteString(files, content)
		return err
	})
}

func (t *task) upload(ctx context.Context, local, remote string) (err error) {
	if _, missing := os.Stat(local); missing != nil {
		if local, err = t.Task.FindFile("files", local); err != nil {
			return err
		}
	}
	isDir, err := t.isRemoteDir(ctx, remote)
	if err != nil {
		return err
	}
	if isDir && !strings.HasSuffix(t.Args.Str("local_path"), "/") {
		remote = path.Join(remote, filepath.Base(local))
	}
	return t.sendArchive(ctx, remote, func(files *tar.Writer) error {
		return archive.Pack(files, local, strings.TrimPrefix(remote, "/"))
	})
}

// sendArchive has the container's tar unpack what pack writes.
func (t *task) sendArchive(ctx context.Context, remote string, pack func(*tar.Writer) error) error {
	argv := []string{"tar", "-xmf", "-"}
	if t.Args.Bool("no_preserve") {
		argv = []string{"tar", "--no-same-permissions", "--no-same-owner", "-xmf", "-"}
	}
	if path.IsAbs(remote) {
		argv = append(argv, "-C", "/")
	}
	reader, writer := io.Pipe()
	packed := make(chan error, 1)
	go func() {
		files := tar.NewWriter(writer)
		err := errors.Join(pack(files), files.Close())
		_ = writer.Close()
		packed <- err
	}()
	err := t.mustRunInPod(ctx, argv, reader, io.Discard)
	_ = reader.Close()
	if packErr := <-packed; packErr != nil && !errors.Is(packErr, io.ErrClosedPipe) {
		return packErr
	}
	return err
}

func (t *task) download(ctx context.Context, local, remote string) error {
	isDir, err := t.isRemoteDir(ctx, remote)
	if err != nil {
		return err
	}
	if info, err := os.Stat(local); err == nil && info.IsDir() {
		local = filepath.Join(local, path.Base(remote))
	}
	argv := []string{"cat", "--", remote}
	if isDir {
		argv = []string{"tar", "-cf", "-", "-C", remote, "."}
	}
	if err := os.MkdirAll(filepath.Dir(local), fs.ModePerm); err != nil {
		return err
	}
	// The local path is touched only once everything has arrived.
	spool, err := os.CreateTemp(filepath.Dir(local), ".k8s_cp")
	if err != nil {
		return err
	}
	defer os.Remove(spool.Name())
	defer spool.Close()
	if err := t.mustRunInPod(ctx, argv, nil, archive.Limit(spool)); err != nil {
		return err
	}
	if !isDir {
		return errors.Join(spool.Chmod(0o644), os.Rename(spool.Name(), local))
	}
	size, err := spool.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	return archive.Unpack(ctx, spool, size, local, nil)
}

func (t *task) isRemoteDir(ctx context.Context, remote string) (bool, error) {
	outcome, err := t.runInPod(ctx, []string{"test", "-d", remote}, nil, io.Discard)
	return outcome.Code == 0, err
}

func (t *task) mustRunInPod(ctx context.Context, argv []string, stdin io.Reader, stdout io.Writer) error {
	outcome, err := t.runInPod(ctx, argv, stdin, stdout)
	if err == nil && outcome.Code != 0 {
		err = fmt.Errorf("%s in pod %s ended with status %d: %s",
			argv[0], t.Args.Str("pod"), outcome.Code, strings.TrimSpace(outcome.Stderr))
	}
	return err
}
