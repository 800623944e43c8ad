package filter

import (
	"math"
	"time"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/py/pytime"
	"github.com/reeve/reeve/internal/ansible/value"
)

var timeFilters = []*jinja.Func{
	{Name: builtin + "to_datetime", Params: "format='%Y-%m-%d %H:%M:%S'", Run: toDateTime},
	{Name: builtin + "strftime", Params: "second=None, utc=False", Run: strftime},
}

func toDateTime(c *jinja.Call) (value.Value, error) {
	text, err := asStr(c.Input)
	if err != nil {
		return nil, err
	}
	return pytime.Parse(text, c.Str("format"))
}

func strftime(c *jinja.Call) (value.Value, error) {
	format, err := asStr(c.Input)
	if err != nil {
		return nil, err
	}
	t := time.Now()
	second := c.Arg("second")
	if second != nil {
		seconds, ok := value.ParseFloat(value.Str(second))
		if !ok {
			return nil, module.Failf("Invalid value for epoch value (%s)", value.Str(second))
		}
		t = time.Unix(int64(math.Floor(seconds)), 0)
	}
	if c.Bool("utc") {
		t = t.In(time.FixedZone("GMT", 0))
	}
	return pytime.Strftime(t, format), nil
}
