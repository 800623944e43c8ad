package watches_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reeve/reeve/internal/watches"
)

// load reads text in an operator that has the given roles and a playbook.
func load(t *testing.T, text string, roles ...string) (file *watches.File, root string, err error) {
	t.Helper()
	root = t.TempDir()
	for _, role := range append(roles, "roles/app", "playbooks") {
		if err := os.MkdirAll(filepath.Join(root, role), 0o750); err != nil {
			t.Fatal(err)
		}
	}
	for name, text := range map[string]string{"watches.yaml": text, "site.yml": "", "playbooks/site.yml": "", "playbooks/inner.yml": ""} {
		if err := os.WriteFile(filepath.Join(root, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	settings, err := watches.Settings(root)
	if err != nil {
		t.Fatal(err)
	}
	file, err = watches.Load(filepath.Join(root, "watches.yaml"), settings)
	return file, root, err
}

func TestAsPeopleSaveIt(t *testing.T) {
	t.Setenv("PERIOD", "90s")
	const clean = "- version: v1\n  KIND: App\n  role: app\n  reconcilePeriod: ${PERIOD}\n  manageStatus: no\n  vars:\n    a: $NOPE\n"
	for name, text := range map[string]string{
		"clean":           clean,
		"CRLF and BOM":    "\ufeff" + strings.ReplaceAll("---\n"+clean+"---\n", "\n", "\r\n"),
		"empty documents": "# comment\n---\n---\n" + clean + "---\n# the end\n---\n",
		"JSON":            `[{"version": "v1", "kind": "App", "role": "app", "reconcilePeriod": "90s", "manageStatus": false, "vars": {"a": "$NOPE"}}]`,
	} {
		file, _, err := load(t, text)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		w := file.Watches[0]
		if w.Kind != "App" || w.ReconcilePeriod != 90*time.Second || w.ManageStatus || !w.MarkUnsafe || w.Vars.Dig("a") != "${NOPE}" || file.Unknown != nil {
			t.Errorf("%s: got %+v", name, w)
		}
	}
}

func TestRolePaths(t *testing.T) {
	t.Setenv("ANSIBLE_ROLES_PATH", "extra")
	t.Setenv("ANSIBLE_COLLECTIONS_PATH", "/opt/ansible/galaxy")
	dirs := []string{"extra/first", "extra/roles/second", "roles/first", "roles/second", "plain", "galaxy/ansible_collections/a/b/roles/c"}
	for role, want := range map[string]string{
		"app": "roles/app", "roles/app": "roles/app", "/opt/ansible/roles/app": "roles/app", "plain": "plain",
		"first": "extra/first", "second": "extra/roles/second", "a.b.c": "galaxy/ansible_collections/a/b/roles/c",
	} {
		file, root, err := load(t, "- {version: v1, kind: App, role: "+role+"}", dirs...)
		if err != nil || file.Watches[0].Role != filepath.Join(root, want) {
			t.Errorf("%s: got %+v, %v; want %s", role, file.Watches, err, want)
		}
	}
}

func TestTheEnvironmentBeatsTheDeploymentWhichBeatsAnsibleCfg(t *testing.T) {
	t.Chdir(t.TempDir())
	err := errors.Join(os.Mkdir("deploy", 0o750),
		os.WriteFile("deploy/operator.yaml", []byte("env:\n- name: ANSIBLE_HASH_BEHAVIOUR\n  value: merge\n"), 0o600),
		os.WriteFile("ansible.cfg", []byte("[defaults]\nhash_behaviour = replace\n"), 0o600))
	if err != nil {
		t.Fatal(err)
	}
	for environment, want := range map[string]bool{"": true, "replace": false} {
		t.Setenv("ANSIBLE_HASH_BEHAVIOUR", environment)
		if settings, err := watches.Settings("."); err != nil || settings.HashMerge != want {
			t.Errorf("with %q: merging is %v, %v", environment, settings.HashMerge, err)
		}
	}
}

func TestPluginPathsOfTheImage(t *testing.T) {
	t.Setenv("ANSIBLE_FILTER_PLUGINS", "/opt/ansible/plugins/filter")
	root := t.TempDir()
	settings, err := watches.Settings(root)
	if got := settings.PluginPaths["filter_plugins"]; err != nil || !slices.Contains(got, filepath.Join(root, "plugins/filter")) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestPlaybookPaths(t *testing.T) {
	for name, want := range map[string]string{
		"site.yml": "site.yml", "/opt/ansible/playbooks/site.yml": "playbooks/site.yml",
		"inner.yml": "playbooks/inner.yml", "/opt/ansible/inner.yml": "playbooks/inner.yml",
	} {
		file, root, err := load(t, "- {version: v1, kind: App, playbook: "+name+"}")
		if err != nil || file.Watches[0].Playbook != filepath.Join(root, want) {
			t.Errorf("%s: got %+v, %v; want %s", name, file, err, want)
		}
	}
}

func TestPlaybookWinsAndAFinalizerInherits(t *testing.T) {
	file, root, err := load(t, "- {version: v1, kind: App, role: app, playbook: site.yml, finalizer: {name: a/b, vars: {c: d}}, reconcilPeriod: 1s}")
	if err != nil {
		t.Fatal(err)
	}
	if w, want := file.Watches[0], filepath.Join(root, "site.yml"); w.Role != "" || w.Playbook != want || w.Finalizer.Playbook != want {
		t.Errorf("got %+v with %+v", w, w.Finalizer)
	}
	if len(file.Unknown) != 1 || !strings.Contains(file.Unknown[0].Error(), `did you mean "reconcilePeriod"`) {
		t.Errorf("unknown keys: %v", file.Unknown)
	}
}

func TestFaults(t *testing.T) {
	const app = "- version: v1\n  kind: App\n  role: app\n"
	for text, want := range map[string]string{
		"- [":                                "watches.yaml:",
		"kind: App":                          ":1:1: the file must be a list",
		"- app":                              ":1:3: a watch must be a mapping",
		"- {version: v1, role: app}":         "kind must not be empty",
		"- {version: v1, kind: App}":         "must specify Role or Playbook",
		"- {version: v1, kind: A, role: ap}": `role: ap was not found`,
		app + "  playbook: none.yml":         ":4:13: playbook: none.yml was not found",
		app + app:                            ":4:3: duplicate GVK",
		app + "  reconcilePeriod: 1d":        ":4:20: reconcilePeriod: invalid duration",
		app + "  reconcilePeriod: 0":         ":4:20: reconcilePeriod: invalid duration",
		app + "  prune: maybe":               ":4:10: prune must be true or false",
		app + "  finalizer: {role: app}":     "finalizer must have name",
		app + "  finalizer: {name: a/b}":     "must specify Role or Playbook",
		app + "  immutable: ['spec.a[*].b']": "name the whole list",
		app + "  selector: {matchExpressions: [{key: a, operator: Is}]}": "not a valid label selector operator",
	} {
		if _, _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzParseField(f *testing.F) {
	f.Add("spec.ports[0].name")
	f.Add("metadata.labels[a.io/b]")
	f.Fuzz(func(t *testing.T, text string) {
		field, err := watches.ParseField(text)
		if err != nil {
			return
		}
		var object any = "found"
		for i := len(field.Steps()) - 1; i >= 0; i-- {
			object = map[string]any{field.Steps()[i]: object}
		}
		if got := field.In(object.(map[string]any)); got != "found" {
			t.Errorf("%q leads to %v", text, got)
		}
	})
}
