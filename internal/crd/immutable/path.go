// Package immutable keeps fields of a custom resource from changing, by CEL
// rules in its CRD or by a ValidatingAdmissionPolicy beside it.
//
// A protected field cannot be changed or unset, nor set later than its parent
// resource or item, and no parent that holds it can be removed: otherwise two
// edits would do what one may not.
package immutable

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reeve/reeve/internal/crd/definition"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/spell"
)

// Options loosen the protection.
type Options struct {
	// SetOnce lets a field that is not set be set.
	SetOnce bool
	// AllowRemoval lets items of lists and entries of maps on the way to a
	// field be removed. One can then come back with another value.
	AllowRemoval bool
}

// step is one step of a field's path.
type step struct {
	// name is a field or a map's key. It is not used when each is set.
	name string
	// each stands for every item of a list or value of a map.
	each bool
	// quoted is set for a name in brackets, which is taken to be meant as written.
	quoted bool
	// node is where the step leads, or nil where the schema does not say.
	node *definition.Node
}

// field is a path that has been found in one version's schema.
type field struct {
	root  *definition.Node
	steps []step
}

func (f field) String() string { return pathOf(f.steps) }

func pathOf(steps []step) string {
	var path strings.Builder
	for _, s := range steps {
		if s.each {
			path.WriteString("[*]")
		} else {
			path.WriteString(definition.Selector(s.name))
		}
	}
	return strings.TrimPrefix(path.String(), ".")
}

// nodeAt returns the node that the first count steps lead to.
func (f field) nodeAt(count int) *definition.Node {
	if count == 0 {
		return f.root
	}
	return f.steps[count-1].node
}

func parsePath(text string) (steps []step, err error) {
	path, err := manifest.ParsePath(text)
	for _, s := range path {
		steps = append(steps, step{name: s.Name, each: s.Each, quoted: s.Bracketed})
	}
	return steps, err
}

// locate finds a path in every version that has it, and names those that do not.
func locate(crd *definition.Definition, path string) (found []field, without []string, err error) {
	steps, err := parsePath(path)
	if err != nil {
		return nil, nil, err
	}
	first := errors.New("the CRD has no schema: `reeve crd upgrade` adds one")
	for _, root := range crd.Roots() {
		f, err := resolve(root, steps)
		switch {
		case err == nil:
			found = append(found, f)
		case len(without) == 0:
			first = err
			fallthrough
		default:
			without = append(without, root.Version.Name)
		}
	}
	if len(found) == 0 {
		return nil, nil, first
	}
	return found, without, nil
}

func resolve(root *definition.Node, steps []step) (field, error) {
	f := field{root: root}
	for len(steps) > 0 {
		next, used, err := f.next(steps)
		if err != nil {
			return f, err
		}
		f.steps, steps = append(f.steps, next), steps[used:]
	}
	return f, nil
}

// next resolves the step after those that f has, and says how many of the written steps it took.
func (f field) next(steps []step) (next step, used int, err error) {
	at, next := f.nodeAt(len(f.steps)), steps[0]
	if at == nil || at.Role == definition.Root && next.name == "metadata" {
		if next.each {
			return next, 0, fmt.Errorf(
				"the schema does not say whether %s is a list or a map: protect all of it, or declare it", f)
		}
		known := definition.Keys[metav1.ObjectMeta]()
		if f.String() == "metadata" && !slices.Contains(known, next.name) {
			return next, 0, fmt.Errorf("metadata has no field %s%s", next.name, spell.Hint(next.name, known))
		}
		return next, 1, nil
	}
	element := at.Element()
	switch {
	case at.Type == "array" && (at.ListType() != "map" || element == nil):
		return next, 0, fmt.Errorf("the items of %s have no identity: protect the whole list, or give it "+
			"x-kubernetes-list-type: map and keys", f)
	case at.Type == "array" && !next.each:
		if _, err := strconv.Atoi(next.name); err == nil {
			return next, 0, fmt.Errorf("an item's position can change: write %s[*]", f)
		}
		return step{each: true, node: element}, 0, nil
	case element != nil:
		next.node = element
		return next, 1, nil
	case next.each:
		return next, 0, fmt.Errorf("%s is neither a list nor a map", at.Label())
	}
	// A field's own name may hold dots.
	name := next.name
	for used := 1; ; used++ {
		node := at.Property(name)
		if node != nil {
			return step{name: name, node: node}, used, nil
		}
		if used == len(steps) {
			break
		}
		name += "." + steps[used].name
	}
	if at.IsOpen() && (next.quoted || spell.Nearest(next.name, at.PropertyNames()) == "") {
		return next, 1, nil
	}
	return next, 0, f.unknown(steps)
}

// unknown reports a field that the schema lacks, with the likeliest whole path.
func (f field) unknown(rest []step) error {
	written := pathOf(append(f.steps[:len(f.steps):len(f.steps)], rest...))
	var paths []string
	sameName := ""
	for node := range f.root.All() {
		paths = append(paths, node.Path())
		if sameName == "" && node.Name != "" && node.Name == rest[len(rest)-1].name {
			sameName = node.Path()
		}
	}
	hint := spell.Hint(written, paths)
	at := f.nodeAt(len(f.steps))
	switch {
	case hint != "":
	case sameName != "":
		hint = fmt.Sprintf("; did you mean %q?", sameName)
	case len(at.Properties) > 0:
		hint = fmt.Sprintf("; %s has %s", at.Label(), strings.Join(at.PropertyNames(), ", "))
	}
	if at.IsOpen() {
		hint += fmt.Sprintf(" (an undeclared field is written [%q])", rest[0].name)
	}
	return fmt.Errorf("the schema has no field %s%s", written, hint)
}

// Has reports whether each of the paths is in some version of the CRD.
func Has(crd *definition.Definition, paths []string) bool {
	return !slices.ContainsFunc(paths, func(path string) bool {
		_, _, err := locate(crd, path)
		return err != nil
	})
}
