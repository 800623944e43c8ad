package play

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/redact"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/budget"
)

// executor runs the current task to its outcome: its conditions, loop, retries and module.
type executor struct {
	*scope
	reporter *reporter
	// performed counts the tasks that have begun.
	performed int
	// clears counts the tasks that were meta: clear_host_errors.
	clears int
}

// outcome is how a task or one item of its loop ended.
type outcome struct {
	// result is what register stores. The runner owns it.
	result                   *value.Dict
	changed, skipped, failed bool
	// reporter is set once the outcome is reported.
	reporter *reporter
	// reply is what a failed module left under [module.ReplyKey].
	reply value.Value
	// err is why it failed.
	err error
	// noLog says that the task or item hides its data, and shown that its result is meant to be printed.
	noLog, shown bool
	// swallowed says that the module failed, and failed_when said otherwise.
	swallowed bool
	// timedOut says that the task's timeout ended the module, which no condition can undo or retry.
	timedOut bool
	// ignored says that ignore_errors covers a failed item, or all of a loop's.
	ignored bool
	// broken says that the task could not be put together, which no condition can undo or retry.
	// That ends its loop too, unless it was only refused.
	broken, refused bool
	// facts are those that it sets if it does not fail.
	facts     *value.Dict
	cacheable bool
	// topics are what its notify gave.
	topics value.Value
	// next is where a meta task, or a module that ends the run, sends it.
	next  flow
	flush bool
	// include is what a dynamic include asked for.
	include *inclusion
	// size estimates the bytes of result, and factSizes those of each fact, if the run has a budget.
	size      int
	factSizes []int
	// label names a loop's item, and items are a loop's outcomes.
	label string
	items []outcome
}

// broken is the outcome of a fault in the task itself, such as an undefined variable.
func broken(err error) outcome {
	msg := err.Error()
	if isUndefined(err) {
		msg = "The task includes an option with an undefined variable. The error was: " + msg
	} else if worded, ok := errors.AsType[module.WordedError](err); ok {
		msg = redact.Cause(err, worded)
	}
	return outcome{result: value.DictOf("failed", true, "msg", value.Unsafe(msg)), failed: true, broken: true, err: err}
}

// refused is [broken] for a fault that fails only the item at hand.
func refused(err error) outcome {
	done := broken(err)
	done.refused = true
	done.result.Set("changed", false)
	return done
}

func (o *outcome) endsLoop() bool { return o.broken && !o.refused }

func skipped(pairs ...value.Value) outcome {
	pairs = append([]value.Value{"changed", false, "skipped", true}, pairs...)
	return outcome{result: value.DictOf(pairs...), skipped: true}
}

// perform runs the current task. A panic in a module or filter fails this task alone.
func (x *executor) perform() (done outcome) {
	defer func() {
		if cause := recover(); cause != nil {
			x.view, x.template = viewTask, rendering{}
			done = broken(fmt.Errorf("internal error, please report it: %v", cause))
		}
	}()
	x.performed++
	if x.engine.shadows.some.Load() {
		x.templar.Override = x.ownFunc
	}
	// A no_log that cannot be evaluated yet, as it may need the loop's item, counts as on.
	noLog, err := x.flag(cmp.Or(x.task.noLog, x.frame.noLog), false)
	x.noLog = noLog || err != nil
	x.reporter.recordStart()
	if x.task.loop != nil && x.task.kind != kindMeta {
		return x.loop()
	}
	return x.onceCharged()
}

// chargeArguments charges the run for the copies of their text that a module makes as it encodes, merges and sends.
func (x *executor) chargeArguments(args *value.Dict) error {
	const copies = 5
	if x.shared.Memory == nil || args == nil {
		return nil
	}
	survey, _ := value.Inspect(args) // Those past a limit count for as much as was seen.
	return budget.Take(x.ctx, copies*survey.Bytes)
}

// onceCharged is once, after which the run is charged only for the outcome.
func (x *executor) onceCharged() outcome {
	// outcomeBytes is for the outcome itself, a loop's variables and the item's place in the record.
	const outcomeBytes = 600
	memory := x.shared.Memory
	if memory == nil {
		return x.once()
	}
	mark := memory.Mark()
	done := x.once()
	if done.endsLoop() {
		return done
	}
	done.size = outcomeBytes
	for _, v := range done.facts.All() {
		done.factSizes = append(done.factSizes, value.Footprint(v))
		done.size += done.factSizes[len(done.factSizes)-1]
	}
	// The result of set_fact is its facts.
	if x.task.kind != kindSetFact {
		done.size = outcomeBytes + value.Footprint(done.result)
	}
	memory.Rewind(mark, done.size)
	if err := budget.Take(x.ctx, 0); err != nil {
		return broken(err)
	}
	return done
}

// once runs the current task for one item, or without a loop.
func (x *executor) once() outcome {
	if done, skip := x.skip(); skip {
		return done
	}
	if x.task.noLog != nil || x.frame.noLog != nil {
		noLog, err := x.flag(cmp.Or(x.task.noLog, x.frame.noLog), false)
		x.noLog = noLog || err != nil
		if err != nil {
			return broken(err)
		}
	}
	if x.task.kind.isInclude() {
		return x.planInclude()
	}
	m, err := x.module()
	if err != nil {
		// Ansible would have run it or refused the file, so nothing may ignore or rescue this.
		done := broken(err)
		done.next = halt
		return done
	}
	call, err := x.prepare(m)
	if value.IsCrash(err) {
		return refused(err)
	} else if err != nil {
		return broken(err)
	}
	if !isControl(m) {
		x.noteArguments()
	}
	var topics value.Value
	if x.task.kind != kindMeta {
		if topics, err = x.keyword(cmp.Or(x.task.notify, x.frame.notify)); err != nil {
			return broken(err)
		}
	}
	var done outcome
	if x.task.until == nil && x.task.retries == nil {
		done = x.attempt(m, call, 0)
	} else {
		done = x.retry(m, call)
	}
	done.topics = topics
	return done
}

// skip evaluates the conditions of the task and of all around it.
func (x *executor) skip() (outcome, bool) {
	defer x.reporter.noteOnChange()
	for _, conditions := range [...][]*condition{x.frame.when, x.task.when} {
		failing, err := x.firstFalse(conditions)
		if err != nil {
			done := broken(err)
			done.result.Set("msg", value.Unsafe(err.Error()))
			return done, true
		}
		if failing != nil {
			shown := value.MarkUnsafe(x.templar.Shown(failing))
			return skipped("skip_reason", "Conditional result was False", "false_condition", shown), true
		}
	}
	return outcome{}, false
}

func (s *scope) firstFalse(conditions []*condition) (*condition, error) {
	for _, c := range conditions {
		holds, err := s.templar.Test(c)
		if err != nil {
			return nil, module.Failf("The conditional check '%s' failed. The error was: %w", value.Str(c.Raw()), err)
		}
		if !holds {
			return c, nil
		}
	}
	return nil, nil
}

// retry runs a module until the task's condition holds, or else until it does not fail.
func (x *executor) retry(m *module.Module, call module.Call) outcome {
	retries, err := x.number(x.task.retries, 3)
	if err != nil {
		return broken(err)
	}
	delay, err := x.number(x.task.delay, 5)
	if err != nil {
		return broken(err)
	}
	if retries < 1 {
		return x.attempt(m, call, 0)
	}
	mark := x.shared.Memory.Mark()
	for attempt := 1; ; attempt++ {
		x.shared.Memory.Rewind(mark, 0)
		done := x.attempt(m, call, attempt)
		if done.broken || done.timedOut || done.next != proceed || m.Outside && x.options.DryRun {
			return done
		}
		met := !done.failed
		if x.task.until != nil {
			failing, err := x.firstFalse(x.task.until)
			if err != nil {
				return broken(err)
			}
			met = failing == nil
		}
		if met {
			return done
		}
		if x.options.DryRun {
			// Nothing that the run asked for has happened, so there is nothing to wait for.
			x.holdBack("until")
			return done
		}
		if attempt > int(retries) {
			done.result.Set("attempts", int64(retries))
			if done.result.Dig("failed_when_result") == false {
				// failed_when has the last word on the run, though not on the result.
				done.result.Set("failed", true)
				done.swallowed = true
				return done
			}
			done.fail(cmp.Or(done.err, fmt.Errorf("the until condition did not hold after %d retries", int(retries))))
			return done
		}
		x.reporter.recordRetry(&done, attempt, int(retries)+1)
		if delay < 0 {
			delay = 1
		}
		if err := x.sleep(delay); err != nil {
			return broken(err)
		}
		x.reporter.recordAttempt(attempt + 1)
	}
}

func (o *outcome) fail(err error) {
	o.failed, o.err = true, err
	o.result.Set("failed", true)
}

func (x *executor) sleep(seconds float64) error {
	// The task may be waiting for a file to change.
	defer x.engine.project.round.Add(1)
	return module.Sleep(x.ctx, module.Seconds(seconds))
}

// attempt calls the module once, and lets changed_when and failed_when judge the result.
func (x *executor) attempt(m *module.Module, call module.Call, number int) outcome {
	done := x.invoke(m, call)
	t := x.task
	if done.broken || done.timedOut || call.Unread && t.loop == nil {
		return done
	}
	if number > 0 {
		done.result.Set("attempts", int64(number))
	}
	for name, v := range done.facts.All() {
		x.setLocal(name, v)
	}
	x.showResult(&done)
	if done.skipped {
		return done
	}
	if t.changedWhen != nil {
		failing, err := x.firstFalse(t.changedWhen)
		if err != nil {
			done.result.Set("changed_when_result", value.Unsafe(err.Error()))
			done.fail(err)
			return done
		}
		done.changed = failing == nil
		done.result.Set("changed", done.changed)
		x.showResult(&done)
	}
	if t.failedWhen != nil {
		failing, err := x.firstFalse(t.failedWhen)
		done.swallowed = done.failed && failing != nil
		done.failed = failing == nil
		if err != nil {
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
		x.showResult(&done)
	}
	return done
}

// showResult lets the task's own conditions, and its later items, see the result so far.
func (x *executor) showResult(done *outcome) {
	if x.task.Register != "" {
		x.setLocal(x.task.Register, done.result.Clone())
	}
}

func (s *scope) setLocal(name, v value.Value) {
	if s.locals == nil {
		s.locals = value.NewDict(4)
	}
	s.locals.Set(name, v)
}

// invoke calls a module, unless check mode or a dry run holds it back.
func (x *executor) invoke(m *module.Module, call module.Call) outcome {
	switch x.task.kind {
	case kindSetFact:
		return x.setFact(call.Args.Dict)
	case kindMeta:
		return x.meta(call.Args)
	}
	if err := x.chargeArguments(call.Args.Dict); err != nil {
		return broken(err)
	}
	args, err := module.Decode(x.ctx, m, call.Args.Dict)
	switch {
	case err != nil && (m == includeVarsModule || m == validateModule):
		return broken(err)
	case err != nil && isControl(m) && !gathersFacts(m):
		return refused(err)
	case err != nil:
		done := x.interpret(nil, err, call.Unread)
		x.trace(m, &call, &done)
		return done
	case call.Check && !m.CheckMode:
		return skipped("failed", false, "msg", "check mode is not supported for this task")
	case x.options.DryRun && x.leavesTraces(m, &module.Call{Args: args, Environment: call.Environment}):
		x.holdBack(m.Name)
		return skipped("failed", false, "msg", "not run in a dry run")
	}
	call.Args = args
	unanswered := x.unanswered()
	result, err := x.callModule(m, call)
	if x.unanswered() > unanswered {
		x.holdBack(m.Name)
		return skipped("failed", false, "msg", "not run in a dry run")
	}
	x.noteTemporary(m, result)
	if x.task.async != nil && result != nil && !isControl(m) {
		// The task has been waited for, so its job is over.
		job := "j" + strconv.Itoa(x.performed)
		result = overlay(result, value.DictOf("started", int64(1), "finished", int64(1), "ansible_job_id", job))
	}
	done := x.interpret(result, err, call.Unread)
	x.trace(m, &call, &done)
	done.reply, _ = done.result.Delete(module.ReplyKey)
	var late timeoutError
	late, done.timedOut = errors.AsType[timeoutError](err)
	if done.timedOut {
		done.result.Set("timedout", value.DictOf("period", int64(late.seconds)))
	}
	return done
}

// timeoutError says that a task's timeout keyword ended its module.
type timeoutError struct {
	error
	seconds float64
}

func (x *executor) callModule(m *module.Module, call module.Call) (*value.Dict, error) {
	limit, err := x.number(cmp.Or(x.task.timeout, x.task.async, x.frame.timeout), 0)
	if err != nil {
		return nil, err
	}
	unlimited := x.ctx
	// pause and wait_for leave nothing half done, so a run that drains need not wait for them.
	if m.Outside && m.Name != builtin+"pause" && m.Name != builtin+"wait_for" {
		unlimited = x.commands
	}
	ctx := unlimited
	if limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, module.Seconds(limit))
		defer cancel()
	}
	result, err := m.Run(ctx, &call)
	if m.Outside || m.Writes != "" || !isControl(m) && strings.HasPrefix(m.Name, builtin) {
		x.wrote = true
		x.engine.project.round.Add(1)
	}
	if m.ActsOutside(&call) {
		x.shared.ActedOutside()
	}
	switch {
	case unlimited.Err() != nil:
		// Whatever the module says of itself, it may not have finished.
		return nil, brokenError{context.Cause(unlimited)}
	case err == nil || ctx.Err() == nil:
		return result, err
	}
	const late = "The %s action failed to execute in the expected time frame (%g) and was terminated"
	err = fmt.Errorf(late, x.task.Action, limit) //nolint:staticcheck // Ansible's wording.
	if x.task.timeout == nil && x.task.async != nil {
		return result, err
	}
	return result, timeoutError{err, limit}
}

// interpret completes what a module returned.
func (x *executor) interpret(returned *value.Dict, err error, unread bool) outcome {
	if fault, ok := errors.AsType[brokenError](err); ok {
		return broken(fault.error)
	}
	if fault, ok := errors.AsType[refusedError](err); ok {
		return refused(fault.error)
	}
	if errors.Is(err, module.ErrUnavailable) {
		done := broken(err)
		done.next = halt
		return done
	}
	done := outcome{result: value.NewDict(returned.Len() + 3)}
	if errors.Is(err, module.ErrEndRun) {
		done.next, err = endRun, nil
	}
	trusted := x.task.kind == kindIncludeVars
	for _, entry := range returned.Entries() {
		v := entry.Value
		if !trusted && (!unread || entry.Key == "ansible_facts") {
			v = value.MarkUnsafe(v)
		}
		done.result.Set(entry.Key, v)
	}
	result := done.result
	if x.task.Module != debugModule {
		done.facts, _ = result.Dig("ansible_facts").(*value.Dict)
	}
	done.changed, done.skipped = value.Truthy(result.Dig("changed")), value.Truthy(result.Dig("skipped"))
	for _, warning := range itemsOf(result.Dig("warnings")) {
		x.Warn(x.show(warning))
	}
	said, hasSaid := result.Get("failed")
	if err == nil && (value.Truthy(said) || !hasSaid && value.Truthy(result.Dig("rc"))) {
		err = errors.New(cmp.Or(messageOf(value.Masked(result).(*value.Dict)), "the module failed"))
	}
	if _, ok := result.Get("msg"); !ok && err != nil {
		msg := err.Error()
		if isUndefined(err) {
			msg = "AnsibleUndefinedVariable: " + msg
		}
		result.Set("msg", value.Unsafe(msg))
	}
	done.failed, done.err = err != nil, err
	result.Set("failed", done.failed)
	result.Set("changed", done.changed)
	return done
}

func messageOf(result *value.Dict) string {
	msg := result.Dig("msg")
	if msg != nil {
		return value.Str(msg)
	}
	return ""
}
