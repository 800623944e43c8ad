package value

// Attributed is an [Object] with attributes. A method is an attribute whose
// value can be called: see jinja.Method.
type Attributed interface {
	Attr(name string) (v Value, found bool)
}

// Collection is an [Object] that can be iterated, such as a set or a range.
type Collection interface {
	Len() int
	// Elements returns the items in order. The caller must not change them.
	Elements() []Value
}

// Mapping is an [Object] that acts as a dict whose values are worked out on
// demand, such as hostvars. Filters, tests and results get it as a *Dict.
type Mapping interface {
	Item(key Value) (v Value, found bool, err error)
	Dict() (*Dict, error)
}

// Ordered is an [Object] that can be compared with others. Its Repr must be
// the same for equal values, since that is its key in a dict or set.
type Ordered interface {
	// Compare returns -1, 0 or 1, and false if other is of an unrelated type.
	Compare(other Value) (order int, ok bool)
}

// Operand is an [Object] that takes part in arithmetic.
type Operand interface {
	// Operate computes `object op other`, or `other op object` when reflected.
	// It returns false if the operation is not defined for these types.
	Operate(op Operator, other Value, reflected bool) (result Value, ok bool, err error)
}

// Truther is an [Object] that can be false.
type Truther interface{ Truth() bool }

// Formatter is an [Object] with its own meaning for the spec in "{:spec}".format().
type Formatter interface {
	FormatSpec(spec string) (string, error)
}
