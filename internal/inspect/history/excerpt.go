package history

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

const maxExcerptLines = 80

// passwordArgument finds a password that a task spells out, as a key's value or as key=value.
var passwordArgument = regexp.MustCompile(`(?i)((?:password|passphrase|api_key|token)(?:: +|=))["']?[^\s{"'].*`)

// excerpts reads the source of the runs' tasks. Only places in a record are ever
// read, so no request can name a file.
func excerpts(root string, runs []Run) map[string]string {
	found := map[string]string{}
	files := map[string]*sourceFile{}
	for _, run := range runs {
		for i := range run.Tasks {
			task := &run.Tasks[i]
			key := fmt.Sprint(task.Place)
			if task.NoLog || found[key] != "" {
				continue
			}
			if files[task.File] == nil {
				files[task.File] = readSource(root, task.File)
			}
			// A file that was edited since would show other lines than those that ran.
			if file := files[task.File]; file.modified.Before(run.Started) {
				found[key] = file.task(task.Line)
			}
		}
	}
	return found
}

type sourceFile struct {
	lines    []string
	modified time.Time
}

// readSource gives no lines for a file that is gone.
func readSource(root, name string) *sourceFile {
	if !filepath.IsAbs(name) {
		name = filepath.Join(root, name)
	}
	info, err := os.Stat(name)
	if err != nil {
		return &sourceFile{}
	}
	text, _ := os.ReadFile(name)
	return &sourceFile{strings.Split(strings.ReplaceAll(string(text), "\r", ""), "\n"), info.ModTime()}
}

// task returns the list item that starts at a line: it and the deeper lines after it.
func (f *sourceFile) task(line int) string {
	if line < 1 || line > len(f.lines) {
		return ""
	}
	depth := indentOf(f.lines[line-1])
	var lines []string
	for i, text := range f.lines[line-1 : min(line-1+maxExcerptLines, len(f.lines))] {
		blank := strings.TrimSpace(text) == ""
		if i > 0 && !blank && indentOf(text) <= depth {
			break
		}
		lines = append(lines, passwordArgument.ReplaceAllString(text[min(depth, len(text)):], "${1}********"))
	}
	return strings.TrimRight(strings.Join(lines, "\n"), "\n ")
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }
