package rabbitmq

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/reeve/reeve/internal/ansible/value"
)

// withoutStatistics asks for the object as it is now. Statistics lag, and cost the broker more.
const withoutStatistics = "?disable_stats=true"

// declare creates a queue or exchange. The broker can alter neither, so one
// that differs is an error, and is left as it is.
func (t *task) declare(ctx context.Context, kind string, at path, wanted *value.Dict) error {
	subject := fmt.Sprintf("%s %q in vhost %q", kind, t.Args.Str("name"), t.Args.Str("vhost"))
	live, err := t.get(ctx, at+withoutStatistics)
	switch {
	case err != nil:
		return err
	case live == nil:
		if err := t.write(ctx, http.MethodPut, at, wanted); err != nil {
			return fmt.Errorf("cannot create the %s: %w", subject, err)
		}
		if t.Check {
			return nil
		}
		// Of two who create it at once both are told of success, and only one's arguments are stored.
		if live, err = t.get(ctx, at+withoutStatistics); live == nil {
			return errors.Join(fmt.Errorf("the %s was created, and cannot be read back", subject), err)
		}
	}
	err = difference(live, wanted)
	if err == nil {
		return nil
	}
	t.changed = false
	if !t.Check {
		// Declaring it again alters nothing, and brings the broker's own reason if it has one.
		if _, refused := t.send(ctx, http.MethodPut, at, withTypeOf(live, wanted)); refused != nil {
			err = fmt.Errorf("%w; %w", err, refused)
		}
	}
	return fmt.Errorf("a different %s exists, and cannot be altered: %w", subject, err)
}

// difference names the first property or argument of live that is not as
// wanted. Further arguments count only if the broker acts on them.
func difference(live, wanted *value.Dict) error {
	differs := func(key, have, want value.Value) error {
		return fmt.Errorf("its %s is %s, not %s", value.Str(key), shown(have), shown(want))
	}
	for key, want := range wanted.All() {
		have, _ := live.Lookup(key)
		if key != "arguments" && !value.Equal(have, want) {
			return differs(key, have, want)
		}
	}
	liveArguments, wantedArguments := mapping(live, "arguments"), mapping(wanted, "arguments")
	for key, want := range wantedArguments.All() {
		have, ok := liveArguments.Lookup(key)
		if !ok && key == queueTypeArgument {
			have = live.Dig("type")
		}
		if !value.Equal(have, want) {
			return differs(key, have, want)
		}
	}
	for key, have := range liveArguments.All() {
		_, known := knownKey(key)
		if _, asked := wantedArguments.Lookup(key); known && !asked {
			return differs(key, have, nil)
		}
	}
	return nil
}

func shown(v value.Value) string {
	if v == nil {
		return "unset"
	}
	return value.Repr(v)
}

// withTypeOf keeps the vhost's present default from standing in for a queue type that the task left open.
func withTypeOf(live, wanted *value.Dict) *value.Dict {
	kind := live.Dig("arguments", queueTypeArgument)
	if kind == nil || wanted.Dig("arguments", queueTypeArgument) != nil {
		return wanted
	}
	arguments, complete := mapping(wanted, "arguments").Clone(), wanted.Clone()
	arguments.Set(queueTypeArgument, kind)
	complete.Set("arguments", arguments)
	return complete
}
