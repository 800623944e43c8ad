package bridge

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"
	"weak"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/plugin"
	"github.com/reeve/reeve/internal/ansible/value"
)

// TimeoutVariable names the environment variable that limits each call, as a duration such as 90s.
const TimeoutVariable = "REEVE_PYTHON_TIMEOUT"

// timeout returns how long one call of a kind of plugin may take.
func timeout(kind plugin.Kind) (time.Duration, error) {
	text := os.Getenv(TimeoutVariable)
	if text != "" {
		limit, err := time.ParseDuration(text)
		if err != nil || limit <= 0 {
			return 0, fmt.Errorf("%s is %q, and must be a duration such as 90s or 5m", TimeoutVariable, text)
		}
		return limit, nil
	}
	if actsOutside(kind) {
		return 10 * time.Minute, nil
	}
	return time.Minute, nil
}

func actsOutside(kind plugin.Kind) bool { return kind == plugin.Module || kind == plugin.Lookup }

// call is one use of a plugin.
type call struct {
	*target
	crossing
	task module.Task
}

// run passes values, given in pairs with their names, to the plugin and returns its result.
func (c *call) run(ctx context.Context, pairs ...value.Value) (value.Value, error) {
	c.secrets = module.RunOf(ctx).Secrets
	request := c.request.Clone()
	for i := 0; i < len(pairs); i += 2 {
		encoded, err := c.encode(pairs[i+1], 0)
		if err != nil {
			return nil, err
		}
		request.Set(pairs[i], encoded)
	}
	limit, err := timeout(c.Kind)
	if err != nil {
		return nil, err
	}
	w, release, err := c.borrow(ctx)
	if _, unready := errors.AsType[*setupError](err); unready {
		return nil, fmt.Errorf("%s needs Python: %w", c.describe(), err)
	} else if err != nil {
		return nil, err
	}
	defer release()
	// A worker that is in the middle of a call is serving this run.
	run := weak.Make(module.RunOf(ctx))
	_, nested := c.bridge.asking.Load(c.task)
	request.Set("new_run", w.lastRun != run && !nested)
	w.lastRun = run
	// What an earlier call printed may be made from its secret.
	w.lastWords.forget()
	ctx, cancel := context.WithTimeoutCause(ctx, limit, &timeoutError{limit})
	defer cancel()
	stop := context.AfterFunc(ctx, w.kill)
	// A call that ends in a panic leaves the worker in the middle of its work.
	answered := false
	defer func() { w.spoiled = !stop() || !answered || w.spoiled }()
	answer, err := c.converse(ctx, w, request)
	if err != nil {
		err = w.lost(ctx, err)
		if ctx.Err() == nil && c.hasSecret() {
			err = errors.New(plugin.Hidden("the Python worker ended"))
		}
		return nil, fmt.Errorf("%s did not finish: %w", c.describe(), err)
	}
	answered = true
	return c.result(answer)
}

type timeoutError struct{ limit time.Duration }

func (e *timeoutError) Error() string {
	return fmt.Sprintf("it was stopped after %v (%s sets this limit)", e.limit, TimeoutVariable)
}

// borrow finds the call a worker. A plugin that reads a variable whose template
// calls another plugin lends its own, so that no depth of them can exhaust the pool.
func (c *call) borrow(ctx context.Context) (w *worker, release func(), err error) {
	b := c.bridge
	if held, ok := b.asking.Load(c.task); ok {
		return held.(*worker), func() {}, nil
	}
	leave := func() {}
	if actsOutside(c.Kind) {
		if leave, err = b.enterOutside(ctx); err != nil {
			return nil, nil, err
		}
	}
	if w, err = b.pool.acquire(ctx); err != nil {
		leave()
		return nil, nil, err
	}
	return w, func() { b.pool.release(w); leave() }, nil
}

// converse sends a request, and answers the worker's questions until it has a result.
func (c *call) converse(ctx context.Context, w *worker, message *value.Dict) (*value.Dict, error) {
	for {
		if err := w.send(message); err != nil {
			return nil, err
		}
		answer, err := w.receive(ctx)
		if err != nil || answer.Dig("ask") == nil {
			return answer, err
		}
		message = c.reply(w, answer)
	}
}

func (c *call) reply(w *worker, question *value.Dict) *value.Dict {
	if _, nested := c.bridge.asking.Swap(c.task, w); !nested {
		defer c.bridge.asking.Delete(c.task)
	}
	var v value.Value
	var err error
	if name, ok := question.Dig("name").(string); ok {
		v, err = c.task.Var(name)
		if _, missing := v.(*value.Undefined); missing {
			return value.DictOf("missing", true)
		}
	} else {
		v = value.Strings(c.task.VarNames())
	}
	if err == nil {
		c.origins.Add(v)
		v, err = c.encode(v, 0)
	}
	if undefined, ok := errors.AsType[*value.Undefined](err); ok {
		v, err = c.encode(undefined, 0)
	}
	if err != nil {
		return value.DictOf("error", encodePlain(err.Error()))
	}
	return value.DictOf("value", v)
}

func (c *call) result(answer *value.Dict) (value.Value, error) {
	warnings, _ := value.Items(answer.Dig("warnings"))
	for _, warning := range warnings {
		if c.hasSecret() {
			warning = plugin.Hidden(c.describe())
		}
		c.task.Warn(value.Str(warning))
	}
	if undefined, ok := answer.Dig("undefined").(string); ok {
		return nil, c.undefinedOf(undefined)
	}
	if fault, ok := answer.Dig("error").(string); ok {
		if c.hasSecret() {
			fault = plugin.Hidden(value.Str(answer.Dig("class")))
		}
		if answer.Dig("crash") == true {
			return nil, value.Crash(errors.New(fault))
		}
		return nil, errors.New(fault)
	}
	if fault, ok := answer.Dig("unavailable").(string); ok {
		return nil, unavailableError(fmt.Sprintf("%s cannot be loaded: %s", c.describe(), fault))
	}
	defer c.origins.Finish()
	return c.decode(answer.Dig("value"))
}

type unavailableError string

func (e unavailableError) Error() string { return string(e) }
func (e unavailableError) Unwrap() error { return module.ErrUnavailable }
