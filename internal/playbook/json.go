package playbook

import (
	"encoding/json"
	"io"
	"path/filepath"
	"slices"

	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/py/pyjson"
	"github.com/reeve/reeve/internal/ansible/redact"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/record"
)

// JSON reports a run as one JSON object, at its end.
type JSON struct {
	Out io.Writer

	tasks []taskRecord
	items []itemRecord
}

type taskRecord struct {
	Name    string        `json:"name"`
	Status  record.Status `json:"status"`
	Msg     string        `json:"msg"`
	File    string        `json:"file"`
	Line    int           `json:"line"`
	Ignored bool          `json:"ignored,omitempty"`
	Items   []itemRecord  `json:"items,omitempty"`
}

type itemRecord struct {
	Item   string        `json:"item"`
	Status record.Status `json:"status"`
	Msg    string        `json:"msg"`
}

// Event implements [Reporter].
func (j *JSON) Event(event record.Event) {
	result, task := play.ResultOf(event), event.Task
	if result.Msg == "" && result.Shown {
		result.Msg = encode(shown(result), pyjson.Options{Unicode: true})
	}
	switch event.Kind {
	case record.ItemEnded:
		j.items = append(j.items, itemRecord{lastItem(event).Label, lastItem(event).Status, result.Msg})
	case record.TaskEnded:
		// The record's paths are relative to the working directory.
		file, _ := filepath.Abs(task.File)
		j.tasks = append(j.tasks, taskRecord{
			task.Name, task.Status, result.Msg, file, task.Line, task.Ignored, j.items,
		})
		j.items = nil
	}
}

// Done implements [Reporter].
func (j *JSON) Done(result *play.Result) error {
	tasks := append([]taskRecord{}, j.tasks...)
	for _, failure := range result.Failures {
		if failure.Module == "" {
			tasks = append(tasks, taskRecord{
				Status: record.TaskFailed, Msg: failure.Msg, File: failure.Position.File, Line: failure.Position.Line,
			})
		}
	}
	facts := value.NewDict(result.Facts.Len())
	for name, v := range result.Facts.All() {
		v = value.Masked(v)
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
func shown(given play.TaskResult) *value.Dict {
	result := given.Dict.Clone()
	hidden := []string{"failed", "skipped", "diff"}
	if given.Shown && !value.Truthy(result.Dig("failed")) {
		hidden = append(hidden,
			"changed", "ansible_loop_var", "ansible_index_var", "ansible_loop", "failed_when_result")
		if name, ok := result.Get("ansible_loop_var"); ok && result.Dig("msg") != nil {
			result.Delete(name)
		}
	}
	for _, key := range hidden {
		result.Delete(key)
	}
	return result
}
