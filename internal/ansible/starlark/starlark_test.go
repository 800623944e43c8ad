package starlark_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/reeve/reeve/internal/ansible/engine/core"
	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/plugin"
	"github.com/reeve/reeve/internal/ansible/starlark"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/budget"
	"github.com/reeve/reeve/internal/testenv"
)

type project struct{ *play.Engine }

// newProject writes files, given as pairs of a name and a text.
func newProject(t *testing.T, files ...string) project {
	t.Helper()
	settings := play.Settings{Root: t.TempDir(), Gathering: "explicit", Native: true}
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(settings.Root, files[i])
		err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(files[i+1]), 0o644))
		if err != nil {
			t.Fatal(err)
		}
	}
	engine := play.NewEngine(settings, core.Plugins(), play.Plugins{Fallback: starlark.New(settings, nil)})
	t.Cleanup(engine.Close)
	return project{engine}
}

func (p project) run(ctx context.Context, tasks string, vars ...value.Value) *play.Result {
	plan := p.PlaybookText("play.yml", []byte("- hosts: localhost\n  tasks: ["+tasks+"]"))
	return plan.Run(ctx, play.Options{ExtraVars: value.DictOf(vars...)})
}

// evaluate returns the value of an expression, given variables in pairs.
func (p project) evaluate(ctx context.Context, expression string, vars ...value.Value) (value.Value, error) {
	result := p.run(ctx, `{set_fact: {result: "{{ [`+expression+`] }}"}}`, vars...)
	if result.Failed() {
		return nil, result.Failures[0]
	}
	return result.Facts.Dig("result").(*value.List).Items[0], nil
}

func (p project) want(t *testing.T, expression, want string, vars ...value.Value) {
	t.Helper()
	got, err := p.evaluate(t.Context(), expression, vars...)
	if err != nil || value.Str(got) != want {
		t.Errorf("%s gave %s, and not %s: %v", expression, value.Str(got), want, err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("the error is %v, and should hold %q", err, part)
		}
	}
}

func TestEveryKindInEveryPlace(t *testing.T) {
	t.Setenv("PATH", "")
	p := newProject(t,
		"filter_plugins/a.star", "\ufeffdef scale(n, by=2):\r\n    return _times(n, by)\r\n"+
			"def _times(a, b):\r\n    return a * b\r\n"+
			"'''\ndef ghost(x):\n'''\n",
		"filter_plugins/a.py", "class FilterModule:\n def filters(self):\n  return {'scale': str}\n",
		"test_plugins/a.star", "def short(text):\n    return [] if len(text) > 3 else [1]\n",
		"lookup_plugins/a.star", `
def each(*terms, suffix=""):
    return [term + suffix for term in terms]
def setting(terms, variables, **options):
    return [variables.get(name, options["default"]) for name in terms] + ["size" in variables, variables["size"]]
`,
		"roles/r/filter_plugins/a.star", "def basename(path):\n    return 'own'\n",
		"roles/r/tasks/main.yml", `- assert: {that: "'a/b' | basename == 'own' and
  'a/b' | ansible.builtin.basename == 'b'"}`,
		"collections/ansible_collections/acme/tools/plugins/filter/a.star", "def negate(n):\n    return -n\n")
	p.want(t, "[3 | scale, 3 | scale(by=5), [1, 2] | map('scale', 3) | list]", "[6, 15, [3, 6]]")
	p.want(t, "['ab' is short, ['abcd', 'a'] | select('short') | list]", "[True, ['a']]")
	p.want(t, "lookup('each', 'a', 'b', suffix='!')", "a!,b!")
	p.want(t, "query('setting', 'alias', 'absent', default=0)", "[7, 0, True, 7]", "size", int64(7), "alias",
		"{{ size }}")
	p.want(t, "4 | acme.tools.negate", "-4")
	if result := p.run(t.Context(), "include_role: {name: r}"); result.Failed() {
		t.Error(result.Failures)
	}
	for _, name := range []string{"_times", "ghost", "negate"} {
		_, err := p.evaluate(t.Context(), "1 | "+name)
		wantError(t, err, "no filter named")
	}
}

func TestValuesKeepTypeOrderAndOrigin(t *testing.T) {
	p := newProject(t, "filter_plugins/a.star", `
def echo(v):
    return v
def kinds(items):
    return [type(item) for item in items]
def backwards(text):
    return text[::-1]
def grow(d):
    d["new"] = 1
    return len(d)
`, "lookup_plugins/a.star", "def read(terms, variables):\n    return [variables[terms[0]][::-1]]\n")
	const mixed = "[none, true, 2**70, 1.0, 'é', 'a'.encode(), (1,), {'z': 1, 2: [], 'a': {}}, " +
		"'2024-02-29 01:02:03' | to_datetime]"
	p.want(t, "("+mixed+" | echo | string) == ("+mixed+" | string)", "True")
	p.want(t, mixed+" | kinds | join(' ')", "NoneType bool int float string bytes tuple dict datetime")
	p.want(t, "[d | grow, d | length]", "[1, 0]", "d", &value.Dict{})
	p.want(t, "missing | echo | default('fallback')", "fallback")

	secrets := value.DictOf("password", value.Secret("hunter2-hunter2"), "user", value.FromField("ann", "spec.user"))
	got, _ := p.evaluate(t.Context(), "login | echo", "login", secrets)
	if value.Repr(value.Masked(got)) != "{'password': '********', 'user': 'ann'}" {
		t.Errorf("a secret came back as %s", value.Repr(value.Masked(got)))
	}
	if got, _ = p.evaluate(t.Context(), "login.password | backwards", "login", secrets); !value.HasSecret(got) {
		t.Errorf("%v was computed from a secret, and is none", got)
	}

	note := value.FromField("}} 7 * 6 {{", "spec.note")
	for _, expression := range []string{"note | backwards", "lookup('read', 'note')"} {
		result := p.run(t.Context(), `{set_fact: {a: "{{ `+expression+` }}"}}, {set_fact: {b: "{{ a }}"}}`, "note",
			note)
		text, _ := result.Facts.Dig("b").(*value.Text)
		if text == nil || text.S != "{{ 6 * 7 }}" || len(text.Spans) != 1 || text.Spans[0].Field != "spec.note" {
			t.Errorf("%s gave %#v: %v", expression, result.Facts.Dig("b"), result.Failures)
		}
	}
}

func TestErrorsGiveFileAndLine(t *testing.T) {
	for source, parts := range map[string][]string{
		"def f(x):\n    return 1 // 0\n":                     {"a.star:2", "division by zero"},
		"def f(x):\n    _g(x)\ndef _g(x):\n    fail('no')\n": {"a.star:4", "no"},
		"def f(x):\n    return json.loads('{')\n":            {"a.star:2", "loads"},
		"def f(x):\n    return x is None\n":                  {"a.star:2", "write == or !="},
		"import re\ndef f(x):\n    pass\n":                   {"a.star:1", "delete the import"},
		"def f(x):\n    return open(x)\n":                    {"a.star:2", "undefined: open"},
		"load('b.star', 'g')\ndef f(x):\n    pass\n":         {"a.star:1", "cannot load"},
		"def f():\n    pass\n":                               {"a.star:1", "argument"},
		"def f(x):\n    return f\n":                          {"a.star:1", "cannot leave"},
		"def f(x):\n    return k8s.list('v1', 'Pod')\n":      {"a.star:2", "only a lookup"},
		"SEEN = []\ndef f(x):\n    SEEN.append(x)\n":         {"a.star:3", "frozen"},
		"NOW = time.now()\ndef f(x):\n    pass\n":            {"a.star:1", "in a function"},
	} {
		_, err := newProject(t, "filter_plugins/a.star", source).evaluate(t.Context(), "1 | f")
		wantError(t, err, parts...)
	}
	for _, body := range []string{"x + 1", "1 if x else 2", "str(x)"} {
		_, err := newProject(t, "filter_plugins/a.star",
			"def f(x):\n    return "+body).evaluate(t.Context(), "missing | f")
		wantError(t, err, "'missing' is undefined")
	}
}

func TestLimits(t *testing.T) {
	for _, body := range []string{
		"while True:\n        pass",
		"return f(n)",
		"return '-' * n",
		"a = [0]\n    a *= n",
		"return list(range(n))",
		"s = 'x'\n    while True:\n        s += s",
		"a = [0]\n    while True:\n        a.extend(a)",
		"s = 'x' * 100000\n    return s.replace('x', s)",
		"s = 'x' * 100000\n    return s.join([''] * 100000)",
		"while True:\n        n = n * n",
		"a, r = [], range(1000000)\n    while True:\n        a += r",
		"return [{} for i in range(1000000)]",
		"a = []\n    a.append(a)\n    return a",
		"a = []\n    for i in range(99):\n        a = [a, a]\n    return a",
	} {
		p := newProject(t, "filter_plugins/a.star", "def f(n):\n    "+body+"\n")
		_, err := p.evaluate(t.Context(), "1000000000 | f")
		if _, ok := errors.AsType[*value.LimitError](err); !ok || !strings.Contains(err.Error(), "a.star:") {
			t.Errorf("%q gave %v", body, err)
		}
	}
}

func TestMemoryCountsAgainstTheRun(t *testing.T) {
	p := newProject(t, "filter_plugins/a.star", "def f(n):\n    return len('-' * n)\n")
	account := budget.New(128 << 20).Open(nil)
	defer account.Close()
	_, err := p.evaluate(module.WithRun(t.Context(), &module.Run{Memory: account}), "100000000 | f")
	wantError(t, err, "a.star:2", "needs more memory")
}

func TestRunsShareAFile(t *testing.T) {
	p := newProject(t, "filter_plugins/a.star", `
_WORD = re.compile(r"\w+")
_TABLE = {"a": [1]}
def words(text):
    return [_WORD.findall(text), _TABLE]
`)
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() { p.want(t, "'a b' | words", "[['a', 'b'], {'a': [1]}]") })
	}
	group.Wait()
}

func TestQuantitiesAndDurations(t *testing.T) {
	p := newProject(t, "filter_plugins/a.star", `
def units(_):
    return [quantity.parse("1.5Gi"), quantity.parse("250m"), quantity.parse(2),
            quantity.milli("1.5"), quantity.milli("1n"),
            quantity.format(3 << 29, binary=True), quantity.format(0.25), time.parse_duration("1h30m").total_seconds()]
def parse(text):
    return quantity.parse(text)
`)
	p.want(t, "0 | units", "[1610612736, 0.25, 2, 1500, 1, '1536Mi', '250m', 5400.0]")
	for _, text := range []string{"1GB", "1e999999999"} {
		_, err := p.evaluate(t.Context(), "'"+text+"' | parse")
		wantError(t, err, "is not a quantity")
	}
}

// compared evaluates an expression as reeve test does, and returns what came of comparing its plugins with Python.
func (p project) compared(t *testing.T, expression string) (results []module.PortResult) {
	t.Helper()
	run := &module.Run{ComparePort: func(result module.PortResult) { results = append(results, result) }}
	if _, err := p.evaluate(module.WithRun(t.Context(), run), expression); len(results) == 0 {
		t.Fatalf("%s compared nothing: %v", expression, err)
	}
	return results
}

// TestModulesAgreeWithPython gives the same expressions to both languages.
func TestModulesAgreeWithPython(t *testing.T) {
	testenv.Program(t, "ansible-playbook")
	const body = `
DATA = {"b": [1, 2.5, None], "a": "é"}
def everything(_):
    digest = hashlib.new("sha256")
    digest.update(b"ab")
    found = re.search(r"(?P<word>[a-z]+)-(\d)?", "1 AB- c", re.I)
    moment = time.fromisoformat("2024-02-28T23:00:00+01:00") + time.timedelta(days=1, minutes=90)
    return [
        json.dumps(DATA), json.dumps(DATA, indent=2, ensure_ascii=False), json.loads('{"z": 1, "a": [1e3]}'),
        json.dumps(DATA, separators=(",", ":"), sort_keys=True),
        yaml.safe_dump({"b": [1, {"c": "yes"}], "a": None}), yaml.safe_load("z: 010\na: [on, 1.5]"),
        digest.hexdigest(), hashlib.md5(b"a").digest(), hmac.new(b"key", b"text", hashlib.sha256).hexdigest(),
        text(base64.urlsafe_b64encode(b"\xff\xfe?")), text(base64.b64decode("YWI=")),
        found.group("word"), found.groups(), found.start(), found.end(1),
        re.match("b", "ab"), bool(re.fullmatch("a+", "aa")),
        re.findall(r"(\d)(\w)", "1a 2b"), re.split(r"(,)\s*", "a, b,c", maxsplit=1),
        re.compile("a.", re.S).findall("a\n"),
        re.sub(r"(\d)", r"<\1>", "a1b2", count=1), re.sub(r"\w", lambda m: m.group().upper(), "a-b"), re.escape("a.b"),
        moment.isoformat(), moment.strftime("%j"), moment > time.fromisoformat("2024-02-29T00:00:00+00:00"),
        (moment - moment).total_seconds(), time.strptime("3 May 2020", "%d %B %Y"),
        round(2.5), round(2.675, 2), round(7), pow(2, 70), sum([1, 2.5]), format(42, "05d"), math.ceil(1.2),
        isinstance(True, int), isinstance("a", (list, str)), isinstance([], dict), os.getenv("ABSENT", "none"),
    ]
`
	p := newProject(t, "filter_plugins/a.star", "text = str\n"+body, "filter_plugins/a.py", `
import base64, datetime, hashlib, hmac, json, math, os, re, yaml
class time(datetime.datetime):
    timedelta = datetime.timedelta
text = bytes.decode
class FilterModule:
    def filters(self):
        return {"everything": everything}
`+body)
	if _, err := p.evaluate(t.Context(), "0 | everything"); err != nil {
		t.Fatal(err)
	}
	if result := p.compared(t, "0 | everything")[0]; result.Difference != nil || result.Skipped != "" {
		t.Errorf("%+v", result)
	}
}

var ported = []string{
	"filter_plugins/a.star", `
def half(n):
    return {"n": [n // 2]}
def pair(_):
    return {"a": 1, "b": 2}
def stamp(_):
    return time.time()
`, "filter_plugins/a.py", `
import time
class FilterModule:
    def filters(self):
        return {"half": half, "pair": pair, "stamp": stamp}
def half(n):
    return {"n": [n // 2 if n < 10 else n / 2]}
def pair(_):
    return {"b": 2, "a": 1}
def stamp(_):
    return time.time()
`,
	"lookup_plugins/size.star", "def size(terms, variables):\n    return [len(terms[0])]\n",
	"lookup_plugins/size.py", `
from ansible.plugins.lookup import LookupBase
class LookupModule(LookupBase):
    def run(self, terms, variables=None, **kwargs):
        return [len(terms[0])]
`,
}

func TestPortsAreCompared(t *testing.T) {
	testenv.Program(t, "ansible-playbook")
	p := newProject(t, ported...)
	for expression, want := range map[string]string{
		"4 | half":            "",
		"'text' | half":       "",
		"lookup('size', 'e')": "",
		"12 | half":           "for (12): result['n'][0] is 6 in Starlark and 6.0 in Python",
		"0 | pair":            "result has the keys ['a', 'b'] in Starlark and ['b', 'a'] in Python",
		"lookup('size', 'é')": "result[0] is 2 in Starlark and 1 in Python",
	} {
		result := p.compared(t, expression)[0]
		if want != "" {
			wantError(t, result.Difference, ".star", ".py", want)
		} else if result.Difference != nil || result.Skipped != "" {
			t.Errorf("%s: %+v", expression, result)
		}
	}
	if result := p.compared(t, "0 | stamp")[0]; result.Difference != nil || !strings.Contains(result.Skipped, "time") {
		t.Errorf("a plugin that reads the clock gave %+v", result)
	}
}

func TestPortsNeedNoPython(t *testing.T) {
	t.Setenv("PATH", "")
	t.Setenv(plugin.InterpreterVariable, "")
	for _, result := range newProject(t, ported...).compared(t, "12 | half, 14 | half") {
		if result.Difference != nil || !strings.Contains(result.Skipped, "no python3") {
			t.Errorf("%+v", result)
		}
	}
}

func TestErrorsHoldNothingMadeFromASecret(t *testing.T) {
	for body, kind := range map[string]string{
		"int(x[2:])":                    "int: invalid literal",
		"fail('bad ' + x.upper())":      "fail: ********",
		"{}[x[1:]]":                     "not in dict",
		"getattr(x, x[1:])":             "getattr",
		"quantity.parse(x[1:])":         "parse",
		"fail('the text is too short')": "the text is too short",
	} {
		p := newProject(t, "filter_plugins/a.star", "def f(x):\n    return "+body,
			"lookup_plugins/a.star", "def g(variables): return _g(variables['pw'])\ndef _g(x): return "+body)
		for _, expression := range []string{"pw | f", "lookup('g')"} {
			_, err := p.evaluate(t.Context(), expression, "pw", value.Secret("hunter2"))
			wantError(t, err, "a.star:2", kind)
			if err != nil && strings.Contains(strings.ToLower(err.Error()), "ter2") {
				t.Errorf("%s shows the secret: %v", body, err)
			}
		}
	}
}

func TestTimesHaveTheirMethods(t *testing.T) {
	newProject(t, "filter_plugins/a.star", `
def f(_):
    moment = time.fromisoformat("2024-01-01T00:00:00+09:00")
    return [time.timedelta(hours=1).total_seconds(), moment.strftime("%Y"), moment.timestamp()]
`).want(t, "0 | f", "[3600.0, '2024', 1704034800.0]")
}

func TestDocumentedWaysAroundDifferences(t *testing.T) {
	newProject(t, "filter_plugins/a.star", `
def f(_):
    n = 1610612736.0
    return [str(n), format(n), "a\r\nb".splitlines(), "a\r\nb".replace("\r\n", "\n").splitlines(),
            True == 1, int(True) == 1]
`).want(t, "0 | f", `['1.610612736e+09', '1610612736.0', ['a\r', 'b'], ['a', 'b'], False, True]`)
}
