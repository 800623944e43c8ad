package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/pflag"

	"github.com/reeve/reeve/internal/fetch"
	"github.com/reeve/reeve/internal/git"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/spell"
)

// settingsFile holds flags of validate, under the key "validate", for everyone who checks a repository.
const settingsFile = ".reeve.yaml"

// settingFlags are the flags that describe a repository, and not one run on it.
var settingFlags = []string{
	"crd", "schema-location", "exclude", "skip-kind", "skip-builtin", "ignore-missing-schemas", "remote-bases",
	"kubernetes-version", "profile", "namespace", "validate",
}

// findSettings returns the nearest file at or above an input, or "". It looks no higher than the top of the input's
// repository, and outside a repository only in the input's own folder and the working one.
func findSettings(input string) string {
	dir := input
	if info, err := os.Stat(input); err != nil || !info.IsDir() {
		dir = filepath.Dir(input)
	}
	dirs := []string{dir, "."}
	root := git.Root(dir)
	if root != "" {
		dirs = dirs[:1]
		for absolute, _ := filepath.Abs(dir); absolute != root; absolute = filepath.Dir(absolute) {
			dirs = append(dirs, filepath.Join(dirs[len(dirs)-1], ".."))
		}
	}
	for _, dir := range dirs {
		if _, err := os.Stat(filepath.Join(dir, settingsFile)); !errors.Is(err, fs.ErrNotExist) {
			return filepath.Join(dir, settingsFile)
		}
	}
	return ""
}

// readSettings sets the flags that the file has. A list adds to the command line, and otherwise that wins.
func (f *validateFlags) readSettings(path string, flags *pflag.FlagSet) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	for document := range manifest.Split(path, bytes.NewReader(text)) {
		tree, err := document.Tree()
		if err != nil {
			return err
		}
		for _, section := range append(tree.Children(), tree) {
			_, isMap := section.Value.(map[string]any)
			if section.Key != "" && section.Key != "validate" || !isMap && section.Value != nil {
				return section.Errorf(`expected only the key "validate", with a mapping from flags to values below it`)
			}
		}
		for _, setting := range tree.At("validate").Children() {
			if err := f.applySetting(setting, filepath.Dir(path), flags); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *validateFlags) applySetting(setting manifest.Tree, dir string, flags *pflag.FlagSet) error {
	if !slices.Contains(settingFlags, setting.Key) {
		return setting.Errorf("unknown setting %q%s", setting.Key, spell.Hint(setting.Key, settingFlags))
	}
	flag, values := flags.Lookup(setting.Key), []manifest.Tree{setting}
	_, repeatable := flag.Value.(pflag.SliceValue)
	if _, isList := setting.Value.([]any); isList && repeatable {
		values = setting.Children()
	}
	if flag.Changed && !repeatable {
		return nil
	}
	for _, value := range values {
		var err error
		switch value.Value.(type) {
		case nil:
		case []any, map[string]any:
			err = errors.New("expected a single value")
		default:
			err = f.setFrom(dir, flag, fmt.Sprint(value.Value))
		}
		if err != nil {
			return value.Errorf("%s: %w", setting.Key, err)
		}
	}
	return nil
}

// setFrom takes a path to start at the file's folder.
func (f *validateFlags) setFrom(dir string, flag *pflag.Flag, text string) error {
	switch {
	case flag.Name == "exclude":
		return f.Exclude.Add(dir, text)
	case flag.Name != "crd" && flag.Name != "schema-location":
	case !fetch.IsURL(text) && !filepath.IsAbs(text) && text != "default":
		text = filepath.Join(dir, text)
	}
	return flag.Value.Set(text)
}
