package play

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/reeve/reeve/internal/ansible/module"
)

// Settings are the parts of Ansible's configuration that change what a role means.
type Settings struct {
	// Root is the project's directory, and the base of relative paths. Files
	// below it, and below the roles and playbooks in use, are read only once.
	Root string
	// RolesPath and CollectionsPath are searched in order.
	RolesPath, CollectionsPath []string
	// PluginPaths holds the configured directories of Python plugins by kind:
	// "library", "module_utils", and "filter_plugins" and its kin.
	PluginPaths map[string][]string
	// HashMerge is hash_behaviour=merge.
	HashMerge bool
	// Native is jinja2_native.
	Native bool
	// ForceHandlers is force_handlers, for a play that does not say.
	ForceHandlers bool
	// Extensions is jinja2_extensions.
	Extensions []string
	// Gathering is "implicit" (or empty), "explicit" or "smart".
	Gathering string
	// Managed is the value of ansible_managed, if not Ansible's default.
	Managed string
	// Inventory is the file or directory that ANSIBLE_INVENTORY names, if any.
	Inventory string
	// ConfigFile is the ansible.cfg that was read, if any.
	ConfigFile string
}

// LoadSettings reads the ANSIBLE_* environment variables and the first
// ansible.cfg of: $ANSIBLE_CONFIG, root, ~/.ansible.cfg and /etc/ansible.
func LoadSettings(root string) (Settings, error) { return LoadSettingsWith(root, nil) }

// LoadSettingsWith is [LoadSettings] with values for variables that the environment lacks.
func LoadSettingsWith(root string, unlessSet map[string]string) (Settings, error) {
	root, err := filepath.Abs(root)
	if err != nil {
		return Settings{}, err
	}
	c, err := readConfig(root)
	if err != nil {
		return Settings{}, err
	}
	c.unlessSet = unlessSet
	s := Settings{
		Root:       root,
		ConfigFile: c.file,
		RolesPath:  c.paths("~/.ansible/roles:/usr/share/ansible/roles:/etc/ansible/roles", "ANSIBLE_ROLES_PATH", "roles_path"),
		CollectionsPath: c.paths("~/.ansible/collections:/usr/share/ansible/collections",
			"ANSIBLE_COLLECTIONS_PATH", "ANSIBLE_COLLECTIONS_PATHS", "collections_path", "collections_paths"),
		PluginPaths: map[string][]string{
			"library":        c.paths("~/.ansible/plugins/modules:/usr/share/ansible/plugins/modules", "ANSIBLE_LIBRARY", "library"),
			"module_utils":   c.paths("~/.ansible/plugins/module_utils:/usr/share/ansible/plugins/module_utils", "ANSIBLE_MODULE_UTILS", "module_utils"),
			"action_plugins": c.paths("~/.ansible/plugins/action:/usr/share/ansible/plugins/action", "ANSIBLE_ACTION_PLUGINS", "action_plugins"),
			"filter_plugins": c.paths("~/.ansible/plugins/filter:/usr/share/ansible/plugins/filter", "ANSIBLE_FILTER_PLUGINS", "filter_plugins"),
			"test_plugins":   c.paths("~/.ansible/plugins/test:/usr/share/ansible/plugins/test", "ANSIBLE_TEST_PLUGINS", "test_plugins"),
			"lookup_plugins": c.paths("~/.ansible/plugins/lookup:/usr/share/ansible/plugins/lookup", "ANSIBLE_LOOKUP_PLUGINS", "lookup_plugins"),
		},
	}
	if inventory, base := c.get("ANSIBLE_INVENTORY"); inventory != "" {
		s.Inventory = under(base, module.ExpandPath(inventory))
	}
	s.Managed, _ = c.get("ansible_managed")
	extensions, _ := c.get("ANSIBLE_JINJA2_EXTENSIONS", "jinja2_extensions")
	s.Extensions = strings.Fields(strings.ReplaceAll(extensions, ",", " "))
	native, _ := c.get("ANSIBLE_JINJA2_NATIVE", "jinja2_native")
	s.Native, _ = module.ParseBool(native)
	force, _ := c.get("ANSIBLE_FORCE_HANDLERS", "force_handlers")
	s.ForceHandlers, _ = module.ParseBool(force)
	if s.Gathering, err = c.choice([]string{"implicit", "explicit", "smart"}, "ANSIBLE_GATHERING", "gathering"); err != nil {
		return Settings{}, err
	}
	hash, err := c.choice([]string{"replace", "merge"}, "ANSIBLE_HASH_BEHAVIOUR", "hash_behaviour")
	s.HashMerge = hash == "merge"
	return s, err
}

// config is the [defaults] section of an ansible.cfg.
type config struct {
	root, file string
	defaults   map[string]string
	// unlessSet stands in for the environment.
	unlessSet map[string]string
}

func readConfig(root string) (*config, error) {
	named := module.ExpandPath(os.Getenv("ANSIBLE_CONFIG"))
	for _, file := range []string{named, filepath.Join(named, "ansible.cfg"), "ansible.cfg", module.ExpandPath("~/.ansible.cfg"), "/etc/ansible/ansible.cfg"} {
		file = under(root, file)
		if info, err := os.Stat(file); err != nil || info.IsDir() {
			continue
		}
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		defaults, err := parseDefaults(file, string(text))
		return &config{root: root, file: file, defaults: defaults}, err
	}
	return &config{root: root}, nil
}

// parseDefaults reads the dialect of Python's configparser: `=` or `:`,
// indented continuation lines, and `;` comments at the end of a line.
func parseDefaults(file, text string) (map[string]string, error) {
	defaults := map[string]string{}
	var section, key string
	var keyIndent int
	for i, line := range strings.Split(strings.TrimPrefix(text, "\ufeff"), "\n") {
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		line, _, _ = strings.Cut(strings.ReplaceAll(line, "\t;", " ;"), " ;")
		line = strings.TrimSpace(line)
		split := strings.IndexAny(line, "=:")
		switch {
		case line == "" || line[0] == '#' || line[0] == ';':
		case key != "" && indent > keyIndent:
			if section == "defaults" {
				defaults[key] += "\n" + line
			}
		case line[0] == '[' && strings.Contains(line, "]"):
			section, key = line[1:strings.LastIndex(line, "]")], ""
		case split <= 0 || section == "":
			return nil, fmt.Errorf("%s:%d: expected a [section], and below it `key = value` lines", file, i+1)
		default:
			key, keyIndent = strings.ToLower(strings.TrimSpace(line[:split])), indent
			if section == "defaults" {
				defaults[key] = unquote(strings.TrimSpace(line[split+1:]))
			}
		}
	}
	return defaults, nil
}

// get returns the first of names that is set, and the base of its relative
// paths. Names in upper case are environment variables.
func (c *config) get(names ...string) (text, base string) {
	for _, name := range names {
		if strings.HasPrefix(name, "ANSIBLE_") {
			if text = cmp.Or(os.Getenv(name), c.unlessSet[name]); text != "" {
				return text, c.root
			}
		} else if text = c.defaults[name]; text != "" {
			return text, filepath.Dir(c.file)
		}
	}
	return "", c.root
}

func (c *config) paths(standard string, names ...string) []string {
	text, base := c.get(names...)
	if text == "" {
		text = standard
	}
	var paths []string
	for _, path := range filepath.SplitList(text) {
		paths = append(paths, under(base, module.ExpandPath(strings.TrimSpace(path))))
	}
	return paths
}

func (c *config) choice(choices []string, names ...string) (string, error) {
	text, _ := c.get(names...)
	for _, choice := range choices {
		if text == "" || text == choice {
			return choice, nil
		}
	}
	return "", fmt.Errorf("%s is %q, and must be one of: %s", strings.Join(names, " or "), text, strings.Join(choices, ", "))
}

// under returns path, made absolute against dir if it is relative.
func under(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// unquote removes one pair of quotes from around text.
func unquote(text string) string {
	if n := len(text); n > 1 && text[0] == text[n-1] && (text[0] == '"' || text[0] == '\'') && text[n-2] != '\\' {
		return text[1 : n-1]
	}
	return text
}
