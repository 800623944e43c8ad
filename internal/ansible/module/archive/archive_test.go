package archive_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/reeve/reeve/internal/ansible/module/archive"
)

func TestRoundTrip(t *testing.T) {
	from, to := t.TempDir(), t.TempDir()
	var stream bytes.Buffer
	files := tar.NewWriter(&stream)
	if err := errors.Join(
		os.Mkdir(filepath.Join(from, "bin"), 0o755),
		os.WriteFile(filepath.Join(from, "bin", "run"), []byte("text"), 0o700),
		os.Symlink("bin/run", filepath.Join(from, "link")),
		archive.Pack(files, from, "opt/app"), files.Close(),
		archive.Unpack(t.Context(), bytes.NewReader(stream.Bytes()), int64(stream.Len()), to, nil),
	); err != nil {
		t.Fatal(err)
	}
	link := filepath.Join(to, "opt", "app", "link")
	if content, err := os.ReadFile(link); err != nil || string(content) != "text" {
		t.Fatalf("got %q, %v", content, err)
	}
	if info, err := os.Stat(link); err != nil || info.Mode() != 0o700 {
		t.Errorf("got %v, %v; want mode 0700", info, err)
	}
}

func TestUnpackStaysInside(t *testing.T) {
	for name, headers := range map[string][]tar.Header{
		"by name": {{Name: "../escaped"}},
		"by link": {{Name: "up", Typeflag: tar.TypeSymlink, Linkname: ".."}, {Name: "up/escaped"}},
	} {
		var stream bytes.Buffer
		files := tar.NewWriter(&stream)
		for _, header := range headers {
			if err := files.WriteHeader(&header); err != nil {
				t.Fatal(err)
			}
		}
		outer := t.TempDir()
		err := archive.Unpack(t.Context(), bytes.NewReader(stream.Bytes()), int64(stream.Len()),
			filepath.Join(outer, "inner"), nil)
		if _, missing := os.Stat(filepath.Join(outer, "escaped")); err == nil || missing == nil {
			t.Errorf("%s: the entry was accepted: %v", name, err)
		}
	}
}

func TestZip(t *testing.T) {
	var stream bytes.Buffer
	files := zip.NewWriter(&stream)
	dir := t.TempDir()
	if err := errors.Join(
		files.AddFS(fstest.MapFS{"a/b": {Data: []byte("text"), Mode: 0o644}}), files.Close(),
		archive.Unpack(t.Context(), bytes.NewReader(stream.Bytes()), int64(stream.Len()), dir, nil),
	); err != nil {
		t.Fatal(err)
	}
	if content, err := os.ReadFile(filepath.Join(dir, "a", "b")); err != nil || string(content) != "text" {
		t.Errorf("got %q, %v", content, err)
	}
}
