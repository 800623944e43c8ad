package symbolic

import (
	"regexp"
	"slices"
	"strings"
)

// RoleRef names the role of a RoleBinding or ClusterRoleBinding.
type RoleRef struct{ Kind, Name string }

var (
	// roleRefText is the key's own line, for a flow mapping, and the indented lines below it.
	roleRefText = regexp.MustCompile(`(?m)^roleRef *:.*(?:\n[ \t]+.*)*`)
	roleKind    = regexp.MustCompile(`\bkind *: *([^,}\n]*)`)
	roleName    = regexp.MustCompile(`\bname *: *([^,}\n]*)`)
)

// roleRefIn returns what a field of roleRef can be in a document of flattened text.
func roleRefIn(document string, field *regexp.Regexp) (texts []string) {
	start := strings.Index(document, "\nroleRef")
	if start < 0 {
		return nil
	}
	for _, match := range field.FindAllStringSubmatch(roleRefText.FindString(document[start:]), -1) {
		texts = append(texts, scalars(match[1])...)
	}
	return texts
}

// binding repeats each binding among the objects for each role that it can name.
func binding(objects []Object, kinds, names []string) (all []Object) {
	for _, object := range objects {
		if !strings.HasSuffix(object.Kind, "RoleBinding") || len(kinds) != 1 ||
			!slices.Contains([]string{"Role", "ClusterRole"}, kinds[0]) {
			all = append(all, object)
			continue
		}
		for _, name := range orEmpty(names) {
			object.Binds = RoleRef{}
			if name != "" && Exact(name) {
				object.Binds = RoleRef{kinds[0], name}
			}
			all = append(all, object)
		}
	}
	return all
}
