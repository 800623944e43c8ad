package check

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/check/guess"
)

// Access is one thing that a task does to the cluster.
type Access struct {
	// APIVersion and Kind are as the task writes them, so Kind may be a plural or a short name.
	// A star in either stands for a stretch that is computed.
	APIVersion, Kind string
	// Subresource is empty, or one of status, scale, exec and log.
	Subresource string
	// Verbs are those of the task's own requests. The operator's watches and pruning come on top.
	Verbs    []string
	Position value.Position
	// Binds is the role of a binding, where that is not computed.
	Binds guess.RoleRef
}

// Computed reports whether the kind or its group is not known without running.
func (a Access) Computed() bool {
	group, _, _ := strings.Cut(a.APIVersion, "/")
	return strings.Contains(group+a.Kind, "*")
}

var (
	readVerbs = []string{"get", "list"}
	pods      = []guess.Object{{APIVersion: "v1", Kind: "Pod"}}
)

// cluster reports on a Kubernetes module.
func (s scope) cluster(action string, args *guess.Value, use fileUse) {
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
	case "k8s_event":
		s.access(at, []guess.Object{{APIVersion: "v1", Kind: "Event"}}, "", "get", "create", "patch")
	}
}

// definitionOf returns the objects that a task is given in any of the three ways.
func (s scope) definitionOf(args *guess.Value, use fileUse) *guess.Value {
	all := []*guess.Value{s.named(args, "resource_definition")}
	if src := args.Member("src"); src != nil {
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
	definition := guess.Either(all...)
	s.readAsYAML(definition, s.visit.Task.Position)
	return definition
}

func (s scope) isConstant(argument string) bool {
	return s.engine.Templates().Compile(s.visit.Task.Args.Dig(argument), value.Position{}).Constant()
}

func writeVerbs(args *guess.Value) []string {
	verbs, states := []string{"get"}, args.Member("state").Texts()
	may := func(state string) bool {
		return slices.ContainsFunc(states, func(text string) bool { return text == state || !guess.Exact(text) })
	}
	if may("present") || states == nil {
		addOnce(&verbs, "create", "patch")
	}
	if may("patched") {
		addOnce(&verbs, "patch")
	}
	if force, _ := args.Member("force").Literal(); args.Member("force") != nil && force != false && len(verbs) > 1 {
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
func withNames(objects []guess.Object, version, kind *guess.Value) (all []guess.Object) {
	if objects == nil {
		objects = []guess.Object{{}}
	}
	for _, object := range objects {
		for _, v := range filledIn(object.APIVersion, version) {
			for _, k := range filledIn(object.Kind, kind) {
				if k != "" {
					all = append(all, guess.Object{APIVersion: cmp.Or(v, "v1"), Kind: k, Binds: object.Binds})
				}
			}
		}
	}
	return all
}

func filledIn(own string, argument *guess.Value) []string {
	if texts := argument.UsualTexts(); len(texts) > 0 && (own == "" || own == guess.Wildcard) {
		return texts
	}
	return []string{own}
}

func (s scope) access(at value.Position, objects []guess.Object, subresource string, verbs ...string) {
	for _, object := range objects {
		a := Access{guess.Show(object.APIVersion), guess.Show(object.Kind), subresource, verbs, at, object.Binds}
		if key := (accessKey{object, subresource, strings.Join(verbs, " "), at}); !s.accessed[key] {
			s.accessed[key], s.report.Access = true, append(s.report.Access, a)
		}
		if gone, ok := removal(a.APIVersion, a.Kind); ok {
			s.add(removedAPI, at, certain, "%s %s is not served since Kubernetes %s", a.APIVersion, a.Kind, gone.release).mend = gone.mend()
		}
	}
}

type accessKey struct {
	object             guess.Object
	subresource, verbs string
	at                 value.Position
}
