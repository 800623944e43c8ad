// Package pyini reads INI files as Python's configparser does: `=` or `:`,
// indented continuation lines, a DEFAULT section and %(name)s.
package pyini

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/reeve/reeve/internal/ansible/value"
)

const (
	defaultSection = "DEFAULT"
	// maxInterpolation is how deeply configparser follows %(name)s.
	maxInterpolation = 10
)

// Options choose a dialect. The zero value is configparser's own.
type Options struct {
	// KeepCase leaves keys as they are written, and not in lower case.
	KeepCase bool
	// AllowNoValue accepts a key alone on its line.
	AllowNoValue bool
	// InlineComments ends a line at a `;` that follows a space.
	InlineComments bool
	// FirstSection, if set, holds what comes before any [section].
	FirstSection string
}

// File is the sections of a file, in order.
type File struct {
	options  Options
	names    []string
	sections map[string]*Section
}

// Section is keys and their values.
type Section struct {
	// Keys are in the file's order.
	Keys []string
	// lines are those of each value. A key without a value has none.
	lines map[string][]string
	// starts are the numbers of the keys' lines.
	starts  map[string]int
	options Options
}

// Parse reads text. A fault names the file and the line.
func Parse(file, text string, options Options) (*File, error) {
	p := parser{File: &File{options: options, sections: map[string]*Section{}}}
	if options.FirstSection != "" {
		p.current = p.add(options.FirstSection)
	}
	for i, line := range strings.Split(strings.TrimPrefix(text, "\ufeff"), "\n") {
		p.number = i + 1
		if err := p.line(line); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", file, i+1, err)
		}
	}
	return p.File, nil
}

func (f *File) newSection() *Section {
	return &Section{lines: map[string][]string{}, starts: map[string]int{}, options: f.options}
}

func (f *File) add(name string) *Section {
	if f.sections[name] == nil {
		f.sections[name] = f.newSection()
		if name != defaultSection {
			f.names = append(f.names, name)
		}
	}
	return f.sections[name]
}

// Sections returns the names of all but DEFAULT.
func (f *File) Sections() []string { return f.names }

// Section returns a section over the entries of DEFAULT. One that the file lacks is empty.
func (f *File) Section(name string) (section *Section, found bool) {
	section = f.newSection()
	if f.sections[name] == nil {
		return section, false
	}
	for _, part := range []*Section{cmp.Or(f.sections[defaultSection], &Section{}), f.sections[name]} {
		for _, key := range part.Keys {
			if !section.Has(key) {
				section.Keys = append(section.Keys, key)
			}
			section.lines[key], section.starts[key] = part.lines[key], part.starts[key]
		}
	}
	return section, true
}

type parser struct {
	*File
	current *Section
	number  int
	// open is the key whose value goes on with lines that are indented past indent.
	open   string
	indent int
}

var inlineComment = regexp.MustCompile(`\s;.*`)

func (p *parser) line(line string) error {
	text := strings.TrimSpace(line)
	if strings.HasPrefix(text, "#") || strings.HasPrefix(text, ";") || text == "" && p.open == "" {
		return nil
	}
	indent := strings.Index(line, text)
	if p.options.InlineComments {
		text = strings.TrimSpace(inlineComment.ReplaceAllString(text, ""))
	}
	switch {
	case p.open != "" && (text == "" || indent > p.indent):
		p.current.lines[p.open] = append(p.current.lines[p.open], text)
	case text[0] == '[' && strings.Contains(text, "]"):
		name := text[1:strings.LastIndexByte(text, ']')]
		if p.sections[name] != nil && name != defaultSection {
			return fmt.Errorf("the section [%s] already exists", name)
		}
		p.current, p.open = p.add(name), ""
	case p.current == nil:
		return errors.New("expected a [section], and below it `key = value` lines")
	default:
		p.indent = indent
		return p.entry(text)
	}
	return nil
}

func (p *parser) entry(text string) error {
	key, lines := p.current.fold(text), []string(nil)
	p.open = ""
	at := strings.IndexAny(text, "=:")
	switch {
	case at > 0:
		key, lines = p.current.fold(strings.TrimSpace(text[:at])), []string{strings.TrimSpace(text[at+1:])}
		p.open = key
	case at == 0 || !p.options.AllowNoValue:
		return errors.New("expected a [section], and below it `key = value` lines")
	}
	if p.current.Has(key) {
		//nolint:staticcheck // Ansible's wording.
		return fmt.Errorf("Duplicate option in the file: option '%s' already exists", key)
	}
	p.current.Keys = append(p.current.Keys, key)
	p.current.lines[key], p.current.starts[key] = lines, p.number
	return nil
}

func (s *Section) fold(key string) string {
	if s.options.KeepCase {
		return key
	}
	return strings.ToLower(key)
}

// Has reports whether the section has a key, with or without a value.
func (s *Section) Has(key string) bool {
	_, found := s.lines[s.fold(key)]
	return found
}

// Line returns the number of the line that a key is on.
func (s *Section) Line(key string) int { return s.starts[s.fold(key)] }

// Raw returns the value of a key as it is written, and whether it has one.
func (s *Section) Raw(key string) (string, bool) {
	lines := s.lines[s.fold(key)]
	return strings.TrimRight(strings.Join(lines, "\n"), "\n"), lines != nil
}

// Expand replaces each %(name)s in text with the value of that key, and %% with %.
func (s *Section) Expand(text string) (string, error) { return s.expand(text, 0, map[string]string{}) }

var reference = regexp.MustCompile(`%(%|\([^)]+\)s)?`)

// expand remembers each name's text in done, which keeps the cost linear.
func (s *Section) expand(text string, depth int, done map[string]string) (_ string, err error) {
	size := len(text)
	text = reference.ReplaceAllStringFunc(text, func(found string) string {
		if found == "%%" || err != nil {
			return "%"
		}
		name := s.fold(strings.TrimSuffix(strings.TrimPrefix(found, "%("), ")s"))
		if _, known := done[name]; !known {
			raw, ok := s.Raw(name)
			if !ok || depth == maxInterpolation {
				err = fmt.Errorf("cannot expand %s: write a percent sign as %%%%", found)
				return ""
			}
			done[name], err = s.expand(raw, depth+1, done)
		}
		size += len(done[name])
		err = cmp.Or(err, value.CheckText(size))
		return done[name]
	})
	return text, err
}
