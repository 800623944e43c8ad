package play

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
)

// outcome is how a task or one item of its loop ended.
type outcome struct {
	// result is what register stores. The runner owns it.
	result                   *value.Dict
	changed, skipped, failed bool
	// err is why it failed.
	err error
	// noLog says that a loop's item hides its data.
	noLog bool
	// ignored says that ignore_errors covers a failed item, or all of a loop's.
	ignored bool
	// broken says that the task could not be put together, which ends its loop and its retries.
	broken bool
	// facts are those that it sets if it does not fail.
	facts     *value.Dict
	cacheable bool
	// next is where a meta task, or a module that ends the run, sends it.
	next  flow
	flush bool
	// include is what a dynamic include asked for.
	include *inclusion
	// label names a loop's item, and items are a loop's outcomes.
	label string
	items []outcome
}

// broken is the outcome of a fault in the task itself, such as an undefined variable.
func broken(err error) outcome {
	msg := err.Error()
	if isUndefined(err) {
		msg = "The task includes an option with an undefined variable. The error was: " + msg
	}
	return outcome{result: value.DictOf("failed", true, "msg", value.Unsafe(msg)), failed: true, broken: true, err: err}
}

func skipped(pairs ...value.Value) outcome {
	return outcome{result: value.DictOf(append([]value.Value{"changed", false, "skipped", true}, pairs...)...), skipped: true}
}

// runTask runs one task that is not a block or an import, and acts on its outcome.
func (r *run) runTask(t *Task, f *frame) flow {
	r.at(t, f)
	if err := r.ctx.Err(); err != nil {
		return r.abort(located(context.Cause(r.ctx), t.Position))
	}
	if limit := r.options.StopAfter; limit > 0 && r.finished >= limit {
		r.result.Ended = true
		return halt
	}
	if !f.handler {
		if chosen, err := r.selected(); err != nil {
			return r.abort(located(err, t.Position))
		} else if !chosen {
			return proceed
		}
	}
	done := r.perform()
	r.finished++
	return r.conclude(&done)
}

// perform runs the current task. A panic in a module or filter fails this task alone.
func (r *run) perform() (done outcome) {
	defer func() {
		if cause := recover(); cause != nil {
			r.view, r.template = viewTask, rendering{}
			done = broken(fmt.Errorf("internal error, please report it: %v", cause))
		}
	}()
	if r.engine.shadows.some.Load() {
		r.templar.Override = r.ownFunc
	}
	// A no_log that cannot be evaluated yet, as it may need the loop's item, counts as on.
	noLog, err := r.flag(cmp.Or(r.task.noLog, r.frame.noLog), false)
	r.noLog = noLog || err != nil
	r.emit(TaskStarted, nil, false)
	if r.task.loop != nil && r.task.kind != kindMeta {
		return r.loop()
	}
	return r.once()
}

// once runs the current task for one item, or without a loop.
func (r *run) once() outcome {
	if done, skip := r.skip(); skip {
		return done
	}
	if r.task.noLog != nil || r.frame.noLog != nil {
		noLog, err := r.flag(cmp.Or(r.task.noLog, r.frame.noLog), false)
		if r.noLog = noLog || err != nil; err != nil {
			return broken(err)
		}
	}
	if r.task.kind.isInclude() {
		return r.planInclude()
	}
	m, err := r.module()
	if err != nil {
		// Ansible would have run it or refused the file, so nothing may ignore or rescue this.
		done := broken(err)
		done.next = halt
		return done
	}
	call, err := r.prepare(m)
	if err != nil {
		return broken(err)
	}
	if r.task.until == nil && r.task.retries == nil {
		return r.attempt(m, call, 0)
	}
	return r.retry(m, call)
}

// skip evaluates the conditions of the task and of all around it.
func (r *run) skip() (outcome, bool) {
	for _, conditions := range [...][]*condition{r.frame.when, r.task.when} {
		failing, err := r.firstFalse(conditions)
		if err != nil {
			done := broken(err)
			done.result.Set("msg", value.Unsafe(err.Error()))
			return done, true
		}
		if failing != nil {
			return skipped("skip_reason", "Conditional result was False", "false_condition", value.MarkUnsafe(r.templar.Shown(failing))), true
		}
	}
	return outcome{}, false
}

func (r *run) firstFalse(conditions []*condition) (*condition, error) {
	for _, c := range conditions {
		holds, err := r.templar.Test(c)
		if err != nil {
			return nil, fmt.Errorf("The conditional check '%s' failed. The error was: %w", value.Str(c.Raw()), err) //nolint:staticcheck // Ansible's wording.
		}
		if !holds {
			return c, nil
		}
	}
	return nil, nil
}

// retry runs a module until the task's condition holds, or else until it does not fail.
func (r *run) retry(m *module.Module, call module.Call) outcome {
	retries, err := r.number(r.task.retries, 3)
	if err != nil {
		return broken(err)
	}
	delay, err := r.number(r.task.delay, 5)
	if err != nil {
		return broken(err)
	}
	if retries < 1 {
		return r.attempt(m, call, 0)
	}
	for attempt := 1; ; attempt++ {
		done := r.attempt(m, call, attempt)
		if done.broken || done.next != proceed || m.Outside && r.options.DryRun {
			return done
		}
		met := !done.failed
		if r.task.until != nil {
			failing, err := r.firstFalse(r.task.until)
			if err != nil {
				return broken(err)
			}
			met = failing == nil
		}
		if met {
			return done
		}
		if r.options.DryRun {
			// Nothing that the run asked for has happened, so there is nothing to wait for.
			r.holdBack("until")
			return done
		}
		if attempt > int(retries) {
			done.result.Set("attempts", int64(retries))
			done.fail(cmp.Or(done.err, fmt.Errorf("the until condition did not hold after %d retries", int(retries))))
			return done
		}
		done.label = fmt.Sprintf("%d retries left", int(retries)-attempt+1)
		r.emit(Retrying, &done, false)
		if delay < 0 {
			delay = 1
		}
		if err := r.sleep(delay); err != nil {
			return broken(err)
		}
	}
}

func (o *outcome) fail(err error) {
	o.failed, o.err = true, err
	o.result.Set("failed", true)
}

func (r *run) sleep(seconds float64) error {
	if seconds > 0 {
		defer module.Waiting(r.ctx)()
		select {
		case <-time.After(duration(seconds)):
		case <-r.ctx.Done():
		}
	}
	return context.Cause(r.ctx)
}

func duration(seconds float64) time.Duration {
	const century = 100 * 365 * 24 * 3600
	return time.Duration(min(seconds, century) * float64(time.Second))
}

// attempt calls the module once, and lets changed_when and failed_when judge the result.
func (r *run) attempt(m *module.Module, call module.Call, number int) outcome {
	done := r.invoke(m, call)
	t := r.task
	if done.broken || call.Unread && t.loop == nil {
		return done
	}
	if number > 0 {
		done.result.Set("attempts", int64(number))
	}
	for name, v := range done.facts.All() {
		r.setLocal(name, v)
	}
	r.showResult(&done)
	if done.skipped {
		return done
	}
	if t.changedWhen != nil {
		failing, err := r.firstFalse(t.changedWhen)
		if err != nil {
			done.result.Set("changed_when_result", value.Unsafe(err.Error()))
			done.fail(err)
			return done
		}
		done.changed = failing == nil
		done.result.Set("changed", done.changed)
		r.showResult(&done)
	}
	if t.failedWhen != nil {
		failing, err := r.firstFalse(t.failedWhen)
		if done.failed = failing == nil; err != nil {
			done.result.Set("failed_when_result", value.Unsafe(err.Error()))
			done.fail(err)
			return done
		}
		done.result.Set("failed", done.failed)
		done.result.Set("failed_when_result", done.failed)
		if !done.failed {
			done.err = nil
		} else if done.err == nil {
			done.err = errors.New("the failed_when condition holds")
		}
		r.showResult(&done)
	}
	return done
}

// showResult lets the task's own conditions, and its later items, see the result so far.
func (r *run) showResult(done *outcome) {
	if r.task.Register != "" {
		r.setLocal(r.task.Register, done.result.Clone())
	}
}

func (r *run) setLocal(name, v value.Value) {
	if r.locals == nil {
		r.locals = value.NewDict(4)
	}
	r.locals.Set(name, v)
}

// invoke calls a module, unless check mode or a dry run holds it back.
func (r *run) invoke(m *module.Module, call module.Call) outcome {
	switch r.task.kind {
	case kindSetFact:
		return r.setFact(call.Args.Dict)
	case kindMeta:
		return r.meta(call.Args)
	}
	args, err := module.Decode(r.ctx, m, call.Args.Dict)
	switch {
	case err != nil && isControl(m):
		return broken(err)
	case err != nil:
		return r.interpret(nil, err, call.Unread)
	case call.Check && !m.CheckMode:
		return skipped("failed", false, "msg", "check mode is not supported for this task")
	case r.options.DryRun && r.leavesTraces(m, args):
		r.holdBack(m.Name)
		return skipped("failed", false, "msg", "not run in a dry run")
	}
	call.Args = args
	result, err := r.callModule(m, call)
	r.noteTemporary(m, result)
	if r.task.async != nil && result != nil && !isControl(m) {
		// The task has been waited for, so its job is over.
		result = overlay(result, value.DictOf("started", int64(1), "finished", int64(1), "ansible_job_id", "j"+strconv.Itoa(r.finished)))
	}
	return r.interpret(result, err, call.Unread)
}

func (r *run) callModule(m *module.Module, call module.Call) (*value.Dict, error) {
	ctx := r.ctx
	limit, err := r.number(cmp.Or(r.task.timeout, r.task.async, r.frame.timeout), 0)
	if err != nil {
		return nil, err
	}
	if limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, duration(limit))
		defer cancel()
	}
	result, err := m.Run(ctx, &call)
	if m.Outside || !isControl(m) && strings.HasPrefix(m.Name, "ansible.builtin.") {
		r.wrote = true
	}
	if m.Outside {
		r.actedOutside()
	}
	if err != nil && ctx.Err() != nil && r.ctx.Err() == nil {
		err = fmt.Errorf("The %s action failed to execute in the expected time frame (%g) and was terminated", r.task.Action, limit) //nolint:staticcheck // Ansible's wording.
	}
	return result, err
}

func (r *run) actedOutside() {
	if acted := module.HostOf(r.ctx).ActedOutside; acted != nil {
		acted()
	}
}

// interpret completes what a module returned.
func (r *run) interpret(returned *value.Dict, err error, unread bool) outcome {
	if fault, ok := errors.AsType[brokenError](err); ok {
		return broken(fault.error)
	}
	if errors.Is(err, module.ErrUnavailable) {
		done := broken(err)
		done.next = halt
		return done
	}
	done := outcome{result: value.NewDict(returned.Len() + 3)}
	if errors.Is(err, module.ErrEndRun) {
		done.next, err = halt, nil
	}
	trusted := r.task.kind == kindIncludeVars
	for _, entry := range returned.Entries() {
		v := entry.Value
		if !trusted && (!unread || entry.Key == "ansible_facts") {
			v = value.MarkUnsafe(v)
		}
		done.result.Set(entry.Key, v)
	}
	result := done.result
	done.facts, _ = result.Dig("ansible_facts").(*value.Dict)
	done.changed, done.skipped = value.Truthy(result.Dig("changed")), value.Truthy(result.Dig("skipped"))
	for _, warning := range itemsOf(result.Dig("warnings")) {
		r.Warn(value.Str(warning))
	}
	said, hasSaid := result.Get("failed")
	if err == nil && (value.Truthy(said) || !hasSaid && value.Truthy(result.Dig("rc"))) {
		err = errors.New(cmp.Or(messageOf(result), "the module failed"))
	}
	if _, ok := result.Get("msg"); !ok && err != nil {
		result.Set("msg", value.Unsafe(err.Error()))
	}
	done.failed, done.err = err != nil, err
	result.Set("failed", done.failed)
	result.Set("changed", done.changed)
	return done
}

func messageOf(result *value.Dict) string {
	if msg := result.Dig("msg"); msg != nil {
		return value.Str(msg)
	}
	return ""
}
