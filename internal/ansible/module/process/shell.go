package process

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/reeve/reeve/internal/ansible/value"
)

// shells are the programs whose option -c takes a shell's command line.
var shells = []string{"sh", "bash", "dash", "ash", "ksh", "mksh", "zsh", "su", "runuser", "$SHELL", "${SHELL}"}

var commandOption = regexp.MustCompile(`^(-[a-zA-Z]*c[a-zA-Z]*|--command)$`)

// IsShell reports whether a program reads a shell's language.
func IsShell(program string) bool { return slices.Contains(shells, path.Base(program)) }

// CheckArgv applies [CheckShell] to each command line that words give a shell,
// as in `kubectl exec pod -- sh -c LINE`, `trap LINE EXIT` or `ssh host LINE`.
func CheckArgv(words []value.Value) error {
	err := checkShellOptions(words)
	eachProgram(words, func(program string, args []value.Value) {
		for _, line := range codeIn(program, args) {
			if err == nil {
				err = CheckShell(line)
			}
		}
	})
	return err
}

func checkShellOptions(words []value.Value) error {
	inShell, takesLine := false, false
	for _, word := range words {
		text := value.AsText(word)
		isOption := len(text.Fields()) == 0 && (strings.IndexAny(text.S, "-+") == 0 || text.S == "pipefail")
		switch {
		case takesLine && !isOption:
			if err := CheckShell(word); err != nil {
				return err
			}
			inShell, takesLine = false, false
		case inShell && commandOption.MatchString(text.S):
			takesLine = true
		case IsShell(text.S):
			inShell = true
		}
	}
	return nil
}

// CheckShell refuses a command line in which a resource's text is more than
// words: an operator, a redirection, a substitution, a comment, or the end of the
// role's quotes. A line that is wholly one field is a command on purpose.
func CheckShell(line value.Value) error {
	text, ok := line.(*value.Text)
	if !ok || isOneField(text) {
		return nil
	}
	fields := text.Fields()
	doubtful := slices.IndexFunc(fields, func(field value.Span) bool { return !isOneWord(text, field) })
	if len(fields) == 0 || doubtful < 0 && !strings.Contains(text.S, "<<") {
		return nil
	}
	parser := syntax.NewParser(syntax.Variant(syntax.LangBash), syntax.KeepComments(true))
	file, err := parser.Parse(strings.NewReader(text.S), "")
	switch {
	case err != nil && doubtful >= 0:
		return refusal(fields[doubtful], "is more than a word, in a command that is no valid shell syntax with it")
	case err != nil:
		// The words may end a here-document early, but cannot be what makes the line invalid.
		return nil //nolint:nilerr // The shell reports the role's own fault.
	}
	c := shellCheck{line: text, fields: fields, bytes: make([]byteKind, len(text.S))}
	syntax.Walk(file, c.visit)
	for _, field := range fields {
		if c.err == nil && !isOneWord(text, field) {
			c.err = c.checkField(field)
		}
	}
	return c.err
}

func refusal(field value.Span, cause string) error {
	return fmt.Errorf("the text of %s %s: write `| quote` with no quotes around it, or `| safe` to allow any command",
		field.Field, cause)
}

func isOneField(text *value.Text) bool {
	fields := text.Fields()
	return len(fields) == 1 && fields[0].Form <= value.Derived &&
		strings.TrimSpace(text.S[:fields[0].Start]+text.S[fields[0].End:]) == ""
}

func isOneWord(text *value.Text, field value.Span) bool {
	return field.Start == field.End || shellSafe.MatchString(text.S[field.Start:field.End])
}

// byteKind is what the parser made of a byte.
type byteKind uint8

const (
	isSyntax byteKind = iota
	// isLiteral stands for itself, or is a backslash. Between single quotes, or in a comment, it isInert.
	isLiteral
	isInert
)

// shellCheck finds out what each byte of a line is.
type shellCheck struct {
	line   *value.Text
	fields []value.Span
	bytes  []byteKind
	err    error
}

func (c *shellCheck) mark(start, end int, kind byteKind) {
	for i := start; i < min(end, len(c.bytes)); i++ {
		c.bytes[i] = kind
	}
}

func (c *shellCheck) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

func (c *shellCheck) visit(node syntax.Node) bool {
	if node == nil {
		return true
	}
	start, end := int(node.Pos().Offset()), int(node.End().Offset())
	switch node := node.(type) {
	case *syntax.Lit:
		c.mark(start, end, isLiteral)
	case *syntax.Comment:
		if spanAt(c.fields, start).Field == "" {
			// The parser lets a backslash continue a comment, which no shell does.
			comment, _, _ := strings.Cut(c.line.S[start:], "\n")
			c.mark(start, start+len(comment), isInert)
		}
	case *syntax.SglQuoted:
		c.singleQuoted(start, end, node.Dollar)
	case *syntax.DblQuoted:
		if !node.Dollar {
			c.ownQuotes(start, end)
		}
	case *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.LetClause, *syntax.CStyleLoop:
		// Arithmetic evaluates even what is quoted.
		return false
	case *syntax.BinaryTest:
		// A comparison of numbers is arithmetic too.
		return !slices.Contains([]string{"-eq", "-ne", "-lt", "-le", "-gt", "-ge"}, node.Op.String())
	case *syntax.Stmt:
		c.standardInput(node)
	case *syntax.CmdSubst:
		if node.Backquotes {
			c.refuseWithin(start+1, end-1, "`\\")
		}
	case *syntax.Redirect:
		if node.Op == syntax.Hdoc || node.Op == syntax.DashHdoc {
			c.hereDocument(c.word(node.Word).S)
		}
	case *syntax.CallExpr:
		c.call(node)
	}
	return true
}

func (c *shellCheck) singleQuoted(start, end int, dollar bool) {
	if !dollar {
		c.mark(start+1, end-1, isInert)
		c.ownQuotes(start, end)
		return
	}
	// A shell that does not know $'…' ends it at an escaped quote.
	c.mark(start+2, end-1, isLiteral)
	c.refuseWithin(start+2, end-1, "'")
}

// ownQuotes lets a field have quotes that it both opens and closes.
func (c *shellCheck) ownQuotes(start, end int) {
	if spanAt(c.fields, start) == spanAt(c.fields, end-1) {
		c.mark(start, start+1, isInert)
		c.mark(end-1, end, isInert)
	}
}

func (c *shellCheck) refuseWithin(start, end int, characters string) {
	for _, field := range value.Overlapping(c.fields, start, end) {
		if strings.ContainsAny(c.line.S[max(field.Start, start):min(field.End, end)], characters) {
			c.fail(refusal(field, "would close the role's quotes"))
		}
	}
}

// hereDocument refuses a field that has a part in a line which ends one.
func (c *shellCheck) hereDocument(delimiter string) {
	start := 0
	for line := range strings.Lines(c.line.S) {
		rest, found := strings.CutPrefix(strings.TrimLeft(line, "\t"), delimiter)
		if found && (strings.TrimSpace(rest) == "" || strings.Contains(rest, ")")) {
			for _, field := range value.Overlapping(c.fields, start, start+len(strings.TrimSuffix(line, "\n"))) {
				c.fail(refusal(field, "would end the here-document"))
			}
		}
		start += len(line)
	}
}

// call checks what one command hands to a further shell.
func (c *shellCheck) call(call *syntax.CallExpr) {
	for _, assignment := range call.Assigns {
		end := int(assignment.End().Offset())
		field := spanAt(c.fields, end)
		if field.Field != "" && field.Start <= end && field.End > end &&
			strings.TrimSpace(c.line.S[end:field.End]) != "" {
			c.fail(refusal(field, "would end the assignment and become the command"))
		}
	}
	c.fail(CheckArgv(c.words(call)))
}

// standardInput checks a here-document or here-string that a further shell runs.
func (c *shellCheck) standardInput(statement *syntax.Stmt) {
	call, ok := statement.Cmd.(*syntax.CallExpr)
	if !ok || len(statement.Redirs) == 0 || !readsCode(c.words(call)) {
		return
	}
	for _, redirect := range statement.Redirs {
		if redirect.Op == syntax.WordHdoc {
			c.fail(CheckShell(c.word(redirect.Word)))
		} else if redirect.Hdoc != nil {
			start, end := int(redirect.Hdoc.Pos().Offset()), min(int(redirect.Hdoc.End().Offset()), len(c.line.S))
			// The parser counts the line that ends it.
			script := strings.TrimSuffix(c.line.S[start:end], c.word(redirect.Word).S)
			c.fail(CheckShell(c.line.Cut(start, start+len(script))))
		}
	}
}

func (c *shellCheck) words(call *syntax.CallExpr) []value.Value {
	words := make([]value.Value, len(call.Args))
	for i, arg := range call.Args {
		words[i] = c.word(arg)
	}
	return words
}

// word returns a word without its quotes. The role's own expansions stay as they are written.
func (c *shellCheck) word(word *syntax.Word) *value.Text {
	s := splitter{line: c.line, pos: int(word.Pos().Offset()), escapable: shellEscapes}
	text, err := s.next()
	if err != nil {
		return c.line.Cut(int(word.Pos().Offset()), min(int(word.End().Offset()), len(c.line.S)))
	}
	return text
}

// escapedQuote is how a filter puts a single quote between single quotes.
var escapedQuote = regexp.MustCompile(`'\\''|'"'"'`)

func (c *shellCheck) checkField(field value.Span) error {
	line, end := c.line.S, field.End
	if field.Form != value.Exact {
		for _, at := range escapedQuote.FindAllStringIndex(line[field.Start:end], -1) {
			c.mark(field.Start+at[0], field.Start+at[1], isInert)
		}
	}
	rest := strings.TrimLeft(line[end:], " \t")
	if rest == "" || rest[0] == '\n' && spanAt(c.fields, len(line)-len(rest)).Field == "" {
		// The role's line ends here too.
		end = field.Start + len(strings.TrimRight(line[field.Start:end], "\n"))
	}
	for i := field.Start; i < end; i++ {
		kind := c.bytes[i]
		switch {
		case kind == isLiteral && line[i] == '\\':
			i++
			if i == end || line[i] == '\n' || line[i] == '\r' {
				return refusal(field, "has a backslash that would join what follows it")
			}
		case kind != isSyntax, strings.IndexByte(" \t=", line[i]) >= 0:
		case line[i] == '"' || line[i] == '\'':
			return refusal(field, "would open or close a quote in the command")
		default:
			return refusal(field, "would be shell syntax")
		}
	}
	return nil
}
