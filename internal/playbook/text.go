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
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/ansible/value/pyjson"
	"github.com/reeve/reeve/internal/cli/console"
)

// Text reports a run as it goes, in the manner of ansible-playbook.
type Text struct {
	// Out takes the report, and Errors the place and source line of each failure.
	Out, Errors io.Writer
	Style       console.Style
	// Verbose prints every result.
	Verbose bool

	// looped says that the current task has reported items, and started that a play has begun.
	looped, started bool
}

// Event implements [Reporter].
func (t *Text) Event(event *play.Event, mask Mask) {
	switch event.Kind {
	case play.PlayStarted:
		t.started = true
		t.banner("PLAY [" + mask(event.Name) + "]")
	case play.TaskStarted:
		t.looped = false
		title, name := "TASK", mask(event.Name)
		if event.Handler {
			title = "RUNNING HANDLER"
		}
		if event.Role != "" {
			name = event.Role + " : " + name
		}
		t.banner(title + " [" + name + "]")
	case play.Retrying:
		fmt.Fprintln(t.Out, t.Style.Dim(fmt.Sprintf("FAILED - RETRYING: [localhost]: %s (%s).", mask(event.Name), cmp.Or(event.Item, "retrying"))))
	case play.ItemDone:
		t.looped = true
		t.result(event, mask)
	case play.TaskDone:
		if !t.looped || event.Status == play.Failed && event.Result.Dig("results") == nil {
			t.result(event, mask)
		}
		if event.Ignored {
			fmt.Fprintln(t.Out, t.Style.Cyan("...ignoring"))
		}
	}
}

func (t *Text) banner(title string) {
	const width = 79
	fmt.Fprintf(t.Out, "\n%s %s\n", t.Style.Bold(title), strings.Repeat("*", max(3, width-utf8.RuneCountInString(title))))
}

func (t *Text) result(event *play.Event, mask Mask) {
	t.diffs(event.Result.Dig("diff"), mask)
	line, paint := string(event.Status)+": [localhost]", t.Style.Green
	switch event.Status {
	case play.Changed:
		paint = t.Style.Yellow
	case play.Skipped:
		line, paint = "skipping: [localhost]", t.Style.Cyan
	case play.Failed:
		if paint = t.Style.Red; event.Kind == play.TaskDone {
			line = "fatal: [localhost]: FAILED!"
		}
	}
	if event.Kind == play.ItemDone {
		line += " => (item=" + cmp.Or(event.Item, "None") + ")"
	}
	if event.Result != nil && (event.Shown || t.Verbose || event.Status == play.Failed) {
		line += " => " + encode(shown(event), pyjson.Options{SortKeys: true, Unicode: true, Multiline: event.Shown, Indent: "    "})
	}
	fmt.Fprintln(t.Out, paint(mask(line)))
}

func (t *Text) diffs(diffs value.Value, mask Mask) {
	items, ok := value.Items(diffs)
	if !ok {
		items = []value.Value{diffs}
	}
	for _, item := range items {
		change, _ := item.(*value.Dict)
		if prepared := change.Dig("prepared"); prepared != nil {
			fmt.Fprintln(t.Out, mask(value.Str(prepared)))
		}
		before, beforeText := side(change, "before")
		after, afterText := side(change, "after")
		// The first line repeats the two names.
		_, unified, _ := strings.Cut(string(diff.Diff(before, beforeText, after, afterText)), "\n")
		for line := range strings.Lines(mask(unified)) {
			switch line = strings.TrimSuffix(line, "\n"); {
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
	if heading = name; change.Dig(name+"_header") != nil {
		heading += ": " + value.Str(change.Dig(name+"_header"))
	}
	content := change.Dig(name)
	if plain, ok := value.AsString(content); ok || content == nil {
		return heading, []byte(plain)
	}
	return heading, []byte(encode(content, pyjson.Options{SortKeys: true, Unicode: true, Multiline: true, Indent: "    "}) + "\n")
}

// Done implements [Reporter].
func (t *Text) Done(result *play.Result, mask Mask) (err error) {
	if t.started {
		recap := result.Recap
		t.banner("PLAY RECAP")
		_, err = fmt.Fprintf(t.Out, "%-26s : ok=%-4d changed=%-4d unreachable=0    failed=%-4d skipped=%-4d rescued=%-4d ignored=%d\n\n",
			"localhost", recap.OK, recap.Changed, recap.Failed, recap.Skipped, recap.Rescued, recap.Ignored)
	}
	for _, failure := range result.Failures {
		fmt.Fprintln(t.Errors, "ERROR!", nearby(mask(failure.Error())))
		if at := cmp.Or(failure.Cause, failure.Position); !failure.NoLog {
			t.excerpt(at, mask)
		}
	}
	return err
}

// excerpt shows a source line, with a mark below the column.
func (t *Text) excerpt(at value.Position, mask Mask) {
	const longest = 400
	line := play.SourceLine(at)
	if line == "" || len(line) > longest {
		return
	}
	fmt.Fprintf(t.Errors, "%5d | %s\n", at.Line, mask(line))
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
