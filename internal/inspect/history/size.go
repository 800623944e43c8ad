package history

import (
	"reflect"
	"slices"

	"github.com/reeve/reeve/internal/record"
)

func sizeOf[T any]() int { return int(reflect.TypeFor[T]().Size()) }

// The fixed parts of a record. Names, places and kinds are shared with the loaded role, and are not counted.
var (
	runSize      = sizeOf[record.Run]() + sizeOf[kept]() + sizeOf[entry]() + 256 // and the map's and list's share
	taskSize     = sizeOf[record.Task]()
	itemSize     = sizeOf[record.Item]()
	failureSize  = sizeOf[record.Failure]()
	variableSize = sizeOf[record.Variable]()
	requestSize  = sizeOf[record.Request]()
	changeSize   = sizeOf[record.Change]()
	refSize      = sizeOf[record.Ref]()
)

// trim cuts a public record down to about limit bytes, and returns its size.
// Failed tasks have the first claim on the room, then those that changed something.
func trim(run *record.Run, limit int) int {
	size := runSize + len(run.Message) + changesSize(run.Changes) + refsSize(run.Children) + refsSize(run.Unpruned)
	whole := size
	for i := range run.Tasks {
		whole += sizeOfTask(&run.Tasks[i])
	}
	if whole <= limit {
		return whole
	}
	keep := make([]bool, len(run.Tasks))
	for _, wanted := range []class{failed, changed, quiet} {
		for i := range run.Tasks {
			task := &run.Tasks[i]
			if classOfTask(task) != wanted {
				continue
			}
			if size+sizeOfTask(task) > limit {
				shorten(task)
			}
			if size+sizeOfTask(task) <= limit {
				size += sizeOfTask(task)
				keep[i] = true
			}
		}
	}
	tasks := []record.Task{}
	for i := range run.Tasks {
		if keep[i] {
			tasks = append(tasks, run.Tasks[i])
		}
	}
	run.OmittedTasks += len(run.Tasks) - len(tasks)
	run.Tasks = slices.Clone(tasks)
	return size
}

func classOfTask(task *record.Task) class {
	switch {
	case task.Failure != nil:
		return failed
	case len(task.Changes) > 0:
		return changed
	}
	return quiet
}

// shorten leaves a task its failure and the names of what it changed.
func shorten(task *record.Task) {
	task.Items, task.Requests, task.Output = nil, nil, ""
	task.Warnings = []string{"the details of this task were too large to keep"}
	for i := range task.Changes {
		task.Changes[i].Diff = ""
	}
}

func sizeOfTask(task *record.Task) int {
	size := taskSize + len(task.Name) + len(task.Output) + sizeOfFailure(task.Failure) + changesSize(task.Changes)
	for _, warning := range task.Warnings {
		size += len(warning)
	}
	for i := range task.Items {
		item := &task.Items[i]
		size += itemSize + len(item.Label) + len(item.Output) + sizeOfFailure(item.Failure)
	}
	for i := range task.Requests {
		size += requestSize + len(task.Requests[i].Name)
	}
	return size
}

func sizeOfFailure(failure *record.Failure) int {
	if failure == nil {
		return 0
	}
	size := failureSize + len(failure.Message) + len(failure.Stdout) + len(failure.Stderr) + len(failure.HTTPBody)
	for _, variable := range failure.Variables {
		size += variableSize + len(variable.Value)
	}
	return size
}

func changesSize(changes []record.Change) (size int) {
	for i := range changes {
		size += changeSize + len(changes[i].Name) + len(changes[i].UID) + len(changes[i].Diff)
	}
	return size
}

func refsSize(refs []record.Ref) (size int) {
	for i := range refs {
		size += refSize + len(refs[i].Name)
	}
	return size
}
