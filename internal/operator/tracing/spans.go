package tracing

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/reeve/reeve/internal/record"
)

// export sends no output, variable or diff: a tracing service has more readers than the cluster has.
func export(tracer trace.Tracer, run *record.Run) {
	at := func(seconds float64) trace.SpanEventOption {
		return trace.WithTimestamp(run.Started.Add(time.Duration(seconds * float64(time.Second))))
	}
	ctx, root := tracer.Start(context.Background(), "reconcile "+run.Resource.Kind, at(0))
	defer root.End(at(run.Seconds))
	if !root.IsRecording() {
		return
	}
	describeRun(root, run)
	addChanges(root, run.Changes, at(run.Seconds))

	// parents has the run's context, and then that of each include around the current task.
	parents := []context.Context{ctx}
	for i := range run.Tasks {
		task := &run.Tasks[i]
		parents = parents[:min(task.Depth+1, len(parents))]
		inner, span := tracer.Start(parents[len(parents)-1], task.Name, at(task.Offset))
		parents = append(parents, inner)
		describeTask(span, task)
		addChanges(span, task.Changes, at(task.Offset+task.Seconds))
		span.End(at(endOf(run.Tasks, i)))
	}
}

// endOf is the end of a task or, for an include, of the last task that it brought in.
func endOf(tasks []record.Task, i int) (seconds float64) {
	last := i
	for last+1 < len(tasks) && tasks[last+1].Depth > tasks[i].Depth {
		last++
	}
	return tasks[last].Offset + tasks[last].Seconds
}

func describeRun(span trace.Span, run *record.Run) {
	span.SetAttributes(
		attribute.String("reeve.run.id", run.ID),
		attribute.String("reeve.run.outcome", string(run.Outcome)),
		attribute.String("reeve.run.trigger", run.Trigger.String()),
		attribute.String("reeve.resource.kind", run.Resource.Kind),
		attribute.String("reeve.resource.name", run.Resource.Name),
		attribute.Int64("reeve.resource.generation", run.Generation),
		attribute.String("k8s.namespace.name", run.Resource.Namespace),
	)
	if run.Outcome == record.Failed {
		span.SetStatus(codes.Error, run.Message)
	}
}

func describeTask(span trace.Span, task *record.Task) {
	sent := 0
	for _, request := range task.Requests {
		if request.Sent {
			sent++
		}
	}
	span.SetAttributes(
		attribute.String("code.file.path", task.File),
		attribute.Int("code.line.number", task.Line),
		attribute.String("reeve.task.module", task.Module),
		attribute.String("reeve.task.status", string(task.Status)),
		attribute.Int("reeve.task.attempts", max(task.Attempt, 1)),
		attribute.Int("reeve.task.requests.sent", sent),
		attribute.Int("reeve.task.requests.skipped", len(task.Requests)-sent),
	)
	if task.Status == record.TaskFailed && task.Failure != nil && !task.Ignored {
		span.SetStatus(codes.Error, task.Failure.Message)
	}
}

func addChanges(span trace.Span, changes []record.Change, at trace.EventOption) {
	for _, change := range changes {
		span.AddEvent(change.Change, at, trace.WithAttributes(attribute.String("reeve.object", change.String())))
	}
}
