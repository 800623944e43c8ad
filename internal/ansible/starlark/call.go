package starlark

import (
	"cmp"
	"errors"
	"slices"

	"go.starlark.net/starlark"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/plugin"
	"github.com/reeve/reeve/internal/ansible/value"
)

const (
	// maxDepth is how many functions may be under way at once. It lets one recurse through any value.
	maxDepth = 4 * value.MaxDepth
	// maxRounds bounds the rounds of loops and the calls of functions, each of which Starlark counts as roundSteps.
	maxRounds, roundSteps = 2_000_000, 10
	// chargeEvery is how many of Starlark's steps pass between two looks at the limits.
	chargeEvery = 1000
	// callKey is the thread-local name of the call.
	callKey = "call"
)

var (
	errDepth  = &value.LimitError{What: "the nesting of a plugin's calls", Limit: maxDepth}
	errRounds = &value.LimitError{What: "the number of a plugin's calls and rounds of loops", Limit: maxRounds}
)

// call is one use of a plugin, or the loading of a file.
type call struct {
	thread starlark.Thread
	// from has the context and the budget.
	from    *jinja.Call
	origins plugin.Origins
	// loading is set for a file's top level, and computed while a module's result is converted.
	loading, computed bool
	// lookup and cluster are nil in a filter or test.
	lookup  *module.LookupCall
	cluster *module.Lookup

	// charged is how many of the thread's steps the template's budget knows of.
	charged uint64
	// allocated counts towards maxAllocated, and taken is how much of it the run's memory was charged for.
	allocated, taken int
	// stopped is why the thread was cancelled.
	stopped error
	// undefined is the first undefined value that the plugin was given.
	undefined           *value.Undefined
	gotBytes, readClock bool
}

func newCall(from *jinja.Call) *call {
	c := &call{from: from}
	c.thread.SetLocal(callKey, c)
	c.thread.SetMaxExecutionSteps(chargeEvery)
	c.thread.OnMaxSteps = func(thread *starlark.Thread) { callOf(thread).checkLimits() }
	c.thread.Print = func(thread *starlark.Thread, message string) { callOf(thread).print(message) }
	return c
}

func callOf(thread *starlark.Thread) *call { return thread.Local(callKey).(*call) }

func (c *call) checkLimits() {
	c.thread.SetMaxExecutionSteps(c.thread.Steps + chargeEvery)
	c.stop(c.from.Charge(int(c.thread.Steps-c.charged) / roundSteps))
	c.charged = c.thread.Steps
	if c.thread.Steps > maxRounds*roundSteps {
		c.stop(errRounds)
	}
	if c.thread.CallStackDepth() > maxDepth {
		c.stop(errDepth)
	}
}

// stop ends the call with err, unless that is nil. It is for where Starlark takes no error.
func (c *call) stop(err error) {
	if err != nil && c.stopped == nil {
		c.stopped = err
		c.thread.Cancel(err.Error())
	}
}

// print shows a message as a warning of the task.
func (c *call) print(message string) {
	c.stop(c.allocate(len(message)))
	task, _ := c.from.State().(module.Task)
	if c.lookup != nil {
		task = c.lookup.Task
	}
	if c.hasSecret() {
		message = value.Mask
	}
	if task != nil {
		task.Warn(message)
	}
}

// run calls a plugin's function.
func (c *call) run(fn *starlark.Function, args []value.Value, keywords *value.Dict) (value.Value, error) {
	at := positionOf(fn.Position())
	positional, err := c.toStarlarkItems(args, 0)
	if err != nil {
		return nil, err
	}
	var named []starlark.Tuple
	for key, v := range keywords.All() {
		pair, err := c.toStarlarkItems([]value.Value{value.Str(key), v}, 0)
		if err != nil {
			return nil, err
		}
		named = append(named, pair)
	}
	returned, err := starlark.Call(&c.thread, fn, positional, named)
	c.checkLimits()
	if err != nil || c.stopped != nil {
		return nil, c.explain(cmp.Or(err, c.stopped), at)
	}
	result, err := c.fromStarlark(returned, toRole, 0)
	c.origins.Finish()
	return result, c.explain(err, at)
}

// explain gives an error the place in the file where it arose, or else the given one.
func (c *call) explain(err error, at value.Position) error {
	if err == nil {
		return nil
	}
	var builtin string
	if failed, ok := errors.AsType[*starlark.EvalError](err); ok {
		for _, frame := range slices.Backward(failed.CallStack) {
			if frame.Pos.Line > 0 {
				at = positionOf(frame.Pos)
				break
			}
			builtin = frame.Name
		}
		err = cmp.Or(c.stopped, failed.Unwrap(), err)
	}
	_, overLimit := errors.AsType[*value.LimitError](err)
	if c.undefined != nil && c.stopped == nil && !overLimit {
		// Starlark's own words for it would be of a type that has no such operator or method.
		err = c.undefined
	} else if c.stopped == nil && c.hasSecret() {
		err = withoutText(err, builtin, at)
	}
	return &value.SourceError{Position: at, Err: err}
}
