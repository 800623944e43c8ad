package jinja

import (
	"unicode/utf8"

	"github.com/reeve/reeve/internal/ansible/value"
)

// output gathers what is printed. The first piece is held as it is, so that a
// template of one expression never turns a list or dict into text.
type output struct {
	pieces int
	first  value.Value
	exotic bool
	text   value.Builder
}

func (o *output) add(at site, piece value.Value) {
	o.pieces++
	switch o.pieces {
	case 1:
		o.first = piece
		return
	case 2:
		const usual = 64
		o.text.Grow(usual)
		o.text.Write(o.first)
	}
	o.text.Write(piece)
	at.check(value.CheckText(o.text.Len()))
}

func (o *output) finish() Output {
	switch o.pieces {
	case 0:
		return Output{Value: ""}
	case 1:
		return Output{Pieces: 1, Value: o.first, Exotic: o.exotic}
	}
	return Output{Pieces: o.pieces, Value: o.text.Value()}
}

// print adds the value of an expression.
func (r *run) print(at site, v value.Value) {
	switch text := v.(type) {
	case string, int64, bool, float64:
	case *value.Text:
		if text.Class == value.Markup || text.Class == value.Decrypted {
			v = value.WithClass(text, 0)
		}
	default:
		v = r.finalize(at, v)
	}
	r.out.add(at, v)
}

func (r *run) finalize(at site, v value.Value) value.Value {
	v, err := r.solid(v)
	at.check(err)
	switch special := v.(type) {
	case nil:
		if !r.Native {
			return ""
		}
	case *value.Undefined:
		at.check(strictlyUndefined(v))
		return ""
	case value.Bytes:
		if !r.Native && utf8.ValidString(string(special)) {
			return r.decoded(string(special))
		}
	case value.Range, *value.View:
		v = value.NewList(special.(value.Collection).Elements()...)
	}
	survey, err := r.inspect(v)
	at.check(err)
	if survey.Undefined != nil {
		at.raise(survey.Undefined)
	}
	r.out.exotic = survey.Exotic
	return v
}

// decoded gives text that was bytes the origin of what the rendering has encoded.
func (r *run) decoded(text string) value.Value {
	if r.encoded == nil {
		return text
	}
	return r.encoded.Derive(text)
}

// capture returns what body prints, as a value.
func (r *run) capture(at site, body func()) value.Value {
	captured := r.captureOutput(at, body)
	if r.Capture != nil {
		return r.Capture(captured)
	}
	return captured.Text()
}

func (r *run) captureOutput(at site, body func()) Output {
	outer := r.out
	r.out = &output{}
	body()
	captured := r.out.finish()
	r.out = outer
	r.spend(at, weight(captured.Value))
	return captured
}
