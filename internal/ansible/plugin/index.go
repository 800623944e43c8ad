package plugin

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/textfile"
)

// index is what one directory of plugins provides.
type index struct {
	// files holds the file of each name.
	files map[provided]string
	// certain are the names that are beyond doubt.
	certain []string
	// computed are the files of filters or tests that may provide other names too.
	computed []string
}

type provided struct {
	language Language
	name     string
}

type indexKey struct {
	kind Kind
	dir  string
}

// maxModuleDepth is how far below a library its modules are looked for.
const maxModuleDepth = 4

func (f *Finder) index(kind Kind, dir string) *index {
	key := indexKey{kind, dir}
	if known, ok := f.indexes[key]; ok {
		return known
	}
	found := &index{files: map[provided]string{}}
	// Only what exists is remembered, since a resource can choose the names that a role looks for.
	if isDir(dir) {
		found.read(kind, dir, maxModuleDepth)
		f.indexes[key] = found
	}
	return found
}

// notModules are the extensions of other files that stand in a library.
var notModules = strings.Fields(".pyc .pyo .swp .bak .rpm .md .txt .rst .yaml .yml .ini .ps1 .star")

func (x *index) read(kind Kind, dir string, depth int) {
	var below []string
	for _, entry := range entryNames(dir) {
		path, extension := filepath.Join(dir, entry), filepath.Ext(entry)
		switch {
		case strings.HasPrefix(entry, ".") || strings.HasPrefix(entry, "__") || strings.HasSuffix(entry, "~"):
		case extension != ".py" && isDir(path):
			below = append(below, path)
		case extension == ".star" && kind != Module && kind != action:
			x.readStarlark(path)
		case extension == ".py" && (kind == Filter || kind == Test):
			x.readFunctions(kind, path)
		case extension == ".py" || kind == Module && !slices.Contains(notModules, extension):
			name := strings.TrimSuffix(entry, extension)
			x.add(Python, name, path)
			if depth == maxModuleDepth {
				x.certain = append(x.certain, name)
			}
		}
	}
	if kind == Module && depth > 0 {
		for _, path := range below {
			x.read(kind, path, depth-1)
		}
	}
}

func (x *index) add(language Language, name, path string) {
	if _, taken := x.files[provided{language, name}]; !taken {
		x.files[provided{language, name}] = path
	}
}

// starlarkDef matches the definition of a public function. It also matches what could hold the look of one: a
// comment or a string. This is no parser, so that a file with a syntax error still has names to report it under.
var starlarkDef = regexp.MustCompile(`(?m)#.*|(?s:""".*?"""|'''.*?''')|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|` +
	`^def[ \t]+(\pL[\pL\d_]*)`)

func (x *index) readStarlark(path string) {
	// A file in a wrong encoding has names too, and one that cannot be read has none.
	data, err := textfile.Read(path)
	if err != nil {
		data, _ = os.ReadFile(path)
	}
	for _, match := range starlarkDef.FindAllStringSubmatch(string(data), -1) {
		if match[1] != "" {
			x.add(Starlark, match[1], path)
			x.certain = append(x.certain, match[1])
		}
	}
}

var (
	comment = regexp.MustCompile(`(?m)(^|\s)#.*$`)
	// plainTable matches a filters or tests method that only returns a dict of quoted names.
	plainTable = regexp.MustCompile(`def (?:filters|tests)\(\w*\)[^:\n]*:\s*` +
		`(?:(?s:"""[^"]*"""|'''[^']*''')\s*)?` +
		`return\s*\{((?:\s*['"][\w.-]+['"]\s*:\s*[\w.]+\s*,?)*)\s*\}\s*?(?:\n|$)`)
	quotedKey  = regexp.MustCompile(`['"]([\w.-]+)['"]\s*(?::|\]\s*=)`)
	keywordKey = regexp.MustCompile(`[(,]\s*(\w+)\s*=\s*[\w.]+`)
	// tableMethod matches any filters or tests method, up to the next definition.
	tableMethod = regexp.MustCompile(`(?s)def (?:filters|tests)\(.*?(?:\n\s*(?:def|class) |$)`)
	tableStart  = regexp.MustCompile(`(?m)^class (?:Filter|Test)Module\b`)
)

// readFunctions notes the names in a Python file of filters or tests.
func (x *index) readFunctions(kind Kind, path string) {
	data, err := os.ReadFile(path)
	class := map[Kind]string{Filter: "FilterModule", Test: "TestModule"}[kind]
	if err != nil || !strings.Contains(string(data), class) {
		return
	}
	source := comment.ReplaceAllString(string(data), "")
	for _, key := range quotedKey.FindAllStringSubmatch(tableMethod.FindString(source), -1) {
		x.certain = append(x.certain, key[1])
	}
	var keys [][]string
	table := plainTable.FindStringSubmatch(source)
	if table != nil {
		keys = quotedKey.FindAllStringSubmatch(table[1], -1)
	} else {
		x.computed = append(x.computed, path)
		start := tableStart.FindStringIndex(source)
		if start != nil {
			keys = keywordKey.FindAllStringSubmatch(source[start[0]:], -1)
		}
		keys = append(keys, quotedKey.FindAllStringSubmatch(source, -1)...)
	}
	for _, key := range keys {
		x.add(Python, key[1], path)
	}
}

// entryNames returns the names in a directory, in order, or none if it cannot be read.
func entryNames(dir string) []string {
	entries, _ := os.ReadDir(dir)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
