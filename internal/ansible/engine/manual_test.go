package engine_test

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/reeve/reeve/internal/ansible/engine"
	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/play"
)

var update = flag.Bool("update", false, "rewrite the lists in docs/compatibility.md")

func TestManualListsWhatIsNative(t *testing.T) {
	const (
		path  = "../../../docs/compatibility.md"
		begin = "<!-- go test ./internal/ansible/engine -update writes from here -->\n"
		end   = "<!-- to here -->\n"
	)
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	before, rest, _ := strings.Cut(string(page), begin)
	written, after, _ := strings.Cut(rest, end)
	want := lists(engine.New(play.Settings{}))
	if *update {
		if err := os.WriteFile(path, []byte(before+begin+want+end+after), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(want, written); diff != "" {
		t.Errorf("docs/compatibility.md is out of date; run this test with -update (-want +got):\n%s", diff)
	}
}

func lists(e *play.Engine) string {
	env := e.Templates().Environment()
	in := func(kind jinja.Kind) func(string) string {
		return func(name string) string { return env.Find(kind, name).Name }
	}
	return table("Modules", e.ModuleNames(), func(name string) string { return e.Module(name).Name }) +
		table("Lookups", e.LookupNames(), func(name string) string { return e.Lookup(name).Name }) +
		table("Filters", env.Names(jinja.KindFilter), in(jinja.KindFilter)) +
		table("Tests", env.Names(jinja.KindTest), in(jinja.KindTest)) +
		fmt.Sprintf("\n### Functions\n\n%s\n", code(env.Names(jinja.KindFunction))) +
		fmt.Sprintf("\n### Special variables\n\n%s\n\n", code(play.SpecialVariables()))
}

// table lists names by collection. A short name goes with the plugin that it means.
func table(title string, names []string, meaning func(string) string) string {
	collections := map[string][]string{}
	for _, name := range names {
		full := name
		if !strings.Contains(name, ".") {
			full = meaning(name)
		}
		collection := "Jinja"
		if i := strings.LastIndexByte(full, '.'); i >= 0 {
			collection = full[:i]
		}
		collections[collection] = append(collections[collection], name[strings.LastIndexByte(name, '.')+1:])
	}
	text := fmt.Sprintf("\n### %s\n\n| From | Names |\n|---|---|\n", title)
	for _, collection := range slices.Sorted(maps.Keys(collections)) {
		text += fmt.Sprintf("| %s | %s |\n", collection, code(collections[collection]))
	}
	return text
}

func code(names []string) string {
	return "`" + strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), "` `") + "`"
}
