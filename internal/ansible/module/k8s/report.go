package k8s

import (
	"context"
	"regexp"
	"slices"
	"strconv"

	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/kube"
)

// report waits for a written object if the task asks, and adds it and its diff to result.
func (t *task) report(ctx context.Context, result *value.Dict, change kube.Change) error {
	latest := change.After
	var waitErr error
	if t.Args.Bool("wait") && !t.dry() {
		latest, waitErr = t.awaitReady(ctx, result, change.Ref, latest)
	}
	if !t.Unread {
		shown, err := t.shown(latest)
		if err != nil {
			return err
		}
		result.Set("result", shown)
	}
	if t.Diff && result.Dig("method") != "create" {
		diff, err := t.diff(change)
		if err != nil {
			return err
		}
		result.Set("diff", diff)
	}
	return waitErr
}

// diff holds the fields that a change touched, before and after.
func (t *task) diff(change kube.Change) (*value.Dict, error) {
	if !change.Changed {
		return &value.Dict{}, nil
	}
	before, err := t.shown(change.Before)
	if err != nil {
		return nil, err
	}
	after, err := t.shown(change.After)
	return value.DictOf("before", without(before, after), "after", without(after, before)), err
}

// changesVisibly reports whether a write changed anything besides hidden_fields and the server's counters.
func (t *task) changesVisibly(change kube.Change) (bool, error) {
	if !change.Changed || change.Before == nil || len(t.Args.List("hidden_fields")) == 0 {
		return change.Changed, nil
	}
	diff, err := t.diff(change)
	for _, side := range diff.All() {
		if !hide(side, [][]string{{"metadata", "generation"}, {"metadata", "resourceVersion"}}) {
			return true, err
		}
	}
	return false, err
}

// without returns the fields of a that b does not have alike.
func without(a, b *value.Dict) *value.Dict {
	rest := &value.Dict{}
	for key, mine := range a.All() {
		theirs, ok := b.Lookup(key)
		if ok && value.Equal(mine, theirs) {
			continue
		}
		inner, isDict := mine.(*value.Dict)
		if other, both := theirs.(*value.Dict); isDict && both {
			mine = without(inner, other)
		}
		rest.Set(key, mine)
	}
	return rest
}

// pathStep matches a step of metadata.annotations[a.b/c] or spec.containers[0].env.
var pathStep = regexp.MustCompile(`\[([^\]]*)\]|([^.\[]+)`)

// shown decodes an object, less the task's hidden_fields.
func (t *task) shown(object *kube.Object) (*value.Dict, error) {
	decoded, err := t.decodeWithOrigin(object)
	if err != nil {
		return nil, err
	}
	return t.withoutHidden(decoded), nil
}

// withoutHidden takes the task's hidden_fields out of an object, in place.
func (t *task) withoutHidden(object *value.Dict) *value.Dict {
	var paths [][]string
	for _, field := range t.Args.List("hidden_fields") {
		var path []string
		for _, step := range pathStep.FindAllStringSubmatch(text(field), -1) {
			path = append(path, step[1]+step[2])
		}
		if path != nil {
			paths = append(paths, path)
		}
	}
	if paths != nil {
		hide(object, paths)
	}
	return object
}

// hide removes paths from a dict or list in place, and reports whether that left it empty.
func hide(v value.Value, paths [][]string) (emptied bool) {
	goes := func(key string, item value.Value) bool {
		var rests [][]string
		for _, path := range paths {
			if path[0] == key {
				if len(path) == 1 {
					return true
				}
				rests = append(rests, path[1:])
			}
		}
		return rests != nil && hide(item, rests)
	}
	switch v := v.(type) {
	case *value.Dict:
		for _, entry := range slices.Clone(v.Entries()) {
			if goes(text(entry.Key), entry.Value) {
				v.Delete(entry.Key)
			}
		}
		return v.Len() == 0
	case *value.List:
		for i := len(v.Items) - 1; i >= 0; i-- {
			if goes(strconv.Itoa(i), v.Items[i]) {
				v.Items = slices.Delete(v.Items, i, i+1)
			}
		}
		return len(v.Items) == 0
	}
	return false
}
