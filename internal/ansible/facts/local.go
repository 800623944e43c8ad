package facts

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/reeve/reeve/internal/ansible/module/process"
	"github.com/reeve/reeve/internal/ansible/py/pyini"
	"github.com/reeve/reeve/internal/ansible/py/pyjson"
	"github.com/reeve/reeve/internal/ansible/value"
)

// local reads the *.fact files of fact_path. A file that cannot be read has the reason as its value.
func local(ctx context.Context, request Request) *value.Dict {
	found, dir := &value.Dict{}, cmp.Or(request.Dir, "/etc/ansible/facts.d")
	entries, _ := os.ReadDir(dir) // Few machines have the directory.
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), ".fact"); ok {
			found.Set(name, localFact(ctx, filepath.Join(dir, entry.Name()), request.Environment))
		}
	}
	return value.DictOf("local", found)
}

func localFact(ctx context.Context, path string, environment []string) value.Value {
	info, err := os.Stat(path)
	if err != nil {
		return fmt.Sprintf("Could not stat fact (%s): %v", path, err)
	}
	text := read(path)
	if info.Mode()&0o100 != 0 {
		result, err := process.Run(ctx, process.Command{Argv: []string{path}, Environment: environment})
		if err != nil {
			return fmt.Sprintf("Could not execute fact script (%s): %v", path, err)
		}
		if result.Code != 0 {
			return fmt.Sprintf("Failure executing fact script (%s), rc: %d, err: %s", path, result.Code, result.Stderr)
		}
		text = result.Stdout
	}
	if decoded, err := pyjson.DecodeString(text); err == nil {
		return decoded
	}
	sections, err := sectionsOf(path, text)
	if err != nil {
		return fmt.Sprintf("error loading facts as ini or JSON - please check content: %v", err)
	}
	return sections
}

func sectionsOf(path, text string) (*value.Dict, error) {
	file, err := pyini.Parse(path, text, pyini.Options{})
	if err != nil {
		return nil, err
	}
	sections := &value.Dict{}
	for _, name := range file.Sections() {
		section, _ := file.Section(name)
		entries := &value.Dict{}
		for _, key := range section.Keys {
			raw, _ := section.Raw(key)
			expanded, err := section.Expand(raw)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", path, err)
			}
			entries.Set(key, expanded)
		}
		sections.Set(name, entries)
	}
	return sections, nil
}
