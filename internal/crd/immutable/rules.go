package immutable

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	apiservercel "k8s.io/apiserver/pkg/cel"

	"github.com/reeve/reeve/internal/crd/definition"
)

// Rule is a CEL rule and the node of a schema that it belongs on.
type Rule struct {
	Node    *definition.Node
	Rule    string
	Message string
}

// reach is a CEL expression for a value, and the tests under which it exists.
type reach struct {
	value string
	tests []string
}

func (r reach) to(value string, tests ...string) reach {
	return reach{value, slices.Concat(r.tests, tests)}
}

// exists is the conjunction of the tests, fit to be an operand.
func (r reach) exists() string {
	if len(r.tests) == 1 && strings.HasPrefix(r.tests[0], "has(") {
		return r.tests[0]
	}
	return "(" + strings.Join(r.tests, " && ") + ")"
}

// unlessAbsent makes a claim hold only when each of the values exists.
func unlessAbsent(claim string, values ...reach) string {
	var terms []string
	for _, value := range values {
		if len(value.tests) > 0 {
			terms = append(terms, "!"+value.exists())
		}
	}
	return strings.Join(append(terms, claim), " || ")
}

// quote returns a CEL string literal, in the quotes that read best in YAML and Go markers.
func quote(text string) string {
	quoted := strconv.Quote(text)
	return "'" + strings.ReplaceAll(quoted[1:len(quoted)-1], "'", `\'`) + "'"
}

// follow returns the typed expression for steps below a variable.
func follow(variable string, steps []step) reach {
	r := reach{value: variable}
	for _, s := range steps {
		if s.node.Role == definition.Value {
			r = r.entry(quote(s.name), s.node.Nullable)
			continue
		}
		// In an object, the server takes null for absent.
		name, _ := apiservercel.Escape(s.name)
		r = r.to(r.value+"."+name, "has("+r.value+"."+name+")")
	}
	return r
}

func (r reach) entry(key string, nullable bool) reach {
	entry := r.to(r.value+"["+key+"]", key+" in "+r.value)
	if nullable {
		return entry.to(entry.value, "dyn("+entry.value+") != null")
	}
	return entry
}

// rules returns the rules that protect a field.
//
// The server runs a transition rule only where both the old and the new object
// have a value. So the rule on the field itself needs others that keep the field
// in being, each on the deepest parent that cannot go away.
//
// With frugal, the values are compared on the field's parent, as a list of
// one. The server's estimate otherwise has every item of a list hold a string as
// long as a whole request, which no budget covers.
func (f field) rules(options Options, frugal bool) []Rule {
	var rules []Rule
	start := 0
	for i, s := range f.steps {
		if s.each {
			if !options.AllowRemoval {
				rules = append(rules, f.keepItems(start, i))
			}
			start = i + 1
		}
	}
	anchor := f.anchor(start, len(f.steps))
	if anchor < len(f.steps) {
		rules = append(rules, f.keepPresence(anchor, options))
	}
	return append(rules, f.keepValue(start, frugal))
}

// anchor passes over the steps that cannot be absent.
func (f field) anchor(start, end int) int {
	// The server drops a new resource's status, whatever the schema says.
	if start == 0 && f.steps[0].name == "status" {
		return 0
	}
	for start < end && f.steps[start].node.IsCertain() {
		start++
	}
	return start
}

func (f field) pair(from, to int) (now, old reach) {
	return follow("self", f.steps[from:to]), follow("oldSelf", f.steps[from:to])
}

func (f field) keepPresence(anchor int, options Options) Rule {
	now, old := f.pair(anchor, len(f.steps))
	if options.SetOnce {
		return Rule{
			f.nodeAt(anchor), unlessAbsent(now.exists(), old),
			f.String() + " is immutable once set: it cannot be removed",
		}
	}
	return Rule{
		f.nodeAt(anchor), now.exists() + " == " + old.exists(),
		f.String() + " is immutable: it cannot be added or removed",
	}
}

func (f field) keepValue(start int, frugal bool) Rule {
	end, message := len(f.steps), f.String()+" is immutable"
	if frugal && start == end && f.steps[end-1].node.Role == definition.Value {
		return Rule{f.nodeAt(end - 1), "oldSelf.all(k, !(k in self) || self[k] in [oldSelf[k]])", message}
	}
	// A map's values share one schema, so a rule for one key goes on the map.
	host := start
	for host < end && f.steps[host].node.Role != definition.Value {
		host++
	}
	claim := "%s == %s"
	if frugal {
		host, claim = max(start, min(host, end-1)), "%s in [%s]"
	}
	now, old := f.pair(host, end)
	if host == end-1 && f.steps[host].node.IsCertain() {
		now.tests = nil
	}
	return Rule{f.nodeAt(host), unlessAbsent(fmt.Sprintf(claim, now.value, old.value), now, old), message}
}

// keepItems forbids removing from the list or map that the step at index enters.
func (f field) keepItems(start, index int) Rule {
	anchor, collection := f.anchor(start, index), f.nodeAt(index)
	now, old := f.pair(anchor, index)
	claim, empty := "", "size("+old.value+") == 0"
	switch {
	case collection.Type != "array" && f.steps[index].node.Nullable:
		claim = fmt.Sprintf("%[2]s.all(k, dyn(%[2]s[k]) == null || k in %[1]s && dyn(%[1]s[k]) != null)", now.value,
			old.value)
		empty = fmt.Sprintf("%[1]s.all(k, dyn(%[1]s[k]) == null)", old.value)
	case collection.Type != "array":
		claim = fmt.Sprintf("%s.all(k, k in %s)", old.value, now.value)
	case !hasEscapedKey(collection):
		// Adding map lists merges them by key, at a cost that needs no maxItems.
		claim = fmt.Sprintf("size(%[1]s + %[2]s) == size(%[1]s)", now.value, old.value)
	default:
		var same []string
		for _, key := range collection.XListMapKeys {
			name, _ := apiservercel.Escape(key)
			same = append(same, fmt.Sprintf("n.%[1]s == o.%[1]s", name))
		}
		claim = fmt.Sprintf("%s.all(o, %s.exists(n, %s))", old.value, now.value, strings.Join(same, " && "))
	}
	if len(now.tests) > 0 {
		claim = unlessAbsent(fmt.Sprintf("(%s ? %s : %s)", now.exists(), claim, empty), old)
	}
	return Rule{
		f.nodeAt(anchor), claim, fmt.Sprintf("%s is immutable: nothing can be removed from %s", f,
			pathOf(f.steps[:index])),
	}
}

// hasEscapedKey reports whether a map list has a key that CEL must escape. The
// server's == on lists looks such a key up under the wrong name, so + is not trusted with one either.
func hasEscapedKey(list *definition.Node) bool {
	return slices.ContainsFunc(list.XListMapKeys, func(key string) bool {
		escaped, _ := apiservercel.Escape(key)
		return escaped != key
	})
}

const usePolicy = "use --as policy"

// reachable returns an error unless rules in the CRD can protect the field.
func (f field) reachable() error {
	keyed, optional := false, false
	for i, s := range f.steps {
		path := pathOf(f.steps[:i+1])
		// From the first step that can be absent, a rule has to spell the path out.
		optional = !s.each && (optional || s.node == nil || !s.node.IsCertain())
		switch {
		case i == 0 && s.name == "metadata":
			return fmt.Errorf("a CRD's rules cannot protect metadata, where the name is immutable already: for "+
				"labels and annotations %s", usePolicy)
		case s.node == nil:
			return fmt.Errorf("the schema does not declare %s, so a rule cannot see it: declare it, or %s", path,
				usePolicy)
		case s.node.TypeName() == "any":
			return fmt.Errorf("%s has no type, so a rule cannot see it: give it one, or %s", path, usePolicy)
		case s.each && keyed:
			return fmt.Errorf("a rule on %s would hold for every key of the map above it: %s", path, usePolicy)
		case s.node.Role == definition.Property && optional:
			if _, ok := apiservercel.Escape(s.name); !ok {
				return fmt.Errorf("CEL has no way to write the name %q: make the field and its parents required, or %s",
					s.name, usePolicy)
			}
		}
		keyed = keyed || !s.each && s.node.Role == definition.Value
	}
	return nil
}

// caveats names the parts of the field that the server's == compares loosely.
func (f field) caveats() []string {
	var notes []string
	for node := range f.nodeAt(len(f.steps)).All() {
		if node.IsOpen() {
			notes = append(notes,
				fmt.Sprintf("%s keeps undeclared fields, and a rule does not notice one being swapped for another: "+
					"to protect those too, %s", node.Path(), usePolicy))
		}
		if hasEscapedKey(node) {
			notes = append(notes,
				fmt.Sprintf("%s has a key that CEL must escape, so the server may take an unchanged list for a "+
					"changed one: protect %[1]s[*], or %s", node.Path(), usePolicy))
		}
	}
	return notes
}

// Marker returns the rule as a kubebuilder marker.
func (r Rule) Marker() string {
	return fmt.Sprintf("// +kubebuilder:validation:XValidation:rule=%q,message=%q", r.Rule, r.Message)
}
