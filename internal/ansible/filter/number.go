package filter

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/value"
)

var numberFilters = []*jinja.Func{
	{Name: builtin + "log", Params: "base=2.718281828459045", Run: onNumber(logarithm)},
	{Name: builtin + "pow", Params: "y", Run: onNumber(func(c *jinja.Call, x float64) float64 {
		return power(x, c.Float("y"))
	})},
	{Name: builtin + "root", Params: "base=2", Run: onNumber(func(c *jinja.Call, x float64) float64 {
		return power(x, 1/c.Float("base"))
	})},
	{Name: builtin + "human_readable", Params: "isbits=False, unit=None", Run: humanReadable},
	{Name: builtin + "human_to_bytes", Params: "default_unit=None, isbits=False", Run: humanToBytes},
}

func onNumber(f func(c *jinja.Call, x float64) float64) run {
	return func(c *jinja.Call) (value.Value, error) {
		x, ok := value.AsFloat(c.Input)
		if !ok {
			return nil, reworded(defined(c.Input), "this filter can only be used on numbers, not %s", classOf(c.Input))
		}
		result := f(c, x)
		if !math.IsInf(x, 0) && (math.IsNaN(result) || math.IsInf(result, 0)) {
			return nil, errors.New("math domain error")
		}
		return result, nil
	}
}

func logarithm(c *jinja.Call, x float64) float64 {
	base := c.Float("base")
	if base != 10 {
		return naturalLog(x) / naturalLog(base)
	}
	// Go's Log10 misses some whole results that C's gets.
	result := math.Log10(x)
	whole := math.Round(result)
	if math.Abs(whole) < 300 && math.Pow10(int(whole)) == x {
		return whole
	}
	return result
}

// unitLetters begin the units, each 1024 times the last.
const unitLetters = "BKMGTPEZY"

var unitPrefixes = []string{"", "kilo", "mega", "giga", "tera", "peta", "exa", "zetta", "yotta"}

func humanReadable(c *jinja.Call) (value.Value, error) {
	size, ok := value.AsFloat(c.Input)
	if !ok {
		return nil, reworded(defined(c.Input), "human_readable() failed on bad input: %s is no number",
			classOf(c.Input))
	}
	unit, rank := strings.ToUpper(optionalStr(c, "unit")), len(unitLetters)-1
	for rank > 0 && unit != unitLetters[rank:rank+1] && (c.Arg("unit") != nil || size < math.Ldexp(1, 10*rank)) {
		rank--
	}
	suffix := "Bytes"
	if c.Bool("isbits") {
		suffix = "bits"
	}
	if rank > 0 {
		suffix = unitLetters[rank:rank+1] + suffix[:1]
	}
	return fmt.Sprintf("%.2f %s", math.Ldexp(size, -10*rank), suffix), nil
}

var sizePattern = regexp.MustCompile(`^(\d*\.?\d+)(?:\s*([A-Za-z]+))?\s*$`)

func humanToBytes(c *jinja.Call) (value.Value, error) {
	parts := sizePattern.FindStringSubmatch(c.Text())
	if parts == nil {
		return nil, fmt.Errorf("human_to_bytes() can't interpret following string: %.40s", c.Text())
	}
	number, _ := strconv.ParseFloat(parts[1], 64) // The pattern admits only numbers.
	unit := cmp.Or(parts[2], optionalStr(c, "default_unit"), "B")
	letter, word := "B", "byte"
	if c.Bool("isbits") {
		letter, word = "b", "bit"
	}
	rank := strings.Index(unitLetters, strings.ToUpper(unit[:1]))
	if rank < 0 || len(unit) > 1 && (rank == 0 || unit != unitLetters[rank:rank+1]+letter) &&
		strings.ToLower(unit) != unitPrefixes[rank]+word {
		return nil, fmt.Errorf("human_to_bytes() can't interpret following string: %.40s; use a unit such as M or M%s",
			c.Text(), letter)
	}
	return value.Truncate(math.RoundToEven(math.Ldexp(number, 10*rank)))
}
