package play

import (
	"cmp"
	"errors"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/reeve/reeve/internal/ansible/redact"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/record"
)

// Limits on what the record keeps of one task.
const (
	maxStderrInMessage = 500
	maxStream          = 4 << 10
	maxWarnings        = 20
	// maxItems is how many items of a loop are kept. As many again are, if they have something to report.
	maxItems = 1000
)

// reporter writes the current task to the run's record. Without a record it does nothing.
type reporter struct {
	*scope
	// keptRequests is how many of the task's requests are those of its loop's earlier items.
	keptRequests int
}

// show returns a value as the record may hold it. All that tasks give passes through here or [scope.showText].
// Both shorten the project's own paths, which keeps a message the same wherever it runs.
func (s *scope) show(v value.Value) string {
	secrets := s.shared.Secrets()
	shown := secrets.Show(v)
	// A password that the role computes has no origin, but an earlier run may have stored it.
	for _, name := range s.reads {
		fact, _ := s.facts.Dig(name).(string)
		if fact != "" && strings.Contains(shown, fact) && secrets.IsValue(fact) {
			shown = strings.ReplaceAll(shown, fact, value.Mask)
		}
	}
	return s.engine.Relative(shown)
}

// showText is for the text of an error or a warning, which has no origin and must be searched.
func (s *scope) showText(text string) string { return s.engine.Relative(s.shared.Redact(text)) }

// message returns [outcome.message] as it may be shown.
func (r *reporter) message(done *outcome) string {
	text, msg := done.message(), done.result.Dig("msg")
	if !done.broken && msg != nil && text == value.Str(msg) {
		return r.show(msg)
	}
	return r.showText(text)
}

// Relative shortens the paths of the project's own files in a text.
func (e *Engine) Relative(text string) string {
	if e.settings.Root == string(filepath.Separator) || !strings.Contains(text, e.settings.Root) {
		return text
	}
	return strings.ReplaceAll(text, e.settings.Root+string(filepath.Separator), "")
}

func (e *Engine) placeOf(at value.Position) record.Place {
	inside, ok := strings.CutPrefix(at.File, e.settings.Root)
	if ok && strings.HasPrefix(inside, string(filepath.Separator)) {
		return record.Place{File: inside[1:], Line: at.Line}
	}
	return record.Place{File: at.File, Line: at.Line}
}

func (r *reporter) recordPlay() {
	if r.shared.Record != nil {
		r.shared.Record.Report(record.Event{Kind: record.PlayStarted, Text: r.playName()}, nil)
	}
}

func (r *reporter) recordGathering(at value.Position) {
	r.shared.Record.StartTask(record.Task{Name: "Gathering Facts", Module: "gather_facts", Place: r.engine.placeOf(at)})
	r.shared.Record.EndTask(nil, func(task *record.Task) { task.Status = record.TaskOK })
}

func (r *reporter) recordStart() {
	t, f := r.task, r.frame
	r.onChange = f.handler || f.onChange
	if r.shared.Record == nil {
		return
	}
	task := record.Task{
		Name: r.taskName(), Place: r.engine.placeOf(t.Position), Module: t.Action,
		Depth: f.includes, Handler: f.handler, NoLog: r.noLog, OnChange: r.onChange,
	}
	if t.name != nil && !t.name.Constant() {
		task.Name = record.Clip(task.Name, record.MaxMessage)
	}
	if f.role != nil {
		task.Role = f.role.fullName()
	}
	r.reads, r.readOnChange, r.keptRequests = r.reads[:0], false, 0
	r.shared.Record.StartTask(task)
}

// recordRetry notes that an attempt fell short.
func (r *reporter) recordRetry(done *outcome, attempt, attempts int) {
	if r.shared.Record == nil {
		return
	}
	failure := r.describeFailure(done)
	if !done.failed {
		failure.Message = "the until condition does not hold yet"
	}
	r.shared.Record.Report(record.Event{Kind: record.Retrying}, func(task *record.Task) {
		task.Attempt, task.Attempts, task.Failure = attempt, attempts, failure
	})
}

// recordAttempt notes that a further attempt begins.
func (r *reporter) recordAttempt(attempt int) {
	r.shared.Record.EditTask(func(task *record.Task) {
		task.Attempt, task.Requests = attempt, task.Requests[:r.keptRequests]
	})
}

func (r *reporter) recordItem(done *outcome) {
	if r.shared.Record == nil {
		return
	}
	r.doubt(done)
	item := record.Item{Label: done.label, Status: done.status(), Output: r.output(done)}
	if r.noLog {
		item.Label = ""
	}
	if done.failed {
		item.Failure = r.describeFailure(done)
	}
	r.shared.Record.Report(record.Event{Kind: record.ItemEnded, Result: done}, func(task *record.Task) {
		task.Items = append(task.Items, item)
		r.keptRequests = len(task.Requests)
	})
	// Listeners have heard of every item, while the record keeps only so many.
	r.shared.Record.EditTask(func(task *record.Task) {
		count := len(task.Items)
		if count > 2*maxItems || count > maxItems && !done.failed && !done.changed {
			task.Items = task.Items[:count-1]
		}
	})
}

func (r *reporter) recordEnd(done *outcome, ignored bool) {
	if r.shared.Record == nil {
		return
	}
	r.doubt(done)
	output := r.output(done)
	var failure *record.Failure
	if done.failed && done.items == nil {
		failure = r.describeFailure(done)
	}
	r.noteAssignments(done)
	r.shared.Record.EndTask(done, func(task *record.Task) {
		task.Status, task.Ignored, task.NoLog = done.status(), ignored, r.noLog
		task.Output, task.Failure = output, failure
		for i := 0; i < len(task.Items) && task.Failure == nil; i++ {
			task.Failure = task.Items[i].Failure
		}
	})
}

// doubt notes a failure, however the role goes on from it.
func (r *reporter) doubt(done *outcome) {
	switch {
	case done.failed:
		r.shared.Record.Doubt("it failed")
	case done.swallowed:
		r.shared.Record.Doubt("it failed, and failed_when hid that")
	}
}

// output returns what debug or assert printed, and readies the outcome for [ResultOf].
func (r *reporter) output(done *outcome) string {
	prints := r.task.Module == debugModule || r.task.Module == assertModule && !r.quiet
	done.reporter, done.noLog, done.shown = r, r.noLog, prints && !r.noLog && done.items == nil && !done.skipped
	if !done.shown || done.failed {
		return ""
	}
	printed := done.result.Dig("msg")
	if printed == nil {
		// It is what `debug: var=` found.
		found := done.result.Clone()
		for _, key := range []string{"changed", "failed", "results", "skipped"} {
			found.Delete(key)
		}
		printed = found
	}
	return record.Clip(r.show(printed), record.MaxOutput)
}

func (r *reporter) describeFailure(done *outcome) *record.Failure {
	failure := &record.Failure{Message: censored}
	if rc, ok := done.result.Dig("rc").(int64); ok {
		failure.RC = new(int(rc))
	}
	if status, ok := done.result.Dig("status").(int64); ok && status > 0 {
		failure.HTTPStatus = int(status)
	}
	if r.noLog {
		return failure
	}
	failure.Message = record.Clip(cmp.Or(r.message(done), "the task failed"), record.MaxMessage)
	if cause, ok := errors.AsType[*value.SourceError](done.err); ok {
		failure.Cause = r.engine.placeOf(cause.Position)
	}
	stream := func(key string) string {
		if !value.Truthy(done.result.Dig(key)) {
			return ""
		}
		return r.show(done.result.Dig(key))
	}
	failure.Stdout, failure.Stderr = record.Tail(stream("stdout"), maxStream), record.Tail(stream("stderr"), maxStream)
	if done.reply != nil {
		failure.HTTPBody = record.Clip(r.show(done.reply), maxStream)
	}
	failure.Variables = r.variablesRead()
	return failure
}

// itemLabel names a loop's item without showing data that the role did not ask to
// show: by its label, as itself if the role spells it out, by its kind and name, or else by its index.
func (r *reporter) itemLabel(label, item value.Value, index int) string {
	switch item := item.(type) {
	case *value.Dict:
		kind, name := item.Dig("kind"), item.Dig("metadata", "name")
		if name == nil {
			name = item.Dig("name")
		}
		if label == nil && isScalar(kind) && isScalar(name) {
			return record.Clip(r.show(kind)+" "+r.show(name), record.MaxLabel)
		}
	default:
		if label == nil && isScalar(item) && r.isOwn(item) {
			return record.Clip(redact.URL(r.show(item)), record.MaxLabel)
		}
	}
	if label == nil {
		return "#" + strconv.Itoa(index+1)
	}
	return record.Clip(r.show(label), record.MaxLabel)
}

// isOwn reports whether a scalar is a number, or text of the role's own.
func (r *reporter) isOwn(v value.Value) bool {
	text, ok := v.(*value.Text)
	return !ok || text.Safe || !text.HasField() && r.engine.spellsOut(text.S)
}

// isScalar is false for text of several lines, which is a document and no name.
func isScalar(v value.Value) bool {
	text, isText := value.AsString(v)
	_, isBool := v.(bool)
	return isText && !strings.Contains(text, "\n") || isBool || value.IsNumber(v)
}

func (o *outcome) status() record.Status {
	switch {
	case o.failed:
		return record.TaskFailed
	case o.skipped:
		return record.TaskSkipped
	case o.changed:
		return record.TaskChanged
	}
	return record.TaskOK
}

func (o *outcome) public() TaskResult {
	if !o.noLog {
		masked := o.reporter.shared.Secrets().Mask(o.result).(*value.Dict)
		return TaskResult{Dict: masked, Msg: o.reporter.message(o), Shown: o.shown}
	}
	result := TaskResult{Dict: value.DictOf("censored", censored, "changed", o.changed)}
	if o.failed {
		result.Msg = censored
	}
	return result
}

// Warn implements module.Task. As in Ansible, a run gives each warning once.
func (s *scope) Warn(message string) {
	if s.shared.Record == nil || s.warned[message] {
		return
	}
	if s.warned == nil {
		s.warned = map[string]bool{}
	}
	s.warned[message] = true
	shown := censored
	if !s.noLog {
		shown = record.Clip(s.showText(message), record.MaxOutput)
	}
	s.shared.Record.Report(record.Event{Kind: record.Warned, Text: shown}, func(task *record.Task) {
		if len(task.Warnings) < maxWarnings {
			task.Warnings = append(task.Warnings, shown)
		}
	})
}
