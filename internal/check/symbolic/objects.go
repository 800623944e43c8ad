package symbolic

import (
	"regexp"
	"slices"
	"strings"
)

// Object is the type of a Kubernetes object. Either name may hold a [Wildcard], or be empty if it is not given.
type Object struct {
	APIVersion, Kind string
	// Binds is zero unless the object is a binding whose role is known.
	Binds RoleRef
	// NamesOwners says that the definition has ownerReferences.
	NamesOwners bool
}

// Objects returns the types of the objects that g defines, as data or as YAML.
func (g *Value) Objects() []Object { return g.objects(0) }

func (g *Value) objects(depth int) (all []Object) {
	for _, g := range g.Alternatives() {
		switch {
		case depth > 4 || g.form == unknown || g.form == input || g.form == encoded:
			all = append(all, Object{APIVersion: Wildcard, Kind: Wildcard})
		case g.form == dict && g.Member("items") != nil &&
			strings.HasSuffix(strings.Join(g.Member("kind").Texts(), ""), "List"):
			all = append(all, g.Member("items").objects(depth+1)...)
		case g.form == dict:
			role := g.Member("roleRef")
			types := pairs(g.Member("apiVersion").UsualTexts(), g.Member("kind").UsualTexts())
			types = namingOwners(types, slices.Contains(g.Member("metadata").Keys(), "ownerReferences"))
			all = append(all, binding(types, role.Member("kind").Texts(), role.Member("name").Texts())...)
		case g.form == list || g.form == parsed || g.form == derived:
			all = append(all, Either(g.parts...).objects(depth+1)...)
		default:
			all = append(all, objectsIn(g)...)
		}
	}
	return all
}

func namingOwners(objects []Object, names bool) []Object {
	for i := range objects {
		objects[i].NamesOwners = names
	}
	return objects
}

func pairs(versions, kinds []string) (all []Object) {
	for _, version := range orEmpty(versions) {
		for _, kind := range orEmpty(kinds) {
			all = append(all, Object{APIVersion: version, Kind: kind})
		}
	}
	return all
}

func orEmpty(texts []string) []string {
	if len(texts) == 0 {
		return []string{""}
	}
	return texts
}

var (
	typeLine = regexp.MustCompile(`^( *(?:- +)?)["']?(apiVersion|kind)["']? *: *(.*)$`)
	listKind = regexp.MustCompile(`^kind: *["']?\w*List\b`)
)

// objectsIn reads the types off the lines of YAML text, with every branch of its template taken.
func objectsIn(g *Value) (all []Object) {
	f := &flattener{speller: speller{spelt: map[*Value][]string{}, usual: true}, seen: map[*Value]bool{}}
	f.write(g)
	for document := range strings.SplitSeq("\n"+f.String(), "\n---") {
		types := namingOwners(objectsOf(typeLines(document)), strings.Contains(document, "ownerReferences:"))
		all = append(all, binding(types, roleRefIn(document, roleKind), roleRefIn(document, roleName))...)
	}
	if len(all) == 0 && !Exact(f.String()) {
		return []Object{{APIVersion: Wildcard, Kind: Wildcard}}
	}
	return all
}

// typeLines returns the matches of typeLine in a document, less a List's own.
func typeLines(document string) (lines [][]string) {
	for line := range strings.SplitSeq(document, "\n") {
		if !strings.Contains(line, "kind") && !strings.Contains(line, "apiVersion") {
			continue
		}
		match := typeLine.FindStringSubmatch(line)
		if match != nil {
			lines = append(lines, match)
		}
	}
	if slices.ContainsFunc(lines, func(line []string) bool { return listKind.MatchString(line[0]) }) {
		return slices.DeleteFunc(lines, func(line []string) bool { return line[1] == "" })
	}
	return lines
}

// objectsOf pairs the outermost apiVersion and kind lines.
func objectsOf(lines [][]string) (all []Object) {
	if len(lines) == 0 {
		return nil
	}
	indent := len(slices.MinFunc(lines, func(a, b []string) int { return len(a[1]) - len(b[1]) })[1])
	found := map[string][][]string{}
	for _, line := range lines {
		if len(line[1]) == indent {
			found[line[2]] = append(found[line[2]], scalars(line[3]))
		}
	}
	versions, kinds := found["apiVersion"], found["kind"]
	if len(versions) != len(kinds) {
		return pairs(slices.Concat(versions...), slices.Concat(kinds...))
	}
	for i := range kinds {
		all = append(all, pairs(versions[i], kinds[i])...)
	}
	return all
}

// These enclose and part the alternatives within a line of flattened text.
const (
	choiceEdge = "\x01"
	choiceBar  = "\x02"
)

func scalars(line string) []string {
	line, _, _ = strings.Cut(line, " #")
	all := []string{""}
	for stretch := range strings.SplitSeq(line, choiceEdge) {
		all = product(all, strings.Split(stretch, choiceBar))
	}
	for i, text := range all {
		all[i] = strings.Trim(text, "\"', \t\r")
	}
	return all
}

// flattener writes a text with its alternatives side by side.
type flattener struct {
	strings.Builder
	speller speller
	seen    map[*Value]bool
}

func (f *flattener) write(g *Value) {
	switch {
	case g == nil || g.form == constant:
		f.WriteString(f.speller.texts(g)[0])
	case !g.lines:
		f.WriteString(choiceEdge + strings.Join(f.speller.texts(g), choiceBar) + choiceEdge)
	case !f.seen[g]:
		f.seen[g] = true
		for i, part := range g.parts {
			start := f.Len()
			f.write(part)
			if g.form == either && i < len(g.parts)-1 && isWholeObject(f.String()[start:]) {
				f.WriteString("\n---\n")
			}
		}
	}
}

// isWholeObject tells an alternative that is a document of its own, such as one of several included files.
func isWholeObject(text string) bool {
	has := func(key string) bool { return strings.HasPrefix(text, key) || strings.Contains(text, "\n"+key) }
	return has("apiVersion:") && has("kind:") && (has("metadata:") || has("items:"))
}
