package inspect

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/reeve/reeve/internal/inspect/history"
	"github.com/reeve/reeve/internal/record"
	"github.com/reeve/reeve/internal/term"
)

// Text writes records for a terminal. Every value is escaped, so none can steer it.
type Text struct {
	out   io.Writer
	style term.Style
	// verbose shows every task, loop item and request.
	verbose bool
}

// NewText returns a writer of records. With verbose, it leaves no task, loop item or request out.
func NewText(out io.Writer, verbose bool) *Text {
	return &Text{out: out, style: term.StyleFor(out), verbose: verbose}
}

// Resources writes a table of those shown, and a count of all by state.
func (t *Text) Resources(shown, all []history.Resource) {
	rows := [][]cell{heading(t.style, "RESOURCE", "STATE", "LAST RUN", "WHY")}
	for _, r := range shown {
		why, _, _ := strings.Cut(r.Why, "\n")
		rows = append(rows, []cell{{text: r.String()}, {string(r.State), t.colour(string(r.State))},
			{text: ago(r.LastRun)}, {text: why}})
	}
	if len(shown) > 0 {
		t.table("", rows)
		fmt.Fprintln(t.out)
	}
	counts := map[history.State]int{}
	for _, r := range all {
		counts[r.State]++
	}
	var parts []string
	for _, state := range history.States {
		if counts[state] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[state], state))
		}
	}
	if len(shown) == 0 {
		fmt.Fprint(t.out, "Nothing fails, waits or spins. ")
	}
	fmt.Fprintf(t.out, "Resources: %s.\n", cmp.Or(strings.Join(parts, ", "), "none"))
}

// Runs writes a resource's state, a table of its runs, and the first of them in full.
func (t *Text) Runs(answer *history.Runs) {
	r := answer.Resource
	fmt.Fprintf(t.out, "%s is %s", t.style.Bold(term.Printable(r.String())), t.colour(string(r.State))(string(r.State)))
	if wait := time.Until(r.NextRun); wait >= time.Second {
		fmt.Fprintf(t.out, ", and runs again in %s", duration.HumanDuration(wait))
	}
	fmt.Fprintln(t.out)
	t.lines("  ", r.Why, plain)
	if len(answer.Runs) == 0 {
		fmt.Fprintln(t.out, "\nThe operator keeps no run of it. `reeve rerun` starts one.")
		return
	}
	rows := [][]cell{heading(t.style, "RUN", "STARTED", "TOOK", "OUTCOME", "CHANGES", "TRIGGER")}
	for _, run := range answer.Runs {
		outcome := string(run.Outcome)
		if run.Repeats > 0 {
			outcome += fmt.Sprintf(" ×%d", run.Repeats+1)
		}
		rows = append(rows, []cell{{text: run.ID}, {text: ago(run.Started)}, {text: seconds(run.Seconds)},
			{outcome, t.colour(string(run.Outcome))}, {text: strconv.Itoa(run.ChangeCount)},
			{text: history.DescribeTrigger(run.Trigger)}})
	}
	fmt.Fprintln(t.out)
	t.table("", rows)
	t.run(answer.Runs[0].Run, r.Why)
}

// run leaves out a message that has been said.
func (t *Text) run(run *record.Run, said string) {
	fmt.Fprintf(t.out, "\n%s, of generation %d: %d ok, %d changed, %d failed, %d skipped\n",
		t.style.Bold("Run "+term.Printable(run.ID)), run.Generation,
		run.Recap.OK, run.Recap.Changed, run.Recap.Failed, run.Recap.Skipped)
	if run.Message != said {
		t.lines("  ", run.Message, t.colour(string(run.Outcome)))
	}
	if len(run.Unpruned) > 0 {
		t.lines("  ", "Not pruned: "+joinRefs(run.Unpruned)+", because:", t.style.Yellow)
		for _, doubt := range run.Doubts {
			t.lines("    ", doubt.String(), plain)
		}
	}
	for _, status := range []record.Status{record.TaskRunning, record.TaskFailed, record.TaskChanged} {
		for i := range run.Tasks {
			if run.Tasks[i].Status == status {
				fmt.Fprintln(t.out)
				t.table("", [][]cell{t.taskRow(&run.Tasks[i], 0)})
				t.details(&run.Tasks[i])
			}
		}
	}
	if len(run.Changes) > 0 {
		fmt.Fprintln(t.out, "\nAfter the last task")
		t.changes(run.Changes)
	}
	t.tree(run)
}

// tree writes the tasks in their order. Those that were shown first have only their line here.
func (t *Text) tree(run *record.Run) {
	var rows [][]cell
	var tasks []*record.Task
	skipped := 0
	for i := range run.Tasks {
		task := &run.Tasks[i]
		if task.Status == record.TaskSkipped && !t.verbose {
			skipped++
			continue
		}
		rows, tasks = append(rows, t.taskRow(task, task.Depth)), append(tasks, task)
	}
	if len(run.Tasks) > 0 {
		fmt.Fprintln(t.out, "\n"+t.style.Bold("Tasks in order"))
	}
	for i, line := range align(rows) {
		fmt.Fprintln(t.out, line)
		if tasks[i].Status == record.TaskOK || tasks[i].Status == record.TaskSkipped {
			t.details(tasks[i])
		}
	}
	if skipped > 0 {
		t.lines("", fmt.Sprintf("Skipped tasks: %d. --verbose shows them, and each request.", skipped), t.style.Dim)
	}
	if run.OmittedTasks > 0 {
		t.lines("", fmt.Sprintf("Tasks that were too many to keep: %d.", run.OmittedTasks), t.style.Dim)
	}
}

func (t *Text) taskRow(task *record.Task, depth int) []cell {
	status := string(task.Status)
	if task.Ignored {
		status = "ignored"
	}
	name := strings.Repeat("  ", depth) + task.Name
	if task.Handler {
		name += " (handler)"
	}
	if task.Attempts > 0 {
		name += fmt.Sprintf(" (attempt %d of %d)", task.Attempt, task.Attempts)
	}
	return []cell{{fmt.Sprintf("%-7s", status), t.colour(status)}, {text: name},
		{fmt.Sprint(task.Place), t.style.Dim}, {seconds(task.Seconds), t.style.Dim}}
}

// indent puts a task's details under its name.
const indent = "         "

func (t *Text) details(task *record.Task) {
	t.lines(indent, task.Output, plain)
	for _, warning := range task.Warnings {
		t.lines(indent, "warning: "+warning, t.style.Yellow)
	}
	for _, item := range task.Items {
		notable := item.Status == record.TaskChanged || item.Status == record.TaskFailed || item.Output != ""
		if notable || t.verbose {
			t.lines(indent, fmt.Sprintf("%s: item %s", item.Status, item.Label), t.colour(string(item.Status)))
			t.lines(indent+"  ", item.Output, plain)
		}
		if item.Failure != nil && (task.Failure == nil || item.Failure.Message != task.Failure.Message) {
			t.lines(indent+"  ", item.Failure.Message, plain)
		}
	}
	if task.Failure != nil {
		t.failure(task.Failure)
	}
	for _, request := range task.Requests {
		if t.verbose || request.HTTPStatus != 0 && task.Failure != nil {
			t.lines(indent, describeRequest(request), t.style.Dim)
		}
	}
	t.changes(task.Changes)
}

func describeRequest(request record.Request) string {
	words := strings.TrimSpace(request.Verb + " " + request.String() + " " + request.Subresource)
	switch {
	case request.HTTPStatus != 0:
		return fmt.Sprintf("%s: sent, and answered with %d", words, request.HTTPStatus)
	case request.Sent:
		return words + ": sent"
	}
	return words + ": not sent, since the answer was known"
}

func (t *Text) failure(failure *record.Failure) {
	t.lines(indent, failure.Message, t.style.Red)
	labelled := func(label, text string) {
		if text != "" {
			t.lines(indent, label+":", t.style.Dim)
			t.lines(indent+"  ", text, plain)
		}
	}
	if failure.Cause.File != "" {
		t.lines(indent, "at "+failure.Cause.String(), plain)
	}
	if failure.RC != nil {
		t.lines(indent, fmt.Sprintf("rc: %d", *failure.RC), plain)
	}
	labelled("stdout", failure.Stdout)
	labelled("stderr", failure.Stderr)
	if failure.HTTPStatus != 0 {
		t.lines(indent, fmt.Sprintf("HTTP status: %d", failure.HTTPStatus), plain)
	}
	labelled("reply", failure.HTTPBody)
	var rows [][]cell
	for _, v := range failure.Variables {
		source := strings.TrimSpace(v.Source + " " + fmt.Sprint(v.Place))
		rows = append(rows, []cell{{text: v.Name}, {source, t.style.Dim}, {text: v.Value}})
	}
	if len(rows) > 0 {
		t.lines(indent, "variables:", t.style.Dim)
		t.table(indent+"  ", rows)
	}
}

func (t *Text) changes(changes []record.Change) {
	for _, change := range changes {
		t.lines(indent, change.Change+" "+change.String(), t.style.Bold)
		for line := range strings.Lines(change.Diff) {
			colour := plain
			switch line[0] {
			case '+':
				colour = t.style.Green
			case '-':
				colour = t.style.Red
			case '@':
				colour = t.style.Dim
			}
			t.lines(indent+"  ", line, colour)
		}
	}
}

func (t *Text) colour(word string) func(string) string {
	switch word {
	case "failed", "failing", "cancelled":
		return t.style.Red
	case "changed", "spinning", "requeued", "ignored":
		return t.style.Yellow
	case "running", "waiting", "paused":
		return t.style.Cyan
	case "ok", "succeeded", "ready":
		return t.style.Green
	}
	return t.style.Dim
}

func plain(text string) string { return text }

func (t *Text) lines(prefix, text string, colour func(string) string) {
	for line := range strings.Lines(text) {
		fmt.Fprintln(t.out, prefix+colour(term.Printable(strings.TrimRight(line, "\r\n"))))
	}
}

// cell is text of a table. text/tabwriter would count the codes of its colour as width.
type cell struct {
	text   string
	colour func(string) string
}

func heading(style term.Style, names ...string) (row []cell) {
	for _, name := range names {
		row = append(row, cell{name, style.Dim})
	}
	return row
}

func (t *Text) table(prefix string, rows [][]cell) {
	for _, line := range align(rows) {
		fmt.Fprintln(t.out, prefix+line)
	}
}

// align pads the columns. A very long cell pushes only its own row aside.
func align(rows [][]cell) []string {
	const maxWidth = 70
	widths := map[int]int{}
	for _, row := range rows {
		for i := range row {
			row[i].text = term.Printable(row[i].text)
			widths[i] = max(widths[i], min(utf8.RuneCountInString(row[i].text), maxWidth))
		}
	}
	lines := make([]string, len(rows))
	for n, row := range rows {
		for i, c := range row {
			gap := strings.Repeat(" ", 2+max(0, widths[i]-utf8.RuneCountInString(c.text)))
			if c.colour != nil {
				c.text = c.colour(c.text)
			}
			lines[n] += c.text + gap
		}
		lines[n] = strings.TrimRight(lines[n], " ")
	}
	return lines
}

func ago(when time.Time) string {
	if when.IsZero() {
		return "-"
	}
	return duration.HumanDuration(max(0, time.Since(when))) + " ago"
}

func seconds(s float64) string {
	switch {
	case s < 0.01:
		return fmt.Sprintf("%.1fms", s*1000)
	case s < 1:
		return fmt.Sprintf("%.0fms", s*1000)
	case s < 60:
		return fmt.Sprintf("%.1fs", s)
	}
	return duration.HumanDuration(time.Duration(s * float64(time.Second)))
}

func joinRefs(refs []record.Ref) string {
	names := make([]string, len(refs))
	for i, ref := range refs {
		names[i] = ref.String()
	}
	return strings.Join(names, ", ")
}
