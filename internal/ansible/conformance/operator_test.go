package conformance

import (
	"cmp"
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/operator/runner"
	"github.com/reeve/reeve/internal/record"
)

// TestInOperator runs the cases as an operator runs a watch: with its variables, its record and its
// working directory, which does not exist at first.
func TestInOperator(t *testing.T) {
	// No case needs a cluster, so this one has nothing in it.
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	cluster, err := kube.NewCluster(t.Context(), &rest.Config{Host: server.URL}, kube.Options{})
	if err != nil {
		t.Fatal(err)
	}
	object, err := kube.ParseObject([]byte(`{"metadata": {"name": "one", "namespace": "demo", "uid": "1"}}`))
	if err != nil {
		t.Fatal(err)
	}
	asWatch := func(ctx context.Context, t *testing.T, c *recordedCase, root string, extra *value.Dict) *play.Result {
		if c.Differs != "" || c.PlaybookOnly != "" {
			t.Skip(cmp.Or(c.Differs, c.PlaybookOnly))
		}
		watch := c.loadWatch(t, root)
		defer watch.Clean(object.Namespace, object.Name)
		ref := (&kube.Resource{Kind: watch.Kind}).Ref(object.Namespace, object.Name)
		session := cluster.Session(kube.SessionOptions{
			Owner: cluster.NewOwner(ref, object.UID, nil), Policy: watch.Policy,
		})
		ctx = module.WithRun(ctx, &module.Run{Record: record.Start(record.Run{})})
		return watch.Run(ctx, runner.Request{Session: session, Object: object,
			Play: play.Options{ExtraVars: extra}}).Result
	}
	runFiles(t, asWatch, append(casesIn(t, "testdata"), casesIn(t, "testdata/rules")...)...)
}

// aboutThePlay matches tasks that look at the play, or at what lies beside the playbook.
var aboutThePlay = regexp.MustCompile(`playbook_dir|ansible_facts|roles/|ansible_play_name`)

// loadWatch makes a watch of the case's role, or of its playbook if the case needs that.
func (c *recordedCase) loadWatch(t *testing.T, root string) *runner.Watch {
	target := "role: main"
	if aboutThePlay.MatchString(c.Tasks) {
		target = "playbook: playbook.yml"
	}
	for name, text := range c.Files {
		if !strings.HasPrefix(name, "roles/") || aboutThePlay.MatchString(text) {
			target = "playbook: playbook.yml"
		}
	}
	file := filepath.Join(t.TempDir(), "watches.yaml")
	watches := "- {group: example.com, version: v1, kind: Case, " + target + "}"
	if err := os.WriteFile(file, []byte(watches), 0o644); err != nil {
		t.Fatal(err)
	}
	t.Setenv("TMPDIR", filepath.Dir(file))
	t.Setenv("REEVE_PYTHON", "none")
	program, err := runner.Load(root, file)
	if err != nil {
		t.Fatal(err)
	}
	return program.Watches[0]
}
