package play

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/spell"
)

// handler is a task that runs when the play next flushes, if it has been notified.
type handler struct {
	task  *Task
	frame *frame
	// list is the same for handlers of one list, and greater for a list loaded later.
	list     int
	notified bool
}

func (r *run) addHandlers(tasks []*Task, f *frame) error {
	list := len(f.play.listeners)
	for _, t := range tasks {
		var err error
		switch t.kind {
		case kindBlock:
			err = r.addHandlers(t.Block, f.enter(&t.keywords))
		case kindImportTasks:
			var to *target
			if to, err = r.resolveImport(t, f); err == nil {
				err = r.addHandlers(to.file.tasks, to.frame)
			}
		case kindIncludeRole, kindImportRole:
			err = fmt.Errorf("using %s as a handler is not supported", t.Action)
		default:
			home := *f
			home.handler = true
			f.play.listeners = append(f.play.listeners, &handler{task: t, frame: &home, list: list})
		}
		if err = cmp.Or(err, r.spendImport()); err != nil {
			return located(err, t.Position)
		}
	}
	return nil
}

// notify marks the handlers that the current task names.
func (r *run) notify() error {
	topics, err := r.keyword(cmp.Or(r.task.notify, r.frame.notify))
	if topics == nil {
		return err
	}
	// Of handlers with one name only one counts: the first in the last list to be loaded.
	handlers := slices.SortedStableFunc(slices.Values(r.frame.play.listeners), func(a, b *handler) int { return b.list - a.list })
	names := r.handlerNames(handlers)
	for _, item := range itemsOf(topics) {
		topic := value.Str(item)
		var taken []string
		for i, h := range handlers {
			role, name := h.frame.role, names[i]
			named := name == topic || role != nil && (topic == role.Name+" : "+name || topic == role.fullName()+" : "+name)
			if (named || slices.Contains(h.task.listen, topic)) && (name == "" || !slices.Contains(taken, name)) {
				h.notified, taken = true, append(taken, name)
			}
		}
		if taken == nil {
			return fmt.Errorf("the requested handler '%s' was not found among the handlers or their listen topics%s", topic, spell.Hint(topic, names))
		}
	}
	return nil
}

func (r *run) handlerNames(handlers []*handler) []string {
	current := r.step
	defer func() { r.step = current }()
	names := make([]string, len(handlers))
	for i, h := range handlers {
		if r.at(h.task, h.frame); h.task.name != nil {
			names[i] = r.label(h.task.name)
		}
	}
	return names
}

// flushHandlers runs the notified handlers, in the order of their definition.
// One that a later handler notifies waits for the next flush.
func (r *run) flushHandlers(p *playRun) flow {
	for _, h := range p.listeners {
		if !h.notified {
			continue
		}
		next := r.runTask(h.task, h.frame)
		if h.notified = false; next != proceed {
			return next
		}
	}
	return proceed
}
