package check

import (
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/reeve/reeve/internal/check/symbolic"
)

// wrapper is a program that runs the command in its arguments.
type wrapper struct {
	// valued are its options that take the next word, and operands counts the other words before the command.
	valued   string
	operands int
}

var wrappers = map[string]wrapper{
	"busybox": {}, "command": {}, "nohup": {}, "setsid": {}, "time": {valued: "-f -o"},
	"chroot":  {operands: 1},
	"env":     {valued: "-u -C --unset --chdir"},
	"flock":   {valued: "-w -E --timeout", operands: 1},
	"ionice":  {valued: "-c -n"},
	"nice":    {valued: "-n --adjustment"},
	"stdbuf":  {valued: "-i -o -e"},
	"sudo":    {valued: "-u -g -C -D -h -p --user --group"},
	"timeout": {valued: "-s -k --signal --kill-after", operands: 1},
	"watch":   {valued: "-n --interval"},
	"xargs":   {valued: "-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs"},
}

// startedBy returns the program of a command and those that it runs in turn. An empty name is one that is not known.
func startedBy(words []string) []string {
	if len(words) == 0 || !symbolic.Exact(words[0]) {
		return []string{""}
	}
	programs, name, rest := []string{words[0]}, filepath.Base(words[0]), words[1:]
	if w, ok := wrappers[name]; ok {
		rest = w.command(rest)
		switch {
		case len(rest) == 0 || name == "command" && strings.EqualFold(words[1], "-v"):
		case strings.HasPrefix(rest[0], "$"):
			programs = append(programs, "")
		case strings.Contains(rest[0], " "):
			programs = append(programs, programsIn(rest[0])...)
		default:
			programs = append(programs, startedBy(rest)...)
		}
		return programs
	}
	for i := 1; i < len(rest); i++ {
		switch {
		case name == "find" && slices.Contains([]string{"-exec", "-execdir", "-ok"}, rest[i-1]):
			programs = append(programs, startedBy(rest[i:])...)
		case shellName.MatchString(name) && scriptOption.MatchString(rest[i-1]):
			return append(programs, programsIn(rest[i])...)
		}
	}
	if name == "eval" {
		programs = append(programs, programsIn(strings.Join(rest, " "))...)
	}
	return programs
}

// command returns the arguments from the command on.
func (w wrapper) command(args []string) []string {
	for len(args) > 0 {
		switch {
		case slices.Contains(strings.Fields(w.valued), args[0]), redirection.MatchString(args[0]):
			args = args[min(1, len(args)-1):]
		case strings.HasPrefix(args[0], "-"), notCommand.MatchString(args[0]):
		case w.operands > 0:
			w.operands--
		default:
			return args
		}
		args = args[1:]
	}
	return nil
}

var (
	shellName    = regexp.MustCompile(`^(?:ba|da|a|k|z)?sh$`)
	scriptOption = regexp.MustCompile(`^-[a-z]*c[a-z]*$`)
	redirection  = regexp.MustCompile(`^\d?[<>]+$`)
	// notCommand matches an assignment, a redirection with its target, and a comment.
	notCommand = regexp.MustCompile(`^(?:\w+=|\d?[<>]|\s*#|&>)`)
	shellWord  = regexp.MustCompile(`(?s)(?:[^\s'"\\]|\\.|'[^']*'|"(?:\\.|[^"\\])*")+`)
	quotedPart = regexp.MustCompile(`(?s)'([^']*)'|"((?:\\.|[^"\\])*)"`)
	takenMark  = regexp.MustCompile("=\x01\\d+\x01")
)

func unquote(word string) string { return quotedPart.ReplaceAllString(word, "$1$2") }

// wordsOf splits a command line as the command module does.
func wordsOf(line string) []string {
	words := shellWord.FindAllString(line, -1)
	for i, word := range words {
		words[i] = unquote(word)
	}
	return words
}

// argumentsOf returns the items of argv after the first. One with several possible texts is not known.
func argumentsOf(argv []*symbolic.Value) (words []string) {
	for _, item := range argv[min(1, len(argv)):] {
		texts := item.Texts()
		if len(texts) != 1 {
			texts = []string{symbolic.Wildcard}
		}
		words = append(words, texts[0])
	}
	return words
}

// restore puts back in words what [programsIn] took out, without its quotes.
func restore(words, taken []string) (restored []string) {
	for _, word := range words {
		word = strings.TrimRight(word, ")")
		restored = append(restored, takenMark.ReplaceAllStringFunc(word, func(mark string) string {
			i, err := strconv.Atoi(strings.Trim(mark, "=\x01"))
			if err != nil || i >= len(taken) {
				return ""
			}
			return unquote(taken[i])
		}))
	}
	return restored
}
