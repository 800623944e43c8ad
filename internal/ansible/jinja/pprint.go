package jinja

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/reeve/reeve/internal/ansible/value"
)

const prettyWidth = 80

// prettyPrint is Python's pprint.pformat: repr with sorted keys, broken into lines where it is too wide.
func prettyPrint(v value.Value) string {
	var p pretty
	p.write(sortKeys(v), 0, 0, true)
	return p.String()
}

func sortKeys(v value.Value) value.Value {
	if dict, ok := v.(*value.Dict); ok {
		sorted := value.NewDict(dict.Len())
		for _, entry := range slices.SortedStableFunc(slices.Values(dict.Entries()), compareKeys) {
			sorted.Set(entry.Key, sortKeys(entry.Value))
		}
		return sorted
	}
	items, ok := value.Items(v)
	if !ok {
		return v
	}
	sorted := make([]value.Value, len(items))
	for i, item := range items {
		sorted[i] = sortKeys(item)
	}
	return makeSequence(sorted, value.TypeName(v) == "tuple")
}

func compareKeys(a, b value.Entry) int {
	order, err := value.Compare(a.Key, b.Key)
	if err != nil {
		return cmp.Compare(value.TypeName(a.Key), value.TypeName(b.Key))
	}
	return order
}

type pretty struct{ strings.Builder }

func width(v value.Value) int { return utf8.RuneCountInString(value.Repr(v)) }

// write prints v at a column, leaving room for so many closing characters.
func (p *pretty) write(v value.Value, column, closers int, outermost bool) {
	if p.Len() > value.MaxText {
		return
	}
	if width(v) > prettyWidth-column-closers {
		switch v := v.(type) {
		case *value.Dict:
			p.members("{", "}", v.Len(), column, closers, func(i, closers int) {
				key := v.Entries()[i].Key
				p.WriteString(value.Repr(key) + ": ")
				p.write(v.Entries()[i].Value, column+1+width(key)+2, closers, false)
			})
			return
		case *value.List:
			p.items("[", "]", v.Items, column, closers)
			return
		case value.Tuple:
			p.items("(", strings.Repeat(",", max(2-len(v), 0)%2)+")", v, column, closers)
			return
		case string, *value.Text:
			p.text(value.Str(v), column, closers, outermost)
			return
		}
	}
	p.WriteString(value.Repr(v))
}

func (p *pretty) items(open, closing string, items []value.Value, column, closers int) {
	p.members(open, closing, len(items), column, closers,
		func(i, closers int) { p.write(items[i], column+1, closers, false) })
}

func (p *pretty) members(open, closing string, count, column, closers int, member func(i, closers int)) {
	p.WriteString(open)
	for i := 0; i < count-1 && p.Len() <= value.MaxText; i++ {
		member(i, 1)
		p.WriteString(",\n" + strings.Repeat(" ", column+1))
	}
	if count > 0 {
		member(count-1, closers+len(closing))
	}
	p.WriteString(closing)
}

// text breaks a str into adjacent literals, after line ends and blanks.
func (p *pretty) text(text string, column, closers int, outermost bool) {
	if outermost {
		column, closers = column+1, closers+1
	}
	var chunks []string
	lines := value.SplitLines(text, true)
	for i, line := range lines {
		for taken := 0; line != ""; {
			rest := strings.TrimLeftFunc(strings.TrimLeftFunc(line[taken:], func(r rune) bool { return !isSpace(r) }),
				isSpace)
			end, room := len(line)-len(rest), prettyWidth-column
			if rest == "" && i == len(lines)-1 {
				room -= closers
			}
			if taken > 0 && (taken == len(line) || width(line[:end]) > room) {
				chunks, line, end = append(chunks, value.Repr(line[:taken])), line[taken:], 0
			}
			taken = end
		}
	}
	joined := strings.Join(chunks, "\n"+strings.Repeat(" ", min(column, prettyWidth)))
	switch {
	case len(chunks) <= 1:
		p.WriteString(value.Repr(text))
	case outermost:
		p.WriteString("(" + joined + ")")
	default:
		p.WriteString(joined)
	}
}
