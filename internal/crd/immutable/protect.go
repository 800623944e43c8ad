package immutable

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reeve/reeve/internal/crd/cost"
	"github.com/reeve/reeve/internal/crd/definition"
	"github.com/reeve/reeve/internal/crd/lint"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/source"
)

const rulesKey = "x-kubernetes-validations"

// Result is a CRD with fields protected.
type Result struct {
	Content map[string]any
	// Rules are all that protect the fields, whether new or there already.
	Rules []Rule
	// Notes tell of what the rules cannot do.
	Notes []string
}

// FieldError says that a path names nothing that can be protected in this way.
type FieldError struct{ error }

func (e FieldError) Unwrap() error { return e.error }

// Protect adds CEL rules to every version that has the fields. It adds none
// twice, takes out those it wrote under other options, and fails if the server
// would refuse the result. The definition is not changed.
func Protect(ctx context.Context, crd *definition.Definition, paths []string, options Options) (Result, error) {
	result := Result{}
	draft := crd.Source
	draft.Content = runtime.DeepCopyJSON(draft.Content)
	for _, path := range paths {
		fields, without, err := locate(crd, path)
		for _, f := range fields {
			err = cmp.Or(err, f.reachable())
		}
		if err != nil {
			return Result{}, FieldError{crd.Source.Errorf("", "%w", err)}
		}
		result.Notes = append(result.Notes, notes(fields[0], without, options)...)
		result.Notes = append(result.Notes, fields[0].caveats()...)
		for _, f := range fields {
			rules, err := f.affordableRules(options)
			if err != nil {
				return Result{}, source.At(draft.File, draft.LineAt(f.nodeAt(len(f.steps)).Location()...)).Wrap(err)
			}
			f.write(draft, rules)
			result.Rules = append(result.Rules, rules...)
		}
	}
	result.Content = draft.Content
	return result, lint.Installable(ctx, draft)
}

func notes(f field, without []string, options Options) []string {
	var all []string
	if len(without) > 0 {
		all = append(all,
			fmt.Sprintf("%s is not in version %s, and a write through a version without it can drop it unchecked", f,
				strings.Join(without, ", ")))
	}
	if f.steps[0].name == "status" && !options.SetOnce && definition.HasStatusSubresource(f.root.Version) {
		all = append(all, fmt.Sprintf("a new resource has no status, so without --set-once %s can never be set", f))
	}
	return all
}

// affordableRules returns the plain rules, or else the frugal ones, if they fit the server's budget.
func (f field) affordableRules(options Options) ([]Rule, error) {
	var fault error
	for _, frugal := range []bool{false, true} {
		rules := f.rules(options, frugal)
		i := slices.IndexFunc(rules, func(r Rule) bool { return cost.Of(r.Node, r.Rule) > cost.RuleLimit })
		if i < 0 {
			return rules, nil
		}
		if fault == nil {
			fault = fmt.Errorf("the rules for %s would exceed the server's cost budget: %s, or %s", f,
				cost.Mend(rules[i].Node, rules[i].Rule), usePolicy)
		}
	}
	return nil, fault
}

// write makes the rules the only ones of ours for the field.
func (f field) write(draft manifest.Object, rules []Rule) {
	for _, variant := range []Options{{}, {SetOnce: true}} {
		for _, stale := range slices.Concat(f.rules(variant, false), f.rules(variant, true)) {
			if !slices.ContainsFunc(rules, stale.same) {
				stale.remove(draft)
			}
		}
	}
	for _, rule := range rules {
		rule.add(draft)
	}
}

func (r Rule) same(other Rule) bool {
	return r.Rule == other.Rule && r.Node.Path() == other.Node.Path()
}

func (r Rule) siblings(draft manifest.Object) (schema map[string]any, rules []any) {
	schema = draft.Get(r.Node.Location()...).(map[string]any)
	rules, _ = schema[rulesKey].([]any)
	return schema, rules
}

func (r Rule) add(draft manifest.Object) {
	schema, rules := r.siblings(draft)
	if !slices.ContainsFunc(rules, func(entry any) bool {
		written, _ := entry.(map[string]any)
		return written["rule"] == r.Rule
	}) {
		schema[rulesKey] = append(rules, map[string]any{"rule": r.Rule, "message": r.Message})
	}
}

// remove knows a rule of ours by its message too, and so spares the author's own.
func (r Rule) remove(draft manifest.Object) {
	schema, rules := r.siblings(draft)
	kept := slices.DeleteFunc(slices.Clone(rules), func(entry any) bool {
		written, _ := entry.(map[string]any)
		return written["rule"] == r.Rule && written["message"] == r.Message
	})
	if len(kept) == len(rules) {
		return
	}
	schema[rulesKey] = kept
	if len(kept) == 0 {
		delete(schema, rulesKey)
	}
}

// Markers returns Go comments that make controller-gen write the same rules,
// each group under a line that says where it goes.
func Markers(rules []Rule) string {
	var places []string
	markers := map[string][]string{}
	for _, rule := range rules {
		place := "On the field " + rule.Node.Path()
		switch rule.Node.Role {
		case definition.Root:
			place = "On the resource's type"
		case definition.Item, definition.Value:
			place = "On the type of " + rule.Node.Path()
		}
		place = fmt.Sprintf("// %s, in %s:", place, rule.Node.Version.Name)
		if markers[place] == nil {
			places = append(places, place)
		}
		if !slices.Contains(markers[place], rule.Marker()) {
			markers[place] = append(markers[place], rule.Marker())
		}
	}
	for i, place := range places {
		places[i] = place + "\n" + strings.Join(markers[place], "\n") + "\n"
	}
	return strings.Join(places, "\n")
}
