package builtin

import (
	"strings"

	"github.com/reeve/reeve/internal/ansible/value"
)

// noteSecret is told what the content of a file is made from.
func (t *task) noteSecret(content value.Value) {
	if value.HasSecret(content) {
		t.secret = value.AsText(content)
	}
}

// markSecret gives a diff the secrets of the task's content. A line that goes may hold an earlier value of one.
func (t *task) markSecret(diff *value.Dict) *value.Dict {
	if t.secret == nil {
		return diff
	}
	kept := map[string]*value.Text{}
	if text, shown := diff.Dig("after").(string); shown {
		after := t.secret
		if after.S != text || !after.HasSecret() {
			after = value.AsText(value.Secret(text))
		}
		diff.Set("after", after)
		at := 0
		for line := range strings.Lines(text) {
			kept[line] = after.Cut(at, at+len(line))
			at += len(line)
		}
	}
	if text, shown := diff.Dig("before").(string); shown {
		var before value.Builder
		for line := range strings.Lines(text) {
			if kept[line] != nil {
				before.WriteText(kept[line])
				continue
			}
			words := strings.TrimSuffix(line, "\n")
			before.Write(value.Secret(words))
			before.WriteString(line[len(words):])
		}
		diff.Set("before", before.Value())
	}
	return diff
}
