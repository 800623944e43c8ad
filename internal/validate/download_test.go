package validate_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/reeve/reeve/internal/fetch"
	"github.com/reeve/reeve/internal/testenv"
)

func TestDownloadsOnlyWhatIsAskedFor(t *testing.T) {
	crd, err := os.ReadFile(gizmoFile)
	must(t, err)
	var requests atomic.Int32
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		switch r.URL.Path {
		case "/gizmos.yaml":
			fmt.Fprintf(w, "%s", crd)
		case "/base.yaml":
			fmt.Fprint(w, "{apiVersion: v1, kind: ConfigMap, metadata: {name: Remote}}")
		case "/example.com/note_v1.json":
			fmt.Fprint(w, `{"properties": {"text": {"type": "string"}}}`)
		case "/example.com/broken_v1.json":
			w.WriteHeader(http.StatusInternalServerError)
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	defer site.Close()
	dir, cache := t.TempDir(), t.TempDir()
	must(t, os.Mkdir(filepath.Join(dir, "overlay"), 0o700))
	for name, text := range map[string]string{
		"overlay/kustomization.yaml": "resources:\n- local.yaml\n- " + site.URL + "/base.yaml\n",
		"overlay/local.yaml":         "{apiVersion: v1, kind: ConfigMap, metadata: {name: local}}",
		"gizmo.yaml":                 "{apiVersion: property.example.com/v1, kind: Gizmo, metadata: {name: a}}",
		"note.yaml":                  "{apiVersion: example.com/v1, kind: Note, metadata: {name: a}, text: 1}",
		"absent.yaml":                "{apiVersion: example.com/v1, kind: Absent, metadata: {name: a}}",
		"broken.yaml":                "{apiVersion: example.com/v1, kind: Broken, metadata: {name: a}}",
	} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	pinned := "--crd=" + site.URL + "/gizmos.yaml#sha256=" + fetch.Digest(crd)
	catalog := "--schema-location=" + site.URL + "/{{.Group}}/{{.ResourceKind}}_{{.ResourceAPIVersion}}.json"
	for _, c := range []struct {
		args, want string
		requests   int32
	}{
		{"overlay", "overlay/kustomization.yaml:3: skipped (a remote base, which --remote-bases fetches", 0},
		{"overlay", "ConfigMap local: accepted", 0},
		{"overlay --remote-bases", "ConfigMap Remote: rejected", 1},
		{"gizmo.yaml " + pinned, "Gizmo a: accepted", 1},
		{"gizmo.yaml " + pinned, "Gizmo a: accepted", 0},
		{"note.yaml " + catalog, "Note a: rejected by a JSON Schema", 1},
		{"note.yaml " + catalog, "note.yaml:1: text: Invalid value: got number, want string", 0},
		{"absent.yaml --ignore-missing-schemas " + catalog, "skipped (no schema)", 1},
		{"broken.yaml --ignore-missing-schemas " + catalog, "the server answered 500", 1},
	} {
		requests.Store(0)
		cmd := exec.Command(testenv.Reeve(t), append([]string{"validate"}, strings.Fields(c.args)...)...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "XDG_CACHE_HOME="+cache, "HOME="+cache)
		out, _ := cmd.CombinedOutput()
		if !strings.Contains(string(out), c.want) || requests.Load() != c.requests {
			t.Errorf("%s: want %q after %d requests, got after %d:\n%s", c.args, c.want, c.requests, requests.Load(), out)
		}
	}
}
