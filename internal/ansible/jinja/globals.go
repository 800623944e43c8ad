package jinja

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/reeve/reeve/internal/ansible/value"
)

func globals() []*Func {
	return []*Func{
		define("range", "*bounds", makeRange).constantTime(),
		passing("dict", "*source, **entries", func(c *Call) (value.Value, error) { return c.dict(), nil }).tolerant(),
		passing("namespace", "*source, **entries", func(c *Call) (value.Value, error) {
			return &namespace{c.dict()}, nil
		}).tolerant(),
		passing("cycler", "*items", func(c *Call) (value.Value, error) {
			if len(c.Rest) == 0 {
				return nil, errors.New("at least one item has to be provided")
			}
			return &cycler{items: c.Rest}, nil
		}),
		passing("joiner", "sep=',\\x20'", func(c *Call) (value.Value, error) {
			return &joiner{separator: c.Arg("sep")}, nil
		}),
		define("lipsum", "n=5, html=True, min=20, max=100", loremIpsum),
	}
}

func makeRange(c *Call) (value.Value, error) {
	if len(c.Rest) < 1 || len(c.Rest) > 3 {
		return nil, fmt.Errorf("expected 1 to 3 arguments, got %d", len(c.Rest))
	}
	bounds := [3]int64{0, 0, 1}
	for i, bound := range c.Rest {
		n, ok := value.AsInt(bound)
		if !ok {
			return nil, fmt.Errorf("'%s' object cannot be interpreted as an integer", value.TypeName(bound))
		}
		bounds[i] = n
	}
	if len(c.Rest) == 1 {
		bounds[0], bounds[1] = 0, bounds[0]
	}
	return value.NewRange(bounds[0], bounds[1], bounds[2])
}

func (c *Call) dict() *value.Dict {
	dict := &value.Dict{}
	for _, entry := range c.entries() {
		dict.Set(entry.Key, entry.Value)
	}
	_, err := c.run.inspect(dict)
	c.fail(err)
	return dict
}

// namespace is the one object whose attributes a template can assign to.
type namespace struct{ attributes *value.Dict }

func (*namespace) TypeName() string { return "Namespace" }

func (n *namespace) Repr() string {
	// A namespace may hold itself, so only plain data is shown.
	if survey, err := value.Inspect(n.attributes); err != nil || survey.Exotic {
		return "<Namespace>"
	}
	return "<Namespace " + value.Repr(n.attributes) + ">"
}

func (n *namespace) Attr(name string) (value.Value, bool) { return n.attributes.Get(name) }

type cycler struct {
	items    []value.Value
	position int
}

func (*cycler) TypeName() string { return "Cycler" }

func (*cycler) Repr() string { return "<Cycler>" }

func (y *cycler) Attr(name string) (value.Value, bool) {
	switch name {
	case "current":
		return y.items[y.position], true
	case "next":
		return Method(y, cyclerNext), true
	case "reset":
		return Method(y, cyclerReset), true
	}
	return nil, false
}

var cyclerNext = passing("next", "", func(c *Call) (value.Value, error) {
	y := c.Input.(*cycler)
	current := y.items[y.position]
	y.position = (y.position + 1) % len(y.items)
	return current, nil
})

var cyclerReset = passing("reset", "", func(c *Call) (value.Value, error) {
	c.Input.(*cycler).position = 0
	return nil, nil
})

// joiner gives nothing when first called, and its separator after that.
type joiner struct {
	separator value.Value
	used      bool
}

func (*joiner) TypeName() string { return "Joiner" }

func (*joiner) Repr() string { return "<Joiner>" }

func (j *joiner) call(*run, site, []value.Value, []value.Entry) value.Value {
	if !j.used {
		j.used = true
		return ""
	}
	return j.separator
}

const filler = "lorem ipsum dolor sit amet consectetur adipiscing elit " +
	"sed do eiusmod tempor incididunt ut labore et dolore magna aliqua"

func loremIpsum(c *Call) (value.Value, error) {
	count, least, most := max(c.Int("n"), 0), c.Int("min"), c.Int("max")
	if least < 0 || least >= most {
		return nil, errors.New("min must be at least 0 and less than max")
	}
	if err := value.CheckItems(value.Times(count, most)); err != nil {
		return nil, err
	}
	vocabulary, paragraphs := strings.Fields(filler), make([]string, count)
	for i := range paragraphs {
		words := make([]string, least+rand.IntN(most-least))
		for j := range words {
			words[j] = vocabulary[rand.IntN(len(vocabulary))]
		}
		paragraphs[i] = capitalize(strings.Join(words, " ")) + "."
		if c.Bool("html") {
			paragraphs[i] = "<p>" + paragraphs[i] + "</p>"
		}
	}
	if c.Bool("html") {
		return strings.Join(paragraphs, "\n"), nil
	}
	return strings.Join(paragraphs, "\n\n"), nil
}
