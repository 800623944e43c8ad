package redact

import (
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/value"
)

// lastApplied is the annotation in which an apply keeps the whole definition.
const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// written is a definition or patch that a task sent.
type written struct {
	kind, name string
	body       value.Value
}

// Wrote notes the definition or patch that a task has for an object, for
// [Secrets.Object]. An object whose name the server picks has none.
func (s *Secrets) Wrote(kind, name string, body value.Value) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.written = append(s.written, written{kind, name, body})
}

// Object masks, in place, a decoded object of any kind. A field that the run wrote
// is masked by the origin of what it wrote there, also if it holds an older value.
// Any other is searched. A Secret's own data is left to the caller.
func (s *Secrets) Object(object map[string]any) { s.maskFor(object).object(object) }

func (s *Secrets) maskFor(object map[string]any) *objectMask {
	metadata, _ := object["metadata"].(map[string]any)
	m := &objectMask{secrets: s, fields: map[string][]writtenText{}}
	s.mu.Lock()
	all := s.written
	s.mu.Unlock()
	for _, w := range all {
		if w.kind == object["kind"] && (w.name == "" || w.name == metadata["name"]) {
			m.read(w.body, "")
		}
	}
	return m
}

type objectMask struct {
	secrets *Secrets
	// fields has what was written at each path. A JSON patch names its places in another way, and is under anywhere.
	fields    map[string][]writtenText
	anySecret bool
}

const anywhere = "*"

type writtenText struct{ text, shown string }

func (m *objectMask) read(v value.Value, path string) {
	below := func(step string) string {
		if path == anywhere {
			return anywhere
		}
		return path + "/" + step
	}
	switch v := v.(type) {
	case nil:
	case *value.Dict:
		for key, item := range v.All() {
			m.read(item, below(value.Str(key)))
		}
	case string, *value.Text:
		w := writtenText{value.Str(v), m.secrets.Show(v)}
		m.fields[path] = append(m.fields[path], w)
		m.anySecret = m.anySecret || w.text != w.shown
	default:
		if path == "" {
			path = anywhere
		}
		items, _ := value.Items(v)
		for _, item := range items {
			// The server may put a list in another order, but keeps its items' names.
			fields, _ := item.(*value.Dict)
			name, _ := value.AsString(fields.Dig("name"))
			m.read(item, below(name))
		}
	}
}

func (m *objectMask) object(object map[string]any) {
	editScalars(object, func(scalar any, path string) any {
		if text, ok := scalar.(string); ok {
			return m.maskText(text, path)
		}
		if m.secrets.isSecretNumber(scalar) {
			return Mask
		}
		return scalar
	})
}

// wrote reports whether a masked text is what the run has for a field.
func (m *objectMask) wrote(shown, path string) bool {
	same := func(w writtenText) bool { return w.shown == shown }
	return slices.ContainsFunc(m.fields[path], same) || slices.ContainsFunc(m.fields[anywhere], same)
}

// editScalars replaces those of an object, but for a Secret's own data.
func editScalars(object map[string]any, edit func(scalar any, path string) any) {
	for key, item := range object {
		if object["kind"] != "Secret" || key != "data" && key != "stringData" {
			object[key] = editBelow(item, "/"+key, edit)
		}
	}
}

func editBelow(v any, path string, edit func(scalar any, path string) any) any {
	switch v := v.(type) {
	case map[string]any:
		for key, item := range v {
			v[key] = editBelow(item, path+"/"+key, edit)
		}
	case []any:
		for i, item := range v {
			fields, _ := item.(map[string]any)
			name, _ := fields["name"].(string)
			v[i] = editBelow(item, path+"/"+name, edit)
		}
	default:
		return edit(v, path)
	}
	return v
}

func (m *objectMask) maskText(text, path string) string {
	switch path {
	case "/apiVersion", "/kind", "/metadata/name", "/metadata/namespace":
		return text
	case "/metadata/annotations/" + lastApplied:
		if m.anySecret {
			return Mask
		}
	}
	here, known := m.fields[path], false
	for _, w := range slices.Concat(here, m.fields[anywhere]) {
		if w.text == text && w.shown != text {
			return w.shown
		}
		known = known || w.text == text || w.shown == text
	}
	switch {
	case known:
		return text
	case slices.ContainsFunc(here, func(w writtenText) bool { return w.shown != w.text }):
		return maskOlder(text, here)
	}
	return hide(text, m.secrets.find(text))
}

// maskOlder masks what a field held before the run put a secret in it. The lines
// that the run wrote too are shown as those are, and any other may be an older secret.
func maskOlder(text string, current []writtenText) string {
	public := map[string]bool{"": true}
	var starts []string
	for _, w := range current {
		for line := range strings.SplitSeq(w.shown, "\n") {
			if start, _, masked := strings.Cut(line, Mask); masked {
				starts = append(starts, start)
			} else {
				public[line] = true
			}
		}
	}
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if !public[line] {
			lines[i] = maskOlderLine(line, starts, current)
		}
	}
	return strings.Join(lines, "\n")
}

func maskOlderLine(line string, starts []string, current []writtenText) string {
	start := ""
	for _, known := range starts {
		if len(known) > len(start) && strings.HasPrefix(line, known) {
			start = known
		}
	}
	for _, w := range current {
		if !strings.Contains("\n"+w.text+"\n", "\n"+line+"\n") {
			continue
		}
		for shown := range strings.SplitSeq(w.shown, "\n") {
			if strings.HasPrefix(shown, start+Mask) {
				return shown
			}
		}
	}
	return start + older
}
