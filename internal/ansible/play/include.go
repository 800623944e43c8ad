package play

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
)

// inclusion is what a dynamic include asks for, for one item of its loop.
type inclusion struct {
	args     module.Args
	loopVars []value.Entry
	target   *target
}

// target is the tasks or the role that an include or import brings in.
type target struct {
	frame *frame
	file  *taskFile
	use   *roleUse
	// public shows the role's variables to the whole play, and again runs it even if it has run.
	public, again bool
}

// errNotIncluded marks a missing file or role. Unlike a file that does not
// parse, it fails only the include, and a rescue can catch it.
var errNotIncluded = errors.New("could not include")

// includedEntry is the entry of every included or imported role.
var includedEntry = &roleEntry{identity: "included"}

// planInclude evaluates a dynamic include's arguments. Its tasks run once its whole loop has been evaluated.
func (x *executor) planInclude() outcome {
	given, err := x.arguments(x.task.Module)
	if err != nil {
		return broken(err)
	}
	x.noteArguments()
	args, err := module.Decode(x.ctx, x.task.Module, given)
	if err != nil {
		return broken(err)
	}
	result := value.DictOf("include_args", given)
	if x.task.kind == kindIncludeTasks {
		result = value.DictOf("include", args.Value("file"), "include_args", &value.Dict{})
	}
	if x.task.loop == nil {
		result.Set("changed", false)
	}
	return outcome{result: result, include: &inclusion{args: args}}
}

// loadIncludes finds and links what the current task includes.
func (r *run) loadIncludes(done *outcome) error {
	current := r.step
	defer func() { r.step = current }()
	t, f := r.task, r.frame
	for _, item := range done.parts() {
		include := item.include
		if include == nil {
			continue
		}
		inner := *f
		if t.apply != nil {
			inner = *f.enter(t.apply)
		}
		inner.collections = extend(t.collections, inner.collections)
		inner.params = extend(f.params, sets(t.vars))
		inner.includes, inner.onChange = f.includes+1, current.onChange
		if include.loopVars != nil {
			loopVars := value.NewDict(len(include.loopVars))
			for _, entry := range include.loopVars {
				loopVars.Set(entry.Key, entry.Value)
			}
			inner.params = extend(inner.params, sets(loopVars))
		}
		r.at(t, f)
		var err error
		if include.target, err = r.linker.resolve(include.args, &inner); errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%w: %w", errNotIncluded, err)
		} else if err != nil {
			return err
		}
		r.linker.imports = 0
		if err := r.linker.linkTarget(include.target); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) runIncludes(done *outcome) flow {
	includes := slices.DeleteFunc(done.parts(), func(item outcome) bool { return item.include == nil })
	r.result.Recap.OK += len(includes)
	for _, item := range includes {
		next := r.runTarget(item.include.target)
		if next != proceed {
			return next
		}
	}
	return proceed
}

func (r *run) runImport(t *Task, f *frame) flow {
	to, err := r.linker.resolveImport(t, f)
	if err != nil {
		return r.abort(located(err, t.Position))
	}
	return r.runTarget(to)
}

func (r *run) runTarget(to *target) flow {
	if to.use != nil {
		return r.runRole(to.use, to.frame, to.again)
	}
	return r.runTasks(to.file.tasks, to.frame)
}

func (l *linker) resolveImport(t *Task, f *frame) (*target, error) {
	l.at(t, f)
	given, err := l.static(t.args)
	if err != nil {
		return nil, err
	}
	given, _ = l.withoutOmitted(given)
	args, err := module.Decode(l.ctx, t.Module, given.(*value.Dict))
	if err != nil {
		return nil, err
	}
	return l.resolve(args, f.enter(&t.keywords))
}

// resolve loads what the current include or import names. It completes inner, the frame of those tasks.
func (l *linker) resolve(args module.Args, inner *frame) (*target, error) {
	t := l.task
	if err := inner.descend(t); err != nil {
		return nil, err
	}
	if t.kind == kindIncludeRole || t.kind == kindImportRole {
		from := entryPoints{
			tasks: args.Str("tasks_from"), vars: args.Str("vars_from"), defaults: args.Str("defaults_from"),
			handlers: args.Str("handlers_from"), unvalidated: !args.Bool("rolespec_validate"),
		}
		use, err := l.useRole(args.Str("name"), from, includedEntry, l.frame.role, 0)
		settings, public := &l.engine.settings, args.Bool("public")
		if !args.Has("public") {
			public = settings.PublicRoleVars || t.kind == kindImportRole && !settings.PrivateRoleVars
		}
		return &target{frame: inner, use: use, public: public, again: args.Bool("allow_duplicates")}, err
	}
	request := search{place: l.place(), kind: searchImportedTasks, dir: l.frame.includeDirs, name: args.Str("file")}
	if t.kind == kindIncludeTasks {
		request.kind = searchIncludedTasks
	}
	path, err := l.engine.find(request, l.wrote)
	if err != nil {
		return nil, err
	}
	file, err := l.engine.taskFile(path, l.wrote)
	return &target{frame: inner, file: file}, err
}

func (s *scope) place() place {
	p := place{role: s.frame.role, taskDir: s.task.dir, playDir: s.frame.play.dir}
	if p.taskDir == "" {
		p.taskDir = p.playDir
	}
	return p
}
