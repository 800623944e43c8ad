package templar

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/value"
)

const headerPrefix = "#jinja2:"

var singleVariable = regexp.MustCompile(`^\{\{\s*(\w+)\s*\}\}\n?$`)

// IsTemplate reports whether Ansible would evaluate a plain string.
func IsTemplate(text string) bool {
	for rest, found := text, true; found; {
		_, rest, found = strings.Cut(rest, "{")
		if rest != "" && (rest[0] == '{' || rest[0] == '%' || rest[0] == '#') {
			return true
		}
	}
	return strings.HasPrefix(text, headerPrefix)
}

func hasMarkers(text string, syntax jinja.Syntax) bool {
	return strings.Contains(text, cmp.Or(syntax.VariableStart, "{{")) ||
		strings.Contains(text, cmp.Or(syntax.BlockStart, "{%")) ||
		strings.Contains(text, cmp.Or(syntax.CommentStart, "{#"))
}

// script is one template, which is parsed when first needed.
type script struct {
	env       *jinja.Environment
	source    jinja.Source
	condition bool

	once     sync.Once
	template *jinja.Template
	err      error
	// syntax is the source's, with its header applied.
	syntax jinja.Syntax
	// variable is set if the whole template is {{ variable }}.
	variable string
	// newlines is how many the text ends with.
	newlines int
	// literal says that the text, past any header, has no markers.
	literal bool
	// asksType says that it uses type_debug, which alone can tell [value.Written] text from any other.
	asksType bool
}

func (e *Engine) script(source jinja.Source) *script {
	source.Syntax.Do, source.Syntax.LoopControls = e.do, e.loopControls
	return &script{env: e.env, source: source}
}

// inline returns the script of a string in a YAML file.
func (e *Engine) inline(source jinja.Source, condition bool) *script {
	source.Syntax.LiteralBackslashes = !condition
	s := e.script(source)
	s.condition = condition
	return s
}

func (s *script) compile() error {
	s.once.Do(func() {
		source := s.source
		if s.condition {
			s.keep(s.env.CompileCondition(source))
			return
		}
		match := singleVariable.FindStringSubmatch(source.Text)
		if match != nil && source.Syntax.VariableStart == "" {
			s.variable = match[1]
		}
		if err := applyHeader(&source); err != nil {
			header, _, _ := strings.Cut(s.source.Text, "\n")
			s.err = &value.SourceError{Position: s.source.Start, Source: header, Err: err}
			return
		}
		s.literal = !hasMarkers(source.Text, source.Syntax)
		s.syntax, s.newlines = source.Syntax, trailingNewlines(source.Text)
		s.keep(s.env.Compile(source))
	})
	return s.err
}

func (s *script) keep(template *jinja.Template, err error) {
	s.template, s.err = template, err
	s.asksType = err == nil && template.Applies("type_debug")
}

func trailingNewlines(text string) int { return len(text) - len(strings.TrimRight(text, "\n")) }

// applyHeader moves a first line such as `#jinja2: trim_blocks: False` into the syntax.
func applyHeader(source *jinja.Source) error {
	rest, found := strings.CutPrefix(source.Text, headerPrefix)
	if !found {
		return nil
	}
	header, body, found := strings.Cut(rest, "\n")
	if !found {
		return errors.New("the #jinja2 header must be followed by a new line")
	}
	source.Text, source.Start.Line, source.Start.Column = body, max(source.Start.Line, 1)+1, 0
	for pair := range strings.SplitSeq(header, ",") {
		key, literal, _ := strings.Cut(pair, ":")
		setting, ok := value.Literal(strings.TrimSpace(literal), false)
		if !ok {
			return fmt.Errorf("the #jinja2 header has %q where it needs a name, a colon and a Python literal",
				strings.TrimSpace(pair))
		}
		override(&source.Syntax, strings.TrimSpace(key), setting)
	}
	return nil
}

// override changes one setting. Ansible too passes over those that it does not know.
func override(syntax *jinja.Syntax, key string, setting value.Value) {
	texts := map[string]*string{
		"block_start_string": &syntax.BlockStart, "block_end_string": &syntax.BlockEnd,
		"variable_start_string": &syntax.VariableStart, "variable_end_string": &syntax.VariableEnd,
		"comment_start_string": &syntax.CommentStart, "comment_end_string": &syntax.CommentEnd,
		"line_statement_prefix": &syntax.LineStatement, "line_comment_prefix": &syntax.LineComment,
		"newline_sequence": &syntax.NewlineSequence,
	}
	switch key {
	case "trim_blocks":
		syntax.NoTrimBlocks = !value.Truthy(setting)
	case "lstrip_blocks":
		syntax.LstripBlocks = value.Truthy(setting)
	case "keep_trailing_newline":
		syntax.KeepTrailingNewline = value.Truthy(setting)
	default:
		if text, known := texts[key]; known {
			*text, _ = value.AsString(setting)
		}
	}
}

// Listing is what can be told of templates without running them.
type Listing struct {
	Uses []jinja.Use
	// Faults are the syntax errors, each a *value.SourceError.
	Faults []error
}

func (l *Listing) add(s *script) {
	if s == nil {
		return
	}
	if err := s.compile(); err != nil {
		l.Faults = append(l.Faults, err)
		return
	}
	l.Uses = append(l.Uses, s.template.Uses()...)
}
