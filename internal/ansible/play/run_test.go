package play

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
)

// rolePlan writes a role, whose files are given as alternating paths and texts.
func rolePlan(t *testing.T, plugins Plugins, files ...string) (plan *Plan, dir string) {
	t.Helper()
	root := t.TempDir()
	dir = filepath.Join(root, "roles", "main")
	for pair := range slices.Chunk(files, 2) {
		path := filepath.Join(dir, pair[0])
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(pair[1]), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return NewEngine(Settings{Root: root, Gathering: "explicit"}, plugins).Role(dir), dir
}

func moduleOf(name string, outside bool, run func() error) Plugins {
	return Plugins{Modules: []*module.Module{{Name: name, Outside: outside, Run: func(context.Context, *module.Call) (*value.Dict, error) {
		return nil, run()
	}}}}
}

func wantFact(t *testing.T, result *Result, name, want string) {
	t.Helper()
	if got := value.Str(result.Facts.Dig(name)); got != want || result.Failed() {
		t.Errorf("%s is %q, want %q; failures: %v", name, got, want, result.Failures)
	}
}

func TestAFrozenEngineReadsNoFileTwice(t *testing.T) {
	plan, dir := rolePlan(t, Plugins{},
		"tasks/main.yml", "- include_vars: v.yml\n- include_tasks: t.yml\n",
		"tasks/t.yml", "- set_fact: {a: \"{{ lookup('template', 'a.j2') }}\"}\n",
		"vars/v.yml", "v: \"{{ n }}\"\n",
		"templates/a.j2", "{% include 'b.j2' %}",
		"templates/b.j2", "v{{ v }}")
	plan.engine.Freeze()
	run := func(n int64) {
		wantFact(t, plan.Run(t.Context(), Options{ExtraVars: value.DictOf("n", n)}), "a", "v"+value.Str(n))
	}
	run(0)
	if err := os.RemoveAll(dir); err != nil {
		t.Fatal(err)
	}
	var runs sync.WaitGroup
	for n := range int64(8) {
		runs.Go(func() { run(n) })
	}
	runs.Wait()
}

func TestResourceTextIsNeverEvaluated(t *testing.T) {
	const text = "{{ 6 * 7 }}"
	for _, task := range []string{
		`- set_fact: {a: "{{ note }}"}`,
		`- set_fact: {a: "{{ item }}"}` + "\n  loop: [\"{{ note }}\"]",
		`- set_fact: {a: "{{ vars.note }}"}`,
		`- set_fact: {a: "{{ hostvars.localhost.note }}"}`,
		`- set_fact: {a: "{{ lookup('vars', 'note') }}"}`,
		`- set_fact: {a: "{{ lookup('template', 'a.j2', template_vars={'v': note}) }}"}`,
		`- set_fact: a={{ note }}`,
		"- {debug: {msg: \"{{ note }}\"}, register: r}\n- set_fact: {a: \"{{ r.msg }}\"}",
	} {
		plan, _ := rolePlan(t, Plugins{}, "tasks/main.yml", task+"\n- set_fact: {b: \"{{ a }}\"}\n", "templates/a.j2", "{{ v }}")
		wantFact(t, plan.Run(t.Context(), Options{ExtraVars: value.DictOf("note", value.FromField(text, "spec.note"))}), "b", text)
	}
}

func TestFailureKeepsItsError(t *testing.T) {
	cause := errors.New("refused")
	plan, dir := rolePlan(t, moduleOf("x.y.refuse", false, func() error { return cause }),
		"tasks/main.yml", "- debug: {}\n- {name: Try, refuse: {}, loop: [a, b], no_log: \"{{ item == 'b' }}\"}\n")
	result := plan.Run(t.Context(), Options{})
	if len(result.Failures) != 2 || result.Recap != (Recap{OK: 1, Failed: 1}) {
		t.Fatalf("got %+v", result)
	}
	want := filepath.Join(dir, "tasks/main.yml") + `:2:3: task "Try": item a: refused`
	if first := result.Failures[0]; first.Error() != want || !errors.Is(first, cause) {
		t.Errorf("got %q, want %q", first, want)
	}
	if second := result.Failures[1]; strings.Contains(second.Error(), "refused") || !errors.Is(second, cause) {
		t.Errorf("no_log must hide the text and keep the error: %q", second)
	}
}

func TestPanicFailsOneTask(t *testing.T) {
	plan, _ := rolePlan(t, moduleOf("x.y.crash", false, func() error { panic("bug") }),
		"tasks/main.yml", "- block: [crash: {}]\n  rescue: [set_fact: {a: \"{{ 'bug' in ansible_failed_result.msg }}\"}]\n")
	wantFact(t, plan.Run(t.Context(), Options{}), "a", "True")
}

func TestPanicLeavesOtherRunsAlone(t *testing.T) {
	entered, crashed := make(chan struct{}), make(chan struct{})
	plugins := moduleOf("x.y.crash", false, func() error { panic("bug") })
	plugins.Modules = append(plugins.Modules, moduleOf("x.y.wait", false, func() error {
		entered <- struct{}{}
		<-crashed
		return nil
	}).Modules...)
	plan, _ := rolePlan(t, plugins, "tasks/main.yml",
		"- {wait: {}, when: who == 'slow'}\n- {name: Crash, crash: {}, when: who == 'faulty'}\n- set_fact: {a: \"{{ who }}\"}\n")
	run := func(who string) *Result { return plan.Run(t.Context(), Options{ExtraVars: value.DictOf("who", who)}) }
	slow := make(chan *Result)
	go func() { slow <- run("slow") }()
	<-entered

	faulty := run("faulty")
	close(crashed)
	if len(faulty.Failures) != 1 || faulty.Facts.Dig("a") != nil ||
		!strings.Contains(faulty.Failures[0].Error(), `main.yml:2:3: task "Crash": internal error, please report it: bug`) {
		t.Errorf("the run that panicked has the failures %v", faulty.Failures)
	}
	wantFact(t, <-slow, "a", "slow")
	wantFact(t, run("later"), "a", "later")
}

func TestDryRunHoldsBackWhatActsOutside(t *testing.T) {
	plan, _ := rolePlan(t, moduleOf("x.y.act", true, func() error { return errors.New("it ran") }),
		"tasks/main.yml", "- {act: {}, register: r, until: r.rc == 0}\n- set_fact: {a: \"{{ r.skipped }}\"}\n")
	result := plan.Run(t.Context(), Options{DryRun: true})
	wantFact(t, result, "a", "True")
	if len(result.NotRun) != 1 || result.NotRun[0].Plugin != "x.y.act" {
		t.Errorf("not run: %v", result.NotRun)
	}
}

func TestCancellationEndsRetries(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	plan, _ := rolePlan(t, moduleOf("x.y.cancel", false, func() error { cancel(); return nil }),
		"tasks/main.yml", "- block: [{cancel: {}, until: false, delay: 3600, ignore_errors: true}]\n  rescue: [debug: {}]\n")
	if result := plan.Run(ctx, Options{}); !result.Failed() || !errors.Is(result.Failures[0], context.Canceled) {
		t.Errorf("got %+v", result)
	}
}

func TestFallbackVarsAndOverrides(t *testing.T) {
	plan, _ := rolePlan(t, Plugins{}, "defaults/main.yml", "own: default\n",
		"tasks/main.yml", "- set_fact: {a: \"{{ own }} {{ old }} {{ playbook_dir }} {{ hostvars.localhost.inventory_file }}\"}\n")
	options := Options{FallbackVars: value.DictOf("own", "x", "old", "fallback"), PlaybookDir: "/p", InventoryFile: "/i/hosts"}
	wantFact(t, plan.Run(t.Context(), options), "a", "default fallback /p /i/hosts")
}

func TestFallbackVarsReplaceOnlyPlaceholders(t *testing.T) {
	options := Options{FallbackVars: value.DictOf("meta", value.DictOf("name", "given", "namespace", "given"))}
	for _, c := range []struct{ file, text, want string }{
		{"defaults", "meta: {namespace: '{{ missing }}', name: own}", "given"},
		{"defaults", "meta: {name: own, colour: red}", "own"},
		{"defaults", "meta: {name: own}", "own"},
		{"vars", "meta: {name: own, namespace: own}", "own"},
	} {
		plan, _ := rolePlan(t, Plugins{}, c.file+"/main.yml", c.text, "tasks/main.yml", `- set_fact: {a: "{{ meta.name }}"}`)
		wantFact(t, plan.Run(t.Context(), options), "a", c.want)
	}
}

func TestRolesInFoldersOfACollection(t *testing.T) {
	const roles = "../../collections/ansible_collections/acme/site/roles/"
	_, dir := rolePlan(t, Plugins{},
		"../../site.yml", "- {hosts: localhost, gather_facts: false, roles: [acme.site.v1.web.nginx]}",
		roles+"v1/web/nginx/tasks/main.yml", "- include_role: {name: v1.common}",
		roles+"v1/common/tasks/main.yml", "- set_fact: {a: found}")
	plan := NewEngine(Settings{}, Plugins{}).Playbook(filepath.Join(dir, "../../site.yml"))
	wantFact(t, plan.Run(t.Context(), Options{}), "a", "found")
}

func TestFaults(t *testing.T) {
	plan, _ := rolePlan(t, Plugins{},
		"tasks/main.yml", "- include_tasks: a.yml\n- include_tasks: gone.yml\n- include_tasks: \"{{ computed }}\"\n- import_tasks: \"{{ computed }}\"\n",
		"tasks/a.yml", "- debgu: {}\n- debug: {msg: \"{{ 1 + }}\"}\n- include_tasks: a.yml\n",
		"tasks/dead.yml", "[")
	faults := plan.Faults()
	for i, want := range []string{"a.yml:1:3: couldn't resolve module 'debgu'", "a.yml:2:", "main.yml:2:3: Could not find or access 'gone.yml'"} {
		if len(faults) != 3 || !strings.Contains(faults[i].Error(), want) {
			t.Fatalf("fault %d must hold %q: %q", i, want, faults)
		}
	}
}

func FuzzPlaybook(f *testing.F) {
	f.Add("- hosts: all\n  vars: {a: 1}\n  tasks:\n    - set_fact: b={{ a }} c='d e'\n      loop: [1]\n    - block: [fail: ]\n      rescue: [meta: end_play]\n")
	f.Add("- import_playbook: x\n- hosts: localhost\n  roles: [{role: r}]\n  module_defaults: {debug: {}}\n  handlers: [action: {module: debug}]\n")
	engine := NewEngine(Settings{Root: f.TempDir()})
	f.Fuzz(func(_ *testing.T, text string) {
		// Only parsed: a made-up playbook could name any file.
		_, _ = engine.parsePlaybook("site.yml", []byte(text))
	})
}

func TestPathsInTheImageAreFoundBelowTheRoot(t *testing.T) {
	plan, _ := rolePlan(t, Plugins{},
		"tasks/main.yml", "- include_vars: /opt/ansible/roles/main/vars/v.yml\n- include_tasks: /opt/ansible/roles/main/tasks/t.yml\n",
		"tasks/t.yml", "- set_fact: {a: \"{{ lookup('template', '/opt/ansible/roles/main/templates/a.j2') }}\"}\n",
		"vars/v.yml", "v: found\n",
		"templates/a.j2", "{{ v }}")
	wantFact(t, plan.Run(t.Context(), Options{}), "a", "found")
}

func TestAWarningIsGivenOnce(t *testing.T) {
	warn := &module.Module{Name: "warn", Run: func(_ context.Context, call *module.Call) (*value.Dict, error) {
		call.Task.Warn("careful")
		return value.DictOf("warnings", value.Strings([]string{"careful", "slowly"})), nil
	}}
	plan, _ := rolePlan(t, Plugins{Modules: []*module.Module{warn}}, "tasks/main.yml", "- {warn: {}, loop: [1, 2]}\n")
	_, run := recorded(t, plan, Options{})
	warnings := run.Tasks[0].Warnings
	if !slices.Equal(warnings, []string{"careful", "slowly"}) {
		t.Errorf("got %q", warnings)
	}
}

func TestResourceTextCannotChooseAModule(t *testing.T) {
	plan, _ := rolePlan(t, Plugins{}, "tasks/main.yml", "- action: \"{{ chosen }}\"\n")
	result := plan.Run(t.Context(), Options{ExtraVars: value.DictOf("chosen", value.FromField("debug", "spec.chosen"))})
	if !result.Failed() || !strings.Contains(result.Failures[0].Msg, "cannot choose a module") {
		t.Errorf("got the failures %v", result.Failures)
	}
}

func TestBareIncludeHandsItsKeywordsDown(t *testing.T) {
	plan, _ := rolePlan(t, Plugins{}, "tasks/main.yml", "- {include: more.yml, ignore_errors: true, vars: {n: 1}}\n",
		"tasks/more.yml", "- fail:\n- set_fact: {a: \"{{ n }}\"}\n")
	wantFact(t, plan.Run(t.Context(), Options{}), "a", "1")
}

func TestBareIncludeTakesVariablesOnItsLine(t *testing.T) {
	plan, _ := rolePlan(t, Plugins{}, "tasks/main.yml", "- include: more.yml n={{ item }}\n  loop: [1, 2]\n  vars: {gap: '-'}\n",
		"tasks/more.yml", "- set_fact: {a: \"{{ a | default('') }}{{ gap }}{{ n }}\"}\n")
	wantFact(t, plan.Run(t.Context(), Options{}), "a", "-1-2")
}

func TestAnOperatorsRunGoesOnButFailsAfterClearedErrors(t *testing.T) {
	plan, _ := rolePlan(t, Plugins{}, "tasks/main.yml",
		"- {block: [fail: {msg: early}], always: [meta: clear_host_errors]}\n- set_fact: {reached: true}\n")
	result := plan.Run(module.WithRun(t.Context(), &module.Run{CanRequeue: true}), Options{})
	if len(result.Failures) != 1 || result.Failures[0].Msg != "early" || result.Facts.Dig("reached") != true {
		t.Errorf("the failures are %v, and the facts %s", result.Failures, value.Repr(result.Facts))
	}
}
