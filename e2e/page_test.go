package e2e

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// block is a fenced block of a Markdown page.
type block struct {
	line       int // of its first line of text
	language   string
	lines      []string
	directives map[string]string
}

// step is one command of a console block, with the output shown below it.
type step struct {
	line    int
	command string
	output  []string
}

var (
	directive    = regexp.MustCompile(`^<!-- test: (\w+) ?(.*?) -->$`)
	hereDocument = regexp.MustCompile(`<<-? ?['"]?(\w+)`)
	exitComment  = regexp.MustCompile(`(?m)# exits (\d+)`)
	devCommand   = regexp.MustCompile(`^(\w+=\S+ )*reeve dev\b`)
	devThatEnds  = regexp.MustCompile(`\s(--once|--help|--)(\s|$)`)
	ellipsis     = regexp.MustCompile(` ?(\\\.\\\.\\\.|…) ?`)
)

// blocks returns the blocks that the test acts on.
func blocks(page string) []block {
	var found []block
	directives := map[string]string{}
	lines := strings.Split(page, "\n")
	for i := 0; i < len(lines); i++ {
		text := strings.TrimLeft(lines[i], " ")
		if match := directive.FindStringSubmatch(text); match != nil {
			directives[match[1]] = match[2]
		}
		language, fenced := strings.CutPrefix(text, "```")
		if !fenced {
			continue
		}
		indent := strings.TrimSuffix(lines[i], text)
		b := block{line: i + 2, language: language, directives: directives}
		for i++; i < len(lines) && strings.TrimSpace(lines[i]) != "```"; i++ {
			b.lines = append(b.lines, strings.TrimPrefix(lines[i], indent))
		}
		if _, skip := directives["skip"]; !skip && (language == "console" || len(directives) > 0) {
			found = append(found, b)
		}
		directives = map[string]string{}
	}
	return found
}

func (b block) steps() []step {
	var steps []step
	for i := 0; i < len(b.lines); i++ {
		command, prompted := strings.CutPrefix(b.lines[i], "$ ")
		if !prompted {
			if len(steps) > 0 {
				last := &steps[len(steps)-1]
				last.output = append(last.output, b.lines[i])
			}
			continue
		}
		line := b.line + i
		for ; strings.HasSuffix(command, `\`) && i+1 < len(b.lines); i++ {
			command += "\n" + b.lines[i+1]
		}
		if match := hereDocument.FindStringSubmatch(command); match != nil {
			for ; b.lines[i] != match[1] && i+1 < len(b.lines); i++ {
				command += "\n" + b.lines[i+1]
			}
		}
		steps = append(steps, step{line: line, command: strings.ReplaceAll(command, "go run ./cmd/reeve", "reeve")})
	}
	return steps
}

func (s step) staysRunning() bool {
	return devCommand.MatchString(s.command) && !devThatEnds.MatchString(s.command) && s.status() == 0
}

func (s step) status() int {
	match := exitComment.FindStringSubmatch(s.command)
	if match == nil {
		return 0
	}
	status, _ := strconv.Atoi(match[1])
	return status
}

// shownIn checks that the lines shown below the command are in its output, in order.
func (s step) shownIn(output string) error {
	rest := strings.Split(output, "\n")
	for _, shown := range s.output {
		quoted := ellipsis.ReplaceAllString(regexp.QuoteMeta(squeeze(shown)), ".*")
		if quoted == "" || quoted == ".*" {
			continue
		}
		want := regexp.MustCompile("^" + quoted + "$")
		for len(rest) > 0 && !want.MatchString(squeeze(rest[0])) {
			rest = rest[1:]
		}
		if len(rest) == 0 {
			return fmt.Errorf("the page shows\n%s\nbut the output is\n%s", shown, output)
		}
		rest = rest[1:]
	}
	return nil
}

func squeeze(line string) string { return strings.Join(strings.Fields(line), " ") }

func TestShownOutputMustAppearInOrder(t *testing.T) {
	shown := step{output: []string{"NAME  AGE", "...", "web   ...s"}}
	for output, want := range map[string]bool{
		"NAME AGE\ndb 1s\nweb 2s\n": true,
		"web 2s\nNAME AGE\n":        false,
		"NAME AGE\nweb 2m\n":        false,
		"":                          false,
	} {
		if err := shown.shownIn(output); (err == nil) != want {
			t.Errorf("output %q: got %v, want a match to be %t", output, err, want)
		}
	}
}
