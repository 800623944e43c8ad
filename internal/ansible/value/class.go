package value

import "html"

// Class is a subclass of str.
type Class uint8

const (
	// Markup is text that has been escaped for HTML. It escapes what is added to it.
	Markup Class = iota + 1
	// Unconverted is a lookup's [Text.Verbatim] result.
	Unconverted
	// Written is text just as a YAML file has it: Ansible's AnsibleUnicode.
	Written
	// Decrypted is the plain text of what is [Encrypted].
	Decrypted
)

// Lasts reports whether instances stay so through slices and some of their methods.
func (c Class) Lasts() bool { return c == Markup || c == Unconverted }

// ClassOf returns the class of a str, or 0.
func ClassOf(v Value) Class {
	if text, ok := v.(*Text); ok {
		return text.Class
	}
	return 0
}

// WithClass returns a str as an instance of class, and any other value as it is.
func WithClass(v Value, class Class) Value {
	switch v := v.(type) {
	case string:
		return &Text{S: v, Safe: class != Unconverted, Verbatim: class == Unconverted, Class: class}
	case *Text:
		return &Text{S: v.S, Spans: v.Spans, Safe: v.Safe &&
			class != Unconverted, Verbatim: class == Unconverted, Class: class}
	}
	return v
}

// Escape returns the str() of v as [Markup], escaped unless it is so already.
func Escape(v Value) Value {
	if ClassOf(v) == Markup {
		return v
	}
	return WithClass(AsText(v).Map(html.EscapeString), Markup)
}

// operateMarkup is + or % of two operands of which one is Markup, which escapes the other.
func operateMarkup(op Operator, a, b Value) (result Value, err error) {
	if op == Add {
		result, err = Concat(Escape(a), Escape(b))
		return WithClass(result, Markup), err
	}
	args, ok := b.(Tuple)
	if !ok {
		args = Tuple{b}
	}
	escaped := make(Tuple, len(args))
	for i, arg := range args {
		escaped[i] = arg
		if !IsNumber(arg) {
			escaped[i] = Escape(arg)
		}
	}
	result, err = Percent(a, escaped)
	return WithClass(result, Markup), err
}
