package value

// Derive returns s as text computed from t.
func (t *Text) Derive(s string) *Text {
	if len(t.Spans) == 0 {
		return &Text{S: s, Safe: t.Safe}
	}
	derived := FromField(s, t.Spans[0].Field)
	derived.Spans[0].Derived = true
	return derived
}

// Cut returns S[start:end] with the spans that fall inside it.
func (t *Text) Cut(start, end int) *Text {
	cut := &Text{S: t.S[start:end], Safe: t.Safe}
	for _, span := range t.Spans {
		span.Start, span.End = max(span.Start, start)-start, min(span.End, end)-start
		if span.Start < span.End {
			cut.Spans = append(cut.Spans, span)
		}
	}
	return cut
}

// FindText returns an unsafe Text from anywhere in v, keys included, or nil. It prefers
// one that came from a resource.
func FindText(v Value) *Text {
	search := textSearch{budget: MaxNodes}
	search.in(v)
	return search.found
}

type textSearch struct {
	found  *Text
	budget int
}

// in reports whether the search is over.
func (s *textSearch) in(v Value) bool {
	if s.budget--; s.budget < 0 {
		s.found = &Text{}
		return true
	}
	switch v := v.(type) {
	case nil, string, bool, int64, Range:
	case *Text:
		if !v.Safe {
			s.found = v
		}
		return len(v.Spans) > 0
	case *List:
		return s.among(v.Items)
	case Tuple:
		return s.among(v)
	case *Dict:
		for _, entry := range v.Entries() {
			if s.in(entry.Value) || s.in(entry.Key) {
				return true
			}
		}
	case Collection:
		return s.among(v.Elements())
	}
	return false
}

func (s *textSearch) among(items []Value) bool {
	for _, item := range items {
		if s.in(item) {
			return true
		}
	}
	return false
}

// Taint marks the plain strings in v, keys included, as computed from source,
// which may be nil. It copies only what it has to change.
func Taint(v Value, source *Text) Value {
	if source == nil {
		return v
	}
	tainted, _ := source.taint(v)
	return tainted
}

func (t *Text) taint(v Value) (result Value, changed bool) {
	switch v := v.(type) {
	case string:
		return t.Derive(v), true
	case *Text:
		if v.Safe {
			return t.Derive(v.S), true
		}
	case *List:
		if items, changed := t.taintItems(v.Items); changed {
			return &List{Items: items}, true
		}
	case Tuple:
		if items, changed := t.taintItems(v); changed {
			return Tuple(items), true
		}
	case *Dict:
		tainted := v
		for i, entry := range v.Entries() {
			key, newKey := t.taint(entry.Key)
			item, newItem := t.taint(entry.Value)
			if newKey || newItem {
				if tainted == v {
					tainted = v.Clone()
				}
				tainted.entries[i] = Entry{key, item}
			}
		}
		return tainted, tainted != v
	}
	return v, false
}

func (t *Text) taintItems(items []Value) (tainted []Value, changed bool) {
	for i, item := range items {
		if item, ok := t.taint(item); ok {
			if tainted == nil {
				tainted = append(tainted, items...)
			}
			tainted[i] = item
		}
	}
	return tainted, tainted != nil
}
