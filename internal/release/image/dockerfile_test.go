package image_test

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	cdx "github.com/CycloneDX/cyclonedx-go"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-containerregistry/pkg/crane"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

func (w *workspace) config(name string) v1.Config {
	file, err := w.image(name).ConfigFile()
	check(w.T, err)
	return file.Config
}

func (w *workspace) links(name string) map[string]string {
	links := map[string]string{}
	walkTar(w.T, mutate.Extract(w.image(name)), func(header *tar.Header, _ []byte) {
		if header.Typeflag == tar.TypeSymlink {
			links[header.Name] = header.Linkname
		}
	})
	return links
}

func same[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestDockerfileIsCarriedOver(t *testing.T) {
	w := newWorkspace(t, `-- op/Dockerfile --
FROM example.com/go AS tools
ENV EARLIER=stage
RUN make
FROM example.com/ansible-operator
ARG CHANNEL=stable VERSION
ENV CHANNEL=$CHANNEL VERSION=${VERSION} REPLACED=old
LABEL summary="Notes on $CHANNEL"
RUN dnf install -y openssl
WORKDIR /app
COPY roles/ roles/
COPY chosen.yaml ${HOME}/
COPY settings.ini /etc/note/
ENTRYPOINT ["/tini", "--", "/usr/local/bin/ansible-operator", "run", \
  "--watches-file", "./chosen.yaml", "--reconcile-period=0s"]
CMD ["--zap-devel"]
-- op/chosen.yaml --
- {group: image.example.com, version: v1, kind: Chosen, role: note}
-- op/settings.ini --
a = 1
`)
	_, stderr := w.reeve(0, build+"--build-arg VERISON=2.1")
	same(t, []string{
		"warning: op/Dockerfile:6: VERSION is set from $VERSION, which has no value: " +
			"pass --build-arg VERSION=VALUE, as your Makefile may",
		"warning: --build-arg VERISON has no effect: the Dockerfile has no such ARG",
		"warning: op/Dockerfile:8: not reproduced: RUN dnf install -y openssl",
		"warning: op/Dockerfile:12: not reproduced: COPY settings.ini /etc/note/ (pass --add settings.ini:/etc/note/)",
	}, strings.Split(stderr, "\n")[:4])

	_, stderr = w.reeve(0, build+"--build-arg VERSION=2.1 --env REPLACED=a=b --label team=x --add settings.ini:/etc/note/")
	if strings.Count(stderr, "warning") != 1 {
		t.Errorf("want a warning of the RUN alone: %s", stderr)
	}
	config, files := w.config("note-v1.tar"), contents(t, w.image("note-v1.tar"))
	same(t, []string{"CHANNEL=stable", "VERSION=2.1", "REPLACED=a=b"}, config.Env[2:])
	same(t, map[string]string{"summary": "Notes on stable", "team": "x"}, config.Labels)
	same(t, "/usr/local/bin/ansible-operator run --watches-file=./watches.yaml --reconcile-period=0s --zap-devel",
		strings.Join(slices.Concat(config.Entrypoint, config.Cmd), " "))
	same(t, "a = 1\n", files["etc/note/settings.ini"])
	same(t, files["opt/ansible/chosen.yaml"], files["opt/ansible/watches.yaml"])
	same(t, "/opt/ansible", w.links("note-v1.tar")["app"])
}

// Go reads the files of /etc/pki/tls/certs besides the image's own roots.
func TestTheClustersCertificatesAreTrusted(t *testing.T) {
	w := newWorkspace(t, "")
	w.reeve(0, build)
	same(t, "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
		path.Join("/etc/pki/tls/certs", w.links("note-v1.tar")["etc/pki/tls/certs/ca-bundle.crt"]))
}

func TestRedHatsRules(t *testing.T) {
	w := newWorkspace(t, `-- op/LICENSE.txt --
ours
-- op/config/manifests/bases/note.clusterserviceversion.yaml --
kind: ClusterServiceVersion
spec: {displayName: Notes, provider: {name: Acme}}
`)
	base, err := crane.Image(map[string][]byte{"etc/redhat-release": nil})
	check(t, err)
	base, err = mutate.Config(base, v1.Config{Labels: map[string]string{
		"name": "ubi9", "vendor": "Red Hat, Inc.", "maintainer": "Red Hat, Inc.", "release": "1234", "vcs-type": "git",
	}})
	check(t, err)
	check(t, crane.Save(base, "example.com/ubi", w.path("base.tar")))
	w.reeve(0, build+"--base base.tar --label release=7")
	same(t, map[string]string{
		"name": "note", "vendor": "Acme", "maintainer": "Acme", "version": "v1", "release": "7", "summary": "Notes",
		"description": "Notes", "io.k8s.display-name": "Notes", "io.k8s.description": "Notes", "vcs-type": "git",
	}, w.config("note-v1.tar").Labels)
	files := contents(t, w.image("note-v1.tar"))
	if files["licenses/LICENSE.txt"] != "ours\n" || !strings.Contains(files["licenses/reeve/LICENSE"], "Apache") {
		t.Error("/licenses lacks the project's licence or reeve's")
	}
	walkTar(t, mutate.Extract(w.image("note-v1.tar")), func(header *tar.Header, _ []byte) {
		if strings.HasPrefix(header.Name, "opt/ansible") && (header.Gid != 0 || header.Mode&0o060 != 0o060) {
			t.Errorf("group 0 cannot use %s", header.Name)
		}
	})
}

func TestRuntimeOnly(t *testing.T) {
	w := newWorkspace(t, "-- op/Dockerfile --\nENV A=1\n")
	w.reeve(0, build+"--runtime-only")
	for name := range contents(t, w.image("note-v1.tar")) {
		if strings.HasPrefix(name, "opt/") {
			t.Errorf("the base holds %s", name)
		}
	}
	same(t, []string{"HOME=/opt/ansible", "USER_NAME=ansible", "USER_UID=1001"}, w.config("note-v1.tar").Env[:3])
	same(t, 4, len(w.config("note-v1.tar").Env))
}

func TestPodmansLoginAndIBMsPlatforms(t *testing.T) {
	w := newWorkspace(t, "-- docker/config.json --\n{}\n-- op/roles/note/tasks/main.yml --\n- command: helm list\n")
	host, login, logins := serveRegistry(t)
	w.write("session/containers/auth.json", bytes.Replace(logins, []byte(host), []byte(host+"/team"), 1))
	w.env = append(w.env, "XDG_RUNTIME_DIR="+w.path("session"), "REGISTRY_AUTH_FILE=")

	header := elf.Header64{Type: uint16(elf.ET_EXEC), Machine: uint16(elf.EM_S390), Version: 1, Ehsize: 64}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x02\x01")
	s390x, _ := binary.Append(nil, binary.BigEndian, header)
	programs := map[string][]byte{"s390x": s390x, "ppc64le": program(elf.EM_PPC64, elf.PT_LOAD)}
	line := "build op --push --platform linux/s390x,linux/ppc64le --tag " + host + "/team/note:v1"
	for arch, content := range programs {
		w.write(arch, content)
		line += " --operator-binary " + arch
	}
	if _, stderr := w.reeve(2, line+" --add s390x:/usr/bin/helm"); !strings.Contains(
		stderr, "no program for linux/ppc64le",
	) {
		t.Errorf("with one program for both: %s", stderr)
	}
	printed, _ := w.reeve(0, line+" --add {arch}:/usr/bin/helm")
	reference, err := name.ParseReference(printed)
	check(t, err)
	for arch, want := range programs {
		image, err := remote.Image(reference, login, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: arch}))
		check(t, err)
		same(t, string(want), contents(t, image)["usr/local/bin/ansible-operator"])
		same(t, string(want), contents(t, image)["usr/bin/helm"])
	}
}

func TestSBOM(t *testing.T) {
	w := newWorkspace(t, `-- op/roles/note/tasks/main.yml --
- include_role: {name: acme.tools.helper}
-- collections/ansible_collections/acme/tools/roles/helper/tasks/main.yml --
- debug:
-- collections/ansible_collections/acme/tools/MANIFEST.json --
{"collection_info": {"version": "3.1.0"}}
`)
	// Any Go program for Linux lists its modules.
	self, err := os.Executable()
	check(t, err)
	if _, err := elf.Open(self); err != nil {
		t.Skip("this test is no program for Linux")
	}
	w.write("tool", []byte("text"))
	base, err := crane.Image(map[string][]byte{"bin/sh": nil})
	check(t, err)
	check(t, crane.Save(base, "example.com/base", w.path("base.tar")))
	printed, _ := w.reeve(0, "build op -t example.com/note:v1 --base base.tar --add tool:/tool --sbom sbom.json "+
		"--operator-binary "+self)
	text, err := os.ReadFile(w.path("sbom.json"))
	check(t, err)
	var bom cdx.BOM
	check(t, cdx.NewBOMDecoder(bytes.NewReader(text), cdx.BOMFileFormatJSON).Decode(&bom))
	same(t, printed, "example.com/note:v1@"+bom.Metadata.Component.Version)
	var listed string
	for _, component := range *bom.Components {
		listed += fmt.Sprintln(component.Type, component.Name, component.Version)
	}
	for _, want := range []string{
		"library acme.tools 3.1.0", "library stdlib 1.", "file /tool", "container base.tar sha256:",
	} {
		if !strings.Contains(listed, want) {
			t.Errorf("%q is not in\n%s", want, listed)
		}
	}
}
