package value

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"
)

// Operator is one of Python's arithmetic operators.
type Operator string

// The operators that a template can write.
const (
	Add      Operator = "+"
	Subtract Operator = "-"
	Multiply Operator = "*"
	Divide   Operator = "/"
	FloorDiv Operator = "//"
	Modulo   Operator = "%"
	Power    Operator = "**"
)

var (
	errDivision   = Crash(errors.New("division by zero"))
	errOutOfRange = Crash(errors.New("numerical result out of range"))
	errIntSize    = &LimitError{"the size of the integer in bits", MaxIntBits}
)

// Operate computes `a op b` as Python does.
func Operate(op Operator, a, b Value) (Value, error) {
	if x, ok := AsInt(a); ok {
		if y, ok := AsInt(b); ok {
			if result, ok := operateSmall(op, x, y); ok {
				return result, nil
			}
		}
	}
	if IsNumber(a) && IsNumber(b) {
		return operateNumbers(op, a, b)
	}
	if _, ok := AsString(a); ok && op == Modulo {
		if ClassOf(a) == Markup && TypeName(b) != "dict" && firstUndefined(a, b) == nil {
			return operateMarkup(op, a, b)
		}
		return Percent(a, b)
	}
	if err := firstUndefined(a, b); err != nil {
		return nil, err
	}
	if result, ok, err := operateOthers(op, a, b); ok || err != nil {
		return result, err
	}
	return nil, fmt.Errorf("unsupported operand type(s) for %s: '%s' and '%s'", op, TypeName(a), TypeName(b))
}

// operateSmall handles the ints that cannot overflow.
func operateSmall(op Operator, x, y int64) (int64, bool) {
	if x != int64(int32(x)) || y != int64(int32(y)) {
		return 0, false
	}
	switch {
	case op == Add:
		return x + y, true
	case op == Subtract:
		return x - y, true
	case op == Multiply:
		return x * y, true
	case op == FloorDiv && x >= 0 && y > 0:
		return x / y, true
	case op == Modulo && x >= 0 && y > 0:
		return x % y, true
	}
	return 0, false
}

func operateNumbers(op Operator, a, b Value) (Value, error) {
	if !Truthy(b) && (op == Divide || op == FloorDiv || op == Modulo) {
		return nil, errDivision
	}
	if x, ok := AsBig(a); ok {
		if y, ok := AsBig(b); ok && (op != Power || y.Sign() >= 0) {
			return operateInts(op, x, y)
		}
	}
	x, _ := AsFloat(a)
	y, _ := AsFloat(b)
	return operateFloats(op, x, y)
}

func operateInts(op Operator, x, y *big.Int) (Value, error) {
	z := new(big.Int)
	switch op {
	case Add:
		z.Add(x, y)
	case Subtract:
		z.Sub(x, y)
	case Multiply:
		z.Mul(x, y)
	case Divide:
		quotient, _ := new(big.Rat).SetFrac(x, y).Float64()
		if math.IsInf(quotient, 0) {
			return nil, errOutOfRange
		}
		return quotient, nil
	case FloorDiv, Modulo:
		_, rest := z.QuoRem(x, y, new(big.Int))
		if rest.Sign() != 0 && rest.Sign() != y.Sign() {
			z.Sub(z, big.NewInt(1))
			rest.Add(rest, y)
		}
		if op == Modulo {
			z = rest
		}
	case Power:
		if x.BitLen() > 1 && (y.BitLen() > 30 || Times(x.BitLen()-1, int(y.Int64())) > MaxIntBits) {
			return nil, errIntSize
		}
		z.Exp(x, y, nil)
	}
	if z.BitLen() > MaxIntBits {
		return nil, errIntSize
	}
	return FromBig(z), nil
}

func operateFloats(op Operator, x, y float64) (Value, error) {
	switch op {
	case Add:
		return x + y, nil
	case Subtract:
		return x - y, nil
	case Multiply:
		return x * y, nil
	case Divide:
		return x / y, nil
	case Power:
		return floatPower(x, y)
	}
	rest := math.Mod(x, y)
	quotient := math.Round((x - rest) / y)
	if rest == 0 {
		rest = math.Copysign(0, y)
	} else if (rest < 0) != (y < 0) {
		rest += y
		quotient--
	}
	if op == Modulo {
		return rest, nil
	}
	return quotient, nil
}

func floatPower(x, y float64) (Value, error) {
	result := math.Pow(x, y)
	finite := !math.IsInf(x, 0) && !math.IsInf(y, 0) && !math.IsNaN(x) && !math.IsNaN(y)
	switch {
	case x == 0 && y < 0:
		return nil, Crash(errors.New("0.0 cannot be raised to a negative power"))
	case !finite || x == 0:
		return result, nil
	case math.IsNaN(result):
		return nil, errors.New("complex numbers are not supported")
	case math.IsInf(result, 0):
		return nil, errOutOfRange
	case y == math.Trunc(y) && math.Abs(y) <= 1024:
		return wholePower(x, int(y)), nil
	}
	return result, nil
}

// wholePower rounds once, as C's pow does; math.Pow rounds at each step and can differ in the last digit.
func wholePower(x float64, n int) float64 {
	result := big.NewFloat(1).SetPrec(256)
	base := big.NewFloat(x).SetPrec(256)
	if n < 0 {
		base.Quo(result, base)
		n = -n
	}
	for ; n > 0; n >>= 1 {
		if n&1 == 1 {
			result.Mul(result, base)
		}
		base.Mul(base, base)
	}
	f, _ := result.Float64()
	return f
}

func operateOthers(op Operator, a, b Value) (result Value, ok bool, err error) {
	if object, is := a.(Operand); is {
		if result, ok, err = object.Operate(op, b, false); ok || err != nil {
			return result, ok, err
		}
	}
	if object, is := b.(Operand); is {
		return object.Operate(op, a, true)
	}
	switch op {
	case Add:
		if (ClassOf(a) == Markup || ClassOf(b) == Markup) && TypeName(a) == TypeName(b) {
			result, err = operateMarkup(op, a, b)
			return result, true, err
		}
		return concatenate(a, b)
	case Subtract:
		return subtractSets(a, b)
	case Multiply:
		if count, is := AsInt(b); is {
			return repeat(a, int(max(count, 0)))
		}
		if count, is := AsInt(a); is {
			return repeat(b, int(max(count, 0)))
		}
	}
	return nil, false, nil
}

func concatenate(a, b Value) (result Value, ok bool, err error) {
	switch x := a.(type) {
	case string, *Text:
		if _, ok := AsString(b); ok {
			result, err = Concat(a, b)
			return result, true, err
		}
	case Bytes:
		if y, ok := b.(Bytes); ok {
			return x + y, true, CheckText(len(x) + len(y))
		}
	case *List:
		if y, ok := b.(*List); ok {
			items, err := concatItems(x.Items, y.Items)
			return &List{Items: items}, true, err
		}
	case Tuple:
		if y, ok := b.(Tuple); ok {
			items, err := concatItems(x, y)
			return Tuple(items), true, err
		}
	}
	return nil, false, nil
}

func concatItems(x, y []Value) ([]Value, error) {
	items := slices.Concat(x, y)
	// Walking the sum each time that an item is added would be slow; doubling is what can run away.
	if 8*min(len(x), len(y)) > len(items) {
		if _, err := Inspect(Tuple(items)); err != nil {
			return nil, err
		}
	}
	return items, CheckItems(len(items))
}

// Concat joins the str() of each part, and keeps their spans.
func Concat(parts ...Value) (Value, error) {
	size := 0
	for _, part := range parts {
		s, _ := AsString(part)
		size += len(s)
	}
	if err := CheckText(size); err != nil {
		return nil, err
	}
	var b Builder
	b.Grow(size)
	for _, part := range parts {
		b.Write(part)
	}
	return b.Value(), CheckText(b.Len())
}

func subtractSets(a, b Value) (result Value, ok bool, err error) {
	_, leftView := a.(*View)
	_, rightView := b.(*View)
	_, leftSet := a.(*Set)
	_, rightSet := b.(*Set)
	if !leftView && !rightView && (!leftSet || !rightSet) {
		return nil, false, nil
	}
	left, err := SetOf(a)
	if err != nil {
		return nil, false, err
	}
	right, err := SetOf(b)
	if err != nil {
		return nil, false, err
	}
	return left.Difference(right), true, nil
}

// SetOf is Python's set().
func SetOf(v Value) (*Set, error) {
	items, err := ToList(v)
	if err != nil {
		return nil, err
	}
	return NewSet(items)
}

func repeat(v Value, count int) (result Value, ok bool, err error) {
	switch v := v.(type) {
	case string, *Text, Bytes:
		result, err = repeatText(v, count)
		return result, true, err
	case *List:
		items, err := repeatItems(v.Items, count)
		return &List{Items: items}, true, err
	case Tuple:
		items, err := repeatItems(v, count)
		return Tuple(items), true, err
	}
	return nil, false, nil
}

func repeatText(v Value, count int) (Value, error) {
	data, isBytes := v.(Bytes)
	s := string(data)
	if !isBytes {
		s = Str(v)
	}
	if err := CheckText(Times(len(s), count)); err != nil {
		return nil, err
	}
	s = strings.Repeat(s, count)
	if isBytes {
		return Bytes(s), nil
	}
	return Derive(s, v), nil
}

func repeatItems(items []Value, count int) ([]Value, error) {
	if err := CheckItems(Times(len(items), count)); err != nil || len(items) == 0 {
		return nil, err
	}
	repeated := slices.Repeat(items, count)
	_, err := Inspect(Tuple(repeated))
	return repeated, err
}

// Negate is Python's unary minus.
func Negate(v Value) (Value, error) {
	if _, object := v.(Operand); object || IsNumber(v) {
		return Operate(Multiply, v, int64(-1))
	}
	if err := firstUndefined(v); err != nil {
		return nil, err
	}
	return nil, fmt.Errorf("bad operand type for unary -: '%s'", TypeName(v))
}
