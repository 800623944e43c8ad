package value

import (
	"errors"
	"fmt"
	"strings"
)

// Percent is Python's `format % args`. Text that %s inserts keeps its spans.
func Percent(format, args Value) (Value, error) {
	p := percent{rest: Str(format), args: []Value{args}}
	if tuple, ok := args.(Tuple); ok {
		p.args = tuple
	}
	p.named, _ = args.(*Dict)
	var out Builder
	source := AsText(format)
	for {
		at := len(source.S) - len(p.rest)
		literal, rest, found := strings.Cut(p.rest, "%")
		out.WritePart(source, at, at+len(literal))
		if !found {
			break
		}
		p.rest = rest
		piece, err := p.directive()
		if err != nil {
			return nil, err
		}
		out.Write(piece)
		if err := CheckText(out.Len()); err != nil {
			return nil, err
		}
	}
	if _, list := args.(*List); len(p.args) > 0 && p.named == nil && !list {
		return nil, errors.New("not all arguments converted during string formatting")
	}
	return out.Value(), nil
}

type percent struct {
	rest  string
	args  []Value
	named *Dict
}

func (p *percent) next() (Value, error) {
	if len(p.args) == 0 {
		return nil, errors.New("not enough arguments for format string")
	}
	arg := p.args[0]
	p.args = p.args[1:]
	return arg, nil
}

func (p *percent) accept(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

// directive reads what follows a percent sign, and returns its text.
func (p *percent) directive() (Value, error) {
	if p.accept("%") {
		return "%", nil
	}
	if p.accept("(") {
		if err := p.selectKey(); err != nil {
			return nil, err
		}
	}
	spec, err := p.spec()
	if err != nil {
		return nil, err
	}
	arg, err := p.next()
	if err != nil {
		return nil, err
	}
	if undefined, ok := arg.(*Undefined); ok && !undefined.Lenient {
		return nil, undefined
	}
	return spec.percent(arg)
}

func (p *percent) selectKey() error {
	key, rest, closed := strings.Cut(p.rest, ")")
	if !closed {
		return errors.New("incomplete format key")
	}
	if p.named == nil {
		return errors.New("format requires a mapping")
	}
	arg, found := p.named.Get(key)
	if !found {
		return fmt.Errorf("the format names the missing key %s", Repr(key))
	}
	p.rest, p.args = rest, []Value{arg}
	return nil
}

func (p *percent) spec() (spec formatSpec, err error) {
	spec = formatSpec{fill: ' ', align: '>', precision: -1}
	rest := strings.TrimLeft(p.rest, "-+ #0")
	flags := p.rest[:len(p.rest)-len(rest)]
	p.rest = rest
	if spec.width, err = p.number(); err != nil {
		return spec, err
	}
	if p.accept(".") {
		if spec.precision, err = p.number(); err != nil {
			return spec, err
		}
	}
	p.rest = strings.TrimLeft(p.rest, "hlL")
	if p.rest == "" {
		return spec, errors.New("incomplete format")
	}
	spec.verb, p.rest = p.rest[0], p.rest[1:]
	spec.alternate = strings.Contains(flags, "#")
	if strings.Contains(flags, "+") {
		spec.sign = "+"
	} else if strings.Contains(flags, " ") {
		spec.sign = " "
	}
	if strings.Contains(flags, "-") || spec.width < 0 {
		spec.align, spec.width = '<', max(spec.width, -spec.width)
	} else if strings.Contains(flags, "0") && !strings.Contains("srac", string(spec.verb)) {
		spec.align, spec.fill = '=', '0'
	}
	return spec, CheckText(max(spec.width, spec.precision))
}

func (p *percent) number() (n int, err error) {
	if !p.accept("*") {
		n, p.rest = cutNumber(p.rest)
		return n, nil
	}
	arg, err := p.next()
	if n, ok := AsInt(arg); ok || err != nil {
		return int(max(n, -MaxText-1)), err
	}
	return 0, errors.New("* wants int")
}

func (s formatSpec) percent(arg Value) (Value, error) {
	switch s.verb {
	case 's':
		return s.text(StrValue(arg)), nil
	case 'r':
		return s.text(ReprValue(arg)), nil
	case 'a':
		return s.text(ASCII(arg)), nil
	case 'c':
		n, _ := Len(arg)
		if n == 1 && TypeName(arg) == "str" {
			return s.text(arg), nil
		}
	case 'd', 'i', 'u':
		s.verb = 'd'
		if f, ok := arg.(float64); ok {
			whole, err := Truncate(f)
			if err != nil {
				return nil, err
			}
			arg = whole
		}
	case 'o', 'x', 'X':
	case 'e', 'E', 'f', 'F', 'g', 'G':
		if f, ok := AsFloat(arg); ok {
			return s.float(f)
		}
	default:
		return nil, fmt.Errorf("unsupported format character %q", s.verb)
	}
	if n, ok := AsBig(arg); ok {
		return s.integer(n)
	}
	return nil, fmt.Errorf("%%%c format: a number is required, not %s", s.verb, TypeName(arg))
}

// ASCII is Python's ascii().
func ASCII(v Value) Value {
	var out strings.Builder
	for _, r := range Repr(v) {
		if r < 0x80 {
			out.WriteRune(r)
		} else {
			writeEscaped(&out, r, 0, false)
		}
	}
	return Derive(out.String(), v)
}
