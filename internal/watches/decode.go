package watches

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/py/pyyaml"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/spell"
)

var (
	leadingEmpty  = regexp.MustCompile(`\A(?:[ \t]*(?:---[ \t]*)?(?:#.*)?\r?\n)*`)
	trailingEmpty = regexp.MustCompile(`\n---[ \t]*(?:#.*)?(?:\r?\n[ \t]*(?:---[ \t]*)?(?:#.*)?)*\r?\z`)
)

// firstDocument blanks out the empty documents that editors and generators leave around the list.
func firstDocument(text string) string {
	text = leadingEmpty.ReplaceAllStringFunc(text, func(lines string) string {
		return strings.Repeat("\n", strings.Count(lines, "\n"))
	})
	return trailingEmpty.ReplaceAllString(text, "\n")
}

// decoder goes on after a fault, so that one reading reports them all.
type decoder struct {
	file     *File
	settings play.Settings
	faults   []error
}

// fields maps the keys of a mapping to what reads each.
type fields map[string]func(key string, node *pyyaml.Node)

func (d *decoder) fail(node *pyyaml.Node, format string, args ...any) {
	d.faults = append(d.faults, node.Position.Errorf(format, args...))
}

func (d *decoder) watch(node *pyyaml.Node) *Watch {
	w := &Watch{
		Position: node.Position, Selector: labels.Everything(), ManageStatus: true,
		SnakeCaseParameters: true, MarkUnsafe: true,
		WatchDependentResources: true, WatchClusterScopedResources: true,
	}
	var target targetNodes
	var finalizer, readiness *pyyaml.Node
	known := fields{
		"reconcilePeriod":             d.duration(&w.ReconcilePeriod),
		"manageStatus":                d.flag(&w.ManageStatus),
		"watchDependentResources":     d.flag(&w.WatchDependentResources),
		"watchClusterScopedResources": d.flag(&w.WatchClusterScopedResources),
		"watchAnnotationsChanges":     d.flag(&w.WatchAnnotationsChanges),
		"snakeCaseParameters":         d.flag(&w.SnakeCaseParameters),
		"markUnsafe":                  d.flag(&w.MarkUnsafe),
		"prune":                       d.flag(&w.Prune),
		"identity":                    d.text(&w.Identity),
		"watchReads":                  d.flag(&w.WatchReads),
		"readiness":                   func(_ string, node *pyyaml.Node) { readiness = node },
		"selector":                    func(_ string, node *pyyaml.Node) { w.Selector = d.selector(node) },
		"blacklist":                   func(key string, node *pyyaml.Node) { w.Blacklist = d.kinds(key, node) },
		"immutable":                   func(key string, node *pyyaml.Node) { w.Immutable = d.paths(key, node) },
		"finalizer":                   func(_ string, node *pyyaml.Node) { finalizer = node },
		// A run leaves no artifacts.
		"maxRunnerArtifacts": func(string, *pyyaml.Node) {},
	}
	maps.Copy(known, d.kindFields(&w.GroupVersionKind))
	maps.Copy(known, d.targetFields(&target, &w.Target))
	if !d.mapping("a watch", node, known) {
		return w
	}
	d.requireKind(node, w.GroupVersionKind)
	if !d.resolve(target, &w.Target) {
		d.fail(node, "must specify Role or Playbook")
	}
	w.TargetName = w.name(d.settings.Root)
	if finalizer != nil {
		w.Finalizer = d.finalizer(finalizer, w.Target)
	}
	if readiness != nil {
		d.readiness(readiness, w)
	}
	return w
}

func (d *decoder) readiness(node *pyyaml.Node, w *Watch) {
	w.ReadyWithChildren = scalar(node) == "children"
	switch {
	case !w.ReadyWithChildren && scalar(node) != "run":
		d.fail(node, "readiness must be run or children, not %s", value.Repr(node.Value))
	case w.ReadyWithChildren && (!w.ManageStatus || !w.WatchDependentResources):
		d.fail(node, "readiness: children needs manageStatus and watchDependentResources")
	}
}

func (d *decoder) finalizer(node *pyyaml.Node, main Target) *Finalizer {
	f := &Finalizer{}
	var target targetNodes
	known := d.targetFields(&target, &f.Target)
	known["name"] = d.text(&f.Name)
	if !d.mapping("finalizer", node, known) {
		return f
	}
	if f.Name == "" {
		d.fail(node, "finalizer must have name")
	}
	if !d.resolve(target, &f.Target) {
		f.Role, f.Playbook = main.Role, main.Playbook
		if f.Vars.Len() == 0 {
			d.fail(node, "finalizer must specify Role or Playbook, or vars for the watch's own")
		}
	}
	return f
}

func (d *decoder) kindFields(kind *schema.GroupVersionKind) fields {
	return fields{"group": d.text(&kind.Group), "version": d.text(&kind.Version), "kind": d.text(&kind.Kind)}
}

func (d *decoder) requireKind(node *pyyaml.Node, kind schema.GroupVersionKind) {
	if kind.Version == "" {
		d.fail(node, "version must not be empty")
	}
	if kind.Kind == "" {
		d.fail(node, "kind must not be empty")
	}
}

func (d *decoder) kinds(key string, node *pyyaml.Node) (kinds []schema.GroupVersionKind) {
	for _, item := range d.list(key, node) {
		var kind schema.GroupVersionKind
		d.mapping("an entry of "+key, item, d.kindFields(&kind))
		kinds = append(kinds, kind)
	}
	return kinds
}

func (d *decoder) paths(key string, node *pyyaml.Node) (paths []Field) {
	for _, item := range d.list(key, node) {
		var text string
		d.text(&text)("an entry of "+key, item)
		field, err := ParseField(text)
		if err != nil {
			d.fail(item, "%s: %v", key, err)
		}
		paths = append(paths, field)
	}
	return paths
}

func (d *decoder) selector(node *pyyaml.Node) labels.Selector {
	spec := &metav1.LabelSelector{MatchLabels: map[string]string{}}
	d.mapping("selector", node, fields{
		"matchLabels": func(key string, node *pyyaml.Node) {
			if d.dict(key, node) == nil {
				return
			}
			for _, field := range node.Fields {
				spec.MatchLabels[scalar(field.Key)] = scalar(field.Value)
			}
		},
		"matchExpressions": func(key string, node *pyyaml.Node) {
			for _, item := range d.list(key, node) {
				spec.MatchExpressions = append(spec.MatchExpressions, d.requirement(item))
			}
		},
	})
	selector, err := metav1.LabelSelectorAsSelector(spec)
	if err != nil {
		d.fail(node, "selector: %v", err)
	}
	return selector
}

func (d *decoder) requirement(node *pyyaml.Node) (r metav1.LabelSelectorRequirement) {
	d.mapping("an entry of matchExpressions", node, fields{
		"key":      d.text(&r.Key),
		"operator": d.text((*string)(&r.Operator)),
		"values": func(key string, node *pyyaml.Node) {
			for _, item := range d.list(key, node) {
				r.Values = append(r.Values, scalar(item))
			}
		},
	})
	return r
}

// mapping reads the known keys, in any case, and notes the others. A null value counts as absent.
func (d *decoder) mapping(what string, node *pyyaml.Node, known fields) bool {
	if d.dict(what, node) == nil {
		return false
	}
	names := slices.Collect(maps.Keys(known))
	for _, field := range node.Fields {
		key := scalar(field.Key)
		i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, key) })
		if i < 0 {
			d.file.Unknown = append(d.file.Unknown, &value.SourceError{
				Position: field.Key.Position, Err: fmt.Errorf("%s has no key %q%s", what, key, spell.Hint(key, names)),
			})
		} else if field.Value.Value != nil {
			known[names[i]](names[i], field.Value)
		}
	}
	return true
}

func (d *decoder) dict(what string, node *pyyaml.Node) *value.Dict {
	dict, ok := node.Value.(*value.Dict)
	if !ok {
		d.fail(node, "%s must be a mapping, not a %s", what, value.TypeName(node.Value))
	}
	return dict
}

func (d *decoder) list(what string, node *pyyaml.Node) []*pyyaml.Node {
	if _, ok := node.Value.(*value.List); !ok && node.Value != nil {
		d.fail(node, "%s must be a list, not a %s: start each entry with \"- \"", what, value.TypeName(node.Value))
	}
	return node.Items
}

// scalar is a scalar's text, as Kubernetes' YAML reader gives it for a string field.
func scalar(node *pyyaml.Node) string {
	switch v := node.Value.(type) {
	case nil:
		return ""
	case bool:
		return fmt.Sprint(v)
	default:
		return value.Str(v)
	}
}

func (d *decoder) text(into *string) func(string, *pyyaml.Node) {
	return func(key string, node *pyyaml.Node) {
		switch node.Value.(type) {
		case *value.List, *value.Dict:
			d.fail(node, "%s must be text, not a %s", key, value.TypeName(node.Value))
		default:
			*into = scalar(node)
		}
	}
}

func (d *decoder) flag(into *bool) func(string, *pyyaml.Node) {
	return func(key string, node *pyyaml.Node) {
		var ok bool
		if *into, ok = module.ParseBool(node.Value); !ok {
			d.fail(node, "%s must be true or false, not %s", key, value.Repr(node.Value))
		}
	}
}

func (d *decoder) duration(into *time.Duration) func(string, *pyyaml.Node) {
	return func(key string, node *pyyaml.Node) {
		text, _ := value.AsString(node.Value)
		var err error
		if *into, err = time.ParseDuration(text); err != nil || *into < 0 {
			d.fail(node, "%s: invalid duration %s; write it with the units h, m and s, such as 90s or 24h",
				key, value.Repr(node.Value))
		}
	}
}
