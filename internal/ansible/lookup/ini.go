package lookup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/pyre"
	"github.com/reeve/reeve/internal/ansible/value"
)

var iniOptions = options{
	{Name: "file", Type: module.Str, Default: "ansible.ini"},
	{Name: "type", Type: module.Str, Default: "ini", Choices: []string{"ini", "properties"}},
	{Name: "section", Type: module.Str, Default: "global"},
	{Name: "re", Type: module.Bool},
	{Name: "default", Default: ""},
	{Name: "case_sensitive", Type: module.Bool},
	{Name: "allow_no_value", Aliases: []string{"allow_none"}, Type: module.Bool},
	{Name: "interpolation", Type: module.Bool, Default: true},
	{Name: "encoding", Type: module.Str, Choices: utf8Names},
}

// maxInterpolation is how deeply Python's configparser follows %(name)s.
const maxInterpolation = 10

func ini(ctx context.Context, call *module.LookupCall, term string) ([]value.Value, error) {
	key, args, err := iniOptions.parseTerm(ctx, call, term)
	if err != nil {
		return nil, err
	}
	text, err := call.ReadFile(args.Str("file"))
	if err != nil {
		return nil, err
	}
	section := iniSection{Args: args}
	if err := section.read(strings.TrimPrefix(text, byteOrderMark)); err != nil {
		return nil, err
	}
	if args.Bool("re") {
		return section.matching(key)
	}
	if _, ok := section.entries.Get(section.fold(key)); !ok {
		return fallback(args), nil
	}
	return section.appendValue(nil, section.fold(key))
}

// iniSection is the section that a lookup asks for, as Python's configparser reads it.
type iniSection struct {
	module.Args
	entries *value.Dict
}

func (s *iniSection) fold(key string) string {
	if s.Bool("case_sensitive") {
		return key
	}
	return strings.ToLower(key)
}

func (s *iniSection) read(text string) error {
	const properties = "java_properties"
	parser, wanted := iniParser{iniSection: s, sections: map[string]*value.Dict{}}, s.Str("section")
	if s.Str("type") == "properties" {
		wanted, parser.current = properties, &value.Dict{}
		parser.sections[properties] = parser.current
	}
	for i, line := range strings.Split(text, "\n") {
		if err := parser.line(line); err != nil {
			return fmt.Errorf("%s:%d: %w", s.Str("file"), i+1, err)
		}
	}
	own, ok := parser.sections[wanted]
	if !ok {
		return fmt.Errorf("no section '%s' in %s", wanted, s.Str("file"))
	}
	s.entries = parser.sections["DEFAULT"].Clone()
	for key, item := range own.All() {
		s.entries.Set(key, item)
	}
	return nil
}

type iniParser struct {
	*iniSection
	sections map[string]*value.Dict
	current  *value.Dict
	// open is the value that lines indented past indent go on with.
	open   *strings.Builder
	indent int
}

func (p *iniParser) line(line string) error {
	text := strings.TrimSpace(line)
	indent := strings.Index(line, text)
	switch {
	case strings.HasPrefix(text, "#"), strings.HasPrefix(text, ";"), text == "" && p.open == nil:
	case p.open != nil && (text == "" || indent > p.indent):
		p.open.WriteString("\n" + text)
	case text[0] == '[' && strings.Contains(text, "]"):
		name := text[1:strings.LastIndexByte(text, ']')]
		if p.sections[name] != nil && name != "DEFAULT" {
			return fmt.Errorf("the section %s is repeated", name)
		}
		p.current, p.open = p.sections[name].Clone(), nil
		p.sections[name] = p.current
	case p.current == nil:
		return errors.New("a [section] must come first")
	default:
		p.indent = indent
		return p.option(text)
	}
	return nil
}

func (p *iniParser) option(text string) error {
	key, at := text, strings.IndexAny(text, "=:")
	if p.open = nil; at >= 0 {
		key, p.open = strings.TrimSpace(text[:at]), &strings.Builder{}
		p.open.WriteString(strings.TrimSpace(text[at+1:]))
	} else if !p.Bool("allow_no_value") {
		return errors.New("expected name=value")
	}
	if _, repeated := p.current.Get(p.fold(key)); repeated {
		return fmt.Errorf("the option %s is repeated", key)
	}
	p.current.Set(p.fold(key), p.open)
	return nil
}

func (s *iniSection) matching(pattern string) (found []value.Value, err error) {
	re, err := pyre.CompileAnchored(pattern, 0, pyre.AtStart)
	if err != nil {
		return nil, err
	}
	for key := range s.entries.All() {
		matches, err := re.Matches(value.Str(key))
		if matches {
			found, err = s.appendValue(found, value.Str(key))
		}
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

// appendValue adds the value of a key, if it has one.
func (s *iniSection) appendValue(found []value.Value, key string) ([]value.Value, error) {
	raw, _ := s.entries.Dig(key).(*strings.Builder)
	if raw == nil {
		return found, nil
	}
	text, err := strings.TrimRight(raw.String(), "\n"), error(nil)
	if s.Bool("interpolation") {
		text, err = s.interpolate(text, 0, map[string]string{})
	}
	return append(found, text), err
}

var interpolation = regexp.MustCompile(`%(%|\([^)]+\)s)?`)

// interpolate expands %(name)s. It remembers each name's text in done, which keeps the cost linear.
func (s *iniSection) interpolate(text string, depth int, done map[string]string) (_ string, err error) {
	size := len(text)
	text = interpolation.ReplaceAllStringFunc(text, func(found string) string {
		if found == "%%" || err != nil {
			return "%"
		}
		name := s.fold(strings.TrimSuffix(strings.TrimPrefix(found, "%("), ")s"))
		raw, _ := s.entries.Dig(name).(*strings.Builder)
		if raw == nil || depth == maxInterpolation {
			err = fmt.Errorf("%s: cannot expand %s: write a percent sign as %%%%", s.Str("file"), found)
		} else if _, ok := done[name]; !ok {
			done[name], err = s.interpolate(strings.TrimRight(raw.String(), "\n"), depth+1, done)
		}
		size += len(done[name])
		err = cmp.Or(err, value.CheckText(size))
		return done[name]
	})
	return text, err
}
