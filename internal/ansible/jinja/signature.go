package jinja

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/reeve/reeve/internal/ansible/value"
)

// signature is a parsed [Func.Params].
type signature struct {
	names    []string
	defaults []value.Value
	// required has a bit for each parameter without a default.
	required uint64
	// positional is how many parameters come before the star.
	positional     int
	rest, keywords bool
}

type lazySignature struct {
	once   sync.Once
	parsed signature
}

func (f *Func) parameters() *signature {
	f.signature.once.Do(func() { f.signature.parsed = parseSignature(f.Params) })
	return &f.signature.parsed
}

// shortName is the name without its collection.
func (f *Func) shortName() string { return f.Name[strings.LastIndexByte(f.Name, '.')+1:] }

func parseSignature(params string) (s signature) {
	if params == "" {
		return s
	}
	starred := false
	for param := range strings.SplitSeq(params, ", ") {
		switch {
		case strings.HasPrefix(param, "**"):
			s.keywords = true
		case strings.HasPrefix(param, "*"):
			starred, s.rest = true, param != "*"
		default:
			s.add(param)
			if !starred {
				s.positional++
			}
		}
	}
	return s
}

func (s *signature) add(param string) {
	name, literal, optional := strings.Cut(param, "=")
	fallback, ok := value.Literal(literal, false)
	if !optional {
		s.required |= 1 << len(s.names)
	} else if !ok {
		panic("jinja: the default is not a literal: " + param)
	}
	s.names, s.defaults = append(s.names, name), append(s.defaults, fallback)
}

func (s *signature) index(name string) int {
	i := slices.Index(s.names, name)
	if i < 0 {
		panic("jinja: no parameter is called " + name)
	}
	return i
}

// bind matches arguments to parameters by Python's rules.
func (c *Call) bind(args []value.Value, keywords []value.Entry) error {
	s := c.signature
	if len(args) > s.positional {
		if !s.rest {
			return fmt.Errorf("takes at most %d arguments, but got %d", s.positional, len(args))
		}
		args, c.Rest = args[:s.positional], slices.Clone(args[s.positional:])
	}
	if len(keywords) > 0 && c.fn.unnamed {
		return errors.New("takes no keyword arguments")
	}
	c.args = append(c.args[:0], s.defaults...)
	c.given = 1<<copy(c.args, args) - 1
	for _, keyword := range keywords {
		if err := c.bindKeyword(keyword.Key, keyword.Value); err != nil {
			return err
		}
	}
	missing := s.required &^ c.given
	if missing != 0 {
		for i, name := range s.names {
			if missing&(1<<i) != 0 {
				return fmt.Errorf("the argument '%s' is missing", name)
			}
		}
	}
	return nil
}

func (c *Call) bindKeyword(key, v value.Value) error {
	name := value.Str(key)
	i := slices.Index(c.signature.names, name)
	switch {
	case i >= 0 && c.given&(1<<i) != 0:
		return fmt.Errorf("got multiple values for argument '%s'", name)
	case i >= 0:
		c.args[i] = v
		c.given |= 1 << i
	case !c.signature.keywords:
		return fmt.Errorf("got an unexpected keyword argument '%s'", name)
	default:
		if c.Keywords == nil {
			c.Keywords = &value.Dict{}
		}
		c.Keywords.Set(key, v)
	}
	return nil
}

// fail keeps the first error that is not nil.
func (c *Call) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

func (c *Call) require(ok bool, name, want string) {
	if !ok {
		c.fail(strictlyUndefined(c.Arg(name)))
		c.fail(fmt.Errorf("'%s' must be %s, not %s", name, want, value.TypeName(c.Arg(name))))
	}
}

func (c *Call) iterate(v value.Value) []value.Value {
	items, err := value.ToList(v)
	c.fail(err)
	return items
}

// strictlyUndefined returns v as an error if using it is one.
func strictlyUndefined(v value.Value) error {
	if undefined, ok := v.(*value.Undefined); ok && !undefined.Lenient {
		return undefined
	}
	return nil
}
