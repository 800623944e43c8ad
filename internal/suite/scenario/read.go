package scenario

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reeve/reeve/internal/harness/outside"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/project"
	"github.com/reeve/reeve/internal/source"
	"github.com/reeve/reeve/internal/suite"
)

const scenariosKind = "ScenarioSuite"

var (
	setupKeys       = []string{"given", "stubs", "volatile"}
	actionKeys      = []string{"apply", "edit", "delete"}
	expectationKeys = []string{"expect", "absent", "requests", "golden"}
	stepKeys        = slices.Concat(strings.Fields("name stubs refused fails within"), actionKeys, expectationKeys)
)

// step is at most one action, and what should be so afterwards.
type step struct {
	title string
	line  int
	// stubs is nil if the step changes none.
	stubs *outside.Stubs

	apply  []manifest.Object
	edit   []fieldsOf
	delete []mention

	// refused and fails are text of the server's refusal, and of a run's failure.
	refused, fails string
	expect         []fieldsOf
	absent         []mention
	requests       []expectedRequest
	golden         string
	within         time.Duration
}

// fieldsOf is some fields of an object.
type fieldsOf struct {
	mention
	fields map[string]any
}

type expectedRequest struct {
	outside.Pattern
	line int
	// json is nil for any body, and times is negative for once or more.
	json  any
	times int
}

func (r *Runner) loadScenarios(document manifest.Object) (*suite.Suite, error) {
	if document.Kind() != scenariosKind {
		return nil, nil
	}
	operator, err := r.operatorOf(document)
	if err != nil {
		return nil, err
	}
	f := manifest.ReadFields(document, append([]string{"kind", "name", "cases"}, setupKeys...)...)
	loaded := &suite.Suite{Name: f.String("name"), File: document.File, Serial: true}
	shared, names := readSetup(f, setup{}), map[string]bool{}
	for _, item := range f.List("cases", append([]string{"name", "steps", "skip"}, setupKeys...)...) {
		item.Require("name")
		name, from, steps := item.String("name"), readSetup(item, shared), readSteps(item)
		if names[name] && name != "" {
			item.Faultf("name", "another case is named %q", name)
		}
		names[name] = true
		c := r.newCase(name, item.Line, operator, true, func(ctx context.Context, on *installation) (suite.Outcome, error) {
			return playScenario(ctx, on, from, steps, r.options.Update)
		})
		c.Skip = item.String("skip")
		if c.Skip == "" {
			operator.scripts = append(operator.scripts, scriptOf(name, operator, from, steps))
		}
		loaded.Cases = append(loaded.Cases, c)
	}
	if len(loaded.Cases) == 0 {
		f.Faultf("cases", "the suite has no cases")
	}
	if err := f.Err(); err != nil {
		return nil, err
	}
	operator.lastSuite = loaded
	return loaded, nil
}

// readSetup adds to the setup of what is around it.
func readSetup(f manifest.Fields, around setup) setup {
	return setup{
		given:    slices.Concat(around.given, readObjects(f, "given")),
		stubs:    outside.ReadKey(f).Over(around.stubs),
		volatile: slices.Concat(around.volatile, f.Strings("volatile")),
	}
}

// readObjects reads an object, the name of a file or folder of them, or a list of those.
func readObjects(f manifest.Fields, key string) (objects []manifest.Object) {
	if !f.Has(key) {
		return nil
	}
	paths := [][]string{{key}}
	items, _ := f.Content[key].([]any)
	if len(items) > 0 {
		paths = nil
		for i := range items {
			paths = append(paths, []string{key, strconv.Itoa(i)})
		}
	}
	for _, path := range paths {
		objects = append(objects, readObjectsAt(f, path)...)
	}
	return objects
}

func readObjectsAt(f manifest.Fields, path []string) []manifest.Object {
	fault := func(format string, args ...any) {
		f.Fault(source.At(f.File, f.LineAt(path...)).Errorf(format, args...))
	}
	if object, ok := f.Child(path...); ok {
		if object.APIVersion() == "" || object.Kind() == "" || object.Name() == "" {
			fault("an object needs apiVersion, kind and metadata.name")
		}
		return []manifest.Object{object}
	}
	name := f.Text(path...)
	if name == "" {
		fault("%s takes an object, the name of a file, or a list of those", path[0])
		return nil
	}
	objects, err := manifest.ReadFile(f.Beside(name))
	objects = slices.DeleteFunc(objects, project.IsKustomization)
	if err != nil {
		fault("%w", err)
	} else if len(objects) == 0 {
		fault("%s holds no objects", name)
	}
	return objects
}

func readSteps(f manifest.Fields) (steps []step) {
	for i, item := range f.List("steps", stepKeys...) {
		s := readStep(item)
		s.title = "step " + strconv.Itoa(i+1)
		name := item.String("name")
		if name != "" {
			s.title += " (" + name + ")"
		}
		steps = append(steps, s)
	}
	if len(steps) == 0 {
		f.Faultf("steps", "the case has no steps")
	}
	return steps
}

func readStep(f manifest.Fields) step {
	s := step{
		line: f.Line, apply: readObjects(f, "apply"), edit: readFieldsOf(f, "edit"), delete: readMentions(f, "delete"),
		refused: f.String("refused"), fails: f.String("fails"), golden: f.String("golden"),
		expect: readFieldsOf(f, "expect"), absent: readMentions(f, "absent"), requests: readRequests(f),
	}
	if f.Has("stubs") {
		s.stubs = new(outside.ReadKey(f))
	}
	if s.golden != "" {
		s.golden = f.Beside(s.golden)
	}
	if f.Has("within") {
		var err error
		if s.within, err = time.ParseDuration(fmt.Sprint(f.Content["within"])); err != nil || s.within <= 0 {
			f.Faultf("within", "within must be a time such as 30s")
		}
	}
	for _, expected := range s.expect {
		spellOutConditions(f, expected)
	}
	checkStep(f)
	return s
}

// checkStep refuses a step that is ambiguous, or that could not fail.
func checkStep(f manifest.Fields) {
	for _, key := range []string{"refused", "fails", "golden"} {
		if f.Content[key] == "" {
			f.Faultf(key, "%s is empty", key)
		}
	}
	actions := slices.DeleteFunc(slices.Clone(actionKeys), func(key string) bool { return !f.Has(key) })
	switch {
	case len(actions) > 1:
		f.Faultf(actions[1], "a step has one action: give %s a step of its own", actions[1])
	case len(actions) == 0 && f.Has("refused"):
		f.Faultf("refused", "there is no apply, edit or delete to refuse")
	case len(actions) == 0 && !f.Has("stubs") && !f.Has("fails") && !slices.ContainsFunc(expectationKeys, f.Has):
		f.Faultf("", "the step neither does nor expects anything")
	}
}

func readFieldsOf(parent manifest.Fields, key string) (objects []fieldsOf) {
	f := parent.Section(key)
	for _, name := range f.Keys() {
		if !strings.Contains(name, "/") {
			f.Faultf(name, "the keys of %s name objects, as in Deployment/web: put %q below one", key, name)
			continue
		}
		fields, ok := f.Content[name].(map[string]any)
		if !ok {
			f.Faultf(name, "%s must be a mapping of fields, or {} for none", name)
		}
		objects = append(objects, fieldsOf{readMention(f, name, name), fields})
	}
	slices.SortStableFunc(objects, func(a, b fieldsOf) int { return a.line - b.line })
	return objects
}

// spellOutConditions turns `Ready: true` into `Ready: {status: "True"}`.
func spellOutConditions(f manifest.Fields, expected fieldsOf) {
	written, present := expected.fields[conditionsKey]
	conditions, ok := written.(map[string]any)
	if present && !ok {
		at := source.At(f.File, expected.line)
		f.Fault(at.Errorf("conditions maps each type to true, false or fields, as in {Ready: true}"))
	}
	for name, condition := range conditions {
		if condition == nil {
			continue
		}
		fields, ok := condition.(map[string]any)
		if !ok {
			fields = map[string]any{"status": condition}
		}
		if status, ok := fields["status"].(bool); ok {
			fields["status"] = map[bool]string{true: "True", false: "False"}[status]
		}
		conditions[name] = fields
	}
}

func readRequests(parent manifest.Fields) (requests []expectedRequest) {
	for _, f := range parent.List("requests", "method", "url", "json", "times") {
		r := expectedRequest{Pattern: outside.ReadPattern(f), line: f.Line, json: f.Content["json"], times: -1}
		if f.Has("times") {
			r.times = f.Int("times", 0, math.MaxInt32)
		}
		requests = append(requests, r)
	}
	return requests
}
