package page_test

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/reeve/reeve/internal/inspect/history"
	"github.com/reeve/reeve/internal/inspect/page"
	"github.com/reeve/reeve/internal/record"
	"github.com/reeve/reeve/internal/testenv"
)

var screenshots = flag.String("screenshots", "", "write inspect.png and inspect-dark.png to this folder")

// dev runs `reeve dev` on the shop, and returns the URL that it prints and a way to run reeve on its cluster.
func dev(t *testing.T) (url string, reeve func(args ...string) string) {
	dir := t.TempDir()
	command := func(args ...string) *exec.Cmd {
		cmd := exec.Command(testenv.Reeve(t), args...)
		cmd.Env = append(os.Environ(), "TMPDIR="+dir, "KUBECONFIG=")
		return cmd
	}
	log, err := os.Create(filepath.Join(dir, "dev.log"))
	if err != nil {
		t.Fatal(err)
	}
	cmd := command("dev", "testdata/shop")
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Signal(os.Interrupt)
		_ = cmd.Wait()
		_ = log.Close()
	})
	testenv.Eventually(t, func() error {
		text, _ := os.ReadFile(log.Name())
		url = regexp.MustCompile(`http://127\.0\.0\.1:\d+/\?token=\w+`).FindString(string(text))
		if url == "" {
			return fmt.Errorf("dev has printed no URL:\n%s", text)
		}
		return nil
	})
	return url, func(args ...string) string {
		t.Helper()
		output, err := command(args...).Output()
		if err != nil {
			t.Fatalf("reeve %s: %v", args, err)
		}
		return string(output)
	}
}

func TestThePageFollowsAnOperator(t *testing.T) {
	testenv.Program(t, "chromium")
	url, reeve := dev(t)
	p := open(t, url)
	p.shows("#states", "1failing", "1paused", "3ready")

	p.click("#resources .row", "garden")
	p.shows("#task", "Check the currency", "exited with 3", "no rates for this currency", "currency", "XYZ", "spec", "grep -qE")

	p.click("#resources .row", "books")
	p.shows("#resource", "default/books", "Deployment", "Service")
	reeve("kubectl", "patch", "configmap", "books", "-p", `{"data": {"currency": "GBP"}}`)
	p.shows("#runs", "ConfigMap default/books changed in data.currency, by kubectl-patch")
	reeve("kubectl", "patch", "shop", "books", "--type=merge", "-p", `{"spec": {"version": "1.28", "replicas": 4}}`)
	p.shows("#runs .card", "succeeded", "spec.replicas, spec.version")
	p.shows("#task", "Run the storefront", "-  replicas: 2", "+  replicas: 4", "template: deployment.yaml.j2")
	if *screenshots != "" {
		p.screenshot(filepath.Join(*screenshots, "inspect.png"))
		p.click("#theme", "")
		p.click("#resources .row", "garden")
		p.shows("#task", "exited with 3")
		p.screenshot(filepath.Join(*screenshots, "inspect-dark.png"))
	}

	// The file needs no server, and has the generated password no more than the live page does.
	report := reeve("inspect", "shop/books", "-o", "html")
	password := reeve("kubectl", "get", "secret", "books-database", "-o", "go-template={{.data.password|base64decode}}")
	if len(password) < 10 || strings.Contains(report, password) {
		t.Errorf("the report has the password %q", password)
	}
	saved := open(t, save(t, report))
	saved.shows("#connection", "Saved at")
	saved.click("#runs .card", "first run")
	saved.click("#tasks .row", "Generate the password")
	saved.shows("#task", "created", "Secret default/books-database")
}

func save(t *testing.T, html string) (url string) {
	path := filepath.Join(t.TempDir(), "report.html")
	if err := os.WriteFile(path, []byte(html), 0o600); err != nil {
		t.Fatal(err)
	}
	return "file://" + path
}

const markup = `</script><img src="/x" onerror="document.title='run'"><!--`

// fleet is 10,000 resources, each with one run of 500 tasks, and markup in every text.
type fleet struct{}

func (fleet) Resources(context.Context) (resources []history.Resource, _ error) {
	for i := range 10_000 {
		ref := record.Ref{APIVersion: "v1", Kind: "Site", Namespace: markup, Name: fmt.Sprintf("site-%04d", i)}
		resources = append(resources, history.Resource{Resource: record.Resource{Ref: ref}, State: history.Ready})
	}
	return resources, nil
}

func (fleet) Runs(_ context.Context, query history.Query) (*history.Runs, error) {
	run := &record.Run{ID: query.Resource.Name, Outcome: record.Failed, Seconds: 500,
		Trigger: record.Trigger{Object: markup, Fields: []string{markup}, Manager: markup}}
	for i := range 500 {
		run.Tasks = append(run.Tasks, record.Task{Name: fmt.Sprintf("task %d.", i), Status: record.TaskOK,
			Place: record.Place{File: markup, Line: 1}, Offset: float64(i), Seconds: 1, Output: markup})
	}
	run.Tasks[200].Status, run.Tasks[200].Changes = record.TaskChanged, []record.Change{{Change: markup, Diff: "+" + markup}}
	run.Tasks[400].Status, run.Tasks[400].Failure = record.TaskFailed, &record.Failure{Message: markup, Stderr: markup,
		Variables: []record.Variable{{Name: markup, Value: markup, Source: markup}}}
	return &history.Runs{
		Resource: history.Resource{Resource: record.Resource{Ref: query.Resource}, State: history.Failing, Why: markup},
		Runs:     []history.Run{{Run: run}},
		Excerpts: map[string]string{markup + ":1": markup},
	}, nil
}

func serveFleet(t *testing.T) string {
	url, stop, err := page.Serve(fleet{}, record.Ref{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stop)
	return url
}

func TestALargeFleetByKeyboard(t *testing.T) {
	p := open(t, serveFleet(t))
	p.shows("#states", "10,000")
	p.shows("#task", "task 400.", markup)
	p.shows("#tasks [aria-selected=true]", "task 400.")

	p.press("/site-98" + kb.Enter)
	p.shows("h1", "site-9800")
	p.press(kb.End + kb.ArrowUp)
	p.shows("#summary", "Run site-9898")
	p.press("c")
	p.shows("#task", "task 200.", "+"+markup)
	if rows := evaluate[int](p, `document.querySelectorAll("#tasks .row").length`); rows != 1 {
		t.Errorf("%d tasks are listed as changed", rows)
	}
	p.press("a")
	for evaluate[string](p, "document.activeElement.id") != "tasks" {
		p.press(kb.Tab)
	}
	p.press(kb.End)
	p.shows("#tasks [aria-selected=true]", "task 499.")

	if elements := evaluate[int](p, `document.querySelectorAll("*").length`); elements > 1000 {
		t.Errorf("the page has %d elements, so it draws rows that are out of view", elements)
	}
	if evaluate[int](p, "document.images.length") > 0 {
		t.Error("a value became markup")
	}
}

func TestMarkupInASavedPageStaysText(t *testing.T) {
	resources, _ := fleet{}.Resources(t.Context())
	var html strings.Builder
	if err := page.Write(t.Context(), &html, fleet{}, resources[:2], ""); err != nil {
		t.Fatal(err)
	}
	p := open(t, save(t, html.String()))
	p.shows("#task", "task 400.", markup)
	light := evaluate[string](p, "getComputedStyle(document.body).backgroundColor")
	p.click("#theme", "")
	if evaluate[string](p, "getComputedStyle(document.body).backgroundColor") == light {
		t.Error("the other theme looks the same")
	}
	if evaluate[int](p, "document.images.length") > 0 {
		t.Error("a value became markup")
	}
}

func TestThePageNeedsItsTokenAndItsHost(t *testing.T) {
	url := serveFleet(t)
	base, query, _ := strings.Cut(url, "/?")
	for _, c := range []struct {
		path, host string
		want       int
	}{
		{"/?" + query, "", http.StatusOK},
		{history.ResourcesPath + "?" + query, "", http.StatusOK},
		{"/", "", http.StatusForbidden},
		{"/?token=wrong", "", http.StatusForbidden},
		{history.ResourcesPath, "", http.StatusForbidden},
		{"/?" + query, "example.com", http.StatusForbidden},
	} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, base+c.path, nil)
		if err != nil {
			t.Fatal(err)
		}
		request.Host = c.host
		request.Header.Set(history.Header, "1")
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		_ = response.Body.Close()
		if response.StatusCode != c.want {
			t.Errorf("%+v: got %d", c, response.StatusCode)
		}
	}
}
