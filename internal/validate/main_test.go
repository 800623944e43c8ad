package validate_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/reeve/reeve/internal/crd/admission"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// answer is a verdict from reeve, from a server or from the corpus.
type answer struct {
	Accepted bool
	Causes   []cause
	Warnings []string
	Stored   map[string]any
}

type cause struct{ Field, Reason, Message string }

// tidy removes what may differ between equal answers.
func (a answer) tidy() answer {
	a.Causes = append([]cause(nil), a.Causes...)
	for i := range a.Causes {
		a.Causes[i].Message, _, _ = strings.Cut(a.Causes[i].Message, "; did you mean")
	}
	slices.SortFunc(a.Causes, func(x, y cause) int { return strings.Compare(x.Field+x.Reason+x.Message, y.Field+y.Reason+y.Message) })
	a.Causes = slices.Compact(a.Causes)
	a.Warnings = slices.Sorted(slices.Values(a.Warnings))
	return a
}

// reeveValidate runs the real binary.
func reeveValidate(t *testing.T, args ...string) []answer {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command(testenv.Reeve(t), append([]string{"validate", "-o", "json"}, args...)...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil && cmd.ProcessState.ExitCode() != 1 {
		t.Fatalf("%v\n%s%s", err, out, &stderr)
	}
	var report struct{ Results []answer }
	must(t, json.Unmarshal(out, &report))
	for i, result := range report.Results {
		report.Results[i] = result.tidy()
	}
	return report.Results
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "objects.yaml")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func writeObjects(t *testing.T, objects ...map[string]any) string {
	t.Helper()
	var text strings.Builder
	must(t, manifest.Write(&text, objects...))
	return writeFile(t, text.String())
}

// server is one client of the embedded API server, for one request at a time.
type server struct {
	dynamic.Interface
	warnings []string
}

func (s *server) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	s.warnings = append(s.warnings, text)
}

func connect(t *testing.T) *server {
	t.Helper()
	s, config := &server{}, rest.CopyConfig(testenv.Cluster(t).Config)
	config.WarningHandlerWithContext = s
	var err error
	s.Interface, err = dynamic.NewForConfig(config)
	must(t, err)
	return s
}

// install creates a CRD, and returns its resource in a version once that is served.
func (s *server) install(t *testing.T, crd manifest.Object, version string) dynamic.NamespaceableResourceInterface {
	t.Helper()
	crds := s.Resource(schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"})
	if _, err := crds.Create(t.Context(), &unstructured.Unstructured{Object: crd.Content}, metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
		must(t, err)
	}
	resource := s.Resource(schema.GroupVersionResource{Group: crd.Text("spec", "group"), Version: version, Resource: crd.Text("spec", "names", "plural")})
	testenv.Eventually(t, func() error {
		_, err := resource.List(t.Context(), metav1.ListOptions{})
		return err
	})
	return resource
}

// ask returns the server's answer to a write.
func (s *server) ask(t *testing.T, write func() (*unstructured.Unstructured, error)) answer {
	t.Helper()
	s.warnings = nil
	stored, err := write()
	a := answer{Accepted: err == nil, Warnings: s.warnings}
	status, refused := errors.AsType[*apierrors.StatusError](err)
	switch {
	case err == nil:
		manifest.DropServerFields(stored.Object)
		encoded, err := json.Marshal(stored.Object)
		must(t, errors.Join(err, json.Unmarshal(encoded, &a.Stored)))
	case refused && apierrors.IsInvalid(err):
		for _, c := range status.ErrStatus.Details.Causes {
			a.Causes = append(a.Causes, cause{c.Field, cmp.Or(string(c.Type), "Invalid"), c.Message})
		}
	case apierrors.IsForbidden(err):
		a.Causes = []cause{{"", "Forbidden", err.Error()}}
	case apierrors.IsBadRequest(err):
		a.Causes = []cause{{admission.FieldOfDecodeError(err.Error()), admission.ReasonBadRequest, err.Error()}}
	default:
		t.Fatal(err)
	}
	return a.tidy()
}

var dryRun = []string{metav1.DryRunAll}
