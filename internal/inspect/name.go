package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"

	"github.com/reeve/reeve/internal/inspect/history"
	"github.com/reeve/reeve/internal/record"
)

// Name is a resource as a user types it. An empty field matches all.
type Name struct {
	// Kind is anything that kubectl takes: a kind, its plural or a short name, with or without its group.
	Kind, Namespace, Name string
}

// ParseName reads KIND/NAME, KIND NAME, KIND or nothing.
func ParseName(args []string) (Name, error) {
	words := strings.Split(strings.Join(args, "/"), "/")
	switch {
	case len(args) == 0:
		return Name{}, nil
	case len(words) > 2 || slices.Contains(words, ""):
		return Name{}, fmt.Errorf("%q is not KIND/NAME: a namespace goes after -n", strings.Join(args, " "))
	case len(words) == 1:
		return Name{Kind: words[0]}, nil
	}
	return Name{Kind: words[0], Name: words[1]}, nil
}

func (n Name) String() string { return n.Kind + "/" + n.Name }

// Mapping asks the server what the kind is, as kubectl does.
func (n Name) Mapping(config *rest.Config) (*meta.RESTMapping, error) {
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	cached := memory.NewMemCacheClient(client)
	mapper := restmapper.NewShortcutExpander(restmapper.NewDeferredDiscoveryRESTMapper(cached), cached, nil)
	versioned, plain := schema.ParseResourceArg(strings.ToLower(n.Kind))
	kind, err := mapper.KindFor(plain.WithVersion(""))
	if err != nil && versioned != nil {
		kind, err = mapper.KindFor(*versioned)
	}
	if meta.IsNoMatchError(err) {
		return nil, fmt.Errorf("the cluster has no kind %q", n.Kind)
	} else if err != nil {
		return nil, err
	}
	return mapper.RESTMapping(kind.GroupKind(), kind.Version)
}

// Select returns the resources that the name matches, the most urgent first.
func (n Name) Select(resources []history.Resource) []history.Resource {
	selected := slices.DeleteFunc(slices.Clone(resources), func(r history.Resource) bool { return !n.matches(r.Ref) })
	slices.SortFunc(selected, func(a, b history.Resource) int {
		return cmp.Or(
			slices.Index(history.States, a.State)-slices.Index(history.States, b.State),
			strings.Compare(a.Kind, b.Kind), strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
	})
	return selected
}

func (n Name) matches(ref record.Ref) bool {
	if n.Name != "" && n.Name != ref.Name || n.Namespace != "" && ref.Namespace != "" && n.Namespace != ref.Namespace {
		return false
	}
	kind := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind)
	plural, singular := meta.UnsafeGuessKindToResource(kind)
	word, group, _ := strings.Cut(strings.ToLower(n.Kind), ".")
	return n.Kind == "" || (word == singular.Resource || word == plural.Resource) && strings.HasPrefix(kind.Group, group)
}

// One returns the resource that the name means. Without a namespace, that is the
// one in the preferred namespace, or else the only one of that name.
func (n Name) One(resources []history.Resource, preferred string) (record.Ref, error) {
	found := n.Select(resources)
	near := Name{Namespace: preferred}.Select(found)
	switch {
	case len(near) == 1:
		return near[0].Ref, nil
	case len(found) == 1:
		return found[0].Ref, nil
	case len(found) == 0 && n.Namespace != "":
		return record.Ref{}, fmt.Errorf("no operator serves %s in the namespace %s", n, n.Namespace)
	case len(found) == 0:
		return record.Ref{}, fmt.Errorf("no operator serves %s: `reeve inspect --all` lists those that are served", n)
	}
	return record.Ref{}, fmt.Errorf("%s could be %s (%s) or %s (%s): choose with -n, or KIND.GROUP",
		n, found[0].Ref, found[0].APIVersion, found[1].Ref, found[1].APIVersion)
}
