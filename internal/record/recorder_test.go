package record_test

import (
	"encoding/json"
	"strings"
	"sync"
	"testing"

	"github.com/reeve/reeve/internal/record"
)

var web = record.Ref{APIVersion: "v1", Kind: "Secret", Namespace: "default", Name: "web"}

func writeSecret(r *record.Recorder) {
	r.StartTask(record.Task{Name: "store", Place: record.Place{File: "main.yml", Line: 3}})
	r.Request(record.Request{Verb: "create", Ref: web, Body: []byte("hunter2")})
	r.Sent(0)
	r.Change(record.Change{Ref: web, Change: "created", After: []byte("hunter2")})
}

func end(r *record.Recorder, status record.Status) {
	r.EndTask(nil, func(task *record.Task) { task.Status = status })
}

func TestWhatHappensBelongsToTheTaskUnderWay(t *testing.T) {
	r := record.Start(record.Run{})
	writeSecret(r)
	r.Doubt("an error was ignored")
	end(r, record.TaskChanged)
	r.Change(record.Change{Ref: web, Change: "pruned"})
	run := r.End(record.Succeeded, "")

	if task := run.Tasks[0]; !task.Requests[0].Sent || len(task.Changes) != 1 || len(run.AllChanges()) != 2 {
		t.Errorf("the record is %+v", run)
	}
	if got := run.Doubts[0].String(); got != `main.yml:3: task "store": an error was ignored` {
		t.Errorf("the doubt is %q", got)
	}
	text, err := json.Marshal(run)
	for _, want := range []string{`"file":"main.yml","line":3`, `"name":"web","change":"created"`, `"outcome":"succeeded"`} {
		if err != nil || !strings.Contains(string(text), want) {
			t.Errorf("%s lacks %s (%v)", text, want, err)
		}
	}
}

func TestASnapshotHasNoBodiesAndStaysAsItWas(t *testing.T) {
	r := record.Start(record.Run{})
	writeSecret(r)
	snapshot := r.Snapshot()
	r.Sent(403)
	end(r, record.TaskFailed)
	task := snapshot.Tasks[0]
	if task.Status != record.TaskRunning || task.Requests[0].HTTPStatus != 0 {
		t.Errorf("the snapshot changed: %+v", task)
	}
	if task.Requests[0].Body != nil || task.Changes[0].After != nil {
		t.Errorf("the snapshot has a body: %+v", task)
	}
}

func TestALongRunKeepsWhatMatters(t *testing.T) {
	r := record.Start(record.Run{})
	var reading sync.WaitGroup
	reading.Go(func() { r.Snapshot() })
	for range record.MaxTasks + 5 {
		r.StartTask(record.Task{})
		end(r, record.TaskOK)
	}
	writeSecret(r)
	end(r, record.TaskChanged)
	reading.Wait()
	run := r.End(record.Succeeded, "")
	if len(run.Tasks) != record.MaxTasks+1 || run.OmittedTasks != 5 || len(run.AllChanges()) != 1 {
		t.Errorf("%d tasks were kept and %d omitted", len(run.Tasks), run.OmittedTasks)
	}
}
