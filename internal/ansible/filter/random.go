package filter

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/py/pyrandom"
	"github.com/reeve/reeve/internal/ansible/value"
)

var randomFilters = []*jinja.Func{
	{Name: builtin + "random", Params: "start=None, step=None, seed=None", KeepsText: true, Run: withRandom(random)},
	{Name: builtin + "shuffle", Params: "seed=None", KeepsText: true, Run: withRandom(shuffle)},
	{Name: general + "random_mac", Params: "seed=None", Run: withRandom(randomMAC)},
}

func withRandom(f func(*jinja.Call, *pyrandom.Random) (value.Value, error)) run {
	return func(c *jinja.Call) (value.Value, error) {
		generator, err := pyrandom.New(c.Arg("seed"))
		if err != nil {
			return nil, err
		}
		return f(c, generator)
	}
}

func random(c *jinja.Call, generator *pyrandom.Random) (value.Value, error) {
	if end, ok := value.AsBig(c.Input); ok {
		start, step := big.NewInt(int64(optionalInt(c,
			"start", 0))), big.NewInt(int64(cmp.Or(optionalInt(c, "step", 1), 1)))
		count := new(big.Int).Sub(end, start)
		count.Add(count, step).Sub(count, big.NewInt(int64(step.Sign()))).Quo(count, step)
		if count.Sign() <= 0 {
			return nil, errors.New("empty range")
		}
		pick := generator.BelowBig(count)
		return value.FromBig(pick.Mul(pick, step).Add(pick, start)), nil
	}
	if c.Bool("start") || c.Bool("step") {
		return nil, errors.New("start and step can only be used with integer values")
	}
	if !value.Iterable(c.Input) {
		return nil, reworded(defined(c.Input), "random can only be used on sequences and integers")
	}
	items := c.Items()
	if len(items) == 0 {
		return nil, errors.New("cannot choose from an empty sequence")
	}
	return items[generator.Below(len(items))], nil
}

func shuffle(c *jinja.Call, generator *pyrandom.Random) (value.Value, error) {
	if !value.Iterable(c.Input) {
		return c.Input, nil
	}
	if !c.Bool("seed") {
		generator = &pyrandom.Random{} // Ansible takes 0 and '' for no seed here.
	}
	items := slices.Clone(c.Items())
	pyrandom.Shuffle(generator, items)
	return value.NewList(items...), nil
}

var macPrefix = regexp.MustCompile(`^[0-9a-f]{2}(:[0-9a-f]{2}){0,4}$`)

func randomMAC(c *jinja.Call, generator *pyrandom.Random) (value.Value, error) {
	address := strings.ToLower(c.Text())
	if !macPrefix.MatchString(address) {
		return nil, fmt.Errorf("invalid MAC prefix %.40q: expected up to five pairs of hex digits, such as 52:54:00",
			address)
	}
	const tenDigits = 1 << 36
	digits := strconv.FormatInt(tenDigits+generator.BelowBig(big.NewInt(15*tenDigits)).Int64(), 16)
	for ; len(address) < len("00:00:00:00:00:00"); digits = digits[2:] {
		address += ":" + digits[:2]
	}
	return address, nil
}
