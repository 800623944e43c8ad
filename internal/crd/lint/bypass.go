package lint

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	v1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	apiservercel "k8s.io/apiserver/pkg/cel"
	"k8s.io/apiserver/pkg/cel/environment"
	"k8s.io/utils/ptr"

	"github.com/reeve/reeve/internal/crd/definition"
	"github.com/reeve/reeve/internal/finding"
)

var equality = regexp.MustCompile(`\b(self|oldSelf)((?:\.\w+)*)\s*==\s*(self|oldSelf)((?:\.\w+)*)`)

// bypass warns of a rule that holds a value still while the value, or a parent,
// can be removed in one edit and put back changed in the next.
func (l *linter) bypass(node *definition.Node) {
	for i, rule := range node.XValidations {
		if ptr.Deref(rule.OptionalOldSelf, false) {
			continue
		}
		for _, match := range equality.FindAllStringSubmatch(rule.Rule, -1) {
			target := below(node, match[2])
			if match[1] == match[3] || match[2] != match[4] || target == nil {
				continue
			}
			gap := removable(target)
			if gap != nil {
				l.add(finding.Warning, "immutable-bypass", target,
					l.source.LineAt(node.Location("x-kubernetes-validations", strconv.Itoa(i))...),
					fmt.Sprintf("the immutability of %s can be bypassed: unset %s, then set it again with another value",
						target.Path(), gap.Path()),
					fmt.Sprintf("run `reeve crd immutable` for %s, or make %s required", target.Path(), gap.Path()))
				break
			}
		}
	}
}

// below follows a CEL selection such as .a.b, or returns nil.
func below(node *definition.Node, selection string) *definition.Node {
	for _, escaped := range strings.Split(selection, ".")[1:] {
		name, _ := apiservercel.Unescape(escaped)
		node = node.Property(name)
		if node == nil {
			return nil
		}
	}
	return node
}

// removable returns the field, or the parent nearest to it, that an edit can
// remove. It looks no higher than an item: removing one is usually meant to work.
func removable(target *definition.Node) *definition.Node {
	for gap := target; gap.Role == definition.Property; gap = gap.Parent {
		if !gap.IsCertain() && !keptByRule(gap, target) {
			return gap
		}
	}
	return nil
}

// keptByRule reports whether a rule above the gap refuses its removal. It runs each
// rule that may on the smallest such edit, as people write these in many ways.
func keptByRule(gap, target *definition.Node) bool {
	var names []string
	var old, now any = "value", nil
	for node := target; node.Role == definition.Property; node = node.Parent {
		name, _ := apiservercel.Escape(node.Name)
		names = append(names, name, node.Name)
		old = map[string]any{name: old, node.Name: old}
		switch {
		case node == gap:
			now = map[string]any{}
		case now != nil:
			now = map[string]any{name: now, node.Name: now}
		default:
			continue
		}
		if slices.ContainsFunc(node.Parent.XValidations, func(rule v1.ValidationRule) bool {
			return refuses(rule, names, now, old)
		}) {
			return true
		}
	}
	return false
}

var (
	baseEnvironment = sync.OnceValue(func() *cel.Env {
		return environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()).StoredExpressionsEnv()
	})
	word       = regexp.MustCompile(`\w+`)
	wholeValue = regexp.MustCompile(`^\s*(self\s*==\s*oldSelf|oldSelf\s*==\s*self)\s*$`)
)

// refuses reports whether a transition rule that is about the named fields fails on an edit.
func refuses(rule v1.ValidationRule, names []string, now, old any) bool {
	words := word.FindAllString(rule.Rule, -1)
	if !slices.Contains(words, "oldSelf") || !slices.ContainsFunc(names, func(name string) bool {
		return slices.Contains(words, name)
	}) {
		return wholeValue.MatchString(rule.Rule)
	}
	parsed, issues := baseEnvironment().Parse(rule.Rule)
	if issues.Err() != nil {
		return false
	}
	program, err := baseEnvironment().Program(parsed, cel.CostLimit(celconfig.PerCallLimit))
	if err != nil {
		return false
	}
	if ptr.Deref(rule.OptionalOldSelf, false) {
		old = types.OptionalOf(types.DefaultTypeAdapter.NativeToValue(old))
	}
	result, _, _ := program.Eval(map[string]any{"self": now, "oldSelf": old})
	return result != types.True
}
