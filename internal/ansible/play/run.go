package play

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reeve/reeve/internal/ansible/value"
)

const localhost = "localhost"

// run is one run of a plan. It decides which task comes next, through plays, roles, blocks and handlers.
type run struct {
	*scope
	linker   *linker
	executor *executor
	reporter *reporter
	ending

	result Result
	// cleared are the failures that meta: clear_host_errors has let the run go on from.
	cleared []*Failure
	// rescuers counts the blocks around the current task that would rescue it.
	rescuers int
	// ran counts the tasks that have ended and were not skipped.
	ran int
}

// flow says how a run goes on after a task.
type flow int

const (
	proceed flow = iota
	// failed skips ahead to a rescue or always section.
	failed
	endRole
	endPlay
	// endRun is [module.ErrEndRun], until the task that returned it has been recorded.
	endRun
	// stopped skips ahead to the always sections, and then ends the run.
	stopped
	// halt ends the run at once, with or without a failure.
	halt
)

// Run runs the plan once, as the [module.Run] of ctx if it has one.
func (p *Plan) Run(ctx context.Context, options Options) *Result {
	settings := &p.engine.settings
	options.Tags, options.SkipTags = extend(options.Tags, settings.Tags), extend(options.SkipTags, settings.SkipTags)
	options.Diff = options.Diff || settings.Diff
	r := p.engine.newRun(ctx, options)
	defer r.removeTemporary()
	defer r.finishEnding()
	defer func() { r.result.Stats, r.result.NotRun = r.stats, r.notRun }()
	if options.Check || len(options.Tags)+len(options.SkipTags) > 0 {
		r.shared.Record.Doubt("the run is in check mode, or limited by tags")
	}
	plays, err := p.link(r.linker)
	if err != nil {
		r.abort(err)
		return &r.result
	}
	defer r.warnOfRepeats()
	for _, linked := range plays {
		next := r.runPlay(linked)
		if next == halt || next == stopped || r.result.Failed() {
			break
		}
	}
	if r.shared.CanRequeue {
		// ansible-operator goes by the failed tasks, and not by how the playbook ends.
		r.result.Failures = append(r.cleared, r.result.Failures...)
	}
	return &r.result
}

func (e *Engine) newRun(ctx context.Context, options Options) *run {
	s := e.newScope(ctx, options)
	r := &run{scope: s, linker: &linker{scope: s}, reporter: &reporter{scope: s}, result: Result{Facts: &value.Dict{}}}
	r.executor = &executor{scope: s, reporter: r.reporter}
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
	r.at(noTask, p.frame)
	if next == failed {
		force, _ := r.flag(p.forceHandlers, r.engine.settings.ForceHandlers)
		if force {
			r.flushHandlers(p)
		}
	}
	return next
}

func (r *run) section(p *playRun, roles []*roleUse, tasks []*Task) flow {
	for _, use := range roles {
		next := r.runRole(use, p.frame, use.allowDuplicates)
		if next != proceed {
			return next
		}
	}
	next := r.runTasks(tasks, p.frame)
	if next != proceed {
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
	r.reporter.recordPlay()
	if matched, err := r.inventory.matchesLocalhost(hosts); !matched {
		if err != nil {
			return false, err
		}
		return false, r.noHostMatched(hosts)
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
		r.reporter.recordGathering(p.position)
	}
	late, err := r.loadVarsFiles(p.lateFiles)
	for _, file := range late {
		r.shared.Record.Doubt("an entry of vars_files was skipped, as it has an undefined variable")
		r.Warn(fmt.Sprintf("skipping the vars_files entry %s, which has an undefined variable", value.Str(file.Raw())))
	}
	return true, err
}

func (s *scope) playName() string {
	p := s.frame.play
	if p.name != nil {
		return s.label(p.name)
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
		next := r.runRole(dependency, f, dependency.allowDuplicates)
		if next != proceed {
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

// runTask runs one task that is not a block or an import, and acts on its outcome.
func (r *run) runTask(t *Task, f *frame) flow {
	r.at(t, f)
	if !f.handler {
		chosen, err := r.selected()
		if err != nil {
			return r.abort(located(err, t.Position))
		}
		if !chosen {
			return proceed
		}
	}
	if !r.mayStart() {
		return stopped
	}
	defer r.shared.Memory.Rewind(r.shared.Memory.Mark(), 0)
	r.warnOfRepeats()
	done := r.executor.perform()
	return r.finish(&done)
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
	if next != proceed && next != failed && next != stopped {
		return next
	}
	pending, clears := len(r.result.Failures), r.executor.clears
	after := r.runAlways(t.Always, f, next)
	if next != failed || r.executor.clears == clears {
		return after
	}
	r.cleared = append(r.cleared, r.result.Failures[failures:pending]...)
	r.result.Failures = slices.Delete(r.result.Failures, failures, pending)
	if after == failed && len(r.result.Failures) == failures {
		return proceed
	}
	return after
}

// selected reports whether the run's tags choose the current task.
func (s *scope) selected() (bool, error) {
	only, skip := s.options.Tags, s.options.SkipTags
	if len(s.task.tags)+len(s.frame.tags)+len(only)+len(skip) == 0 {
		return true, nil
	}
	tags, err := s.tags()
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
func (s *scope) tags() (tags []string, err error) {
	for _, e := range extend(s.frame.tags, s.task.tags) {
		v, err := s.static(e)
		if err != nil {
			return nil, err
		}
		for _, tag := range itemsOf(v) {
			tags = append(tags, value.Str(tag))
		}
	}
	return tags, nil
}
