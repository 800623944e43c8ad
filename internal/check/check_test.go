package check_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/reeve/reeve/internal/check"
	"github.com/reeve/reeve/internal/project"
)

// unpack writes an archive's files, changed by edit, and hides the machine's own Ansible.
func unpack(t *testing.T, archive *txtar.Archive, edit func(string) string) string {
	t.Helper()
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	t.Setenv("PATH", dir)
	t.Setenv("ANSIBLE_COLLECTIONS_PATH", filepath.Join(dir, "galaxy"))
	for _, file := range archive.Files {
		path := filepath.Join(dir, file.Name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(edit(string(file.Data))), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func checked(t *testing.T, dir string) *check.Report {
	t.Helper()
	p, err := project.Open(project.Location{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	report, err := check.Operator(p)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

var want = regexp.MustCompile(`# want (\w+ [\w-]+)(?: /(.*)/)?`)

// TestFindings checks each archive in testdata, also as Windows would save it. A line that
// must have a finding ends in `# want SEVERITY CODE /MESSAGE/`, and no other line may have one.
// The archive's comment lists the lines of [summary] after a line "--".
func TestFindings(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txtar")
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for name, edit := range map[string]func(string) string{
			"LF":   func(text string) string { return text },
			"CRLF": func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		} {
			t.Run(filepath.Base(path)+"/"+name, func(t *testing.T) {
				dir := unpack(t, archive, edit)
				report := checked(t, dir)
				compareFindings(t, archive, dir, report)
				if _, wanted, ok := strings.Cut(string(archive.Comment), "\n--\n"); ok {
					if diff := cmp.Diff(strings.Split(strings.TrimSpace(wanted), "\n"),
						summary(dir, report)); diff != "" {
						t.Errorf("summary (-want +got):\n%s", diff)
					}
				}
			})
		}
	}
}

func compareFindings(t *testing.T, archive *txtar.Archive, dir string, report *check.Report) {
	wanted := map[string]string{}
	for _, file := range archive.Files {
		for i, line := range strings.Split(string(file.Data), "\n") {
			if match := want.FindStringSubmatch(line); match != nil {
				wanted[fmt.Sprintf("%s:%d %s", filepath.Join(dir, file.Name), i+1, match[1])] = match[2]
			}
		}
	}
	for _, f := range report.Findings {
		key := fmt.Sprintf("%s:%d %s %s", f.File, f.Line, f.Severity, f.Code)
		if message, ok := wanted[key]; !ok || !regexp.MustCompile(message).MatchString(f.Message+"; "+f.Mend) {
			t.Errorf("unwanted: %s", f)
		}
		delete(wanted, key)
	}
	for key := range wanted {
		t.Errorf("missed: %s", key)
	}
}

func summary(dir string, report *check.Report) []string {
	lines := []string{fmt.Sprint("native ", report.Native)}
	for _, program := range report.Needs.Programs {
		lines = append(lines, "program "+program)
	}
	for _, collection := range report.Needs.Collections {
		lines = append(lines, "collection "+strings.TrimPrefix(collection, dir+"/"))
	}
	for _, a := range report.Access {
		lines = append(lines, fmt.Sprintf("%s %s: %s",
			a.APIVersion, strings.TrimSpace(a.Kind+" "+a.Subresource), strings.Join(a.Verbs, " ")))
	}
	slices.Sort(lines[1:])
	return slices.Compact(lines)
}

func TestExamplesAreClean(t *testing.T) {
	files, _ := filepath.Glob("../../examples/*/watches.yaml")
	if len(files) == 0 {
		t.Fatal("found no example")
	}
	for _, file := range files {
		if report := checked(t, filepath.Dir(file)); !report.Native || len(report.Findings) > 0 {
			t.Errorf("%s: native is %v, and the findings are %v", file, report.Native, report.Findings)
		}
	}
}

func TestALinkedFileIsOneFile(t *testing.T) {
	dir := unpack(t, txtar.Parse([]byte(`-- watches.yaml --
- {version: v1, kind: ConfigMap, playbook: playbooks/site.yml}
- {version: v1, kind: Secret, role: r}
-- playbooks/site.yml --
- {hosts: localhost, roles: [r]}
-- roles/r/tasks/main.yml --
- debgu:
`)), func(text string) string { return text })
	if err := os.Symlink("../roles", filepath.Join(dir, "playbooks", "roles")); err != nil {
		t.Fatal(err)
	}
	if got := checked(t, dir).Findings; len(got) != 1 || got[0].File != filepath.Join(dir, "roles/r/tasks/main.yml") {
		t.Errorf("got %v, want one finding in roles/r", got)
	}
}

func TestIncludedFilesKeepTheirOwnKinds(t *testing.T) {
	dir := unpack(t, txtar.Parse([]byte(`-- watches.yaml --
- {version: v1, kind: ConfigMap, role: r}
-- roles/r/tasks/main.yml --
- k8s: {template: all.j2}
-- roles/r/templates/all.j2 --
{% for name in ['a', 'b', 'c'] %}
---
{% include name ~ '.j2' %}
{% endfor %}
-- roles/r/templates/a.j2 --
apiVersion: apps/v1
kind: Deployment
metadata: {name: a}
-- roles/r/templates/b.j2 --
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Secret
-- roles/r/templates/c.j2 --
apiVersion: v1
kind: Service
`)), strings.TrimSpace)
	want := []string{"native true", "apps/v1 Deployment: get create patch", "v1 Secret: get create patch",
		"v1 Service: get create patch"}
	if diff := cmp.Diff(want, summary(dir, checked(t, dir))); diff != "" {
		t.Error(diff)
	}
}

// Each variable here is twice the one before, so following every path would never end.
func TestSharedValuesAreFollowedOnce(t *testing.T) {
	defaults := "v0: '{{ note }}'\nd0: {a: '{{ note }}'}\n"
	for i := range 200 {
		defaults += fmt.Sprintf("v%d: '{{ v%[2]d }} {{ v%[2]d | lower if x else v%[2]d }}'\n"+
			"d%[1]d: ['{{ d%[2]d }}', '{{ d%[2]d }}']\n", i+1, i)
	}
	dir := unpack(t, txtar.Parse([]byte(`-- watches.yaml --
- {version: v1, kind: ConfigMap, role: r}
-- roles/r/tasks/main.yml --
- shell: "echo {{ v200 }} {{ d200 }}"
- k8s: {definition: "kind: {{ v200 }}"}
- k8s: {definition: "{{ d200 }}"}
-- roles/r/defaults/main.yml --
`+defaults)), func(text string) string { return text })
	var got []string
	for _, f := range checked(t, dir).Findings {
		got = append(got, f.Code)
	}
	if diff := cmp.Diff([]string{"needs-program", "unquoted-shell", "unquoted-yaml"}, got); diff != "" {
		t.Error(diff)
	}
}
