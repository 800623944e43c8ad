package lookup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/keyvalue"
	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
)

var sequenceOptions = options{
	{Name: "start", Default: int64(1)}, {Name: "end"}, {Name: "count"}, {Name: "stride", Default: int64(1)},
	{Name: "format", Type: module.Str, Default: "%d"},
}

// shortSequence is [start-]end[/stride][:format].
var shortSequence = regexp.MustCompile(`(?i)^(?:(0x[0-9a-f]+|\d+)-)?(0x[0-9a-f]+|\d+)` +
	`(?:/(0x[0-9a-f]+|\d+))?(?::(.+))?$`)

func sequenceArgs(ctx context.Context, call *module.LookupCall, term string) (module.Args, error) {
	parts := shortSequence.FindStringSubmatch(term)
	if parts != nil {
		inline := &value.Dict{}
		for i, name := range []string{"start", "end", "stride", "format"} {
			if parts[i+1] != "" {
				inline.Set(name, parts[i+1])
			}
		}
		return sequenceOptions.decode(ctx, call, inline)
	}
	inline, words, err := keyvalue.Split(term, nil)
	if err != nil {
		return module.Args{}, err
	}
	if words != "" {
		return module.Args{}, module.Failf("Invalid type for a number in %s: write [START-]END[/STRIDE][:FORMAT]",
			words)
	}
	unknown := slices.DeleteFunc(inline.Keys(), func(name value.Value) bool {
		return sequenceOptions.has(value.Str(name))
	})
	if len(unknown) > 0 {
		return module.Args{}, fmt.Errorf("unrecognized arguments to with_sequence: %s",
			value.Repr(value.NewList(unknown...)))
	}
	return sequenceOptions.decode(ctx, call, inline)
}

func sequence(ctx context.Context, call *module.LookupCall, term string) ([]value.Value, error) {
	args, err := sequenceArgs(ctx, call, term)
	if err != nil {
		return nil, err
	}
	numbers, err := sequenceRange(args)
	if err != nil {
		return nil, err
	}
	format := args.Str("format")
	if strings.Count(format, "%") != 1 {
		return nil, fmt.Errorf("bad formatting string: %s", format)
	}
	texts, size := make([]value.Value, len(numbers)), 0
	for i, number := range numbers {
		texts[i], err = value.Percent(format, number)
		size += len(value.Str(texts[i]))
		if err := cmp.Or(err, value.CheckText(size)); err != nil {
			return nil, err
		}
	}
	return texts, nil
}

func sequenceRange(args module.Args) ([]value.Value, error) {
	var start, end, count, stride int64
	for name, target := range map[string]*int64{"start": &start, "end": &end, "count": &count, "stride": &stride} {
		n, parsed := value.ParseInt(value.Str(args.Value(name)), 0)
		var fits bool
		*target, fits = n.(int64)
		if args.Has(name) && (!parsed || !fits) {
			return nil, module.Failf("Invalid type for %s: can't parse %s as integer",
				name, value.Str(args.Value(name)))
		}
	}
	if args.Has("count") {
		end = start + count*stride - 1
	}
	switch {
	case args.Has("count") && args.Has("end"):
		return nil, errors.New("can't specify both count and end in with_sequence")
	case !args.Has("count") && !args.Has("end"):
		return nil, errors.New("must specify count or end in with_sequence")
	case stride == 0, args.Has("count") && count == 0:
		return nil, nil
	case stride > 0 && end < start:
		return nil, errors.New("to count backwards make stride negative")
	case stride < 0 && end > start:
		return nil, errors.New("to count forward don't make stride negative")
	}
	numbers, err := value.NewRange(start, end+int64(cmp.Compare(stride, 0)), stride)
	if err != nil {
		return nil, err
	}
	return numbers.Elements(), nil
}
