package rbac

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/spell"
)

// ExtraFile, in the operator's directory, lists the rules that its author adds.
const ExtraFile = "rbac-rules.yaml"

var extraKeys = []string{"apiGroups", "resources", "resourceNames", "nonResourceURLs", "verbs", "clusterWide"}

type extraRule struct {
	rbacv1.PolicyRule
	// ClusterWide takes a rule beyond the namespace of an operator that watches one.
	ClusterWide bool
}

func (d *deriver) readExtra() error {
	path := filepath.Join(d.operator.Root, ExtraFile)
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var faults []error
	for document := range manifest.Documents([]string{path}, nil) {
		tree, err := document.Tree()
		if _, isList := tree.Value.([]any); err == nil && tree.Value != nil && !isList {
			err = tree.Errorf("expected a list of rules, as below a Role's `rules:`")
		}
		faults = append(faults, err)
		if err != nil {
			continue
		}
		for _, item := range tree.Children() {
			rule, err := decodeRule(item)
			faults = append(faults, err)
			if err == nil {
				d.addExtra(rule)
			}
		}
	}
	return errors.Join(faults...)
}

func decodeRule(item manifest.Tree) (rule extraRule, err error) {
	if _, ok := item.Value.(map[string]any); !ok {
		return rule, item.Errorf("expected a rule with apiGroups, resources and verbs")
	}
	for _, field := range item.Children() {
		if !slices.Contains(extraKeys, field.Key) {
			return rule, field.Errorf("a rule has no key %q%s", field.Key, spell.Hint(field.Key, extraKeys))
		}
	}
	text, err := json.Marshal(item.Value)
	if err != nil || json.Unmarshal(text, &rule) != nil {
		return rule, item.Errorf("clusterWide is true or false, and a rule's other keys are lists of strings")
	}
	switch {
	case len(rule.Verbs) == 0, len(rule.NonResourceURLs) == 0 && (len(rule.APIGroups) == 0 || len(rule.Resources) == 0):
		return rule, item.Errorf(`a rule needs apiGroups, resources and verbs; the core group is ""`)
	case hasWildcard(rule.PolicyRule):
		return rule, item.Errorf("a rule may have no wildcard: name what the operator needs")
	}
	return rule, nil
}

func (d *deriver) addExtra(rule extraRule) {
	d.add(ClusterWide, rbacv1.PolicyRule{NonResourceURLs: rule.NonResourceURLs, Verbs: rule.Verbs})
	for _, group := range rule.APIGroups {
		for _, name := range rule.Resources {
			scope := Watched
			parent, _, _ := strings.Cut(name, "/")
			kind, known := d.kinds.Find(schema.GroupResource{Group: group, Resource: parent})
			if rule.ClusterWide || known && !kind.Namespaced {
				scope = ClusterWide
			}
			d.add(scope, rbacv1.PolicyRule{
				APIGroups: []string{group}, Resources: []string{name}, ResourceNames: rule.ResourceNames, Verbs: rule.Verbs,
			})
		}
	}
}
