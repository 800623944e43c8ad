package openshift

import (
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reeve/reeve/internal/crd/admission"
)

var (
	// beforeValue is the part of an error that the offending value follows.
	beforeValue = regexp.MustCompile(`(?:Invalid|Duplicate|Unsupported) value: `)
	// printedValue is a scalar, or the opening of a composite as Go or JSON prints it.
	printedValue = regexp.MustCompile(
		`^(?:"(?:[^"\\]|\\.)*"|null|true|false|-?[0-9][0-9.e+-]*|((?:map\[string\]|\[\])(?:interface \{\}|\w+))?[{\[])`)
	// typeAsValue begins a quotation that starts at what older servers print for a CEL rule's value.
	typeAsValue = regexp.MustCompile(`^"(?:object|array|string|integer|number|boolean|null)": `)
	// nextError is the start of a further error in a list of them.
	nextError = regexp.MustCompile(
		`, \S+: (?:Invalid value|Duplicate value|Unsupported value|Required value|Forbidden|Too long|Too many|Not found)`)
)

// refusal is the server's answer to a write that it rejects.
type refusal struct {
	kind   schema.GroupKind
	name   string
	causes []admission.Cause
}

func (r refusal) lines() string {
	return strings.Join(r.texts(), "\n")
}

func (r refusal) texts() []string {
	texts := make([]string, len(r.causes))
	for i, cause := range r.causes {
		texts[i] = cause.String()
	}
	return texts
}

// messages returns the server's whole message with each error first in turn, and with each last.
func (r refusal) messages() []string {
	texts := r.texts()
	var messages []string
	for i := range texts {
		list := strings.Join(append(texts[i:len(texts):len(texts)], texts[:i]...), ", ")
		if len(texts) > 1 {
			list = "[" + list + "]"
		}
		messages = append(messages, fmt.Sprintf("%s %q is invalid: %s", r.kind, r.name, list))
	}
	return messages
}

// matches reports whether the expected text is part of the server's message,
// setting aside how values are printed and the order of the errors.
func (r refusal) matches(expected string) bool {
	exact := strings.Join(r.messages(), "\n")
	loose := withoutValues(exact)
	for _, quoted := range splitErrors(expected) {
		if strings.Contains(exact, quoted) {
			continue
		}
		if rest := withoutValues(typeAsValue.ReplaceAllString(quoted, "")); rest == "" || !strings.Contains(loose, rest) {
			return false
		}
	}
	return true
}

func splitErrors(text string) (errors []string) {
	start := 0
	for _, boundary := range nextError.FindAllStringIndex(text, -1) {
		errors, start = append(errors, text[start:boundary[0]]), boundary[0]+len(", ")
	}
	return append(errors, text[start:])
}

// withoutValues turns `f: Invalid value: "x": why` into `f: Invalid value: why`.
func withoutValues(text string) string {
	var out strings.Builder
	for {
		at := beforeValue.FindStringIndex(text)
		if at == nil {
			return out.String() + text
		}
		out.WriteString(text[:at[1]-len(": ")])
		text = text[at[1]:]
		if rest, ok := cutValue(text); ok {
			text = rest
		} else {
			out.WriteString(": ")
		}
	}
}

// cutValue removes the value that text starts with. A quotation may end inside one.
func cutValue(text string) (rest string, found bool) {
	head := printedValue.FindString(text)
	if head == "" {
		return "", text == ""
	}
	rest = text[len(head):]
	if strings.ContainsAny(head[len(head)-1:], "{[") {
		rest = afterComposite(rest)
	}
	// A CEL message that starts like a value goes on with other text.
	return rest, rest == "" || strings.ContainsAny(rest[:1], ":,]\n")
}

func afterComposite(text string) string {
	depth, inString := 1, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case inString && c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
			if depth == 0 {
				return text[i+1:]
			}
		}
	}
	return ""
}
