package check

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/plugin"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/finding"
)

// Needs is what an operator needs besides reeve-operator and its own directory.
type Needs struct {
	// Items are each plugin in Python, each collection that is missing and each program, in that order.
	Items []Need `json:"items"`
	// Base describes the smallest base image that has them. It is empty if there are none.
	Base string `json:"base"`
	// Incomplete says that errors hide some of what the operator runs, so it may need more.
	Incomplete bool `json:"incomplete"`

	// Outside are the findings that say why an empty image will not do.
	Outside []finding.Finding `json:"-"`
	// Programs are those that it is known to run, with python3 if it needs Python.
	Programs []string `json:"-"`
	// Collections are the folders, …/ansible_collections/NAMESPACE/NAME, of the installed ones that it uses.
	Collections []string `json:"-"`
	// WrongVersions are the findings of those among them that requirements.yml rules out.
	WrongVersions []finding.Finding `json:"-"`

	// computed says that a task runs a program whose name is not known.
	computed bool
}

// Need is one thing that the image must have.
type Need struct {
	// Kind is "filter", "test", "lookup" or "module" for a plugin in Python, or else "collection" or "program".
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Files are those of a plugin of the project's own. Several roles may each have a copy.
	Files []string `json:"files,omitempty"`
	// Instead is the shortest way to do without it, if one is known.
	Instead string `json:"instead,omitempty"`
}

// The kinds of [Need] that are no plugin.
const (
	CollectionNeed = "collection"
	ProgramNeed    = "program"
)

// need returns the item of a kind and name, which it adds if it is new.
func (n *Needs) need(kind, name string) *Need {
	i := slices.IndexFunc(n.Items, func(item Need) bool { return item.Kind == kind && item.Name == name })
	if i < 0 {
		i, n.Items = len(n.Items), append(n.Items, Need{Kind: kind, Name: name})
	}
	return &n.Items[i]
}

// nativeModules say what does the usual work of a module in Python.
var nativeModules = map[string]string{
	"git":                      "get_url and unarchive, with an archive of the commit",
	"helm":                     "k8s, with manifests that `helm template` wrote beforehand",
	"k8s":                      "kubernetes.core.k8s",
	"k8s_auth":                 "the operator's ServiceAccount, or the api_key of k8s",
	"k8s_service":              "k8s",
	"openshift_auth":           "the operator's ServiceAccount, or the api_key of k8s",
	"openshift_route":          "k8s",
	"synchronize":              "copy",
	"python_requirements_info": "nothing: no native module needs a Python package",
}

func (c *checker) needPython(found plugin.Plugin) {
	item := c.report.Needs.need(string(found.Kind), found.Name)
	own := strings.HasPrefix(found.File, c.engine.Settings().Root+string(filepath.Separator))
	if own {
		addOnce(&item.Files, c.asGiven(c.canonical(found.File)))
	}
	switch {
	case found.Kind == plugin.Module:
		item.Instead = nativeModules[shortName(found.Name)]
	case own:
		item.Instead = "a Starlark function of that name, in a .star file beside it"
	default:
		item.Instead = fmt.Sprintf("a Starlark function in the role's %s_plugins, called by its short name", found.Kind)
	}
}

// nativePrograms say what does the usual work of programs.
var nativePrograms = []struct{ programs, instead string }{
	{"kubectl oc", "k8s, k8s_info, k8s_exec, k8s_cp and the other Kubernetes modules"},
	{"openssl", "openssl_privatekey, openssl_csr and x509_certificate"},
	{"curl wget", "uri or get_url"},
	{"jq yq", "the filters from_json, from_yaml and json_query"},
	{"grep egrep sed awk cut tr", "the filters regex_search, regex_replace and split"},
	{"sort uniq head tail wc", "the filters sort, unique, first, last and length"},
	{"base64", "the filters b64encode and b64decode"},
	{"md5sum sha1sum sha256sum sha512sum", "the filter hash"},
	{"date", "now(), or date with only a format and -u"},
	{"sleep", "pause"},
	{"cat", "the lookup file, or assemble"},
	{"ls find", "find"},
	{"mkdir rm touch chmod ln cp mv mktemp", "file, copy or tempfile"},
	{"tar unzip", "unarchive"},
	{"kustomize", "the lookup kustomize"},
	{"python python3", "a filter in Starlark"},
	{"sh bash", "command in place of shell, or modules and filters"},
}

func (c *checker) needProgram(program string) {
	addOnce(&c.report.Needs.Programs, program)
	item := c.report.Needs.need(ProgramNeed, program)
	for _, native := range nativePrograms {
		if slices.Contains(strings.Fields(native.programs), filepath.Base(program)) {
			item.Instead = native.instead
		}
	}
}

// busyBox are the programs of the BusyBox image that roles are seen to run.
var busyBox = strings.Fields(`
	ash awk base64 basename cat chmod cp cut date dd diff dirname echo egrep env expr find fold grep gzip head
	hostname id ln ls md5sum mkdir mktemp mv nc nslookup od printf rm sed seq sh sha1sum sha256sum sha512sum
	sleep sort stat tail tar tee timeout touch tr uniq unzip wc wget which xargs`)

// smallestBase is for needs whose items are complete.
func (n *Needs) smallestBase(python bool) string {
	var programs []string
	for _, item := range n.Items {
		if item.Kind == ProgramNeed {
			programs = append(programs, item.Name)
		}
	}
	beyondBusyBox := slices.ContainsFunc(programs, func(program string) bool {
		return !slices.Contains(busyBox, strings.TrimPrefix(program, "/bin/"))
	})
	switch {
	case python:
		return "one with " + strings.Join(append([]string{"Python", "ansible-core"}, programs...), ", ")
	case beyondBusyBox:
		return "one with " + strings.Join(programs, ", ")
	case programs != nil && n.computed:
		return "one with " + strings.Join(programs, ", ") + " and the programs that are computed"
	case programs != nil:
		return "busybox"
	case len(n.Outside) > 0:
		return "one with the programs that are computed"
	}
	return ""
}

// checkVersions holds the collections that go into the image to requirements.yml.
func (c *checker) checkVersions() {
	if len(c.report.Needs.Collections) == 0 {
		return
	}
	root := c.engine.Settings().Root
	requirements, err := plugin.Requirements(root)
	if err != nil {
		c.fault(collectionVersion, err, value.Position{File: filepath.Join(root, "requirements.yml"), Line: 1}, certain)
	}
	for _, dir := range c.report.Needs.Collections {
		installed := plugin.ReadInstalled(dir)
		for _, r := range requirements {
			if r.Rejects(installed) {
				n := c.add(collectionVersion, r.Position, certain, "%s must be version %s, and the one in %s is %s",
					installed.Name, r.Version, dir, cmp.Or(installed.Version, "of no known version"))
				n.mend = "ansible-galaxy collection install --force -r " + c.asGiven(r.Position.File)
			}
		}
	}
}

// hidesNeeds reports whether a finding keeps some of what a run would call from being seen.
func hidesNeeds(kind code, r reach) bool {
	switch kind {
	case unknownModule, unknownFilter, unknownTest, unknownLookup:
		return r != unreached
	case syntaxError, invalidWatch:
		return r <= possible
	}
	return kind == missingFile && r == certain
}

// note takes a finding into account.
func (n *Needs) note(kind code, r reach, f finding.Finding) {
	n.Incomplete = n.Incomplete || hidesNeeds(kind, r)
	if kind == collectionVersion {
		n.WrongVersions = append(n.WrongVersions, f)
	}
	if r != unreached && (kind == needsPython || kind == missingCollection || kind == needsProgram) {
		n.Outside = append(n.Outside, f)
	}
}

// Python reports whether a plugin in Python is needed, or one of a collection that is not there to look at.
func (n *Needs) Python() bool {
	return slices.ContainsFunc(n.Outside, func(f finding.Finding) bool { return f.Code != needsProgram.name })
}

// finish is called after the last finding.
func (n *Needs) finish() {
	slices.SortFunc(n.Outside, inOrder)
	slices.SortFunc(n.WrongVersions, inOrder)
	rank := map[string]int{CollectionNeed: 1, ProgramNeed: 2}
	slices.SortFunc(n.Items, func(a, b Need) int {
		return cmp.Or(rank[a.Kind]-rank[b.Kind], strings.Compare(a.Kind, b.Kind), strings.Compare(a.Name, b.Name))
	})
	for _, item := range n.Items {
		slices.Sort(item.Files)
	}
	n.Items = append([]Need{}, n.Items...)
	n.Base = n.smallestBase(n.Python())
	if n.Python() {
		addOnce(&n.Programs, "python3")
	}
}
