package lookup

import (
	"cmp"
	"context"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/py/pyrandom"
	"github.com/reeve/reeve/internal/ansible/value"
)

var randomStringOptions = options{
	{Name: "length", Type: module.Int, Default: int64(8)},
	{Name: "upper", Type: module.Bool, Default: true}, {Name: "min_upper", Type: module.Int},
	{Name: "lower", Type: module.Bool, Default: true}, {Name: "min_lower", Type: module.Int},
	{Name: "numbers", Type: module.Bool, Default: true}, {Name: "min_numeric", Type: module.Int},
	{Name: "special", Type: module.Bool, Default: true}, {Name: "min_special", Type: module.Int},
	{Name: "override_special", Type: module.Str},
	{Name: "override_all", Type: module.Str},
	{Name: "ignore_similar_chars", Type: module.Bool},
	{Name: "similar_chars", Type: module.Str, Default: "il1LoO0"},
	{Name: "base64", Type: module.Bool},
	{Name: "seed", Type: module.Str},
}

func randomString(ctx context.Context, call *module.LookupCall) ([]value.Value, error) {
	args, err := randomStringOptions.decode(ctx, call, nil)
	if err != nil {
		return nil, err
	}
	generator, err := pyrandom.New(args.Value("seed"))
	if err != nil {
		return nil, err
	}
	picked, err := pickByClass(generator, args)
	if !args.Has("seed") {
		pyrandom.Shuffle(generator, picked)
	}
	text := string(picked)
	if args.Bool("base64") {
		text = base64.StdEncoding.EncodeToString([]byte(text))
	}
	module.Secret(ctx, text)
	return []value.Value{value.Secret(text)}, err
}

// pickByClass picks the minimum of each class of characters, and the rest from all that are allowed.
func pickByClass(generator *pyrandom.Random, args module.Args) (picked []rune, err error) {
	all := args.Str("override_all")
	if all != "" {
		return pick(generator, all, args.Int("length"))
	}
	distinct := func(characters string) string {
		return string(slices.DeleteFunc([]rune(characters), func(r rune) bool {
			return args.Bool("ignore_similar_chars") && strings.ContainsRune(args.Str("similar_chars"), r)
		}))
	}
	classes := map[string]string{
		"upper": distinct(uppercase), "lower": distinct(lowercase), "numbers": distinct(digits),
		"special": cmp.Or(args.Str("override_special"), distinct(punctuation)),
	}
	for _, class := range []string{"numbers", "lower", "upper", "special"} {
		more, err := pick(generator, classes[class], args.Int("min_"+strings.Replace(class, "numbers", "numeric", 1)))
		if err != nil {
			return nil, err
		}
		picked = append(picked, more...)
	}
	var allowed string
	for _, class := range []string{"upper", "lower", "numbers", "special"} {
		if args.Bool(class) {
			allowed += classes[class]
		}
	}
	rest, err := pick(generator, allowed, args.Int("length")-int64(len(picked)))
	return append(picked, rest...), err
}
