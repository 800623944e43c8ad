package k8s_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/reeve/reeve/internal/ansible/engine"
	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m, "--stubs", "testdata/stubs.yaml") }

// TestPlaybooks runs each playbook of testdata in a namespace of its own. They end in assertions.
func TestPlaybooks(t *testing.T) {
	playbooks, err := filepath.Glob("testdata/*.yml")
	if err != nil || len(playbooks) == 0 {
		t.Fatalf("no playbooks: %v", err)
	}
	for _, playbook := range playbooks {
		t.Run(filepath.Base(playbook), func(t *testing.T) {
			t.Parallel()
			access := testenv.Cluster(t)
			ctx := inSession(t.Context(), connect(t, access.Config, kube.Options{}).Session(kube.SessionOptions{}))
			vars := value.DictOf("ns", access.Namespace(t), "scratch", t.TempDir())
			mustPass(t, engine.New(play.Settings{}).Playbook(playbook).Run(ctx, play.Options{ExtraVars: vars}))
		})
	}
}

func TestTextForANumberIsExplained(t *testing.T) {
	access := testenv.Cluster(t)
	ctx := inSession(t.Context(), connect(t, access.Config, kube.Options{}).Session(kube.SessionOptions{}))
	mustPass(t, role(t, `
- k8s: {namespace: "{{ ns }}", kind: Service, name: a, definition: {spec: {ports: [{port: "{{ 80 | int }}"}]}}}
  register: refused
  ignore_errors: true
- assert: {that: "refused.status == 400 and 'write the number unquoted' in refused.msg"}
`).Run(ctx, withVars("ns", access.Namespace(t))))
}

func connect(t testing.TB, config *rest.Config, options kube.Options) *kube.Cluster {
	t.Helper()
	cluster, err := kube.NewCluster(t.Context(), config, options)
	if err != nil {
		t.Fatal(err)
	}
	return cluster
}

func inSession(ctx context.Context, session *kube.Session) context.Context {
	return module.WithRun(ctx, &module.Run{Cluster: session})
}

// role returns the plan of a role that has these tasks.
func role(t testing.TB, tasks string) *play.Plan {
	t.Helper()
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, "tasks"), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "tasks", "main.yml"), []byte(tasks), 0o644); err != nil {
		t.Fatal(err)
	}
	return engine.New(play.Settings{Root: dir}).Role(dir)
}

func withVars(pairs ...value.Value) play.Options {
	return play.Options{ExtraVars: value.DictOf(pairs...), GatherFacts: new(false)}
}

func mustPass(t testing.TB, result *play.Result) *play.Result {
	t.Helper()
	if result.Failed() {
		t.Fatalf("%v: %v", result.Failures[0], result.Failures[0].Err)
	}
	return result
}
