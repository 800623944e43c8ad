package core_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reeve/reeve/internal/ansible/engine/core"
	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/record"
)

// runTasks runs a role with spec as a resource's, and returns its result and all that is shown of it.
func runTasks(t *testing.T, tasks string, spec *value.Dict) (result *play.Result, shown string) {
	t.Helper()
	root := t.TempDir()
	role := filepath.Join(root, "roles", "main")
	for name, text := range map[string]string{
		"tasks/main.yml": tasks, "files/profiles/small": "small", "files/private": "a: private", "files/private.yml": "a: private",
		"templates/inner.j2": "image: {{ note }}\nport: 1\n",
	} {
		path := filepath.Join(role, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	run := &module.Run{Record: record.Start(record.Run{})}
	for _, v := range spec.All() {
		if value.HasSecret(v) {
			// As when a Secret is read.
			run.Secrets().Add(value.Str(v))
		}
	}
	run.Record.Listen(func(event record.Event) {
		task, err := json.Marshal(event.Task)
		shown += fmt.Sprintln(string(task), err, event.Text, value.Repr(play.ResultOf(event).Dict), play.ResultOf(event).Msg)
	})
	plan := play.NewEngine(play.Settings{Root: root, Gathering: "explicit"}, core.Plugins()).Role(role)
	result = plan.Run(module.WithRun(t.Context(), run), play.Options{ExtraVars: spec, FromSpec: func(string) bool { return true }})
	for _, failure := range result.Failures {
		shown += failure.Error() + "\n"
	}
	return result, shown
}

func note(text string) *value.Dict { return value.DictOf("note", value.FromField(text, "spec.note")) }

// ways are expressions that give back the text of x.
var ways = []string{
	"x", "x | string", "x | default('a')", "x | b64encode | b64decode", "x | reverse | reverse", "x | list | join", "x[:2] ~ x[2:]",
	"x.encode().decode()", "x | to_json | from_json", "x | to_yaml | from_yaml", "({'k': x} | to_nice_json | from_json).k",
	"'%s' % x", "'{}'.format(x)", "'X' | replace('X', x)", "x | replace('~', '^')", "x | regex_replace('~', '^')",
	"(x ~ '~a').split('~')[0]", "[x] | map('urlencode') | map('urldecode') | first", "{x: 1} | dict2items | map(attribute='key') | first",
	"{'k': x} | json_query('k')", "dict(**{x: 1}) | first", "lookup('vars', 'x')", "lookup('items', [x])", "x * 1",
}

// passed returns tasks that leave the text of the variable from in x, after a few ways and a fact, a loop or a register.
func passed(random *rand.Rand, from string) string {
	tasks := fmt.Sprintf("- set_fact: {x: \"{{ %s }}\"}\n", from)
	for range 3 {
		way := "\"{{ " + ways[random.IntN(len(ways))] + " }}\""
		tasks += []string{
			"- set_fact: {x: " + way + "}\n",
			"- set_fact: {x: \"{{ item }}\"}\n  loop: [" + way + "]\n",
			"- debug: {msg: " + way + "}\n  register: said\n- set_fact: {x: \"{{ said.msg }}\"}\n",
		}[random.IntN(3)]
	}
	return tasks
}

func TestAResourcesTextIsKnownHoweverItIsPassedOn(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		const text = "../private; echo\nevil: 1"
		tasks := passed(random, "note")
		for _, use := range []string{
			"- shell: echo {{ x }}", "- command: sh -c 'echo {{ x }}'", `- debug: {msg: "{{ lookup('file', 'profiles/' ~ x) }}"}`,
		} {
			result, shown := runTasks(t, tasks+use, note(text))
			if !result.Failed() || !strings.Contains(result.Failures[0].Msg, "spec.note") {
				t.Fatalf("%s%s\ngave %s", tasks, use, shown)
			}
		}
		result, shown := runTasks(t, tasks+`- set_fact: {got: "{{ ('a: ' ~ x) | from_yaml }}"}`, note(text))
		if !value.Equal(result.Facts.Dig("got"), value.DictOf("a", text)) {
			t.Fatalf("%sgave %s", tasks, shown)
		}
	}
}

func TestASecretIsHiddenHoweverItIsPassedOn(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		tasks := passed(random, "password") + `- {name: "log in as {{ x }}", fail: {msg: "no admin: {{ x }}, {{ x | upper }}"}}`
		_, shown := runTasks(t, tasks, value.DictOf("password", value.Secret("tiger")))
		if strings.Contains(strings.ToLower(shown), "tiger") || !strings.Contains(shown, "no admin: ********, ********") {
			t.Fatalf("%s\ngave %s", tasks, shown)
		}
	}
}

func TestOrigins(t *testing.T) {
	const climb, inject = "../private", "x\nevil: 1"
	get := func(expression string) string { return "- set_fact:\n    got: >-\n      {{ " + expression + " }}\n" }
	for _, c := range []struct{ note, tasks, want string }{
		{"small", get("lookup('file', 'profiles/' ~ note)"), "small"},
		{"x/../small", get("lookup('file', 'profiles/' ~ note)"), "small"},
		{climb, get("lookup('file', 'profiles/' ~ note | safe)"), "a: private"},
		{"small", get("lookup('file', [role_path, 'files/profiles', note] | path_join)"), "small"},
		{"/etc/hostname", get("lookup('file', ['profiles', note] | path_join)"), "spec.note makes the path absolute"},
		{"a/.x./.x./private", get("lookup('file', ('profiles/' ~ note) | regex_replace('x', ''))"), "spec.note climbs"},
		{"x/../small", get("lookup('file', ('profiles/' ~ note) | normpath)"), "small"},
		{"small", get("lookup('file', (role_path ~ '/files/profiles/' ~ note) | realpath)"), "small"},
		{climb, get("note | normpath | basename"), "private"},
		{climb, get("lookup('file', ('profiles/' ~ note) | normpath)"), "spec.note climbs"},
		{climb, get("lookup('file', ['profiles', note] | path_join | normpath)"), "spec.note climbs"},
		{climb, get("lookup('file', ('profiles/' ~ note) | relpath)"), "spec.note climbs"},
		{climb, get("lookup('file', ('/profiles/' ~ note) | realpath | relpath('/'))"), "spec.note climbs"},
		{"$PATH", get("('profiles/' ~ note) | expandvars"), "spec.note puts an environment variable"},
		{climb, get("lookup('template', 'profiles/' ~ note)"), "spec.note climbs"},
		{climb, get("lookup('ini', 'a file=profiles/' ~ note)"), "spec.note climbs"},
		{"a,private", get("lookup('first_found', 'profiles/' ~ note)"), "spec.note would name a further path"},
		{"../files/private", "- include_vars: '{{ note }}.yml'", "spec.note climbs"},
		{"/tmp/x", "- include_tasks: '{{ note }}.yml'", "spec.note makes the path absolute"},
		{climb, "- copy: {content: a, dest: '{{ role_path }}/files/profiles/{{ note }}'}", "spec.note climbs"},

		{"a; echo b", get("lookup('pipe', 'echo ' ~ note | quote)"), "a; echo b"},
		{"echo a; echo b", get("lookup('pipe', note)"), "a\nb"},
		{"a; echo b", get("lookup('pipe', 'echo ' ~ note | safe)"), "a\nb"},
		{"a; echo b", get("lookup('lines', ('ECHO ' ~ note) | lower)"), "spec.note would be shell syntax"},
		{"a; echo b", get("lookup('pipe', note | regex_replace('^', 'echo '))"), "spec.note would be shell syntax"},
		{"a b", get("lookup('pipe', note | regex_replace('(.+)', 'echo \\1 | tr a c'))"), "c b"},
		{"it's; b", get("lookup('pipe', 'sh -c ' ~ ('true; echo ' ~ note | quote) | quote)"), "it's; b"},
		{"a; b", "- {shell: 'echo said {{ note | quote }}', register: out}\n- shell: 'echo {{ out.stdout }}'", "spec.note would be shell"},
		{"$HOME", "- {command: 'echo {{ note }}', register: out}\n" + get("out.stdout"), "$HOME"},

		{inject, get("lookup('template', 'inner.j2') | replace('1', '2') | from_yaml"), `{'image': 'x\nevil: 2', 'port': 2}`},
		{inject, get("lookup('template', 'inner.j2') | regex_replace('port', 'p') | from_yaml"), "spec.note went through a filter"},
		{"nginx:1", get("lookup('template', 'inner.j2') | regex_replace('port', 'p') | from_yaml"), "{'image': 'nginx:1', 'p': 1}"},
		{inject, get("lookup('template', 'inner.j2') | indent(2, true) | from_yaml"), "spec.note went through a filter"},
		{`a", "evil": "b`, `- set_fact: {got: '{"k": "{{ note }}"}'}`, `{'k': 'a", "evil": "b'}`},
		{`1, "evil": 2`, get(`('{"k": ' ~ note ~ '}') | from_json`), "spec.note is not one JSON value"},

		{"spec", "- {debug: {msg: own}, register: note}\n" + get("note.msg"), "own"},
		{"spec", "- set_fact: {note: own}\n" + get("note"), "spec"},
	} {
		result, shown := runTasks(t, c.tasks, note(c.note))
		got := value.Str(result.Facts.Dig("got"))
		refused := result.Failed() && strings.HasPrefix(c.want, "spec.note") && strings.Contains(shown, c.want)
		if got != c.want && !refused {
			t.Errorf("%s\nwith %q gave %q, %v; want %s", c.tasks, c.note, got, result.Failures, c.want)
		}
	}
}

func TestSecretsAreHidden(t *testing.T) {
	for _, c := range []struct{ secret, tasks, want string }{
		{"db://me:tiger@host", `- fail: {msg: "refused {{ s | urlsplit('password') }}"}`, "refused ********"},
		{`{"a": "tiger"}`, `- fail: {msg: "refused {{ (s | from_json).a }}"}`, "refused ********"},
		{"tiger", `- debug: {msg: "{{ {'user': 'me', 'key': s} | to_nice_yaml }}"}`, `key: ********\nuser: me`},
		{"a: [tiger", `- debug: {msg: "{{ s | from_yaml }}"}`, "invalid YAML"},
		{`{"pin": 4815}`, `- fail: {msg: "pin {{ (s | from_json).pin }} of 48150"}`, "pin ******** of 48150"},
		{"pin: 4815", `- debug: {msg: "{{ s | from_yaml }}"}`, ": '********'}"},
		{"481516", `- fail: {msg: "pin p{{ s | int }}"}`, "pin p********"},
		{`{"port": 5432}`, `- fail: {msg: "port 5432 is closed"}`, "port 5432 is closed"},
		{"tiger", "- copy: {content: '{{ s }}', dest: '{{ role_path }}/f'}\n" +
			`- debug: {msg: "got {{ lookup('file', role_path ~ '/f') }}"}`, "got ********"},
		{"tiger", "- copy: {content: 'pw={{ s }}', dest: '{{ role_path }}/f'}\n" +
			"- {command: 'cat {{ role_path }}/f', register: f}\n- debug: {msg: 'got {{ f.stdout }}'}", "got pw=********"},
		{"tiger", `- debug: {msg: "{{ {}[s] }}"}`, "has no attribute '********'"},
		{"tiger", `- debug: {msg: "{{ s | to_datetime }}"}`, "********"},
		{"tiger", `- shell: "echo denied {{ s }} >&2; exit 1"`, "denied ********"},
		{"tiger", `- {shell: 'echo "denied $P" >&2; exit 1', environment: {P: "{{ s }}"}}`, "denied ********"},
		{"tiger", `- file: {path: a, state: "{{ s }}"}`, "got: ********"},
		{"admin", `- shell: "echo no admin >&2; exit 1 # {{ s }}"`, "no admin"},
		{"", "- {command: echo tiger, register: out, no_log: true}\n- debug: {msg: 'got {{ out.stdout[1:] }}'}", "got ********"},
		{"", "- {set_fact: {a: tiger}, no_log: true}\n- debug: {var: a}", "********"},
		{"", `- debug: {msg: "got {{ lookup('password', '/dev/null chars=x length=3') }}"}`, "got ********"},
		{"", `- uri: {url: "none://me:{{ 'regit'[::-1] }}@host/?key={{ 'regit'[::-1] }}"}`, "?key=********"},
		{"", "- vars: {key: my-own-tiger-1}\n  block:\n  - {uri: {url: 'none://a', password: '{{ key }}'}, failed_when: false}\n" +
			"  - debug: {msg: 'got {{ key }}'}", "got ********"},
		{"", "- {fail: {}, loop: [{kind: Secret, name: a, data: '{{ 1 }}'}]}", "item Secret a"},
	} {
		_, shown := runTasks(t, c.tasks, value.DictOf("s", value.Secret(value.Unsafe(c.secret))))
		if strings.Contains(shown, "iger") || !strings.Contains(shown, c.want) {
			t.Errorf("%s\ngave %s", c.tasks, shown)
		}
	}
}
