package inventory

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/module/process"
	"github.com/reeve/reeve/internal/ansible/py/pyyaml"
	"github.com/reeve/reeve/internal/ansible/value"
)

// readText takes a file for YAML by its extension, or without one, if it is a YAML dictionary.
func (i *Inventory) readText(path string, data []byte) error {
	node, err := pyyaml.Parse(path, data)
	named := slices.Contains([]string{".yml", ".yaml", ".json"}, filepath.Ext(path))
	switch {
	case !named && (err != nil || node.Fields == nil || filepath.Ext(path) != ""):
		return i.readINI(path, string(data))
	case err != nil:
		return err
	case node.Get("plugin") != nil:
		return node.Get("plugin").Position.Errorf("inventory plugins are not supported: list the groups and " +
			"variables themselves")
	}
	return eachField(node, func(name string, body *pyyaml.Node, _ value.Position) error {
		return i.readGroup(i.group(name), body)
	})
}

// eachField visits a dictionary, which may be left empty.
func eachField(node *pyyaml.Node, visit func(key string, item *pyyaml.Node, at value.Position) error) error {
	if _, isDict := node.Value.(*value.Dict); !isDict && node.Value != nil {
		return node.Position.Errorf("expected a dictionary, and found a %s", value.TypeName(node.Value))
	}
	for _, field := range node.Fields {
		if err := visit(value.Str(field.Key.Value), field.Value, field.Key.Position); err != nil {
			return err
		}
	}
	return nil
}

func varsOf(node *pyyaml.Node) (vars []Var, err error) {
	err = eachField(node, func(name string, item *pyyaml.Node, _ value.Position) error {
		vars = append(vars, Var{name, item.Value, item.Position})
		return nil
	})
	return vars, err
}

func (i *Inventory) readGroup(g *Group, body *pyyaml.Node) error {
	return eachField(body, func(key string, section *pyyaml.Node, at value.Position) error {
		switch key {
		case "vars":
			vars, err := varsOf(section)
			g.Vars = append(g.Vars, vars...)
			return err
		case "hosts":
			if name, lone := value.AsString(section.Value); lone {
				return i.addHost(g, name, at, nil)
			}
			return eachField(section, func(name string, item *pyyaml.Node, at value.Position) error {
				vars, err := varsOf(item)
				if err != nil {
					return err
				}
				return i.addHost(g, name, at, vars)
			})
		case "children":
			return eachField(section, func(name string, item *pyyaml.Node, at value.Position) error {
				child, err := i.addChild(g, name, at)
				if err != nil {
					return err
				}
				return i.readGroup(child, item)
			})
		}
		return at.Errorf("a group has hosts, vars and children, and no %q", key)
	})
}

var sectionLine = regexp.MustCompile(`^\[([^\s:\]]+)(?::(hosts|vars|children))?\]\s*(?:#.*)?$`)

func (i *Inventory) readINI(path, text string) (err error) {
	group, section := i.group(Ungrouped), ""
	for n, line := range strings.Split(text, "\n") {
		line, at := strings.TrimSpace(line), value.Position{File: path, Line: n + 1}
		header := sectionLine.FindStringSubmatch(line)
		switch {
		case line == "" || line[0] == '#' || line[0] == ';':
		case header != nil:
			group, section = i.group(header[1]), header[2]
		case line[0] == '[':
			err = at.Errorf("expected [GROUP], [GROUP:vars] or [GROUP:children]")
		case section == "children":
			_, err = i.addChild(group, strings.Fields(line)[0], at)
		case section == "vars":
			var v Var
			v, err = assignment(line, at)
			group.Vars = append(group.Vars, v)
		default:
			err = i.readHost(group, line, at)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (i *Inventory) readHost(group *Group, line string, at value.Position) error {
	name, rest, err := process.Cut(line)
	var vars []Var
	for err == nil && rest != "" && rest[0] != '#' {
		var word string
		if word, rest, err = process.Cut(rest); err == nil {
			v, err := assignment(word, at)
			if err != nil {
				return err
			}
			vars = append(vars, v)
		}
	}
	if err != nil {
		return at.Errorf("%w", err)
	}
	return i.addHost(group, name, at, vars)
}

func assignment(text string, at value.Position) (Var, error) {
	name, written, ok := strings.Cut(text, "=")
	if !ok {
		return Var{}, at.Errorf("expected NAME=VALUE")
	}
	return Var{strings.TrimSpace(name), literal(strings.TrimSpace(written)), at}, nil
}

// literal reads a value as Python would, and else as text.
func literal(text string) value.Value {
	if v, ok := value.Literal(text, false); ok {
		return v
	}
	return text
}
