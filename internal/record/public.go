package record

import "slices"

// Public returns a copy without the bodies of requests and changes, which are
// large and can hold secrets. It is the form to keep or to show. It shares with
// the original only what never changes.
func (r *Run) Public() *Run {
	public := *r
	public.Changes = withoutBodies(r.Changes)
	public.Tasks = append(make([]Task, 0, len(r.Tasks)), r.Tasks...)
	for i := range public.Tasks {
		task := &public.Tasks[i]
		task.Changes, task.Requests = withoutBodies(task.Changes), slices.Clone(task.Requests)
		task.Items = slices.Clone(task.Items)
		for k := range task.Requests {
			task.Requests[k].Body = nil
		}
	}
	return &public
}

func withoutBodies(changes []Change) []Change {
	changes = slices.Clone(changes)
	for i := range changes {
		changes[i].Before, changes[i].After = nil, nil
	}
	return changes
}
