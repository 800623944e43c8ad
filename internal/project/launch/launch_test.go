package launch_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reeve/reeve/internal/project/launch"
)

func project(t *testing.T, dockerfile, deployment string) {
	t.Chdir(t.TempDir())
	if err := os.Mkdir("deploy", 0o750); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{"Dockerfile": dockerfile, "deploy/operator.yaml": deployment} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestDockerfile(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"defaults and build arguments": {
			"ARG G=global\nARG HIDDEN=x\nFROM a\nARG G\nARG D=default GIVEN=unused\nENV A=$G-$D-$GIVEN B=${HIDDEN:-none}",
			"[A=global-default-given B=none] [] [] [] []",
		},
		"no value":        {"FROM a\nARG V\nENV A=${V}", "[A=] [] [] [] [A=V]"},
		"one instruction": {"FROM a\nENV A=1\nENV A=2 B=$A\nENV C $A and more", "[A=2 B=1 C=2 and more] [] [] [] []"},
		"the final stage": {
			"FROM a AS x\nENV A=1\nFROM a\nENV B=1\nFROM X\nLABEL c=\"$A $HOME\"", "[A=1] [c=1 /opt/ansible] [] [] []",
		},
		"as Windows saves": {"\ufeffFROM a\r\nenv A=1 \\\r\n# note\r\n  B='$A'\r\n", "[A=1 B=$A] [] [] [] []"},
		"behind tini": {
			"FROM a\n" + `ENTRYPOINT ["/tini", "--", "/usr/local/bin/ansible-operator", "run", "--x=0s"]` + "\nCMD [\"--y\"]",
			"[] [] [--x=0s] [--y] []",
		},
		"in a shell":   {"FROM a\nENV P=5s\nENTRYPOINT exec ansible-operator run --x=$P \"$@\"", "[P=5s] [] [--x=5s] [] []"},
		"all in CMD":   {"FROM a\nENTRYPOINT []\nCMD [\"ansible-operator\", \"run\", \"--y\"]", "[] [] [] [--y] []"},
		"CMD is reset": {"FROM a AS x\nCMD [\"--y\"]\nFROM x\nENTRYPOINT [\"ansible-operator\", \"run\"]", "[] [] [] [] []"},
	} {
		project(t, c.text, "")
		d, err := launch.ReadDockerfile("Dockerfile", launch.Settings{{Name: "GIVEN", Value: "given"}})
		if got := fmt.Sprint(d.Env, d.Labels, d.Args, d.Cmd, d.Blanks); err != nil || got != c.want {
			t.Errorf("%s: got %s, %v; want %s", name, got, err, c.want)
		}
	}
}

func TestFaultsHaveTheirLine(t *testing.T) {
	for _, text := range []string{"FROM a\nENV A", "FROM a\nENV A=\"open", "FROM a\nENV A=${B:?needed}"} {
		project(t, text, "")
		if _, err := launch.Read("."); err == nil || !strings.HasPrefix(err.Error(), "Dockerfile:2: ") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestTheDeploymentAddsToTheImage(t *testing.T) {
	project(t, `FROM a
ENV A=image B=$HOME/b PATH=/x:$PATH
ENTRYPOINT ["ansible-operator", "run", "--period=0s"]
CMD ["--replaced"]`, `apiVersion: apps/v1
kind: Deployment
spec:
  template:
    spec:
      containers:
        - {name: kube-rbac-proxy, args: [--upstream]}
        - name: app
          image: {{ image }}
          args: [--file=$(A).yaml, --level, "{{ level }}", --kept=$$(A)]
          env:
{% if always %}
            - {name: A, value: pod}
{% endif %}
            - {name: C, value: "${LATER}"}
            - {name: D, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
`)
	l, err := launch.Read(".")
	if err != nil {
		t.Fatal(err)
	}
	b, _ := filepath.Abs("b")
	want := "[B=" + b + " A=pod] [--period=0s --file=pod.yaml --kept=$(A)] 13"
	if got := fmt.Sprint(l.Env(), l.Args(), l.Env()[1].Line); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
