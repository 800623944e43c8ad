package check

import (
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/check/symbolic"
)

// process reports on command, shell or script.
func (s scope) process(action string, args *symbolic.Value) {
	at, line := s.visit.Task.Position, s.named(args, "cmd")
	if s.visit.Delegated() || s.isDate(args) {
		return
	}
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
			addOnce(&programs, startedBy(wordsOf(text))...)
		}
		items, _ := argv.Items()
		for _, text := range argv.Index(0).Texts() {
			addOnce(&programs, startedBy(append([]string{firstWord(text)}, argumentsOf(items)...))...)
		}
		s.runs(at, programs)
		s.startsShell(line, at)
		if len(items) < 3 {
			return
		}
		start := strings.Join(slices.Concat(items[0].Texts(), items[1].Texts()), " ")
		if shellCall.MatchString(start) {
			s.readAsShell(items[2], at)
		}
	}
}

// validator reports on the command that a module which writes a file has to check it.
func (s scope) validator(args *symbolic.Value) {
	m := s.visit.Task.Module
	if m == nil || m.Param("validate") == nil || m.Param("validate").Type != module.Str || s.visit.Delegated() {
		return
	}
	var programs []string
	for _, text := range args.Member("validate").Texts() {
		if text != "" && text != "None" {
			addOnce(&programs, startedBy(wordsOf(text))...)
		}
	}
	s.runs(s.visit.Task.Position, programs)
}

// isDate reports whether the task is a plain call of date, which needs no program.
func (s scope) isDate(args *symbolic.Value) bool {
	inProcess := s.visit.Task.Module.InProcess
	if inProcess == nil || args.Member("executable") != nil ||
		args.Member("argv") != nil && s.named(args, "cmd") != nil {
		return false
	}
	var alternatives []*value.Dict
	for _, line := range s.named(args, "cmd").Texts() {
		if !symbolic.Exact(line) {
			return false
		}
		alternatives = append(alternatives, value.DictOf("cmd", line))
	}
	if argv, ok := s.visit.Task.Args.Get("argv"); ok && s.isConstant("argv") {
		alternatives = append(alternatives, value.DictOf("argv", argv))
	}
	var environment []string
	node := s.visit.Task.Node.Get("environment")
	if node != nil {
		for _, field := range node.Fields {
			environment = append(environment, value.Str(field.Key.Value)+"=")
		}
	}
	return alternatives != nil && !slices.ContainsFunc(alternatives, func(args *value.Dict) bool {
		return !inProcess(&module.Call{Args: module.Args{Dict: args}, Environment: environment})
	})
}

var shebang = regexp.MustCompile(`^#! *(?:\S*/env +)?(\S+)`)

// interpreters returns what runs the file that the script module's line begins with.
func (s scope) interpreters(line, executable *symbolic.Value) (programs []string) {
	for _, text := range line.Texts() {
		use := fileUse{at: s.visit.Task.Position, fixed: true}
		script := s.contents(s.find("files", symbolic.Constant(firstWord(text)), use))
		for _, content := range script.Texts() {
			match := shebang.FindStringSubmatch(content)
			if match != nil {
				addOnce(&programs, match[1])
			} else if !symbolic.Exact(content) {
				addOnce(&programs, "")
			}
		}
	}
	chosen := executable.Texts()
	if chosen != nil {
		return []string{firstWord(chosen[0])}
	}
	return programs
}

// firstWord returns "" if a template decides it.
func firstWord(line string) string {
	words := strings.Fields(line)
	if len(words) > 0 && symbolic.Exact(words[0]) {
		return strings.Trim(words[0], `"'`)
	}
	return ""
}

var shellCall = regexp.MustCompile(`(?:^|[\s/])(?:ba|da|a|k|z)?sh\s+(?:-\w+\s+)*-\w*c\b`)

// startsShell looks at a command line that no shell reads, but that may start one.
func (s scope) startsShell(line *symbolic.Value, at value.Position) {
	if slices.ContainsFunc(line.Texts(), shellCall.MatchString) {
		s.readAsShell(line, at)
	}
}

func (s scope) runsShell(shell string, line *symbolic.Value, at value.Position) {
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
			s.report.Needs.computed = true
			continue
		}
		addOnce(&shown, program)
		if filepath.IsAbs(program) || !strings.Contains(program, "/") {
			s.needProgram(program)
		}
	}
	if shown != nil {
		s.add(needsProgram, at, certain, "runs %s, which the image must have", strings.Join(shown, ", "))
	}
}

var (
	// shellText is what holds no command: here-documents to the end, comments, quotes, ${ }, and redirections.
	shellText = regexp.MustCompile(`(?s)<<.*|\\.|(?:^|\s)#[^\n]*|'[^']*'|"(?:\\.|[^"\\])*"` +
		`|\$\{[^}]*\}|\$\(\(.*?\)\)|\d?>&\d?|&>|\{\}`)
	// substitution is a command inside double quotes.
	substitution = regexp.MustCompile(`\$\(\s*([\w./-]+)`)
	commandEnd   = regexp.MustCompile("[;&|\n(`{]")
	programName  = regexp.MustCompile(`^[\w./][\w./+-]*$`)
	// shellLeads may stand before a command, and shellBuiltins are no programs.
	shellLeads    = strings.Fields("if then else elif while until do time exec !")
	shellBuiltins = strings.Fields(`
		. break case cd command continue declare done echo esac eval exit export false fi for function local
		printf pwd read return set shift source test trap true umask unset wait`)
)

// programsIn returns those that a shell script plainly starts.
func programsIn(script string) (programs []string) {
	// What is taken out is marked by its number, since it may be the script of sh -c.
	var taken []string
	script = shellText.ReplaceAllStringFunc(script, func(text string) string {
		if text == "\\\n" {
			return " "
		}
		taken = append(taken, text)
		rest := "=\x01" + strconv.Itoa(len(taken)-1) + "\x01"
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
		words := slices.DeleteFunc(strings.Fields(command), func(word string) bool {
			return slices.Contains(shellLeads, word)
		})
		i := slices.IndexFunc(words, func(word string) bool { return strings.Index(word, "=") < 1 })
		if i >= 0 {
			word := strings.TrimRight(words[i], ")")
			if programName.MatchString(word) {
				addOnce(&programs, startedBy(append([]string{word}, restore(words[i+1:], taken)...))...)
			} else if !symbolic.Exact(word) {
				addOnce(&programs, "")
			}
		}
	}
	return slices.DeleteFunc(programs, func(word string) bool { return slices.Contains(shellBuiltins, word) })
}
