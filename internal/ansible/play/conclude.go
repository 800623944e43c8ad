package play

import (
	"cmp"
	"errors"
	"slices"

	"github.com/reeve/reeve/internal/ansible/value"
)

const censored = "the output has been hidden due to the fact that 'no_log: true' was specified for this result"

// conclude records the outcome of the current task, and does what it asks for.
func (r *run) conclude(done *outcome) flow {
	t, f := r.task, r.frame
	if t.kind.isInclude() && !done.failed {
		if err := r.loadIncludes(done); err != nil {
			if !errors.Is(err, errNotIncluded) {
				return r.abort(located(err, t.Position))
			}
			*done = broken(err)
			return r.concludeFailure(done, false)
		}
	}
	if done.failed {
		ignore := done.ignored || done.items == nil && r.ignoresErrors()
		return r.concludeFailure(done, ignore && done.next != halt && r.ctx.Err() == nil)
	}
	r.emit(TaskDone, done, false)
	if done.changed {
		if err := r.notify(); err != nil {
			return r.abort(located(err, t.Position))
		}
	}
	if !done.skipped {
		r.ran++
		r.keepFacts(done)
	}
	r.register(done)
	switch recap := &r.result.Recap; {
	case t.kind == kindMeta:
	case done.skipped:
		recap.Skipped++
	case t.kind.isInclude():
		return r.runIncludes(done)
	case done.changed:
		recap.Changed++
		fallthrough
	default:
		recap.OK++
	}
	if done.flush {
		return r.flushHandlers(f.play)
	}
	r.result.Ended = r.result.Ended || done.next == endPlay || done.next == halt
	return done.next
}

func (r *run) ignoresErrors() bool {
	ignore, _ := r.flag(cmp.Or(r.task.ignoreErrors, r.frame.ignoreErrors), false) // What cannot be evaluated ignores nothing.
	return ignore
}

func (r *run) concludeFailure(done *outcome, ignore bool) flow {
	r.emit(TaskDone, done, ignore)
	r.ran++
	r.register(done)
	recap := &r.result.Recap
	if ignore {
		recap.OK++
		recap.Ignored++
		if done.changed {
			recap.Changed++
		}
		return proceed
	}
	recap.Failed++
	for _, item := range done.parts() {
		if item.failed {
			if done.items != nil {
				r.noLog = item.noLog
			}
			r.result.Failures = append(r.result.Failures, r.failure(&item))
		}
	}
	if done.next == halt || r.ctx.Err() != nil {
		return halt
	}
	if r.rescuers > 0 {
		r.facts.Set("ansible_failed_task", r.describeTask())
		r.facts.Set("ansible_failed_result", overlay(done.result, value.DictOf("_ansible_no_log", r.noLog)))
	}
	return failed
}

// parts returns the outcomes of a loop's items, or else the one outcome.
func (o *outcome) parts() []outcome {
	if o.items != nil {
		return o.items
	}
	return []outcome{*o}
}

func (r *run) register(done *outcome) {
	if r.task.Register != "" && r.task.kind != kindMeta {
		r.facts.Set(r.task.Register, done.result)
	}
}

func (r *run) keepFacts(done *outcome) {
	for i := range done.items {
		r.keepFacts(&done.items[i])
	}
	for name, v := range done.facts.All() {
		switch r.task.kind {
		case kindSetFact:
			r.facts.Set(name, v)
			r.result.Facts.Set(name, v)
			if r.noLog && !slices.Contains(r.result.NoLogFacts, value.Str(name)) {
				r.result.NoLogFacts = append(r.result.NoLogFacts, value.Str(name))
			}
			if done.cacheable {
				r.setHostFact(value.Str(name), v)
			}
		case kindIncludeVars:
			if old, ok := r.includedVars.Lookup(name); ok && r.engine.settings.HashMerge {
				v = mergeHashes(old, v)
			}
			r.includedVars.Set(name, v)
		default:
			r.setHostFact(value.Str(name), v)
		}
	}
}

// describeTask is the value of ansible_failed_task.
func (r *run) describeTask() value.Value {
	t := r.task
	when := value.NewList()
	for _, c := range extend(r.frame.when, t.when) {
		when.Items = append(when.Items, c.Raw())
	}
	args, err := r.templar.Run(t.args)
	if err != nil {
		args = t.Args
	}
	tags, _ := r.tags() // A fault in them would have kept the task from starting.
	vars := value.NewDict(t.vars.Len())
	for name, v := range t.vars.All() {
		vars.Set(name, rawOf(v))
	}
	described := value.DictOf("name", "", "action", t.Action, "args", args, "when", when, "register", nil,
		"tags", value.Strings(tags), "vars", vars, "loop", nil)
	if t.loop != nil {
		described.Set("loop", t.loop.Raw())
	}
	if t.name != nil {
		described.Set("name", r.taskName())
	}
	if t.Register != "" {
		described.Set("register", t.Register)
	}
	return value.MarkUnsafe(described)
}

func (r *run) failure(done *outcome) *Failure {
	failure := &Failure{
		Task: r.taskName(), Module: r.task.Action, Position: r.task.Position,
		Item: done.label, Msg: done.message(), NoLog: r.noLog, Err: done.err,
	}
	if r.noLog {
		failure.Item, failure.Msg = "", censored
	} else if cause, ok := errors.AsType[*value.SourceError](done.err); ok {
		failure.Cause = cause.Position
	}
	return failure
}

// message is the result's msg, or else the reason for a failure that has none.
func (o *outcome) message() string {
	msg := messageOf(o.result)
	if _, faulty := errors.AsType[*value.SourceError](o.err); o.err != nil && (msg == "" || faulty && !o.broken && o.items == nil) {
		return o.err.Error()
	}
	return msg
}

// abort ends the run for a fault that no rescue can catch, such as a file that does not parse.
func (r *run) abort(err error) flow {
	failure := &Failure{Msg: err.Error(), Err: err}
	if source, ok := errors.AsType[*value.SourceError](err); ok {
		failure.Position, failure.Cause = source.Position, source.Position
		if source.Error() == failure.Msg {
			failure.Msg = source.Err.Error()
		}
	}
	r.result.Recap.Failed++
	r.result.Failures = append(r.result.Failures, failure)
	return halt
}

func (r *run) taskName() string {
	if r.name == "" {
		if r.name = r.task.Action; r.task.name != nil {
			r.name = r.label(r.task.name)
		}
	}
	return r.name
}

func (r *run) event(kind EventKind) Event {
	t := r.task
	event := Event{Kind: kind, Name: r.taskName(), Module: t.Action, Position: t.Position, Handler: r.frame.handler, NoLog: r.noLog}
	if r.frame.role != nil {
		event.Role = r.frame.role.fullName()
	}
	return event
}

// emit tells the observer, if there is one, of the current task.
func (r *run) emit(kind EventKind, done *outcome, ignored bool) {
	if r.options.Observe == nil {
		return
	}
	event := r.event(kind)
	if done != nil {
		event.Status, event.Ignored = done.status(), ignored
		if r.noLog {
			event.Result = value.DictOf("censored", censored, "changed", done.changed)
			if done.failed {
				event.Msg, event.Err = censored, errors.New(censored)
			}
		} else {
			event.Msg, event.Item, event.Result, event.Err = done.message(), done.label, done.result, done.err
			event.Shown = done.items == nil && !done.skipped && (r.task.Module == debugModule || r.task.Module == assertModule && !r.quiet)
		}
	}
	r.options.Observe(&event)
}

func (o *outcome) status() Status {
	switch {
	case o.failed:
		return Failed
	case o.skipped:
		return Skipped
	case o.changed:
		return Changed
	}
	return OK
}

// Warn implements module.Task. As in Ansible, a run gives each warning once.
func (r *run) Warn(message string) {
	if r.options.Observe == nil || r.warned[message] {
		return
	}
	if r.warned == nil {
		r.warned = map[string]bool{}
	}
	r.warned[message] = true
	event := r.event(Warning)
	if event.Msg = message; r.noLog {
		event.Msg = censored
	}
	r.options.Observe(&event)
}
