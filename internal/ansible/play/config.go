package play

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/reeve/reeve/internal/ansible/keyvalue"
	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/py/pyini"
	"github.com/reeve/reeve/internal/ansible/py/pypath"
	"github.com/reeve/reeve/internal/ansible/value"
)

// config is Ansible's configuration: the environment over an ansible.cfg.
type config struct {
	root, file string
	ini        *pyini.File
	// unlessSet stands in for the environment.
	unlessSet map[string]string
	faults    []error
}

func readConfig(root string, unlessSet map[string]string) (*config, error) {
	c := &config{root: root, unlessSet: unlessSet, ini: &pyini.File{}}
	named := c.get("ANSIBLE_CONFIG").path()
	for _, file := range []string{
		named, filepath.Join(named, "ansible.cfg"), "ansible.cfg",
		module.ExpandPath("~/.ansible.cfg"), "/etc/ansible/ansible.cfg",
	} {
		file = under(root, file)
		if !pypath.IsFile(file) {
			continue
		}
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		c.file = file
		c.ini, err = pyini.Parse(file, string(text), pyini.Options{InlineComments: true})
		return c, err
	}
	return c, nil
}

// setting is a value of the configuration. Its text is empty if it is not set.
type setting struct {
	name, text string
	// base is what a relative path starts from, and at is its place in the file, if it is from there.
	base string
	at   value.Position
}

// get returns the first of names that is set. A name is that of an environment variable,
// or a key of the file: SECTION.KEY, or KEY alone for [defaults].
func (c *config) get(names ...string) setting {
	for _, name := range names {
		found := setting{name: name, base: c.root}
		if strings.HasPrefix(name, "ANSIBLE_") {
			found.text = cmp.Or(os.Getenv(name), c.unlessSet[name])
		} else {
			title, key, titled := strings.Cut(name, ".")
			if !titled {
				title, key = "defaults", name
			}
			section, _ := c.ini.Section(title)
			text, _ := section.Raw(key)
			found = setting{name: key, text: keyvalue.Unquote(text), base: filepath.Dir(c.file)}
			found.at = value.Position{File: c.file, Line: section.Line(key)}
		}
		if found.text != "" {
			return found
		}
	}
	return setting{base: c.root}
}

func (s setting) isOn() bool {
	on, _ := module.ParseBool(s.text)
	return on
}

func (s setting) isOff() bool { return s.text != "" && !s.isOn() }

func (s setting) list() []string { return strings.Fields(strings.ReplaceAll(s.text, ",", " ")) }

func (s setting) path() string {
	if s.text == "" {
		return ""
	}
	return under(s.base, module.ExpandPath(s.text))
}

func (c *config) failf(s setting, format string, args ...any) {
	err := fmt.Errorf("the Ansible setting %s=%s %s", s.name, s.text, fmt.Sprintf(format, args...))
	if s.at.File != "" {
		err = located(err, s.at)
	}
	c.faults = append(c.faults, err)
}

func (c *config) paths(standard string, names ...string) (paths []string) {
	given := c.get(names...)
	for _, path := range filepath.SplitList(cmp.Or(given.text, standard)) {
		paths = append(paths, under(given.base, module.ExpandPath(strings.TrimSpace(path))))
	}
	return paths
}

// choice returns one of some words, of which the first is the default.
func (c *config) choice(words string, names ...string) string {
	given, choices := c.get(names...), strings.Fields(words)
	if given.text != "" && !slices.Contains(choices, given.text) {
		c.failf(given, "must be one of: %s", strings.Join(choices, ", "))
	}
	return cmp.Or(given.text, choices[0])
}

func (c *config) number(names ...string) int64 {
	given := c.get(names...)
	n, err := strconv.ParseInt(cmp.Or(given.text, "0"), 10, 64)
	if err != nil {
		c.failf(given, "must be a whole number")
	}
	return n
}

// under returns path, made absolute against dir if it is relative.
func under(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}
