package process

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/value"
)

// launchers run the command that their arguments spell.
var launchers = []string{
	"builtin", "busybox", "chroot", "command", "doas", "env", "exec", "flock", "ionice", "nice", "nohup", "nsenter",
	"setsid", "sshpass", "stdbuf", "sudo", "time", "timeout", "xargs",
}

// codeOptions match the option of a program or builtin whose value is a command line.
var codeOptions = map[string]*regexp.Regexp{
	"flock":     regexp.MustCompile(`^(-c|--command)$`),
	"script":    regexp.MustCompile(`^(-[a-z]*c|--command=?)`),
	"su":        regexp.MustCompile(`^--(session-)?command=?`),
	"runuser":   regexp.MustCompile(`^--(session-)?command=?`),
	"env":       regexp.MustCompile(`^(-[iv]*S|--split-string=?)`),
	"mapfile":   regexp.MustCompile(`^-t?C`),
	"readarray": regexp.MustCompile(`^-t?C`),
	"compgen":   regexp.MustCompile(`^-[CW]`),
	"rsync":     regexp.MustCompile(`^(-[a-zA-Z]*e$|--rsh=?|--rsync-path=?)`),
	"tar":       regexp.MustCompile(`^(-I|--(to-command|use-compress-program)=?)`),
}

// These match an option whose value is the next word.
var (
	sshValueOption   = regexp.MustCompile(`^-[46AaCfGgKkMNnqsTtVvXxYy]*[BbcDEeFIiJLlmOoPpQRSWw]$`)
	watchValueOption = regexp.MustCompile(`^(-[a-z]*[nq]|--interval|--equexit)$`)
)

var sshCommandSetting = regexp.MustCompile(`(?i)^(-o)?(proxy|local|remote|knownhosts)command[= ]`)

// eachProgram visits the role's words that may name a program to run, with the words after each.
func eachProgram(words []value.Value, visit func(program string, args []value.Value)) {
	launched := false
	for i, word := range words {
		if i > 0 && !launched && value.Str(words[i-1]) != "--" || value.AsText(word).HasField() {
			continue
		}
		program := path.Base(value.Str(word))
		launched = launched || slices.Contains(launchers, program)
		visit(program, words[i+1:])
	}
}

// codeIn returns the arguments that a builtin or a common program hands to a shell.
func codeIn(program string, args []value.Value) (lines []value.Value) {
	switch program {
	case "eval":
		return []value.Value{joined(operands(args, nil))}
	case "trap":
		rest := operands(args, nil)
		return rest[:min(1, len(rest))]
	case "alias":
		for _, arg := range args {
			text := value.AsText(arg)
			lines = append(lines, text.Cut(strings.IndexByte(text.S, '=')+1, len(text.S)))
		}
		return lines
	case "watch":
		return []value.Value{joined(operands(args, watchValueOption))}
	case "sg":
		return args[max(0, len(args)-1):]
	case "ssh":
		return append(optionValues(args, sshCommandSetting), joined(remoteCommand(args)))
	}
	if option, ok := codeOptions[program]; ok {
		return optionValues(args, option)
	}
	return nil
}

// readsCode reports whether a command runs its standard input as a script.
func readsCode(words []value.Value) (reads bool) {
	eachProgram(words, func(program string, args []value.Value) {
		rest := operands(args, nil)
		switch {
		case program == "ssh":
			remote := remoteCommand(args)
			reads = reads || len(remote) == 0 || readsCode(remote)
		case IsShell(program), program == "source", program == ".":
			reads = reads || len(rest) == 0 || slices.Contains([]string{"/dev/stdin", "pipefail"}, value.Str(rest[0])) ||
				value.Str(args[0]) == "-s"
		}
	})
	return reads
}

func remoteCommand(args []value.Value) []value.Value {
	rest := operands(args, sshValueOption)
	// Options may follow the destination too.
	return operands(rest[min(1, len(rest)):], sshValueOption)
}

// operands returns what follows the options.
func operands(args []value.Value, takesValue *regexp.Regexp) []value.Value {
	for len(args) > 0 {
		text := value.AsText(args[0])
		if !strings.HasPrefix(text.S, "-") || spanAt(text.Fields(), 0).Field != "" {
			break
		}
		args = args[1:]
		if takesValue != nil && takesValue.MatchString(text.S) && len(args) > 0 {
			args = args[1:]
		}
	}
	return args
}

// optionValues returns what follows each match of an option: the rest of its word, or else the next.
func optionValues(args []value.Value, option *regexp.Regexp) (values []value.Value) {
	for i, arg := range args {
		text := value.AsText(arg)
		end := len(option.FindString(text.S))
		switch {
		case end == 0:
		case end < len(text.S):
			values = append(values, text.Cut(end, len(text.S)))
		case i+1 < len(args):
			values = append(values, args[i+1])
		}
	}
	return values
}

func joined(words []value.Value) value.Value {
	var line value.Builder
	for _, word := range words {
		line.WriteString(" ")
		line.Write(word)
	}
	return line.Value()
}
