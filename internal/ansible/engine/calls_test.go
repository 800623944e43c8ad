package engine_test

import (
	"archive/zip"
	"cmp"
	"errors"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/reeve/reeve/internal/ansible/engine"
	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/py/pyjson"
	"github.com/reeve/reeve/internal/ansible/py/pyyaml"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m, "--stubs", "testdata/stubs.yaml") }

// lenient are the arguments whose documented rules Ansible itself does not hold a call to.
var lenient = strings.Fields(`add_host.no_such_argument set_fact.no_such_argument k8s_taint.taints.no_such_argument
	set_stats.data set_stats.aggregate set_stats.per_host`)

// neverReturned are the documented fields that Ansible's own results lack or hold elsewhere, and unarchive's handler.
var neverReturned = regexp.MustCompile(`\.(secontext|api_version)$|\.(apis|extensions_by_oid)\.|` +
	`^(k8s_exec\.result|openssl_csr(_pipe)?\.ocsp_must_staple|unarchive\.handler)$`)

// TestDocumentedCalls makes each call of testdata/calls.yml, and looks for the documented fields in its result.
// Before that, it spoils the call in each way that the documentation rules out, and wants it refused by name.
func TestDocumentedCalls(t *testing.T) {
	c := newCaller(t)
	modules, lookups := document(t, "module", c.ModuleNames()), document(t, "lookup", c.LookupNames())
	text, err := os.ReadFile("testdata/calls.yml")
	if err != nil {
		t.Fatal(err)
	}
	calls, err := pyyaml.Parse("calls.yml", text)
	if err != nil {
		t.Fatal(err)
	}
	for _, node := range calls.Get("modules").Items {
		task := node.Value.(*value.Dict)
		name := c.Module(value.Str(task.Keys()[0])).Name
		// A module's first call is the one that is spoiled. Any other prepares for a later module.
		doc, first := modules[name]
		delete(modules, name)
		if first {
			c.spoilModule(t, name, task.Entries()[0].Value, doc.Doc.Options)
		}
		result, err := c.run(t, task)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		checkReturned(t, shortName(name), result, doc.Return)
	}
	for short, terms := range calls.Get("lookups").Value.(*value.Dict).All() {
		for name, doc := range lookups {
			if shortName(name) == short {
				c.checkLookup(t, name, terms, doc.Doc.Options)
				delete(lookups, name)
			}
		}
	}
	if len(modules)+len(lookups) > 0 {
		t.Errorf("calls.yml lacks %v and %v", slices.Sorted(maps.Keys(modules)), slices.Sorted(maps.Keys(lookups)))
	}
	t.Logf("%d bad calls were tried", c.spoiled)
}

func shortName(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

// caller runs single tasks in a scratch project, with a cluster and a web server.
type caller struct {
	*play.Engine
	cluster *kube.Cluster
	vars    *value.Dict
	spoiled int
}

func newCaller(t *testing.T) *caller {
	testenv.Program(t, "ansible-doc")
	dir, access := t.TempDir(), testenv.Cluster(t)
	if err := os.CopyFS(dir, os.DirFS("testdata/project")); err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		archive := zip.NewWriter(w)
		if err := cmp.Or(archive.AddFS(os.DirFS("testdata/project/files")), archive.Close()); err != nil {
			t.Error(err)
		}
	}))
	t.Cleanup(server.Close)
	cluster, err := kube.NewCluster(t.Context(), access.Config, kube.Options{})
	if err != nil {
		t.Fatal(err)
	}
	vars := value.DictOf("ns", access.Namespace(t), "site", server.URL, "dir", dir)
	return &caller{Engine: engine.New(play.Settings{Root: dir}), cluster: cluster, vars: vars}
}

// run returns what a task registers.
func (c *caller) run(t *testing.T, task *value.Dict) (value.Value, error) {
	task = with(task, "register", "registered")
	keep := value.DictOf("set_fact", value.DictOf("kept", "{{ registered | default(none) }}"))
	playbook, err := pyjson.Append(nil, value.NewList(
		value.DictOf("hosts", "localhost", "gather_facts", false, "tasks", value.NewList(task, keep))))
	if err != nil {
		t.Fatal(err)
	}
	ctx := module.WithRun(t.Context(), &module.Run{Cluster: c.cluster.Session(kube.SessionOptions{})})
	result := c.PlaybookText(filepath.Join(c.Settings().Root, "call.json"), playbook).
		Run(ctx, play.Options{ExtraVars: c.vars})
	if result.Failed() {
		return nil, errors.New(result.Failures[0].Msg)
	}
	return result.Facts.Dig("kept"), nil
}

func (c *caller) wantRefusal(t *testing.T, path string, task *value.Dict) {
	if slices.Contains(lenient, path) {
		return
	}
	c.spoiled++
	_, err := c.run(t, task)
	argument := strings.Split(path, ".")[1]
	if err == nil || !strings.Contains(err.Error(), argument) {
		t.Errorf("%s should be refused for its %s, and gave: %v", value.Repr(task), argument, err)
	}
}

func (c *caller) spoilModule(t *testing.T, name string, good value.Value, options map[string]option) {
	args, named := good.(*value.Dict)
	if !named {
		return
	}
	spoil(args, options, shortName(name), func(path string, bad *value.Dict) {
		c.wantRefusal(t, path, value.DictOf(name, bad))
	})
}

// checkLookup leaves out flags and unknown keywords, for which Ansible's lookups take anything.
func (c *caller) checkLookup(t *testing.T, name string, call value.Value, options map[string]option) {
	task := func(keywords *value.Dict) *value.Dict {
		vars := value.DictOf("terms", call.(*value.Dict).Dig("terms"), "keywords", keywords)
		return value.DictOf("debug", value.DictOf("msg", "{{ q('"+name+"', *terms, **keywords) }}"), "vars", vars)
	}
	good, _ := call.(*value.Dict).Dig("with").(*value.Dict)
	maps.DeleteFunc(options, func(_ string, o option) bool { return o.kind() == "bool" })
	spoil(good, options, shortName(name), func(path string, bad *value.Dict) {
		if shortName(path) != unknownArgument {
			c.wantRefusal(t, path, task(bad))
		}
	})
	result, err := c.run(t, task(good.Clone()))
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	if found, _ := value.Items(result.(*value.Dict).Dig("msg")); len(found) == 0 {
		t.Errorf("the lookup %s gave %s", name, value.Repr(result))
	}
}

const unknownArgument = "no_such_argument"

// spoil yields good arguments with one fault each, and the path of the argument that has it.
func spoil(good *value.Dict, options map[string]option, at string, yield func(path string, bad *value.Dict)) {
	yield(at+"."+unknownArgument, with(good, unknownArgument, "x"))
	for name, o := range options {
		if notArguments.MatchString(name) {
			continue
		}
		path := at + "." + name
		if o.Required {
			bad := good.Clone()
			bad.Delete(name)
			yield(path, bad)
		}
		if bad, typed := malformed[o.kind()]; typed {
			yield(path, with(good, name, bad))
		}
		if bad, typed := malformed[o.Elements]; typed {
			yield(path, with(good, name, value.NewList(bad)))
		}
		if o.Choices != nil && !strings.Contains(string(o.Choices), "*regex*") {
			yield(path, with(good, name, "something else"))
		}
		if o.Suboptions == nil {
			continue
		}
		given := good.Dig(name)
		if items, _ := value.Items(given); len(items) > 0 {
			given = items[0]
		}
		inner, _ := given.(*value.Dict)
		spoil(inner, o.Suboptions, path, func(path string, bad *value.Dict) {
			if o.kind() == "list" {
				yield(path, with(good, name, value.NewList(bad)))
			} else {
				yield(path, with(good, name, bad))
			}
		})
	}
}

func with(dict *value.Dict, key string, v value.Value) *value.Dict {
	dict = dict.Clone()
	dict.Set(key, v)
	return dict
}

var onSuccess = regexp.MustCompile(`^(always|(changed or )?success(, path exists and user can read stats)?)$`)

func checkReturned(t *testing.T, at string, result value.Value, fields map[string]field) {
	dict, _ := result.(*value.Dict)
	for name, f := range fields {
		path := at + "." + name
		if !onSuccess.MatchString(f.Returned) || neverReturned.MatchString(path) {
			continue
		}
		v, found := dict.Get(name)
		if !found {
			t.Errorf("%s is not returned", path)
		} else if _, nested := v.(*value.Dict); nested {
			checkReturned(t, path, v, f.Contains)
		}
	}
}
