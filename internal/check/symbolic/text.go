package symbolic

import (
	"slices"
	"strings"
)

// Wildcard stands in a text for a stretch that is not known.
const Wildcard = "\x00"

// Limits on the texts of one value. Past them, more of it is a Wildcard.
const (
	mostTexts   = 64
	longestText = 1 << 16
)

// Texts returns those that g can be. Nil has none.
func (g *Value) Texts() []string {
	if g == nil {
		return nil
	}
	return speller{spelt: map[*Value][]string{}}.spell(g)
}

// UsualTexts is [Value.Texts] for a resource that leaves alone the fields which have a default.
func (g *Value) UsualTexts() []string {
	if g == nil {
		return nil
	}
	return speller{spelt: map[*Value][]string{}, usual: true}.texts(g)
}

// Exact reports whether a text has no [Wildcard].
func Exact(text string) bool { return !strings.Contains(text, Wildcard) }

// Show writes a text's wildcards as stars.
func Show(text string) string { return strings.ReplaceAll(text, Wildcard, "*") }

type speller struct {
	spelt map[*Value][]string
	usual bool
}

func (s speller) texts(g *Value) []string {
	if g == nil {
		return []string{Wildcard}
	}
	if s.spelt[g] == nil {
		s.spelt[g] = s.spell(g)
	}
	return s.spelt[g]
}

func (s speller) spell(g *Value) (all []string) {
	switch g.form {
	case constant:
		if g.constant == nil {
			return []string{""}
		}
		return []string{g.written}
	case input:
		return g.field.choices(s.usual)
	case printed:
		return s.texts(g.parts[0])
	case either:
		for _, part := range g.parts {
			texts := s.texts(part)
			if !s.usual || part.form != input || texts[0] != Wildcard {
				all = append(all, texts...)
			}
		}
		if all == nil {
			return []string{Wildcard}
		}
		slices.Sort(all)
		return slices.Compact(all)
	case joined:
		all = []string{""}
		for _, part := range g.parts {
			all = product(all, s.texts(part))
		}
		return all
	}
	return []string{Wildcard}
}

func product(starts, ends []string) (all []string) {
	if len(ends) > 1 && len(starts)*len(ends) > mostTexts {
		ends = []string{Wildcard}
	}
	for _, start := range starts {
		for _, end := range ends {
			if len(start)+len(end) > longestText {
				end = Wildcard
			}
			if strings.HasSuffix(start, Wildcard) {
				end = strings.TrimPrefix(end, Wildcard)
			}
			all = append(all, start+end)
		}
	}
	return all
}

// choices are the texts of an enum, or else any.
func (f *Field) choices(usual bool) (all []string) {
	switch {
	case f.schema != nil && len(f.schema.Enum) > 0:
		for _, choice := range f.schema.Enum {
			all = append(all, strings.Trim(string(choice.Raw), `"`))
		}
		return all
	case f.schema != nil && f.schema.Default != nil && usual:
		return []string{strings.Trim(string(f.schema.Default.Raw), `"`)}
	}
	return []string{Wildcard}
}
