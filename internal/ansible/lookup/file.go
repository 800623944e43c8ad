package lookup

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/reeve/reeve/internal/ansible/lists"
	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/py/pypath"
	"github.com/reeve/reeve/internal/ansible/value"
)

var fileOptions = options{
	{Name: "rstrip", Type: module.Bool, Default: true},
	{Name: "lstrip", Type: module.Bool, Default: false},
}

func file(ctx context.Context, call *module.LookupCall, name string) ([]value.Value, error) {
	args, err := fileOptions.decode(ctx, call, nil)
	if err != nil {
		return nil, err
	}
	text, err := call.ReadFile(name)
	if args.Bool("lstrip") {
		text = strings.TrimLeftFunc(text, unicode.IsSpace)
	}
	if args.Bool("rstrip") {
		text = strings.TrimRightFunc(text, unicode.IsSpace)
	}
	return []value.Value{text}, err
}

func fileGlob(_ context.Context, call *module.LookupCall, pattern string) ([]value.Value, error) {
	dirs, err := globDirs(call, pattern)
	for _, dir := range dirs {
		found := pypath.Files(filepath.Join(dir, filepath.Base(pattern)))
		if len(found) > 0 {
			return value.Strings(found).Items, nil
		}
	}
	return nil, err
}

// globDirs returns where to try a pattern's last part, which alone may have wildcards.
func globDirs(call *module.LookupCall, pattern string) (dirs []string, err error) {
	if strings.Contains(pattern, "/") {
		dir, err := call.Task.FindFile("files", filepath.Dir(pattern))
		if err != nil {
			call.Task.Warn(fmt.Sprintf("Unable to find '%s' in expected paths", filepath.Dir(pattern)))
			return nil, nil
		}
		return []string{dir}, nil
	}
	searchPath, err := call.Task.Var("ansible_search_path")
	roots, _ := value.Items(searchPath)
	for _, root := range roots {
		dirs = append(dirs, filepath.Join(value.Str(root), "files"), value.Str(root))
	}
	return dirs, err
}

func firstFound(_ context.Context, call *module.LookupCall) ([]value.Value, error) {
	search := candidates{paths: call.Options.Dig("paths")}
	search.skip, _ = module.ParseBool(call.Options.Dig("skip"))
	if len(call.Terms) == 0 {
		search.add(call.Options.Dig("files"))
	}
	for _, term := range lists.Flatten(call.Terms, value.MaxDepth, false) {
		search.add(term)
	}
	for _, name := range search.names {
		if path, err := call.Task.FindFile("files", name); err == nil {
			return []value.Value{path}, nil
		}
	}
	if search.skip {
		return nil, nil
	}
	return nil, fmt.Errorf("no file was found when using first_found, of: %s", strings.Join(search.names, ", "))
}

// candidates gathers the names that first_found tries. A dict's paths and skip hold for the terms after it too.
type candidates struct {
	names []string
	paths value.Value
	skip  bool
}

func (c *candidates) add(term value.Value) {
	if settings, ok := term.(*value.Dict); ok {
		c.paths, term = settings.Dig("paths"), settings.Dig("files")
		c.skip, _ = module.ParseBool(settings.Dig("skip"))
	}
	dirs := splitNames(c.paths, ",:;")
	if len(dirs) == 0 {
		dirs = []string{""}
	}
	for _, dir := range dirs {
		for _, name := range splitNames(term, ",;") {
			if !filepath.IsAbs(name) {
				name = filepath.Join(dir, name)
			}
			c.names = append(c.names, name)
		}
	}
}

// splitNames returns the names in a str or list of them. One that is undefined is left out.
func splitNames(v value.Value, separators string) (names []string) {
	for _, item := range lists.Flatten([]value.Value{v}, value.MaxDepth, false) {
		text, _ := value.AsString(item)
		names = append(names, strings.FieldsFunc(text,
			func(r rune) bool { return strings.ContainsRune(separators, r) })...)
	}
	return names
}

func unvault(_ context.Context, call *module.LookupCall, name string) ([]value.Value, error) {
	text, err := call.ReadFile(name)
	return []value.Value{value.Secret(text)}, err
}
