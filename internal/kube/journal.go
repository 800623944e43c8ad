package kube

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/reeve/reeve/internal/record"
)

// journal writes what a session asks and changes to the run's record, if it has one.
type journal struct{ record *record.Recorder }

// request notes what a task asks for, whatever it takes to answer that. verb is RBAC's.
func (j journal) request(verb string, ref Ref, subresource string, body []byte) {
	j.record.Request(record.Request{
		Verb: verb, Ref: ref.Record(), Resource: ref.Resource.Resource, Subresource: subresource, Body: body,
	})
}

func (j journal) sent(err error) { j.record.Sent(HTTPStatus(err)) }

// warning notes a field that the server dropped from the last request, if that is what it warns of.
func (j journal) warning(message string) {
	quoted, ok := strings.CutPrefix(message, "unknown field ")
	path, err := strconv.Unquote(quoted)
	if !ok || err != nil {
		return
	}
	j.record.EditTask(func(task *record.Task) {
		last := len(task.Requests) - 1
		if last >= 0 && !slices.Contains(task.Requests[last].Dropped, path) {
			task.Requests[last].Dropped = append(task.Requests[last].Dropped, path)
		}
	})
}

func (j journal) change(change Change) {
	recorded := record.Change{Ref: change.Record(), Change: change.Verb()}
	if change.Before != nil {
		recorded.UID, recorded.Before = string(change.Before.UID), change.Before.JSON
	}
	if change.After != nil {
		recorded.UID, recorded.After = string(change.After.UID), change.After.JSON
	}
	j.record.Change(recorded)
}

// failure notes the error, if any, that a caller is about to get, and so may swallow.
func (j journal) failure(err *error) {
	if *err == nil {
		return
	}
	failed, ok := errors.AsType[*RequestError](*err)
	if !ok || HTTPStatus(failed) == 0 {
		j.record.Doubt("a request to the cluster failed")
		return
	}
	j.record.Doubt(fmt.Sprintf("the server refused to %s %s (HTTP %d)",
		failed.Verb, failed.Ref.Resource.Resource, HTTPStatus(failed)))
}
