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
	{Name: builtin + "pow", Params: "y", Run: onNumber(func(c *jinja.Call, x float64) float64 { return power(x, c.Float("y")) })},
	{Name: builtin + "root", Params: "base=2", Run: onNumber(func(c *jinja.Call, x float64) float64 { return power(x, 1/c.Float("base")) })},
	{Name: builtin + "human_readable", Params: "isbits=False, unit=None", Run: humanReadable},
	{Name: builtin + "human_to_bytes", Params: "default_unit=None, isbits=False", Run: humanToBytes},
}

func onNumber(f func(c *jinja.Call, x float64) float64) run {
	return func(c *jinja.Call) (value.Value, error) {
		x, ok := value.AsFloat(c.Input)
		if !ok {
			return nil, wrongType(c.Input, "a number")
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
	if whole := math.Round(result); math.Abs(whole) < 300 && math.Pow10(int(whole)) == x {
		return whole
	}
	return result
}

// unitLetters begin the units, each 1024 times the last.
const unitLetters = "BKMGTPEZY"

func humanReadable(c *jinja.Call) (value.Value, error) {
	size, ok := value.AsFloat(c.Input)
	if !ok {
		return nil, wrongType(c.Input, "a number")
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

var sizePattern = regexp.MustCompile(`^\s*(\d*\.?\d*)\s*([A-Za-z]+)?`)

func humanToBytes(c *jinja.Call) (value.Value, error) {
	parts := sizePattern.FindStringSubmatch(c.Text())
	number, err := strconv.ParseFloat(parts[1], 64)
	if err != nil {
		return nil, fmt.Errorf("cannot read %.40q as a size", c.Text())
	}
	unit := cmp.Or(parts[2], optionalStr(c, "default_unit"), "B")
	letter, word := byte('B'), "byte"
	if c.Bool("isbits") {
		letter, word = 'b', "bit"
	}
	rank := strings.Index(unitLetters, strings.ToUpper(unit[:1]))
	if rank < 0 || len(unit) > 1 && unit[1] != letter && !strings.Contains(strings.ToLower(unit), word) {
		return nil, fmt.Errorf("cannot read %.40q as a size: expected a unit such as M or M%c", c.Text(), letter)
	}
	return value.Truncate(math.RoundToEven(math.Ldexp(number, 10*rank)))
}
