package redact

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/value"
)

// Echo finds what one call was given in what came back from it, which gives
// that its origin again. As it looks for this call's own secrets alone, it can
// look for short ones too.
type Echo struct {
	secrets *Secrets
	inputs  []value.Value
	search  search
	// public are the short secrets that the call was also given as ordinary words. It is made at first need.
	public map[string]bool
	// fields are the resource's texts that could be syntax, with the field of each.
	fields map[string]string
	// lines has their lines too.
	lines map[string]string
}

// Echo notes the secrets among a call's inputs, and returns what finds them again.
func (s *Secrets) Echo(inputs ...value.Value) *Echo {
	e := &Echo{secrets: s, inputs: inputs}
	for _, input := range inputs {
		value.EachStr(input, e.note)
	}
	return e
}

func (e *Echo) note(str value.Value) bool {
	text, ok := str.(*value.Text)
	if !ok {
		return true
	}
	e.secrets.noteSent(text)
	for _, span := range text.Spans {
		part := text.S[span.Start:span.End]
		if span.Form == value.Encoded && len(part) > 1 && (part[0] == '\'' || part[0] == '"') {
			part = strings.ReplaceAll(part[1:len(part)-1], `'"'"'`, "'")
		}
		switch {
		case e.secrets.isSecret(span):
			e.search.add(part)
			e.secrets.Add(part)
		case span.Field != "" && span.Form < value.YAML && span.Form != value.Mixed && !value.IsWords(part):
			e.noteField(part, span.Field)
		}
	}
	return true
}

func (e *Echo) noteField(text, field string) {
	if e.fields == nil {
		e.fields, e.lines = map[string]string{}, map[string]string{}
	}
	e.fields[text], e.lines[text] = field, field
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\r\n")
		if !value.IsWords(line) {
			e.lines[line] = field
		}
	}
	// Most output has lost its final line breaks.
	e.fields[strings.TrimRight(text, "\r\n")] = field
}

// find returns where the call's secrets are in text.
func (e *Echo) find(text string) []match {
	matches := e.search.find(text)
	if len(matches) > 0 {
		e.findPublic()
	}
	return slices.DeleteFunc(matches, func(m match) bool { return e.public[m.secret] })
}

func (e *Echo) findPublic() {
	if e.public != nil {
		return
	}
	e.public = map[string]bool{}
	for _, input := range e.inputs {
		value.EachStr(input, e.notePublic)
	}
}

// notePublic spares an ordinary word that equals a secret, as masking it would give the secret away.
func (e *Echo) notePublic(str value.Value) bool {
	text := value.AsText(str)
	for piece := range text.Pieces() {
		if e.secrets.isSecret(piece) {
			continue
		}
		for _, m := range e.search.find(text.S[piece.Start:piece.End]) {
			e.public[m.secret] = !unmistakable(m.secret)
		}
	}
	return true
}

// Mark gives the strs of a result the origin of the inputs that they repeat. With
// thorough, which is for what a program or service said, it also looks for a
// resource's text inside a longer one, and for all the run's unmistakable secrets.
func (e *Echo) Mark(result value.Value, thorough bool) value.Value {
	if !thorough && e.fields == nil && e.search.forms == nil {
		return result
	}
	return value.MapStrs(result, func(str value.Value) value.Value {
		if text, ok := str.(*value.Text); ok && len(text.Spans) > 0 {
			return nil
		}
		s := value.Str(str)
		matches := e.find(s)
		if thorough {
			matches = append(matches, e.secrets.find(s)...)
		}
		spans := e.fieldsIn(s, thorough)
		if len(matches)+len(spans) == 0 {
			return nil
		}
		text := *value.AsText(str)
		text.Spans, text.Safe = spans, text.Safe && len(spans) == 0
		return markSecret(&text, matches)
	})
}

func (e *Echo) fieldsIn(s string, thorough bool) (spans []value.Span) {
	if field, ok := e.lines[s]; ok {
		return []value.Span{{End: len(s), Field: field}}
	}
	if !thorough {
		return nil
	}
	for text, field := range e.fields {
		// Less than this is as likely to be the program's own punctuation.
		for at := 0; len(text) > shortest; {
			i := strings.Index(s[at:], text)
			if i < 0 {
				break
			}
			at += i + len(text)
			spans = append(spans, value.Span{Start: at - len(text), End: at, Field: field, Form: value.Derived})
		}
	}
	slices.SortFunc(spans, func(a, b value.Span) int { return cmp.Or(a.Start-b.Start, b.End-a.End) })
	end := 0
	for i := range spans {
		spans[i].Start = max(spans[i].Start, end)
		end = max(end, spans[i].End)
	}
	return slices.DeleteFunc(spans, func(span value.Span) bool { return span.Start >= span.End })
}

// markSecret returns text with the matches secret too.
func markSecret(text *value.Text, matches []match) *value.Text {
	var out value.Builder
	copied := 0
	for _, m := range merged(matches) {
		out.WritePart(text, copied, m.start)
		out.Write(value.Secret(text.Cut(m.start, m.end)))
		copied = m.end
	}
	out.WritePart(text, copied, len(text.S))
	marked := *text
	marked.Spans = out.Text().Spans
	return &marked
}

// Error masks, in an error's message, the call's secrets and what [URL] masks.
func (e *Echo) Error(err error) error {
	if err == nil || e.mask(err.Error()) == err.Error() {
		return err
	}
	// The caller may reuse the inputs' memory, so they are read now.
	e.findPublic()
	return &maskedError{e, err}
}

func (e *Echo) mask(text string) string { return hide(text, append(e.find(text), inURLs(text)...)) }

// Error masks, in the error of a call, the secrets among its inputs.
func Error(err error, inputs ...value.Value) error { return new(Secrets).Echo(inputs...).Error(err) }

// Cause returns the message of an error that err wraps, masked as err's own is.
func Cause(err, cause error) string {
	text := cause.Error()
	for ; err != nil; err = errors.Unwrap(err) {
		if masked, ok := err.(*maskedError); ok { //nolint:errorlint // Each in the chain has its own secrets.
			text = masked.echo.mask(text)
		}
	}
	return text
}

type maskedError struct {
	echo  *Echo
	cause error
}

func (e *maskedError) Error() string { return e.echo.mask(e.cause.Error()) }
func (e *maskedError) Unwrap() error { return e.cause }
