package play

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/reeve/reeve/internal/ansible/module"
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

func (l *linker) addHandlers(tasks []*Task, f *frame) error {
	list := len(f.play.listeners)
	for _, t := range tasks {
		var err error
		switch t.kind {
		case kindBlock:
			err = l.addHandlers(t.Block, f.enter(&t.keywords))
		case kindImportTasks:
			var to *target
			if to, err = l.resolveImport(t, f); err == nil {
				err = l.addHandlers(to.file.tasks, to.frame)
			}
		case kindIncludeRole, kindImportRole:
			err = fmt.Errorf("using %s as a handler is not supported", t.Action)
		default:
			home := *f
			home.handler = true
			f.play.listeners = append(f.play.listeners, &handler{task: t, frame: &home, list: list})
		}
		if err = cmp.Or(err, l.spendImport()); err != nil {
			return located(err, t.Position)
		}
	}
	return nil
}

// notify notes the topics that the current task names. Which handlers they mean is
// settled at the next flush, so a role that is loaded twice in between has its handler run once.
// As in Ansible, a loop that has changed anything notifies for each item that ran.
func (r *run) notify(done *outcome) error {
	topics := itemsOf(done.topics)
	for i := range done.items {
		topics = append(topics, itemsOf(done.items[i].topics)...)
	}
	if topics == nil {
		return nil
	}
	p := r.frame.play
	known := r.nameHandlers(p)
	for _, item := range topics {
		topic := value.Str(item)
		answering := known.answering(topic)
		switch {
		case answering == nil:
			err := module.Failf("The requested handler '%s' was not found in either the main handlers list "+
				"nor in the listening handlers list%s", topic, spell.Hint(topic, known.names))
			if !r.engine.settings.AllowMissingHandler {
				return err
			}
			r.Warn(err.Error())
		case r.frame.handler:
			markNotified(answering)
		case !slices.Contains(p.notified, topic):
			p.notified = append(p.notified, topic)
		}
	}
	return nil
}

func markNotified(handlers []*handler) {
	for _, h := range handlers {
		h.notified = true
	}
}

// namedHandlers are a play's handlers, those of the last list to be loaded first, and their names as they are now.
type namedHandlers struct {
	handlers []*handler
	names    []string
}

// answering returns the handlers that a topic means. Of those with one name only the first counts.
func (n namedHandlers) answering(topic string) (found []*handler) {
	var taken []string
	for i, h := range n.handlers {
		role, name := h.frame.role, n.names[i]
		meant := func(own string) bool {
			return own == topic || role != nil && (topic == role.Name+" : "+own || topic == role.fullName()+" : "+own)
		}
		if (meant(name) || slices.ContainsFunc(h.task.listen, meant)) && (name == "" || !slices.Contains(taken, name)) {
			found, taken = append(found, h), append(taken, name)
		}
	}
	return found
}

func (s *scope) nameHandlers(p *playRun) namedHandlers {
	current := s.step
	defer func() { s.step = current }()
	handlers := slices.SortedStableFunc(slices.Values(p.listeners), func(a, b *handler) int { return b.list - a.list })
	names := make([]string, len(handlers))
	for i, h := range handlers {
		if h.task.name != nil {
			s.at(h.task, h.frame)
			names[i] = s.label(h.task.name)
		}
	}
	return namedHandlers{handlers, names}
}

// flushHandlers runs the notified handlers, in the order of their definition.
// One that a later handler notifies waits for the next flush.
func (r *run) flushHandlers(p *playRun) flow {
	if p.notified != nil {
		known := r.nameHandlers(p)
		for _, topic := range p.notified {
			markNotified(known.answering(topic))
		}
		p.notified = nil
	}
	for _, h := range p.listeners {
		if !h.notified {
			continue
		}
		next := r.runTask(h.task, h.frame)
		h.notified = false
		if next != proceed {
			return next
		}
	}
	return proceed
}
