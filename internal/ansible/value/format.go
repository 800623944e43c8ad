package value

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// formatSpec is Python's format specification, which % also uses.
type formatSpec struct {
	fill      rune
	align     byte
	sign      string
	alternate bool
	width     int
	grouping  string
	// precision is negative when not given.
	precision int
	verb      byte
}

// Format is Python's format(v, spec).
func Format(v Value, spec string) (Value, error) {
	if undefined, ok := v.(*Undefined); ok && !undefined.Lenient {
		return nil, undefined
	}
	if spec == "" {
		return StrValue(v), nil
	}
	if object, ok := v.(Formatter); ok {
		return object.FormatSpec(spec)
	}
	s, err := parseSpec(spec, IsNumber(v))
	if err != nil {
		return nil, err
	}
	_, isText := AsString(v)
	n, isInt := AsBig(v)
	f, isNumber := AsFloat(v)
	switch {
	case isText && (s.verb == 0 || s.verb == 's') && s.sign == "" && s.grouping == "" && s.align != '=':
		return s.text(v), nil
	case isInt && strings.IndexByte("\x00bcdnoxX", s.verb) >= 0:
		if s.precision >= 0 {
			return nil, errors.New("precision not allowed in integer format specifier")
		}
		return s.integer(n)
	case isNumber && strings.IndexByte("\x00eEfFgGn%", s.verb) >= 0:
		return s.float(f)
	}
	return nil, fmt.Errorf("the format %s does not suit an object of type '%s'", Repr(spec), TypeName(v))
}

func parseSpec(spec string, numeric bool) (formatSpec, error) {
	s := formatSpec{precision: -1}
	rest := spec
	accept := func(choices string) string {
		if rest == "" || strings.IndexByte(choices, rest[0]) < 0 {
			return ""
		}
		chosen := rest[:1]
		rest = rest[1:]
		return chosen
	}
	fill, size := utf8.DecodeRuneInString(rest)
	if size < len(rest) && strings.IndexByte("<>=^", rest[size]) >= 0 {
		s.fill, rest = fill, rest[size:]
	}
	align := accept("<>=^")
	s.sign = strings.TrimPrefix(accept("+- "), "-")
	s.alternate = accept("#") != ""
	zero := accept("0") != ""
	s.width, rest = cutNumber(rest)
	s.grouping = accept(",_")
	if accept(".") != "" {
		if rest == "" || !isDecimal(rest[0]) {
			return s, errors.New("format specifier missing precision")
		}
		s.precision, rest = cutNumber(rest)
	}
	if len(rest) > 1 {
		return s, fmt.Errorf("invalid format specifier %s", Repr(spec))
	} else if rest != "" {
		s.verb = rest[0]
	}
	s.setPadding(align, zero, numeric)
	return s, CheckText(max(s.width, s.precision))
}

func (s *formatSpec) setPadding(align string, zero, numeric bool) {
	if s.fill == 0 {
		s.fill = ' '
		if zero {
			s.fill = '0'
		}
	}
	switch {
	case align != "":
		s.align = align[0]
	case !numeric:
		s.align = '<'
	case zero:
		s.align = '='
	default:
		s.align = '>'
	}
}

// cutNumber reads leading digits. A number too large for a width stays too large.
func cutNumber(text string) (n int, rest string) {
	for text != "" && isDecimal(text[0]) {
		n, text = min(n*10+int(text[0]-'0'), MaxText+1), text[1:]
	}
	return n, text
}

func (s formatSpec) text(v Value) Value {
	if s.width == 0 && s.precision < 0 {
		return v
	}
	text := Str(v)
	if s.precision >= 0 && utf8.RuneCountInString(text) > s.precision {
		text = string([]rune(text)[:s.precision])
	}
	return Derive(s.pad("", text), v)
}

func (s formatSpec) pad(prefix, body string) string {
	missing := max(s.width-len(prefix)-utf8.RuneCountInString(body), 0)
	fill := func(n int) string { return strings.Repeat(string(s.fill), n) }
	switch s.align {
	case '<':
		return prefix + body + fill(missing)
	case '^':
		return fill(missing/2) + prefix + body + fill(missing-missing/2)
	case '=':
		return prefix + fill(missing) + body
	}
	return fill(missing) + prefix + body
}

// number lays out a sign and prefix, the whole digits, and what follows them.
func (s formatSpec) number(prefix, digits, tail string, group int) string {
	if s.grouping == "" || digits == "" {
		return s.pad(prefix, digits+tail)
	}
	room := 0
	if s.align == '=' && s.fill == '0' {
		room = s.width - len(prefix) - len(tail)
	}
	var backwards []byte
	for i := 0; i < len(digits) || len(backwards) < room; i++ {
		if i > 0 && i%group == 0 {
			backwards = append(backwards, s.grouping[0])
		}
		digit := byte('0')
		if i < len(digits) {
			digit = digits[len(digits)-1-i]
		}
		backwards = append(backwards, digit)
	}
	slices.Reverse(backwards)
	return s.pad(prefix, string(backwards)+tail)
}

func (s formatSpec) integer(n *big.Int) (Value, error) {
	if s.verb == 'c' {
		if n.Sign() < 0 || n.Cmp(big.NewInt(utf8.MaxRune)) > 0 {
			return nil, errors.New("%c arg not in range(0x110000)")
		}
		return s.pad("", string(rune(n.Int64()))), nil
	}
	prefix, base, group := s.sign, 10, 3
	if n.Sign() < 0 {
		prefix = "-"
	}
	marker := "0" + string(s.verb)
	if prefixBase(marker) != 0 {
		base, group = prefixBase(marker), 4
		if s.alternate {
			prefix += marker
		}
	}
	digits := strings.TrimPrefix(n.Text(base), "-")
	if s.verb == 'X' {
		digits = strings.ToUpper(digits)
	}
	return s.number(prefix, strings.Repeat("0", max(s.precision-len(digits), 0))+digits, "", group), nil
}

func (s formatSpec) float(f float64) (Value, error) {
	prefix, suffix := s.sign, ""
	if math.Signbit(f) && !math.IsNaN(f) {
		prefix = "-"
	}
	if s.verb == '%' {
		f, suffix = f*100, "%"
	}
	text := s.magnitude(math.Abs(f))
	if s.verb >= 'E' && s.verb <= 'G' {
		text = strings.ToUpper(text)
	}
	tail := strings.TrimLeft(text, "0123456789")
	digits := text[:len(text)-len(tail)]
	if s.alternate && digits != "" && !strings.Contains(tail, ".") {
		tail = "." + tail
	}
	return s.number(prefix, digits, tail+suffix, 3), nil
}

func (s formatSpec) magnitude(f float64) string {
	if math.IsInf(f, 0) || math.IsNaN(f) || s.verb == 0 && s.precision < 0 {
		return FormatFloat(f)
	}
	precision := s.precision
	if precision < 0 {
		precision = 6
	}
	switch s.verb {
	case 'e', 'E':
		return strconv.FormatFloat(f, 'e', precision, 64)
	case 'f', 'F', '%':
		return strconv.FormatFloat(f, 'f', precision, 64)
	}
	return s.general(f, max(precision, 1))
}

// general is the 'g' format: so many significant digits, with an exponent only if needed.
func (s formatSpec) general(f float64, digits int) string {
	mantissa, power, _ := strings.Cut(strconv.FormatFloat(f, 'e', digits-1, 64), "e")
	exponent, _ := strconv.Atoi(power)
	power = "e" + power
	fixedBelow := digits
	if s.verb == 0 {
		fixedBelow--
	}
	if exponent >= -4 && exponent < fixedBelow {
		mantissa, power = strconv.FormatFloat(f, 'f', digits-1-exponent, 64), ""
	}
	if !s.alternate && strings.Contains(mantissa, ".") {
		mantissa = strings.TrimSuffix(strings.TrimRight(mantissa, "0"), ".")
	}
	if s.verb == 0 && power == "" && !strings.Contains(mantissa, ".") {
		mantissa += ".0"
	}
	return mantissa + power
}
