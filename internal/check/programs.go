package check

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/check/guess"
)

// process reports on command, shell or script.
func (s scope) process(action string, args *guess.Value) {
	at, line := s.visit.Task.Position, s.named(args, "cmd")
	switch action {
	case "shell":
		shell := "sh"
		if chosen, ok := args.Member("executable").Literal(); ok {
			shell = value.Str(chosen)
		}
		if strings.HasSuffix(shell, "sh") {
			s.runsShell(shell, line, at)
		} else {
			s.runs(at, []string{shell})
			s.readAsShell(line, at)
		}
	case "script":
		s.readAsShell(line, at)
		s.runs(at, append([]string{"sh"}, s.interpreters(line, args.Member("executable"))...))
	default:
		argv := args.Member("argv")
		var programs []string
		for _, text := range line.Texts() {
			addOnce(&programs, firstWord(text))
		}
		for _, text := range argv.Index(0).Texts() {
			addOnce(&programs, firstWord(text))
		}
		s.runs(at, programs)
		s.startsShell(line, at)
		if items, _ := argv.Items(); len(items) > 2 && shellCall.MatchString(strings.Join(slices.Concat(items[0].Texts(), items[1].Texts()), " ")) {
			s.readAsShell(items[2], at)
		}
	}
}

var shebang = regexp.MustCompile(`^#! *(?:\S*/env +)?(\S+)`)

// interpreters returns what runs the file that the script module's line begins with.
func (s scope) interpreters(line, executable *guess.Value) (programs []string) {
	for _, text := range line.Texts() {
		script := s.contents(s.find("files", guess.Constant(firstWord(text)), fileUse{at: s.visit.Task.Position, fixed: true}))
		for _, content := range script.Texts() {
			if match := shebang.FindStringSubmatch(content); match != nil {
				addOnce(&programs, match[1])
			} else if !guess.Exact(content) {
				addOnce(&programs, "")
			}
		}
	}
	if chosen := executable.Texts(); chosen != nil {
		return []string{firstWord(chosen[0])}
	}
	return programs
}

// firstWord returns "" if a template decides it.
func firstWord(line string) string {
	if words := strings.Fields(line); len(words) > 0 && guess.Exact(words[0]) {
		return strings.Trim(words[0], `"'`)
	}
	return ""
}

var shellCall = regexp.MustCompile(`(?:^|[\s/])(?:ba|da|a|k|z)?sh\s+(?:-\w+\s+)*-\w*c\b`)

// startsShell looks at a command line that no shell reads, but that may start one.
func (s scope) startsShell(line *guess.Value, at value.Position) {
	if slices.ContainsFunc(line.Texts(), shellCall.MatchString) {
		s.readAsShell(line, at)
	}
}

func (s scope) runsShell(shell string, line *guess.Value, at value.Position) {
	programs := []string{shell}
	for _, text := range line.Texts() {
		addOnce(&programs, programsIn(text)...)
	}
	s.runs(at, programs)
	s.readAsShell(line, at)
}

// runs notes that a task starts programs. An empty name is one that is not known.
func (s scope) runs(at value.Position, programs []string) {
	var shown []string
	for _, program := range programs {
		if program == "" {
			addOnce(&shown, "a computed command")
			continue
		}
		addOnce(&shown, program)
		if filepath.IsAbs(program) || !strings.Contains(program, "/") {
			addOnce(&s.report.Needs.Programs, program)
		}
	}
	if shown != nil {
		s.add(needsProgram, at, certain, "runs %s, which the image must have", strings.Join(shown, ", "))
	}
}

var (
	// shellText is what holds no command: here-documents to the end, comments, quotes, ${ }, and redirections.
	shellText = regexp.MustCompile(`(?s)<<.*|\\.|(?:^|\s)#[^\n]*|'[^']*'|"(?:\\.|[^"\\])*"|\$\{[^}]*\}|\$\(\(.*?\)\)|\d?>&\d?|&>`)
	// substitution is a command inside double quotes.
	substitution = regexp.MustCompile(`\$\(\s*([\w./-]+)`)
	commandEnd   = regexp.MustCompile("[;&|\n(`{]")
	programName  = regexp.MustCompile(`^[\w./][\w./+-]*$`)
	// shellLeads may stand before a command, and shellBuiltins are no programs.
	shellLeads    = strings.Fields("if then else elif while until do time exec !")
	shellBuiltins = strings.Fields(`. break case cd command continue declare done echo esac eval exit export false fi for function
		local printf pwd read return set shift source test trap true umask unset wait`)
)

// programsIn returns those that a shell script plainly starts.
func programsIn(script string) (programs []string) {
	script = shellText.ReplaceAllStringFunc(script, func(text string) string {
		if text == "\\\n" {
			return " "
		}
		rest := "="
		switch text[0] {
		case '"':
			for _, match := range substitution.FindAllStringSubmatch(text, -1) {
				addOnce(&programs, match[1])
			}
		case '\n':
			rest = "\n"
		}
		return rest
	})
	for _, command := range commandEnd.Split(script, -1) {
		words := slices.DeleteFunc(strings.Fields(command), func(word string) bool { return slices.Contains(shellLeads, word) })
		if i := slices.IndexFunc(words, func(word string) bool { return strings.Index(word, "=") < 1 }); i >= 0 {
			if word := strings.TrimRight(words[i], ")"); programName.MatchString(word) {
				addOnce(&programs, word)
			} else if !guess.Exact(word) {
				addOnce(&programs, "")
			}
		}
	}
	return slices.DeleteFunc(programs, func(word string) bool { return slices.Contains(shellBuiltins, word) })
}
