package check

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/check/symbolic"
)

// Access is one thing that a task does to the cluster.
type Access struct {
	// APIVersion and Kind are as the task writes them, so Kind may be a plural or a short name.
	// A star in either stands for a stretch that is computed.
	APIVersion, Kind string
	// Subresource is empty, or one of status, scale, exec, log and eviction.
	Subresource string
	// Verbs are those of the task's own requests. The operator's watches and pruning come on top.
	Verbs    []string
	Position value.Position
	// Binds is the role of a binding, where that is not computed.
	Binds symbolic.RoleRef
}

// Computed reports whether the kind or its group is not known without running.
func (a Access) Computed() bool {
	group, _, _ := strings.Cut(a.APIVersion, "/")
	return strings.Contains(group+a.Kind, "*")
}

var (
	readVerbs = []string{"get", "list"}
	nodes     = []symbolic.Object{{APIVersion: "v1", Kind: "Node"}}
	pods      = []symbolic.Object{{APIVersion: "v1", Kind: "Pod"}}
)

// cluster reports on a Kubernetes module.
func (s scope) cluster(action string, args *symbolic.Value, use fileUse) {
	at := s.visit.Task.Position
	definition := s.definitionOf(args, use)
	if s.faultsOnly {
		return
	}
	objects := withNames(definition.Objects(), s.named(args, "api_version"), args.Member("kind"))
	if args.Member("wait") != nil {
		s.access(at, objects, "", "get", "list", "watch")
	}
	switch action {
	case "k8s":
		s.access(at, objects, "", writeVerbs(args)...)
	case "k8s_info":
		s.access(at, objects, "", readVerbs...)
	case "k8s_json_patch":
		s.access(at, objects, "", "get", "patch")
	case "k8s_scale":
		s.access(at, objects, "", "get", "list", "watch", "patch")
		s.access(at, objects, "scale", "get", "patch")
	case "k8s_status":
		s.access(at, objects, "", "get")
		s.access(at, objects, "status", "patch", "update")
	case "k8s_exec", "k8s_cp":
		s.startsShell(args.Member("command"), at)
		s.access(at, pods, "", "get")
		s.access(at, pods, "exec", "create", "get")
	case "k8s_log":
		s.access(at, slices.Concat(objects, pods), "", readVerbs...)
		s.access(at, pods, "log", "get")
	case "k8s_taint":
		s.access(at, nodes, "", "get", "patch")
	case "k8s_drain":
		s.access(at, nodes, "", "get", "patch")
		if !slices.Equal(args.Member("state").Texts(), []string{"cordon"}) &&
			!slices.Equal(args.Member("state").Texts(), []string{"uncordon"}) {
			s.access(at, pods, "", "get", "list", "watch")
			s.access(at, pods, "eviction", "create")
		}
		if args.Member("delete_options").Member("disable_eviction") != nil {
			s.access(at, pods, "", "delete")
		}
	case "k8s_rollback":
		s.access(at, objects, "", "get", "list", "patch")
		for _, object := range objects {
			history := map[bool]string{false: "ReplicaSet", true: "ControllerRevision"}[object.Kind == "DaemonSet"]
			s.access(at, []symbolic.Object{{APIVersion: "apps/v1", Kind: history}}, "", "list")
		}
	case "k8s_event":
		s.access(at, []symbolic.Object{{APIVersion: "v1", Kind: "Event"}}, "", "get", "create", "patch")
	}
}

// definitionOf returns the objects that a task is given in any of the three ways.
func (s scope) definitionOf(args *symbolic.Value, use fileUse) *symbolic.Value {
	all := []*symbolic.Value{s.named(args, "resource_definition")}
	src := args.Member("src")
	if src != nil {
		// A relative name depends on the working directory, which only the run knows.
		use.optional = slices.ContainsFunc(src.Texts(), func(name string) bool { return !filepath.IsAbs(name) })
		all = append(all, s.contents(s.find("files", src, use)))
	}
	use = fileUse{at: s.argumentPosition("template"), fixed: *s.reads == 0 || s.isConstant("template")}
	for _, template := range s.named(args, "template").Flatten().Alternatives() {
		if template.Keys() != nil {
			all = append(all, s.withOptions(template.Member).templates(template.Member("path"), use))
		} else {
			all = append(all, s.templates(template, use))
		}
	}
	definition := symbolic.Either(all...)
	s.readAsYAML(definition, s.visit.Task.Position)
	return definition
}

func (s scope) isConstant(argument string) bool {
	return s.engine.Templates().Compile(s.visit.Task.Args.Dig(argument), value.Position{}).Constant()
}

func writeVerbs(args *symbolic.Value) []string {
	verbs, states := []string{"get"}, args.Member("state").Texts()
	may := func(state string) bool {
		return slices.ContainsFunc(states, func(text string) bool { return text == state || !symbolic.Exact(text) })
	}
	if may("present") || states == nil {
		addOnce(&verbs, "create", "patch")
	}
	if may("patched") {
		addOnce(&verbs, "patch")
	}
	force, _ := args.Member("force").Literal()
	if args.Member("force") != nil && force != false && len(verbs) > 1 {
		addOnce(&verbs, "update")
	}
	if may("absent") {
		addOnce(&verbs, "delete")
	}
	if args.Member("label_selectors") != nil || args.Member("delete_all") != nil {
		addOnce(&verbs, "list")
	}
	return verbs
}

// withNames fills in what objects lack from a task's api_version and kind.
func withNames(objects []symbolic.Object, version, kind *symbolic.Value) (all []symbolic.Object) {
	if objects == nil {
		objects = []symbolic.Object{{}}
	}
	for _, object := range objects {
		for _, v := range filledIn(object.APIVersion, version) {
			for _, k := range filledIn(object.Kind, kind) {
				if k != "" {
					named := object
					named.APIVersion, named.Kind = cmp.Or(v, "v1"), k
					all = append(all, named)
				}
			}
		}
	}
	return all
}

func filledIn(own string, argument *symbolic.Value) []string {
	texts := argument.UsualTexts()
	if len(texts) > 0 && (own == "" || own == symbolic.Wildcard) {
		return texts
	}
	return []string{own}
}

func (s scope) access(at value.Position, objects []symbolic.Object, subresource string, verbs ...string) {
	for _, object := range objects {
		a := Access{symbolic.Show(object.APIVersion), symbolic.Show(object.Kind), subresource, verbs, at, object.Binds}
		// Where owner references are enforced, it takes "delete" to change them.
		if object.NamesOwners && subresource == "" && slices.Contains(verbs, "patch") &&
			!slices.Contains(verbs, "delete") {
			a.Verbs = append(slices.Clip(verbs), "delete")
		}
		key := accessKey{object, subresource, strings.Join(verbs, " "), at}
		if !s.accessed[key] {
			s.accessed[key], s.report.Access = true, append(s.report.Access, a)
		}
		if gone, ok := removal(a.APIVersion, a.Kind); ok {
			s.add(removedAPI, at, certain, "%s %s is not served since Kubernetes %s",
				a.APIVersion, a.Kind, gone.release).mend = gone.mend()
		}
	}
}

type accessKey struct {
	object             symbolic.Object
	subresource, verbs string
	at                 value.Position
}
