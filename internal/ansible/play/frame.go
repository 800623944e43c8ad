package play

import (
	"cmp"
	"path/filepath"
	"slices"
)

// frame is all that a list of tasks inherits from the play, roles, blocks and
// includes around it. It never changes, and shares its layers of variables.
type frame struct {
	keywords
	play *playRun
	role *roleUse
	// blockVars are those of blocks and imports, and params those of dynamic includes; weakest first.
	blockVars, params []*varSet
	// includeDirs lists the directories of the including files, nearest first.
	includeDirs string
	// depth counts the includes and imports around the tasks, and includes the former alone.
	depth, includes int
	handler         bool
	// onChange says that an include around the tasks runs or not by what the run has changed.
	onChange bool
}

// enter returns the frame inside a block or import.
func (f *frame) enter(k *keywords) *frame {
	inner := f.inherit(k)
	inner.blockVars = extend(f.blockVars, sets(k.vars))
	return inner
}

// inherit is enter for plays and roles, whose vars have ranks of their own.
func (f *frame) inherit(k *keywords) *frame {
	inner := *f
	inner.keywords = keywords{
		when:           extend(f.when, k.when),
		tags:           extend(f.tags, k.tags),
		environment:    extend(f.environment, k.environment),
		moduleDefaults: extend(f.moduleDefaults, k.moduleDefaults),
		collections:    extend(k.collections, f.collections),
		ignoreErrors:   cmp.Or(k.ignoreErrors, f.ignoreErrors),
		noLog:          cmp.Or(k.noLog, f.noLog),
		checkMode:      cmp.Or(k.checkMode, f.checkMode),
		diff:           cmp.Or(k.diff, f.diff),
		timeout:        cmp.Or(k.timeout, f.timeout),
		notify:         cmp.Or(k.notify, f.notify),
		become:         cmp.Or(k.become, f.become),
		delegateTo:     cmp.Or(k.delegateTo, f.delegateTo),
	}
	return &inner
}

// inRole returns the frame of a role's own tasks.
func (f *frame) inRole(use *roleUse) *frame {
	inner := f.inherit(&use.entry.keywords)
	inner.role, inner.includeDirs = use, ""
	inner.collections = extend(use.Collections, inner.collections)
	if use.Collection != "" {
		inner.collections = extend([]string{use.Collection}, inner.collections)
	}
	return inner
}

// descend notes, in a frame that is still being made, that t includes or imports its tasks.
func (f *frame) descend(t *Task) error {
	f.depth++
	if f.depth > maxIncludeDepth {
		const tooDeep = "includes are nested deeper than the limit of %d; does a file include itself without end?"
		return t.Position.Errorf(tooDeep, maxIncludeDepth)
	}
	if f.includeDirs == "" {
		f.includeDirs = t.dir
	} else if !slices.Contains(filepath.SplitList(f.includeDirs), t.dir) {
		f.includeDirs = t.dir + string(filepath.ListSeparator) + f.includeDirs
	}
	return nil
}

// extend joins two lists that never change, copying only if both have items.
func extend[T any](first, second []T) []T {
	switch {
	case len(first) == 0:
		return second
	case len(second) == 0:
		return first
	}
	return slices.Concat(first, second)
}

// sets returns a list of the one set, or none if it is empty.
func sets(vars *varSet) []*varSet {
	if vars.Len() == 0 {
		return nil
	}
	return []*varSet{vars}
}
