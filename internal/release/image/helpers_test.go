package image_test

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/reeve/reeve/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

const operatorFiles = `
-- op/watches.yaml --
- {group: image.example.com, version: v1, kind: Note, role: note}
-- op/roles/note/tasks/main.yml --
- kubernetes.core.k8s:
    definition:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: "{{ ansible_operator_meta.name }}", namespace: "{{ ansible_operator_meta.namespace }}"}
      data: {text: "{{ lookup('file', 'text') }}"}
-- op/roles/note/files/text --
from the image
-- op/config/crd.yaml --
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: notes.image.example.com}
spec:
  group: image.example.com
  names: {kind: Note, plural: notes}
  scope: Namespaced
  versions:
    - {name: v1, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
-- op/config/note.yaml --
{apiVersion: image.example.com/v1, kind: Note, metadata: {name: first}}
-- op/kubeconfig --
a secret
`

// workspace is a folder with an operator in op, and a stand-in for reeve-operator named for each architecture.
type workspace struct {
	*testing.T
	dir string
	env []string
}

func newWorkspace(t *testing.T, more string) *workspace {
	w := &workspace{T: t, dir: t.TempDir()}
	w.env = []string{
		"DOCKER_CONFIG=" + w.path("docker"), "ANSIBLE_COLLECTIONS_PATH=" + w.path("collections"),
		"ANSIBLE_ROLES_PATH=" + w.path("galaxy"),
	}
	for _, file := range txtar.Parse([]byte(operatorFiles + more)).Files {
		w.write(file.Name, file.Data)
	}
	w.write("amd64", program(elf.EM_X86_64, elf.PT_LOAD))
	w.write("arm64", program(elf.EM_AARCH64, elf.PT_LOAD))
	return w
}

// program returns the headers of an executable with one segment.
func program(machine elf.Machine, segment elf.ProgType) []byte {
	header := elf.Header64{
		Type: uint16(elf.ET_EXEC), Machine: uint16(machine), Version: 1, Phoff: 64, Ehsize: 64, Phentsize: 56, Phnum: 1,
	}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x01\x01")
	content, _ := binary.Append(nil, binary.LittleEndian, header)
	content, _ = binary.Append(content, binary.LittleEndian, elf.Prog64{Type: uint32(segment)})
	return content
}

func (w *workspace) path(name string) string { return filepath.Join(w.dir, name) }

func (w *workspace) write(name string, content []byte) {
	check(w.T, os.MkdirAll(filepath.Dir(w.path(name)), 0o755))
	check(w.T, os.WriteFile(w.path(name), content, 0o644))
}

// reeve runs a command that must end with status.
func (w *workspace) reeve(status int, line string) (stdout, stderr string) {
	w.Helper()
	var out, log bytes.Buffer
	command := exec.Command(testenv.Reeve(w.T), strings.Fields(line)...)
	command.Dir, command.Env, command.Stdout, command.Stderr = w.dir, append(os.Environ(), w.env...), &out, &log
	if err := command.Run(); command.ProcessState.ExitCode() != status {
		w.Fatalf("reeve %s: %v, want status %d:\n%s", line, err, status, &log)
	}
	return strings.TrimSpace(out.String()), log.String()
}

func (w *workspace) image(name string) v1.Image {
	image, err := tarball.ImageFromPath(w.path(name), nil)
	check(w.T, err)
	return image
}

func walkTar(t *testing.T, r io.Reader, visit func(*tar.Header, []byte)) {
	for archive := tar.NewReader(r); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		check(t, err)
		content, err := io.ReadAll(archive)
		check(t, err)
		visit(header, content)
	}
}

// contents returns the regular files of an image.
func contents(t *testing.T, image v1.Image) map[string]string {
	files := map[string]string{}
	walkTar(t, mutate.Extract(image), func(header *tar.Header, content []byte) {
		if header.Typeflag == tar.TypeReg {
			files[header.Name] = string(content)
		}
	})
	return files
}

func unpack(t *testing.T, r io.Reader) string {
	root := t.TempDir()
	walkTar(t, r, func(header *tar.Header, content []byte) {
		path := filepath.Join(root, header.Name)
		check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		switch header.Typeflag {
		case tar.TypeSymlink:
			check(t, os.Symlink(header.Linkname, path))
			return
		case tar.TypeDir:
			check(t, os.MkdirAll(path, 0o755))
		default:
			check(t, os.WriteFile(path, content, 0o600))
		}
		check(t, os.Chmod(path, header.FileInfo().Mode()))
	})
	return root
}
