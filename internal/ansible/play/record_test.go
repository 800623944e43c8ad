package play

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/record"
)

func recorded(t *testing.T, plan *Plan, options Options) (*Result, *record.Run) {
	run := &module.Run{Record: record.Start(record.Run{})}
	result := plan.Run(module.WithRun(t.Context(), run), options)
	return result, run.Record.End(record.Succeeded, "")
}

var errStopped = errors.New("stopped by the test")

// testPlugins act on their own run.
func testPlugins() Plugins {
	of := func(name string, outside bool, run func(context.Context) (*value.Dict, error)) *module.Module {
		call := func(ctx context.Context, _ *module.Call) (*value.Dict, error) { return run(ctx) }
		return &module.Module{Name: name, Outside: outside, AnyArgs: true, Run: call}
	}
	stopping := func(stop func(*module.Run, error)) func(context.Context) (*value.Dict, error) {
		return func(ctx context.Context) (*value.Dict, error) {
			stop(module.RunOf(ctx), errStopped)
			return nil, nil
		}
	}
	refuse := func(context.Context, *module.LookupCall) ([]value.Value, error) { return nil, errors.New("refused") }
	return Plugins{Lookups: []*module.Lookup{{Name: "refuse", Run: refuse}}, Modules: []*module.Module{
		of("stop", true, stopping((*module.Run).Stop)),
		of("abort", true, stopping((*module.Run).Abort)),
		of("drain", true, stopping((*module.Run).Drain)),
		of("finish", false, func(context.Context) (*value.Dict, error) { return nil, module.ErrEndRun }),
		of("alter", false, func(context.Context) (*value.Dict, error) { return value.DictOf("changed", true), nil }),
		of("hang", false, func(ctx context.Context) (*value.Dict, error) { return nil, module.Sleep(ctx, time.Hour) }),
		of("exit", false, func(context.Context) (*value.Dict, error) {
			return value.DictOf("rc", int64(3), "stderr", "disk full\n"), errors.New("non-zero return code")
		}),
	}}
}

func runRole(t *testing.T, tasks string, files ...string) (*Result, *record.Run) {
	plan, _ := rolePlan(t, testPlugins(), append([]string{"tasks/main.yml", tasks}, files...)...)
	return recorded(t, plan, Options{ExtraVars: value.DictOf("size", int64(2))})
}

func TestWhatGoesWrongIsADoubtHoweverItIsSwallowed(t *testing.T) {
	for tasks, doubtful := range map[string]bool{
		`[{exit: {}, ignore_errors: true}]`:                          true,
		`[{exit: {}, failed_when: false}]`:                           true,
		`[{exit: {}, failed_when: item == 2, loop: [1]}]`:            true,
		`[{block: [fail: {}], rescue: [debug: {}]}]`:                 true,
		`[{debug: {msg: "{{ query('refuse', errors='ignore') }}"}}]`: true,
		`[{debug: {}, when: "lookup('refuse', errors='warn')"}]`:     true,
		`[meta: end_role]`:        true,
		`[meta: end_play]`:        true,
		`[meta: end_host]`:        true,
		`[finish: {}, debug: {}]`: true,
		`[{debug: {}, loop: [1, 2], loop_control: {break_when: item == 1}}]`: true,
		`[debug: {}, finish: {}]`:                                               false,
		`[{debug: {}, failed_when: false, ignore_errors: true}]`:                false,
		`[{meta: end_play, when: false}, debug: {msg: "{{ x | default(1) }}"}]`: false,
	} {
		result, run := runRole(t, tasks)
		if result.Failed() || len(run.Doubts) > 0 != doubtful {
			t.Errorf("%s has the doubts %v and the failures %v", tasks, run.Doubts, result.Failures)
		}
	}
}

func namesOf(run *record.Run, keep func(record.Task) bool) (names []string) {
	for _, task := range run.Tasks {
		if keep(task) {
			names = append(names, task.Name)
		}
	}
	return names
}

func TestARunThatIsCutOffNeverSucceeds(t *testing.T) {
	const tasks = `
- block:
    - block:
        - {name: cut, %s: {}, failed_when: false, ignore_errors: true}
        - {name: next, debug: {}}
      rescue: [{name: rescue, debug: {}}]
      always:
        - block: [fail: {}]
          rescue: [{name: inner, debug: {}}]
  always: [{name: outer, debug: {}}]
- {name: after, debug: {}}
`
	for how, want := range map[string]string{"stop": "inner outer", "drain": "cut inner outer", "abort": ""} {
		result, run := runRole(t, fmt.Sprintf(tasks, how))
		passed := strings.Join(namesOf(run, func(task record.Task) bool { return task.Status == record.TaskOK }), " ")
		if passed != want || !result.Failed() || !errors.Is(result.Stopped, errStopped) || len(run.Doubts) == 0 {
			t.Errorf("after %s, %q passed, want %q; the result is %+v", how, passed, want, result)
		}
	}
}

func TestAStopInAnAlwaysSectionSparesTheRestOfIt(t *testing.T) {
	result, _ := runRole(t, "- {block: [debug: {}], always: [stop: {}, set_fact: {a: cleaned}]}\n- set_fact: {a: went on}")
	if got := result.Facts.Dig("a"); got != "cleaned" || !result.Failed() {
		t.Errorf("a is %v, and the failures are %v", got, result.Failures)
	}
}

func TestFailedWhenCannotUndoATimeout(t *testing.T) {
	if result, _ := runRole(t, "- {hang: {}, timeout: 0.01, failed_when: false}"); !result.Failed() {
		t.Error("a task that was ended by its timeout passed")
	}
}

func TestEndingARunLeavesItUnfinishedOnlyIfTasksRemain(t *testing.T) {
	const handlers = "- {name: handle, set_fact: {a: handled}}"
	for tasks, want := range map[string]string{
		`[{alter: {}, notify: handle}, finish: {}]`:                            "handled false",
		`[{block: [finish: {}], always: [set_fact: {a: cleaned}]}]`:            "cleaned false",
		`[{block: [finish: {}, fail: {}], always: [set_fact: {a: cleaned}]}]`:  "cleaned true",
		`[{block: [debug: {}], always: [finish: {}, set_fact: {a: went on}]}]`: "None true",
	} {
		result, _ := runRole(t, tasks, "handlers/main.yml", handlers)
		if got := fmt.Sprint(value.Str(result.Facts.Dig("a")), " ", result.Unfinished); got != want || result.Failed() {
			t.Errorf("%s gave %q and %v, want %q", tasks, got, result.Failures, want)
		}
	}
}

func TestTasksThatDependOnAChangeAreKnown(t *testing.T) {
	_, run := runRole(t, `
- {name: first, alter: {}, register: r, notify: handler}
- {name: attribute, debug: {}, when: r.changed}
- {name: test, debug: {}, when: true or r is changed, register: second}
- {name: chain, debug: {}, when: not second.failed}
- {block: [{name: block, debug: {}}], when: "r['changed']"}
- {name: include, include_tasks: more.yml, when: r.changed}
- set_fact: {restart: "{{ r.changed }}"}
- {name: fact, debug: {}, when: restart}
- {name: variable, debug: {}, when: needed}
- {name: loop, debug: {}, loop: "{{ [r] | selectattr('changed') | list }}"}
- {name: named, include_tasks: "{{ 'more.yml' if r.changed else 'none.yml' }}"}
- {name: argument, alter: {a: [{b: "{{ {'c': {'d': 1}} if r.changed else 2 }}"}]}}
- {name: indirect, alter: {a: "{{ needed }}"}}
- {name: template, alter: {a: "{{ lookup('template', 'outer.j2') }}"}}
- {name: prose, alter: {a: "{{ size }} changed {{ lookup('template', 'prose.j2') }}"}}
- {name: unrelated, debug: {msg: "{{ r.changed }}"}, when: size == 2 and not r.failed}
`, "tasks/more.yml", "- {name: included, debug: {}}", "handlers/main.yml", "- {name: handler, debug: {}}",
		"templates/outer.j2", "{% include 'inner.j2' %}", "templates/inner.j2", "{% if r.changed %}a{% endif %}",
		"templates/prose.j2", "# {{ size }} is not to be changed",
		"defaults/main.yml", `needed: "{{ r.changed }}"`)
	got := strings.Join(namesOf(run, func(task record.Task) bool { return task.OnChange }), " ")
	want := "attribute test chain block include included fact variable loop " +
		"named included argument indirect template handler"
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAFailureIsRecordedWithWhatItRead(t *testing.T) {
	result, run := runRole(t, `
- set_fact: {zone: north}
- exit: {line: "{{ size }} {{ zone }} {{ colour }} {{ missing | default(range(1) | list) }}"}
  retries: 1
  delay: 0
`, "defaults/main.yml", "\ncolour: \"{{ 'r' ~ 'ed' }}\"")
	text, err := json.Marshal(run.Tasks[1])
	for _, want := range []string{
		`"attempt":2,"attempts":2`, `"rc":3,"stderr":"disk full\n"`,
		`{"name":"size","value":"2","source":"extra vars"`,
		`{"name":"zone","value":"north","source":"set_fact","file":"roles/main/tasks/main.yml","line":2}`,
		`{"name":"colour","value":"red","source":"role default","file":"roles/main/defaults/main.yml","line":2}`,
		`{"name":"missing","value":"","source":"undefined","file":"","line":0}]`,
	} {
		if err != nil || !strings.Contains(string(text), want) {
			t.Errorf("%s lacks %s (%v)", text, want, err)
		}
	}
	if message := result.Failures[0].Error(); !strings.HasSuffix(message, "non-zero return code: disk full") {
		t.Errorf("the message is %q", message)
	}
}

func TestAnItemIsNamedWithoutItsData(t *testing.T) {
	_, run := runRole(t, `
- debug: {}
  loop: [web, 8, {kind: Secret, metadata: {name: db}, data: {a: b}}, {user: u, password: p}, [a, b], "a: b\nc: d"]
- {debug: {}, loop: [{user: u, password: p}], loop_control: {label: "{{ item.user }}"}}
`)
	var labels []string
	for _, item := range slices.Concat(run.Tasks[0].Items, run.Tasks[1].Items) {
		labels = append(labels, item.Label)
	}
	if want := []string{"web", "8", "Secret db", "#4", "#5", "#6", "u"}; !slices.Equal(labels, want) {
		t.Errorf("got %q, want %q", labels, want)
	}
}

func TestARunSeesFilesThatHaveChanged(t *testing.T) {
	plan, dir := rolePlan(t, Plugins{}, "vars/v.yml", "v: 1", "templates/a.j2", "t1", "tasks/main.yml", `
- include_vars: v.yml
- set_fact: {a: "{{ v }} {{ lookup('template', 'a.j2') }} {{ lookup('template', 'late.j2', errors='ignore') }}."}
`)
	write := func(name, text string, age time.Duration) {
		path, at := filepath.Join(dir, name), time.Now().Add(-age)
		if err := errors.Join(os.WriteFile(path, []byte(text), 0o600), os.Chtimes(path, at, at)); err != nil {
			t.Fatal(err)
		}
	}
	write("templates/a.j2", "t1", time.Hour)
	wantFact(t, plan.Run(t.Context(), Options{}), "a", "1 t1 .")
	write("vars/v.yml", "v: 2", 0)
	write("templates/a.j2", "t2", time.Minute)
	write("templates/late.j2", "late", 0)
	wantFact(t, plan.Run(t.Context(), Options{}), "a", "2 t2 late.")
}
