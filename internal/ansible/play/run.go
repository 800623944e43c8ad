package play

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reeve/reeve/internal/ansible/templar"
	"github.com/reeve/reeve/internal/ansible/value"
)

const localhost = "localhost"

// run is the state of one run of a plan. It is the module.Task of its modules
// and the templar.Host of its templates, and answers for the current task.
type run struct {
	ctx     context.Context
	engine  *Engine
	options Options
	templar *templar.Templar
	result  Result
	step

	// hostFacts are gathered or returned by modules, by their names in ansible_facts.
	// injected holds them again as variables.
	hostFacts, injected *value.Dict
	// gatherAt is when facts were asked for, until they are first read.
	gatherAt time.Time
	gathered bool
	// includedVars are from include_vars, and facts from set_fact and register.
	includedVars, facts value.Dict
	inventory           inventory

	// wrote says that a task may have changed a file of the project, which is then read afresh.
	wrote bool
	// temporary are the files and directories that a dry run may write, and removes at its end.
	temporary []string
	// walking says that the plan is only being looked at.
	walking bool
	// rescuers counts the blocks around the current task that would rescue it.
	rescuers int
	// finished counts the tasks that have ended, and ran those that were not skipped.
	finished, ran int
	imports       int
	warned        map[string]bool
}

// step is the task under way.
type step struct {
	task  *Task
	frame *frame
	// locals are the loop's variables and what the task has set so far.
	locals *value.Dict
	view   view
	noLog  bool
	// quiet is the quiet argument of an assert.
	quiet bool
	// template is the file being rendered, if any.
	template rendering
	// searchDir replaces "files" while with_first_found looks for a file.
	searchDir string
	// name is the templated name, once it has been needed.
	name string
}

// noTask stands for the current task between tasks.
var noTask = &Task{}

func (r *run) at(t *Task, f *frame) { r.step = step{task: t, frame: f} }

// flow says how a run goes on after a task.
type flow int

const (
	proceed flow = iota
	// failed skips ahead to a rescue or always section.
	failed
	endRole
	endPlay
	// halt ends the run at once, with or without a failure.
	halt
)

// Run runs the plan once.
func (p *Plan) Run(ctx context.Context, options Options) *Result {
	r := p.engine.newRun(ctx, options)
	defer r.removeTemporary()
	plays, err := p.link(r)
	if err != nil {
		r.abort(err)
		return &r.result
	}
	for _, linked := range plays {
		if next := r.runPlay(linked); next == halt || r.result.Failed() {
			break
		}
	}
	return &r.result
}

func (e *Engine) newRun(ctx context.Context, options Options) *run {
	r := &run{ctx: ctx, engine: e, options: options}
	r.result.Facts = &value.Dict{}
	r.templar = e.templates.NewTemplar(ctx, r)
	return r
}

func (r *run) runPlay(p *playRun) flow {
	r.at(noTask, p.frame)
	matched, err := r.startPlay(p)
	if err != nil {
		return r.abort(located(err, p.position))
	}
	if !matched {
		return proceed
	}
	next := r.section(p, nil, p.preTasks)
	if next == proceed {
		next = r.section(p, p.uses, p.tasks)
	}
	if next == proceed {
		next = r.section(p, nil, p.postTasks)
	}
	if r.at(noTask, p.frame); next == failed {
		if force, _ := r.flag(p.forceHandlers, r.engine.settings.ForceHandlers); force {
			r.flushHandlers(p)
		}
	}
	return next
}

func (r *run) section(p *playRun, roles []*roleUse, tasks []*Task) flow {
	for _, use := range roles {
		if next := r.runRole(use, p.frame, use.allowDuplicates); next != proceed {
			return next
		}
	}
	if next := r.runTasks(tasks, p.frame); next != proceed {
		return next
	}
	return r.flushHandlers(p)
}

// startPlay reports whether a play is for localhost, and gathers its facts.
func (r *run) startPlay(p *playRun) (bool, error) {
	hosts, err := r.templar.Run(p.hosts)
	if err != nil {
		return false, err
	}
	if r.options.Observe != nil {
		r.options.Observe(&Event{Kind: PlayStarted, Name: r.playName(), Position: p.position})
	}
	if matched, err := r.inventory.matchesLocalhost(hosts); !matched {
		if err == nil {
			r.Warn(fmt.Sprintf("skipping the play: no hosts matched %s, and the only host is localhost", value.Str(hosts)))
		}
		return false, err
	}
	gathering := r.engine.settings.Gathering
	gather := gathering != "explicit"
	if r.options.GatherFacts != nil {
		gather = *r.options.GatherFacts
	}
	if gather, err = r.flag(p.gatherFacts, gather); err != nil {
		return false, err
	}
	if gather && (gathering != "smart" || !r.gathered) {
		r.gatherAt, r.gathered = time.Now(), true
		r.result.Recap.OK++
		for _, kind := range []EventKind{TaskStarted, TaskDone} {
			if r.options.Observe != nil {
				r.options.Observe(&Event{Kind: kind, Name: "Gathering Facts", Module: "gather_facts", Position: p.position, Status: OK})
			}
		}
	}
	late, err := r.loadVarsFiles(p.lateFiles)
	for _, file := range late {
		r.Warn(fmt.Sprintf("skipping the vars_files entry %s, which has an undefined variable", value.Str(file.Raw())))
	}
	return true, err
}

func (r *run) playName() string {
	p := r.frame.play
	if p.name != nil {
		return r.label(p.name)
	}
	var hosts []string
	for _, host := range itemsOf(p.hosts.Raw()) {
		hosts = append(hosts, value.Str(host))
	}
	return strings.Join(hosts, ",")
}

// completion identifies the uses of a role that count as one.
type completion struct {
	dir, identity string
	from          entryPoints
}

func (r *run) runRole(use *roleUse, outer *frame, again bool) flow {
	f := outer.inRole(use)
	for _, dependency := range use.dependencies {
		if next := r.runRole(dependency, f, dependency.allowDuplicates); next != proceed {
			return next
		}
	}
	key := completion{use.Dir, use.entry.identity, use.from}
	if !again && f.play.completed[key] {
		return proceed
	}
	before := r.ran
	next := proceed
	if use.validation != nil && !use.from.unvalidated {
		next = r.runTask(use.validation, f)
	}
	if next == proceed {
		next = r.runTasks(use.tasks.tasks, f)
	}
	if next != proceed && next != endRole {
		return next
	}
	if r.ran > before {
		if f.play.completed == nil {
			f.play.completed = map[completion]bool{}
		}
		f.play.completed[key] = true
	}
	return proceed
}

func (r *run) runTasks(tasks []*Task, f *frame) flow {
	for _, t := range tasks {
		var next flow
		switch {
		case t.kind == kindBlock:
			next = r.runBlock(t, f.enter(&t.keywords))
		case t.kind.isImport():
			next = r.runImport(t, f)
		default:
			next = r.runTask(t, f)
		}
		if next != proceed {
			return next
		}
	}
	return proceed
}

func (r *run) runBlock(t *Task, f *frame) flow {
	failures, count := len(r.result.Failures), r.result.Recap.Failed
	rescues := min(len(t.Rescue), 1)
	r.rescuers += rescues
	next := r.runTasks(t.Block, f)
	r.rescuers -= rescues
	if next == failed && rescues > 0 {
		recap := &r.result.Recap
		recap.Rescued += recap.Failed - count
		recap.Failed, r.result.Failures = count, r.result.Failures[:failures]
		next = r.runTasks(t.Rescue, f)
	}
	if next != proceed && next != failed {
		return next
	}
	return cmp.Or(r.runTasks(t.Always, f), next)
}

// selected reports whether the run's tags choose the current task.
func (r *run) selected() (bool, error) {
	only, skip := r.options.Tags, r.options.SkipTags
	if len(r.task.tags)+len(r.frame.tags)+len(only)+len(skip) == 0 {
		return true, nil
	}
	tags, err := r.tags()
	if err != nil {
		return false, err
	}
	tagged := len(tags) > 0
	if !tagged {
		tags = []string{"untagged"}
	}
	names := func(list []string) bool {
		return slices.ContainsFunc(tags, func(tag string) bool { return slices.Contains(list, tag) })
	}
	covers := func(list []string) bool {
		return slices.Contains(list, "all") || tagged && slices.Contains(list, "tagged")
	}
	always, never := slices.Contains(tags, "always"), slices.Contains(tags, "never")
	wanted := always || names(only) || !never && (len(only) == 0 || covers(only))
	if slices.Contains(skip, "all") {
		return wanted && always && !slices.Contains(skip, "always"), nil
	}
	return wanted && !names(skip) && !covers(skip), nil
}

// tags returns those of the current task and of all around it.
func (r *run) tags() (tags []string, err error) {
	for _, e := range extend(r.frame.tags, r.task.tags) {
		v, err := r.static(e)
		if err != nil {
			return nil, err
		}
		for _, tag := range itemsOf(v) {
			tags = append(tags, value.Str(tag))
		}
	}
	return tags, nil
}
