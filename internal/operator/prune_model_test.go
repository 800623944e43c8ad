package operator_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
)

// mishaps are the ways in which a run goes wrong or ends early, most of them without failing.
var mishaps = map[string]string{
	"fail":          "fail: {}",
	"ignore_errors": "{fail: {}, ignore_errors: true}",
	"rescue":        "{block: [fail: {}], rescue: [debug: {}]}",
	"end_play":      "meta: end_play",
	"end_host":      "meta: end_host",
	"end_role":      "meta: end_role",
	"requeue_after": "operator_sdk.util.requeue_after: {time: 1h}",
	"forbidden":     "{k8s_info: {kind: Secret, name: forbidden, namespace: NS}, failed_when: false}",
	"template":      "{k8s: {template: broken.j2}, failed_when: false}",
	"lookup": `set_fact: {found: "{{ query('k8s', kind='Secret', resource_name='forbidden', namespace='NS',
    errors='ignore') }}"}`,
	"refused_item":    "k8s: {kind: Secret, name: forbidden, namespace: NS, continue_on_error: true}",
	"unknown_item":    "k8s: {kind: Nonesuch, name: a, namespace: NS, continue_on_error: true}",
	"label_selector":  "k8s_info: {kind: ConfigMap, namespace: NS, label_selectors: ['a b c']}",
	"field_selector":  "k8s_info: {kind: ConfigMap, namespace: NS, field_selectors: [nonesuch=a]}",
	"no_namespace":    "k8s_info: {kind: ConfigMap, name: a}",
	"unavailable_api": "k8s_info: {api_version: down.example.com/v1, kind: Thing}",
}

// generatedRole has tasks that each ask for some ConfigMaps, in one of several
// ways, if the spec lists the task. Before any of them a mishap can be let in,
// after which the role asks for nothing more, as one does that got an empty list.
type generatedRole struct {
	text     strings.Builder
	children [][]string
}

func generateRole(random *rand.Rand, tasks int) *generatedRole {
	g := &generatedRole{}
	files := "-- roles/widget/templates/broken.j2 --\n{{ nonesuch }}\n"
	for name, task := range mishaps {
		files += fmt.Sprintf("-- roles/widget/tasks/%s.yml --\n- %s\n", name, task)
	}
	for i := range tasks + 1 {
		fmt.Fprintf(&g.text, "- {include_tasks: '{{ mishap }}.yml', when: at == %d}\n", i)
		if i == tasks {
			break
		}
		names := []string{fmt.Sprint("child-", random.IntN(2*tasks))}
		write := fmt.Sprintf("k8s: {kind: ConfigMap, name: %s, namespace: NS}", names[0])
		switch random.IntN(5) {
		case 0:
			names = append(names, fmt.Sprint("looped-", i))
			write = fmt.Sprintf("k8s: {kind: ConfigMap, name: '{{ item }}', namespace: NS}, loop: [%s]",
				strings.Join(names, ", "))
		case 1:
			write = fmt.Sprintf("block: [{%s}], always: [debug: {}]", write)
		case 2:
			files += fmt.Sprintf("-- roles/widget/tasks/part%d.yml --\n- %s\n", i, write)
			write = fmt.Sprintf("include_tasks: part%d.yml", i)
		case 3:
			write = fmt.Sprintf("block: [{k8s_info: {kind: ConfigMap, name: %s, namespace: NS}, register: found}, "+
				"{%s, when: not found.resources}]", names[0], write)
		}
		fmt.Fprintf(&g.text, "- {%s, when: '%d in wanted and at > %[2]d'}\n", write, i)
		g.children = append(g.children, names)
	}
	g.text.WriteString("- debug: {}\n" + files)
	return g
}

// ask picks tasks for a spec. It returns the children of those before a position.
func (g *generatedRole) ask(random *rand.Rand, before int) (spec string, children []string) {
	var wanted []string
	for i, names := range g.children {
		if random.IntN(3) == 0 {
			continue
		}
		wanted = append(wanted, fmt.Sprint(i))
		if i < before {
			children = append(children, names...)
		}
	}
	return fmt.Sprintf("at: %d, wanted: [%s]", before, strings.Join(wanted, ", ")), children
}

func sortedSet(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

// The model: a run with a mishap only adds children, and a clean run leaves exactly those that it asked for.
func TestNoMishapAtAnyTaskPrunes(t *testing.T) {
	const tasks, mishapsPerTask = 7, 4
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 13))
			role := generateRole(random, tasks)
			r := newRig(t, "prune: true", role.text.String())
			r.proxy.Intercept(func(w http.ResponseWriter, request *http.Request, next http.Handler) {
				switch {
				case strings.HasSuffix(request.URL.Path, "/forbidden"):
					http.Error(w, "forbidden", http.StatusForbidden)
				case strings.HasPrefix(request.URL.Path, "/apis/down.example.com"):
					http.Error(w, "unavailable", http.StatusServiceUnavailable)
				default:
					next.ServeHTTP(w, request)
				}
			})
			r.widget("a", "at: 99, wanted: []")
			r.start()
			r.ready("a")
			order := slices.Sorted(maps.Keys(mishaps))
			random.Shuffle(len(order), func(i, k int) { order[i], order[k] = order[k], order[i] })
			for at := range tasks + 1 {
				spec, model := role.ask(random, tasks+1)
				r.step("a", spec)
				r.ready("a")
				r.wantNames("ConfigMap", sortedSet(model)...)
				for turn := range mishapsPerTask {
					mishap := order[(at*mishapsPerTask+turn)%len(order)]
					spec, made := role.ask(random, at)
					r.step("a", spec+", mishap: "+mishap)
					model = sortedSet(append(model, made...))
					if got := r.names("ConfigMap"); !slices.Equal(got, model) {
						t.Fatalf("after %s before task %d the children are %v, want %v", mishap, at, got, model)
					}
				}
			}
			r.awaitLog("pruning held back")
		})
	}
}
