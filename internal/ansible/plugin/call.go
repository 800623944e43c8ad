package plugin

import (
	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/redact"
	"github.com/reeve/reeve/internal/ansible/value"
)

// Origins carries the origin of text across one call of a plugin, whose language has only plain strings. A string
// that comes back unchanged is what it was, and a new one counts as computed from all that went in.
// The zero value has seen nothing.
type Origins struct {
	inputs []value.Value
	sent   map[string]value.Value
	// matter says that an input is data or a secret.
	matter bool
	// computed are the new strings, which get their origin at the end.
	computed []*value.Text
	// secret is what [Origins.HasSecret] found, and examined says that nothing was sent since.
	secret, examined bool
}

// Add notes values that the plugin is given, the main one first.
func (o *Origins) Add(values ...value.Value) { o.inputs = append(o.inputs, values...) }

// AddKeywords is [Origins.Add] for arguments by name.
func (o *Origins) AddKeywords(keywords *value.Dict) {
	for _, v := range keywords.All() {
		o.Add(v)
	}
}

// AddCall notes the arguments of a filter or test. For bytes it asks the template what they were made from.
func (o *Origins) AddCall(c *jinja.Call) {
	o.Add(c.Input)
	o.Add(c.Rest...)
	o.AddKeywords(c.Keywords)
	for i, v := range o.inputs {
		if data, ok := v.(value.Bytes); ok {
			o.inputs[i] = c.Derived(string(data) + "\x00")
			o.Send(o.inputs[i])
		}
	}
}

// Send notes a str in an input as it goes to the plugin, and returns its characters.
func (o *Origins) Send(v value.Value) string {
	if o.sent == nil {
		o.sent = map[string]value.Value{}
	}
	s, _ := value.AsString(v)
	text, _ := v.(*value.Text)
	known, seen := o.sent[s]
	if text == nil || text.Safe && len(text.Spans) == 0 {
		if !seen {
			o.sent[s] = s
		}
		return s
	}
	o.matter, o.examined = true, false
	if text.Verbatim || text.Class != 0 {
		text = &value.Text{S: s, Spans: text.Spans, Safe: text.Safe}
	}
	// Of equal strings with different origins, one that comes back could be either.
	if other, ok := known.(*value.Text); ok {
		text = stricter(other, text)
	}
	o.sent[s] = text
	return s
}

// HasSecret reports whether any text that went to the plugin so far is one that the run hides.
func (o *Origins) HasSecret(secrets *redact.Secrets) bool {
	if !o.examined {
		for s, text := range o.sent {
			o.secret = o.secret || secrets.Show(text) != s
		}
		o.examined = true
	}
	return o.secret
}

// Hidden stands for the message of a call that [Origins.HasSecret], and says only what kind it was.
func Hidden(kind string) string {
	return kind + ": " + value.Mask + " (hidden, as the plugin had a secret)"
}

// stricter returns equal texts as one that may do no more than either.
func stricter(a, b *value.Text) *value.Text {
	if len(a.Fields()) == 0 && (len(b.Fields()) > 0 || a.Safe) {
		a, b = b, a
	}
	if b.HasSecret() {
		return value.AsText(value.Secret(a))
	}
	return a
}

// Receive returns a str that came from the plugin. It must not be used before [Origins.Finish].
func (o *Origins) Receive(s string) value.Value {
	if sent, ok := o.sent[s]; ok {
		return sent
	}
	if !o.matter {
		return s
	}
	text := value.Unsafe(s)
	o.computed = append(o.computed, text)
	return text
}

// Finish gives the new strings their origin, in one reading of the inputs.
func (o *Origins) Finish() {
	if len(o.computed) == 0 {
		return
	}
	plain := make(value.Tuple, len(o.computed))
	for i, text := range o.computed {
		plain[i] = text.S
	}
	for i, derived := range value.Derive(plain, o.inputs...).(value.Tuple) {
		*o.computed[i] = *value.AsText(derived)
	}
	o.computed = nil
}

// Found returns the items that a lookup's result stands for. Some lookups return one item in place of a list.
func Found(result value.Value) []value.Value {
	items, ok := value.Items(result)
	if !ok && result != nil {
		return []value.Value{result}
	}
	return items
}
