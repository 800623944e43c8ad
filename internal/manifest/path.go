package manifest

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Path leads to a field. Every flag and file in which a user names one takes these spellings:
//
//	spec.ports[0].name               names, with or without a leading dot, and indexes
//	metadata.labels[example.com/a]   a key in brackets, which may be in quotes
//	metadata.labels.example\.com/a   a backslash before a dot that belongs to the key
//	spec.queues[*].name              every item; [] and .* say the same
//	spec.containers[name=web]        the item that has a value
//
// The last two mean something to only some commands.
type Path []Step

// Step is a field's name, a map's key, an index or KEY=VALUE.
type Step struct {
	Name      string
	Bracketed bool
	// Each stands for every item of a list or value of a map.
	Each bool
}

const longestPath = 4096

var (
	stepSyntax = regexp.MustCompile(`^(?:\.((?:[^.\[\]\\]|\\.)+)|\.?\[("(?:[^"\\]|\\.)*"|'[^']*'|[^\]]*)\])`)
	escaped    = regexp.MustCompile(`\\(.)`)
)

// ParsePath reads a path.
func ParsePath(text string) (Path, error) {
	if len(text) > longestPath {
		return nil, fmt.Errorf("a field's path may have at most %d characters", longestPath)
	}
	var path Path
	for rest := "." + strings.TrimPrefix(strings.TrimSpace(text), "."); rest != ""; {
		match := stepSyntax.FindStringSubmatch(rest)
		if match == nil {
			return nil, fmt.Errorf("%q is not a field's path, such as spec.vhost or metadata.labels[example.com/key]", text)
		}
		name, inBrackets := match[1], match[2]
		step := Step{Name: escaped.ReplaceAllString(name, "$1"), Each: name == "*"}
		if name == "" {
			step = Step{Name: unquote(inBrackets), Bracketed: true, Each: inBrackets == "" || inBrackets == "*"}
		}
		path, rest = append(path, step), rest[len(match[0]):]
	}
	return path, nil
}

func unquote(text string) string {
	if len(text) < 2 || text[0] != text[len(text)-1] || text[0] != '"' && text[0] != '\'' {
		return text
	}
	if unquoted, err := strconv.Unquote(text); err == nil && text[0] == '"' {
		return unquoted
	}
	return text[1 : len(text)-1]
}

// Names returns the keys and indexes, as [Object.Get] takes them.
func (p Path) Names() []string {
	names := make([]string, len(p))
	for i, step := range p {
		names[i] = step.Name
	}
	return names
}
