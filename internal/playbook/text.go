package playbook

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/py/pyjson"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/record"
	"github.com/reeve/reeve/internal/term"
)

// Text reports a run as it goes, in the manner of ansible-playbook.
type Text struct {
	// Out takes the report, and Errors the place and source line of each failure.
	Out, Errors io.Writer
	Style       term.Style
	// Verbose prints every result.
	Verbose bool

	// looped says that the current task has reported items, and started that a play has begun.
	looped, started bool
}

// Event implements [Reporter].
func (t *Text) Event(event record.Event) {
	task := event.Task
	switch event.Kind {
	case record.PlayStarted:
		t.started = true
		t.banner("PLAY [" + event.Text + "]")
	case record.TaskStarted:
		t.looped = false
		title, name := "TASK", task.Name
		if task.Handler {
			title = "RUNNING HANDLER"
		}
		if task.Role != "" {
			name = task.Role + " : " + name
		}
		t.banner(title + " [" + name + "]")
	case record.Retrying:
		left := task.Attempts - task.Attempt
		fmt.Fprintln(t.Out, t.Style.Dim(fmt.Sprintf("FAILED - RETRYING: [localhost]: %s (%d retries left).",
			task.Name, left)))
	case record.ItemEnded:
		t.looped = true
		t.result(event, lastItem(event).Status)
	case record.TaskEnded:
		if !t.looped || task.Status == record.TaskFailed && play.ResultOf(event).Dict.Dig("results") == nil {
			t.result(event, task.Status)
		}
		if task.Ignored {
			fmt.Fprintln(t.Out, t.Style.Cyan("...ignoring"))
		}
	}
}

func (t *Text) banner(title string) {
	const width = 79
	fmt.Fprintf(t.Out, "\n%s %s\n",
		t.Style.Bold(title), strings.Repeat("*", max(3, width-utf8.RuneCountInString(title))))
}

func (t *Text) result(event record.Event, status record.Status) {
	result := play.ResultOf(event)
	t.diffs(result.Dict.Dig("diff"))
	line, paint := string(status)+": [localhost]", t.Style.Green
	switch status {
	case record.TaskChanged:
		paint = t.Style.Yellow
	case record.TaskSkipped:
		line, paint = "skipping: [localhost]", t.Style.Cyan
	case record.TaskFailed:
		paint = t.Style.Red
		if event.Kind == record.TaskEnded {
			line = "fatal: [localhost]: FAILED!"
		}
	}
	if event.Kind == record.ItemEnded {
		line += " => (item=" + cmp.Or(lastItem(event).Label, "None") + ")"
	}
	if result.Dict != nil && (result.Shown || t.Verbose || status == record.TaskFailed) {
		line += " => " + encode(shown(result), pyjson.Options{
			SortKeys: true, Unicode: true, Multiline: result.Shown, Indent: "    ",
		})
	}
	fmt.Fprintln(t.Out, paint(line))
}

func (t *Text) diffs(diffs value.Value) {
	items, ok := value.Items(diffs)
	if !ok {
		items = []value.Value{diffs}
	}
	for _, item := range items {
		change, _ := item.(*value.Dict)
		prepared := change.Dig("prepared")
		if prepared != nil {
			fmt.Fprintln(t.Out, value.Str(prepared))
		}
		before, beforeText := side(change, "before")
		after, afterText := side(change, "after")
		// The first line repeats the two names.
		_, unified, _ := strings.Cut(string(diff.Diff(before, beforeText, after, afterText)), "\n")
		for line := range strings.Lines(unified) {
			line = strings.TrimSuffix(line, "\n")
			switch {
			case strings.HasPrefix(line, "+"):
				line = t.Style.Green(line)
			case strings.HasPrefix(line, "-"):
				line = t.Style.Red(line)
			}
			fmt.Fprintln(t.Out, line)
		}
	}
}

// side returns the heading and text of a diff's "before" or "after".
func side(change *value.Dict, name string) (heading string, text []byte) {
	heading = name
	if change.Dig(name+"_header") != nil {
		heading += ": " + value.Str(change.Dig(name+"_header"))
	}
	content := change.Dig(name)
	if plain, ok := value.AsString(content); ok || content == nil {
		return heading, []byte(plain)
	}
	return heading, []byte(encode(content,
		pyjson.Options{SortKeys: true, Unicode: true, Multiline: true, Indent: "    "}) + "\n")
}

// Done implements [Reporter].
func (t *Text) Done(result *play.Result) (err error) {
	if t.started {
		recap := result.Recap
		t.banner("PLAY RECAP")
		_, err = fmt.Fprintf(t.Out,
			"%-26s : ok=%-4d changed=%-4d unreachable=0    failed=%-4d skipped=%-4d rescued=%-4d ignored=%d\n\n",
			"localhost", recap.OK, recap.Changed, recap.Failed, recap.Skipped, recap.Rescued, recap.Ignored)
	}
	for _, failure := range result.Failures {
		fmt.Fprintln(t.Errors, "ERROR!", nearby(failure.Error()))
		at := cmp.Or(failure.Cause, failure.Position)
		if !failure.NoLog {
			t.excerpt(at)
		}
	}
	return err
}

// excerpt shows a source line, with a mark below the column.
func (t *Text) excerpt(at value.Position) {
	const longest = 400
	line := play.SourceLine(at)
	if line == "" || len(line) > longest {
		return
	}
	fmt.Fprintf(t.Errors, "%5d | %s\n", at.Line, line)
	if at.Column > 0 && at.Column <= longest {
		fmt.Fprintf(t.Errors, "      | %s^\n", strings.Repeat(" ", at.Column-1))
	}
}

// nearby makes the paths below the working directory relative.
func nearby(text string) string {
	dir, err := os.Getwd()
	if err != nil || dir == filepath.Dir(dir) {
		return text
	}
	return strings.ReplaceAll(text, dir+string(filepath.Separator), "")
}
