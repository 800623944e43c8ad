package value_test

import (
	"flag"
	"testing"

	"pgregory.net/rapid"

	"github.com/reeve/reeve/internal/ansible/value"
)

func checkSeeded(t *testing.T, property func(*rapid.T)) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		if err := flag.Set("rapid.seed", "1"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, property)
}

func literals(depth int) *rapid.Generator[value.Value] {
	scalars := rapid.OneOf(
		rapid.Just[value.Value](nil), rapid.Bool().AsAny(), rapid.Int64().AsAny(),
		rapid.Float64Range(-1e300, 1e300).AsAny(), rapid.String().AsAny(),
	)
	if depth == 0 {
		return scalars
	}
	items := rapid.SliceOfN(literals(depth-1), 0, 4)
	return rapid.OneOf(
		scalars,
		rapid.Map(items, func(items []value.Value) value.Value { return value.NewList(items...) }),
		rapid.Map(items, func(items []value.Value) value.Value { return value.Tuple(items) }),
		rapid.Custom(func(t *rapid.T) value.Value {
			return value.DictOf(scalars.Draw(t, "key"), value.NewList(items.Draw(t, "items")...))
		}),
	)
}

// Templating relies on this when it hands on a list or dict without printing it.
func TestLiteralReadsWhatReprWrites(t *testing.T) {
	checkSeeded(t, func(t *rapid.T) {
		v := literals(2).Draw(t, "value")
		if back, ok := value.Literal(value.Repr(v), false); !ok || !value.Equal(v, back) || value.Repr(back) != value.Repr(v) {
			t.Fatalf("%s came back as %s", value.Repr(v), value.Repr(back))
		}
	})
}

func TestFloorDivisionAndModuloAgree(t *testing.T) {
	checkSeeded(t, func(t *rapid.T) {
		a, b := rapid.Int64().Draw(t, "a"), rapid.Int64().Filter(func(n int64) bool { return n != 0 }).Draw(t, "b")
		operate := func(op value.Operator, x, y value.Value) value.Value {
			result, err := value.Operate(op, x, y)
			if err != nil {
				t.Fatal(err)
			}
			return result
		}
		rest := operate(value.Modulo, a, b).(int64)
		if whole := operate(value.Add, operate(value.Multiply, operate(value.FloorDiv, a, b), b), rest); whole != a || rest != 0 && (rest < 0) != (b < 0) {
			t.Fatalf("got %v with remainder %d", whole, rest)
		}
	})
}

func FuzzLiteral(f *testing.F) {
	f.Add(`[1, -2.5e3, 'a\n' "b", (None,), {true: {0x1f}}, r'''\d''', b'\xff'] # c`)
	f.Fuzz(func(t *testing.T, text string) {
		if v, ok := value.Literal(value.FromField(text, "spec.x"), true); ok && value.Repr(v) == "" {
			t.Errorf("%q has no repr", text)
		}
	})
}
