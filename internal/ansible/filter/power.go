package filter

import (
	"math"
	"math/big"
)

// precision is ample for a result that is then rounded to 53 bits.
const precision = 128

func precise(f float64) *big.Float { return new(big.Float).SetPrec(precision).SetFloat64(f) }

// power is math.Pow rounded correctly, as C's is. Go's own makes the cube root of 27 less than 3.
func power(x, y float64) float64 {
	rough := math.Pow(x, y)
	if !(x > 0 && rough > 0) || math.IsInf(x+y+rough, 0) {
		return rough
	}
	logarithm := preciseLog(x)
	result, _ := exp(logarithm.Mul(logarithm, precise(y))).Float64()
	return result
}

// naturalLog is math.Log rounded correctly.
func naturalLog(x float64) float64 {
	if !(x > 0) || math.IsInf(x, 0) {
		return math.Log(x)
	}
	result, _ := preciseLog(x).Float64()
	return result
}

// preciseLog doubles the digits of math.Log by one step of Newton's method.
func preciseLog(x float64) *big.Float {
	logarithm := exp(precise(-math.Log(x)))
	return logarithm.Mul(logarithm, precise(x)).Sub(logarithm, precise(1)).Add(logarithm, precise(math.Log(x)))
}

// exp sums the series for a small fraction of x, and squares that back.
func exp(x *big.Float) *big.Float {
	const halvings, terms = 20, 12
	small := new(big.Float).SetMantExp(x, -halvings)
	sum := precise(1)
	for n := terms; n > 0; n-- {
		sum.Mul(sum, small).Quo(sum, precise(float64(n))).Add(sum, precise(1))
	}
	for range halvings {
		sum.Mul(sum, sum)
	}
	return sum
}
