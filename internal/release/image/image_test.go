package image_test

import (
	"bytes"
	"crypto/x509"
	"debug/elf"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/crane"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"

	"github.com/reeve/reeve/internal/testenv"
)

const build = "build op --tag example.com/note:v1 --operator-binary amd64 "

func TestSameInputsGiveTheSameBytes(t *testing.T) {
	first, second := newWorkspace(t, ""), newWorkspace(t, "-- op/roles/note/.DS_Store --\n")
	text := second.path("op/roles/note/files/text")
	check(t, os.Chmod(text, 0o600))
	check(t, os.Chtimes(text, time.Unix(1e9, 0), time.Unix(1e9, 0)))
	digest, _ := first.reeve(0, build)
	second.reeve(0, build+"--output image.tar")
	a, err := os.ReadFile(first.path("note-v1.tar"))
	check(t, err)
	b, err := os.ReadFile(second.path("image.tar"))
	check(t, err)
	if !bytes.Equal(a, b) {
		t.Error("the archives differ")
	}
	index, err := layout.ImageIndexFromPath(unpack(t, bytes.NewReader(a)))
	check(t, err)
	check(t, validate.Index(index))

	second.write("op/roles/note/files/text", []byte("edited"))
	if edited, _ := second.reeve(0, build); edited == digest {
		t.Errorf("an edit left the digest at %s", digest)
	}
}

func TestImageHoldsWhatTheOperatorUsesAndNoMore(t *testing.T) {
	w := newWorkspace(t, `-- op/watches.yaml --
- {group: image.example.com, version: v1, kind: Note, playbook: /opt/ansible/site.yml}
-- op/site.yml --
- hosts: localhost
  vars_files: [settings.yml]
  roles: [note, installed, acme.tools.helper]
  tasks: [{debug: {msg: /opt/ansible/charts/x}}]
-- op/settings.yml --
a: 1
-- op/charts/x --
-- op/extra/y --
-- op/.env --
-- galaxy/installed/tasks/main.yml --
-- galaxy/unused/tasks/main.yml --
-- collections/ansible_collections/acme/tools/roles/helper/tasks/main.yml --
- debug:
-- collections/ansible_collections/acme/unused/README.md --
`)
	w.reeve(0, build+"--include extra")
	files := contents(t, w.image("note-v1.tar"))
	want := strings.Fields(`etc/group etc/passwd etc/ssl/certs/ca-certificates.crt
		opt/ansible/.ansible/collections/ansible_collections/acme/tools/roles/helper/tasks/main.yml
		opt/ansible/charts/x opt/ansible/extra/y opt/ansible/roles/installed/tasks/main.yml
		opt/ansible/roles/note/files/text opt/ansible/roles/note/tasks/main.yml
		opt/ansible/settings.yml opt/ansible/site.yml opt/ansible/watches.yaml usr/local/bin/ansible-operator`)
	if diff := cmp.Diff(want, slices.Sorted(maps.Keys(files))); diff != "" {
		t.Error(diff)
	}
	if !x509.NewCertPool().AppendCertsFromPEM([]byte(files["etc/ssl/certs/ca-certificates.crt"])) {
		t.Error("there are no certificates")
	}
}

func TestBadInputWritesNothing(t *testing.T) {
	link := func(target string) func(*workspace) {
		return func(w *workspace) { check(t, os.Symlink(target, w.path("op/roles/note/link"))) }
	}
	write := func(name, content string) func(*workspace) {
		return func(w *workspace) { w.write(name, []byte(content)) }
	}
	const tasks = "op/roles/note/tasks/main.yml"
	for _, c := range []struct {
		flags   string
		prepare func(*workspace)
		status  int
		want    string
	}{
		{"--tag Example/Note", nil, 2, "not an image reference"},
		{"--tag a//b:v1", nil, 2, "not an image reference"},
		{"--tag a@sha256:" + strings.Repeat("0", 64), nil, 2, "has a digest"},
		{"--platform windows/amd64", nil, 2, "expected linux/amd64"},
		{"--platform linux/arm64", nil, 2, "amd64 is for linux/amd64"},
		{"--include ../arm64", nil, 2, "inside the operator's directory"},
		{"", write("amd64", "#!/bin/sh"), 2, "not a Linux program"},
		{"", write("amd64", string(program(elf.EM_X86_64, elf.PT_INTERP))), 1, "CGO_ENABLED=0"},
		{"", write("op/watches.yaml", "- {group: a.io, version: v1, kind: A, role: none}"), 2, "none was not found"},
		{
			"", write("op/watches.yaml", "- {group: a.io, version: v1, kind: A, role: ../docker}"), 2,
			"the image would not have",
		},
		{"", link("../../../docker/config.json"), 2, "outside"},
		{"", link(".."), 2, "a folder above itself"},
		{
			"", write(tasks, "- debug:\n- command: helm list"), 1,
			"main.yml:2: runs helm, which the image must have\nPass --base",
		},
		{
			"", write(tasks, "- acme.tools.thing:"), 1,
			`"acme.tools.thing" is not native, and the collection acme.tools is not installed`,
		},
	} {
		w := newWorkspace(t, "-- docker/config.json --\n{}")
		if c.prepare != nil {
			c.prepare(w)
		}
		if _, stderr := w.reeve(c.status, build+c.flags); !strings.Contains(stderr, c.want) {
			t.Errorf("got %q, want %q", stderr, c.want)
		}
		if written, _ := filepath.Glob(w.path("*.tar*")); written != nil {
			t.Errorf("%s: wrote %v", c.want, written)
		}
	}
}

// serveRegistry starts a registry that only the user "ci" may use.
func serveRegistry(t *testing.T) (host string, login remote.Option, dockerConfig []byte) {
	handler := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "ci" || password != "test" {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	host = server.Listener.Addr().String()
	return host, remote.WithAuth(&authn.Basic{Username: "ci", Password: "test"}), fmt.Appendf(nil,
		`{"auths": {%q: {"auth": "Y2k6dGVzdA=="}}}`, host)
}

func TestPushOfTwoPlatforms(t *testing.T) {
	w := newWorkspace(t, "-- docker/config.json --\n{}")
	host, login, dockerConfig := serveRegistry(t)
	push := build + "--operator-binary arm64 --push --tag " + host + "/note:v1"
	if _, stderr := w.reeve(1, push); !strings.Contains(stderr, "docker login "+host) {
		t.Errorf("without credentials: %s", stderr)
	}
	w.write("docker/config.json", dockerConfig)
	printed, progress := w.reeve(0, push)
	if !strings.Contains(progress, "pushed ") {
		t.Errorf("no progress in %q", progress)
	}
	reference, err := name.ParseReference(printed)
	check(t, err)
	for _, arch := range []string{"amd64", "arm64"} {
		image, err := remote.Image(reference, login, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: arch}))
		check(t, err)
		check(t, validate.Image(image))
		want, err := os.ReadFile(w.path(arch))
		check(t, err)
		if contents(t, image)["usr/local/bin/ansible-operator"] != string(want) {
			t.Errorf("the image for %s has another binary", arch)
		}
	}
}

func TestBase(t *testing.T) {
	w := newWorkspace(t,
		"-- op/roles/note/tasks/main.yml --\n- command: helm list\n- command: {argv: [jq]}\n-- op/Dockerfile --\nENV ANSIBLE_JINJA2_NATIVE=true\n")
	host, login, dockerConfig := serveRegistry(t)
	w.write("docker/config.json", dockerConfig)
	base, err := crane.Image(map[string][]byte{"usr/bin/helm": []byte("helm"), "etc/passwd": []byte("its own")})
	check(t, err)
	base, err = mutate.Config(base, v1.Config{Env: []string{"PATH=/usr/bin", "HOME=/root"}, Cmd: []string{"sh"}})
	check(t, err)
	tag, err := name.NewTag(host + "/base:v1")
	check(t, err)
	check(t, remote.Write(tag, base, login))
	check(t, crane.Save(base, tag.String(), w.path("base.tar")))

	for _, source := range []string{tag.String(), "base.tar"} {
		if _, stderr := w.reeve(
			0, build+"--base "+source,
		); !strings.Contains(stderr, "runs jq") || strings.Contains(stderr, "helm") {
			t.Errorf("want a warning about jq alone: %s", stderr)
		}
		image := w.image("note-v1.tar")
		check(t, validate.Image(image))
		config, err := image.ConfigFile()
		check(t, err)
		files := contents(t, image)
		if files["usr/bin/helm"] != "helm" || files["etc/passwd"] != "its own" || config.Config.Cmd != nil ||
			!slices.Equal(config.Config.Env, []string{"PATH=/usr/bin", "HOME=/opt/ansible", "ANSIBLE_JINJA2_NATIVE=true"}) {
			t.Errorf("%s: got %+v and %v", source, config.Config, slices.Sorted(maps.Keys(files)))
		}
	}
}

func TestEntrypointReconciles(t *testing.T) {
	w := newWorkspace(t, "")
	w.reeve(0, "build op --tag example.com/note:v1")
	if info, err := os.Stat(w.path("note-v1.tar")); err != nil || info.Size() >= 30<<20 {
		t.Fatalf("the archive has %d bytes, want under 30 MiB", info.Size())
	}
	image := w.image("note-v1.tar")
	file, err := image.ConfigFile()
	check(t, err)
	if config := file.Config; config.User != "1001" || config.WorkingDir != "/opt/ansible" {
		t.Fatalf("got %+v", config)
	}
	cluster := testenv.Cluster(t)
	namespace := cluster.Namespace(t)
	w.env = append(w.env, "KUBECONFIG="+cluster.Kubeconfig)
	w.reeve(0, "patch op/config --apply --namespace "+namespace)

	root := unpack(t, mutate.Extract(image))
	kubeconfig, _ := w.reeve(0, "kubectl config view --flatten")
	check(t, os.WriteFile(filepath.Join(root, "kubeconfig"), []byte(kubeconfig), 0o644))
	operator := entrypoint(t, root, file.Config, "--metrics-bind-address=0", "--health-probe-bind-address=0")
	operator.Env, operator.Stderr = append(operator.Env, "WATCH_NAMESPACE="+namespace), t.Output()
	check(t, operator.Start())
	defer func() {
		_ = operator.Process.Kill()
		_ = operator.Wait()
	}()
	w.reeve(0, "kubectl wait configmap/first --for=create --timeout=2m -n "+namespace)
	if text, _ := w.reeve(
		0, "kubectl get configmap/first -o jsonpath={.data.text} -n "+namespace,
	); text != "from the image" {
		t.Errorf("the ConfigMap has %q", text)
	}
}

// entrypoint runs an unpacked image. Root can confine it as a container runtime
// would: to the image's files, and as any user in group 0, as OpenShift does.
func entrypoint(t *testing.T, root string, config v1.Config, args ...string) *exec.Cmd {
	command := &exec.Cmd{Args: slices.Concat(config.Entrypoint, args)}
	if os.Geteuid() == 0 {
		check(t, os.Chmod(root, 0o755))
		command.SysProcAttr = &syscall.SysProcAttr{Chroot: root, Credential: &syscall.Credential{Uid: 1000680000}}
		root = "/"
	}
	command.Path, command.Dir = filepath.Join(root, config.Entrypoint[0]), filepath.Join(root, config.WorkingDir)
	command.Env = append(slices.Clone(config.Env), "KUBECONFIG="+filepath.Join(root, "kubeconfig"))
	return command
}
