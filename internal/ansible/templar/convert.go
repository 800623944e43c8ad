package templar

import (
	"cmp"
	"context"
	"strings"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/budget"
)

// conversion is how a template's output becomes a value.
type conversion int

const (
	toText conversion = iota
	// toData is the classic rule: text that looks like a list, dict or boolean becomes one.
	toData
	// toNative is jinja2_native: one expression keeps its type, and text becomes any literal.
	toNative
)

func (c conversion) converter() func(jinja.Output) value.Value {
	switch c {
	case toData:
		return convertData
	case toNative:
		return convertNative
	}
	return convertText
}

// chargeConversion charges the run for the list or dict that long output may be read as.
func chargeConversion(ctx context.Context, output jinja.Output) error {
	const long = 16 << 10
	text, _ := value.AsString(output.Value)
	if len(text) < long || !strings.ContainsRune("[{(", rune(text[0])) {
		return nil
	}
	return budget.Take(ctx, budget.ParseCost(text))
}

func convertText(output jinja.Output) value.Value {
	if text, ok := output.Value.(*value.Text); ok && text.Verbatim {
		return text.Cut(0, len(text.S))
	}
	return output.Text()
}

func convertData(output jinja.Output) value.Value {
	switch v := output.Value.(type) {
	case bool:
		return v
	case *value.Text:
		if v.Verbatim {
			return v
		}
	case *value.List, *value.Dict:
		if !output.Exotic {
			// Printing it and reading it back would give the same.
			return v
		}
	}
	text := output.Text()
	s := value.Str(text)
	if s != "" && (s[0] == '[' || s[0] == '{') || s == "True" || s == "False" {
		if data, ok := value.Literal(text, true); ok {
			return data
		}
	}
	return plain(text)
}

func convertNative(output jinja.Output) value.Value {
	if output.Pieces == 0 {
		return nil
	}
	s, isText := value.AsString(output.Value)
	text, _ := output.Value.(*value.Text)
	if !isText || text != nil && text.Verbatim {
		return output.Value
	}
	data, ok := value.Literal(output.Value, false)
	if !ok {
		return plain(output.Value)
	}
	if _, quoted := value.AsString(data); quoted {
		requoted, _ := value.Concat(s[:1], data, s[:1])
		return requoted
	}
	return data
}

// plain returns text that is not unsafe without its other marks, but for its origin.
func plain(v value.Value) value.Value {
	if text, ok := v.(*value.Text); ok && text.Safe {
		return text.Cut(0, len(text.S)).Plain()
	}
	return v
}

// restoreNewlines gives a text result as many final newlines as its template has.
func restoreNewlines(result value.Value, s *script) value.Value {
	if s.newlines == 0 {
		return result
	}
	text, ok := value.AsString(result)
	missing := s.newlines - trailingNewlines(text)
	if !ok || missing <= 0 {
		return result
	}
	newlines := strings.Repeat(cmp.Or(s.syntax.NewlineSequence, "\n"), missing)
	if marked, ok := result.(*value.Text); ok {
		return (&value.Text{S: text + newlines, Spans: marked.Spans, Safe: marked.Safe}).Plain()
	}
	return text + newlines
}
