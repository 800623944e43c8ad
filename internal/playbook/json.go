package playbook

import (
	"encoding/json"
	"io"
	"slices"

	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/ansible/value/pyjson"
	"github.com/reeve/reeve/internal/redact"
)

// JSON reports a run as one JSON object, at its end.
type JSON struct {
	Out io.Writer

	tasks []taskRecord
	items []itemRecord
}

type taskRecord struct {
	Name    string       `json:"name"`
	Status  play.Status  `json:"status"`
	Msg     string       `json:"msg"`
	File    string       `json:"file"`
	Line    int          `json:"line"`
	Ignored bool         `json:"ignored,omitempty"`
	Items   []itemRecord `json:"items,omitempty"`
}

type itemRecord struct {
	Item   string      `json:"item"`
	Status play.Status `json:"status"`
	Msg    string      `json:"msg"`
}

// Event implements [Reporter]. It masks nothing yet, since a later task may show a text to be a secret.
func (j *JSON) Event(event *play.Event, _ Mask) {
	msg := event.Msg
	if msg == "" && event.Shown && !event.NoLog {
		msg = encode(shown(event), pyjson.Options{Unicode: true})
	}
	switch event.Kind {
	case play.ItemDone:
		j.items = append(j.items, itemRecord{event.Item, event.Status, msg})
	case play.TaskDone:
		j.tasks = append(j.tasks, taskRecord{event.Name, event.Status, msg, event.Position.File, event.Position.Line, event.Ignored, j.items})
		j.items = nil
	}
}

// Done implements [Reporter].
func (j *JSON) Done(result *play.Result, mask Mask) error {
	tasks := append([]taskRecord{}, j.tasks...)
	for _, failure := range result.Failures {
		if failure.Module == "" {
			tasks = append(tasks, taskRecord{Status: play.Failed, Msg: failure.Msg, File: failure.Position.File, Line: failure.Position.Line})
		}
	}
	for i := range tasks {
		task := &tasks[i]
		task.Name, task.Msg = mask(task.Name), mask(task.Msg)
		for k, item := range task.Items {
			task.Items[k].Item, task.Items[k].Msg = mask(item.Item), mask(item.Msg)
		}
	}
	facts := value.NewDict(result.Facts.Len())
	for name, v := range result.Facts.All() {
		if slices.Contains(result.NoLogFacts, value.Str(name)) {
			v = redact.Mask
		} else if _, err := pyjson.Append(nil, v); err != nil {
			v = value.Str(v)
		}
		facts.Set(name, v)
	}
	encoder := json.NewEncoder(j.Out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(struct {
		Failed bool            `json:"failed"`
		Facts  json.RawMessage `json:"facts"`
		Tasks  []taskRecord    `json:"tasks"`
	}{result.Failed(), json.RawMessage(encode(facts, pyjson.Options{Unicode: true})), tasks})
}

// encode writes a value as JSON, or else as Python would print it.
func encode(v value.Value, options pyjson.Options) string {
	text, err := pyjson.Dumps(v, options)
	if err != nil {
		return value.Repr(v)
	}
	return text
}

// shown returns what Ansible prints of a result.
func shown(event *play.Event) *value.Dict {
	result := event.Result.Clone()
	hidden := []string{"failed", "skipped", "diff"}
	if event.Shown && event.Status != play.Failed {
		hidden = append(hidden, "changed", "ansible_loop_var", "ansible_index_var", "ansible_loop", "failed_when_result")
		if name, ok := result.Get("ansible_loop_var"); ok && result.Dig("msg") != nil {
			result.Delete(name)
		}
	}
	for _, key := range hidden {
		result.Delete(key)
	}
	return result
}
