package value

import (
	"errors"
	"math"
	"math/big"
	"strconv"
	"strings"
)

// IsNumber reports whether v is an int, a float or a bool.
func IsNumber(v Value) bool {
	switch v.(type) {
	case int64, float64, bool, *big.Int:
		return true
	}
	return false
}

// AsInt returns an int that fits 64 bits, or a bool as 0 or 1.
func AsInt(v Value) (int64, bool) {
	switch v := v.(type) {
	case int64:
		return v, true
	case bool:
		if v {
			return 1, true
		}
		return 0, true
	}
	return 0, false
}

// AsBig returns an int of any size, or a bool. The caller must not change it.
func AsBig(v Value) (*big.Int, bool) {
	if n, ok := AsInt(v); ok {
		return big.NewInt(n), true
	}
	n, ok := v.(*big.Int)
	return n, ok
}

// AsFloat returns any number as a float.
func AsFloat(v Value) (float64, bool) {
	switch v := v.(type) {
	case float64:
		return v, true
	case *big.Int:
		f, _ := v.Float64()
		return f, true
	}
	n, ok := AsInt(v)
	return float64(n), ok
}

// FromBig returns n as an int64 if it fits.
func FromBig(n *big.Int) Value {
	if n.IsInt64() {
		return n.Int64()
	}
	return n
}

// Truncate is Python's int() of a float.
func Truncate(f float64) (Value, error) {
	switch {
	case math.IsNaN(f):
		return nil, errors.New("cannot convert float NaN to integer")
	case math.IsInf(f, 0):
		return nil, errors.New("cannot convert float infinity to integer")
	case math.Abs(f) < 1<<62:
		return int64(f), nil
	}
	n, _ := big.NewFloat(f).Int(nil)
	return FromBig(n), nil
}

// maxDigits is Python's own limit on the text of an int.
const maxDigits = 4300

// ParseInt is Python's int(text, base). Base 0 reads a prefix such as 0x.
func ParseInt(text string, base int) (Value, bool) {
	sign, digits := cutSign(strings.TrimSpace(text))
	prefixed := prefixBase(digits)
	if prefixed != 0 && (base == 0 || base == prefixed) {
		base, digits = prefixed, strings.TrimPrefix(digits[2:], "_")
	} else if base == 0 {
		base = 10
		if strings.HasPrefix(digits, "0") && strings.Trim(digits, "0_") != "" {
			return nil, false
		}
	}
	digits, ok := dropUnderscores(digits, func(c byte) bool { return c != '_' })
	if !ok || digits == "" || len(digits) > maxDigits || digits[0] == '+' || digits[0] == '-' || base < 2 || base > 36 {
		return nil, false
	}
	n, err := strconv.ParseInt(sign+digits, base, 64)
	if !errors.Is(err, strconv.ErrRange) {
		return n, err == nil
	}
	return new(big.Int).SetString(sign+digits, base)
}

func cutSign(text string) (sign, rest string) {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		return text[:1], text[1:]
	}
	return "", text
}

func prefixBase(digits string) int {
	if len(digits) < 2 || digits[0] != '0' {
		return 0
	}
	switch digits[1] {
	case 'b', 'B':
		return 2
	case 'o', 'O':
		return 8
	case 'x', 'X':
		return 16
	}
	return 0
}

// dropUnderscores removes the underscores, each of which must stand between digits.
func dropUnderscores(text string, isDigit func(byte) bool) (string, bool) {
	for i := range len(text) {
		if text[i] == '_' && (i == 0 || i == len(text)-1 || !isDigit(text[i-1]) || !isDigit(text[i+1])) {
			return "", false
		}
	}
	return strings.ReplaceAll(text, "_", ""), true
}

func isDecimal(c byte) bool { return c >= '0' && c <= '9' }

// ParseFloat is Python's float(text).
func ParseFloat(text string) (float64, bool) {
	text, ok := dropUnderscores(strings.TrimSpace(text), isDecimal)
	if !ok || strings.ContainsAny(text, "xX") {
		return 0, false
	}
	_, rest := cutSign(text)
	if strings.EqualFold(rest, "nan") {
		return math.NaN(), true
	}
	f, err := strconv.ParseFloat(text, 64)
	return f, err == nil || errors.Is(err, strconv.ErrRange)
}
