package play

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/record"
)

const censored = "the output has been hidden due to the fact that 'no_log: true' was specified for this result"

// finish records the outcome of the current task, and does what it asks for.
func (r *run) finish(done *outcome) flow {
	t, f := r.task, r.frame
	if r.noLog && !done.skipped {
		r.keepSecret(done)
	}
	if t.kind.isInclude() && !done.failed {
		if err := r.loadIncludes(done); err != nil {
			*done = broken(err)
			if errors.Is(err, errNotIncluded) {
				return r.finishFailure(done, false)
			}
			r.reporter.recordEnd(done, false)
			return r.abort(located(err, t.Position))
		}
	}
	if done.failed {
		ignore := done.ignored || done.items == nil && r.ignoresErrors()
		return r.finishFailure(done, ignore && done.next != halt && r.ctx.Err() == nil)
	}
	r.reporter.recordEnd(done, false)
	if done.changed {
		if err := r.notify(done); err != nil {
			return r.abort(located(err, t.Position))
		}
	}
	if !done.skipped {
		r.ran++
		r.keepFacts(done)
	}
	r.register(done)
	recap := &r.result.Recap
	switch {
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
	if done.next == endRun {
		r.ended, r.inAlways = true, false
		return proceed
	}
	return done.next
}

func (s *scope) ignoresErrors() bool {
	// What cannot be evaluated ignores nothing.
	ignore, _ := s.flag(cmp.Or(s.task.ignoreErrors, s.frame.ignoreErrors), false)
	return ignore
}

func (r *run) finishFailure(done *outcome, ignore bool) flow {
	r.reporter.recordEnd(done, ignore)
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
	if r.ctx.Err() != nil {
		return r.interrupted()
	}
	if done.next == halt {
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
		r.shared.Memory.KeepVariable(r.task.Register, done.size)
		r.dropSpecKey(r.task.Register)
	}
}

func (r *run) keepFacts(done *outcome) {
	for i := range done.items {
		r.keepFacts(&done.items[i])
	}
	for i, fact := range done.facts.Entries() {
		name, v := fact.Key, fact.Value
		if i < len(done.factSizes) {
			r.shared.Memory.KeepVariable(value.Str(name), done.factSizes[i])
		}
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
func (s *scope) describeTask() value.Value {
	t := s.task
	when := value.NewList()
	for _, c := range extend(s.frame.when, t.when) {
		when.Items = append(when.Items, c.Raw())
	}
	args, err := s.templar.Run(t.args)
	if err != nil {
		args = t.Args
	}
	if s.noLog {
		args = value.Secret(args)
	}
	tags, _ := s.tags() // A fault in them would have kept the task from starting.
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
		described.Set("name", s.taskName())
	}
	if t.Register != "" {
		described.Set("register", t.Register)
	}
	return value.MarkUnsafe(described)
}

func (r *run) failure(done *outcome) *Failure {
	failure := &Failure{
		Task: r.taskName(), Module: r.task.Action, Position: r.task.Position,
		Item: done.label, Msg: r.reporter.message(done), NoLog: r.noLog, Err: done.err,
	}
	if r.noLog {
		failure.Item, failure.Msg = "", censored
		return failure
	}
	if cause, ok := errors.AsType[*value.SourceError](done.err); ok {
		failure.Cause = cause.Position
	}
	if value.Truthy(done.result.Dig("stderr")) {
		failure.Stderr = record.Tail(strings.TrimSpace(r.show(done.result.Dig("stderr"))), maxStderrInMessage)
	}
	return failure
}

// message is the result's msg, or else the reason for a failure that has none.
func (o *outcome) message() string {
	msg := messageOf(o.result)
	_, faulty := errors.AsType[*value.SourceError](o.err)
	_, worded := errors.AsType[module.WordedError](o.err)
	if o.err != nil && (msg == "" || faulty && (!o.broken || worded && !isUndefined(o.err)) && o.items == nil) {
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
	failure.Msg = r.showText(failure.Msg)
	r.shared.Record.Doubt("the run failed")
	r.result.Recap.Failed++
	r.result.Failures = append(r.result.Failures, failure)
	return halt
}

func (s *scope) taskName() string {
	if s.name == "" {
		s.name = s.task.Action
		if s.task.name != nil {
			s.name = s.label(s.task.name)
		}
	}
	return s.name
}
