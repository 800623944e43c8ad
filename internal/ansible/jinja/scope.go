package jinja

import (
	"github.com/reeve/reeve/internal/ansible/value"
)

// function is a body with a frame of its own: a template, macro, block or recursive loop.
type function struct {
	slots int
	body  exec
}

// frame holds the local names of one call of a function.
type frame struct {
	slots []slot
	// outer is the frame that the function was defined in.
	outer    *frame
	instance *instance
	run      *run
}

type slot struct {
	value value.Value
	set   bool
}

func (f *frame) child(r *run, fn *function) *frame {
	return &frame{slots: make([]slot, fn.slots), outer: f, instance: f.instance, run: r}
}

// scope is the names that a body assigns, each with a slot in its function's
// frame. Until one is assigned, reading it finds the name further out.
type scope struct {
	outer    *scope
	function *function
	slots    map[string]int
	// first and last bound its slots.
	first, last int
	// read are its names that some expression mentions.
	read map[string]bool
	// firstSets has the names that the body itself mentions, and whether it
	// first does so to set one outside any branch. branches counts those around it.
	firstSets map[string]bool
	branches  int
	// loop marks a for loop's body, and renewed are the free names that each of its rounds finds anew.
	loop    bool
	renewed []int
}

func (s *scope) clear(f *frame) { clear(f.slots[s.first:s.last]) }

// address is a slot, so many frames out.
type address struct{ hops, slot int }

// addresses returns the slots that may hold a name, innermost first.
func (s *scope) addresses(name string) (found []address) {
	for hops := 0; s != nil; s = s.outer {
		// An included template sees `loop` only if the loop itself reads it.
		if i, ok := s.slots[name]; ok && (!s.loop || name != "loop" || s.read[name]) {
			found = append(found, address{hops, i})
		}
		if s.outer != nil && s.outer.function != s.function {
			hops++
		}
	}
	return found
}

func (f *frame) local(addresses []address) (value.Value, bool) {
	for _, a := range addresses {
		holder := f
		for range a.hops {
			holder = holder.outer
		}
		s := holder.slots[a.slot]
		if s.set {
			return s.value, true
		}
	}
	return nil, false
}

// assigned appends the names that statements assign in their own scope.
func assigned(names []string, body []node) []string {
	for _, statement := range body {
		switch n := statement.(type) {
		case *setNode:
			names = targetNames(names, n.target)
		case *importNode:
			names = append(names, n.aliases...)
		case *ifNode:
			for _, branch := range n.bodies {
				names = assigned(names, branch)
			}
		}
	}
	return names
}

func targetNames(names []string, targets ...node) []string {
	for _, target := range targets {
		switch n := target.(type) {
		case *nameNode:
			names = append(names, n.name)
		case *sequenceNode:
			names = targetNames(names, n.items...)
		}
	}
	return names
}

// surroundings is where a template finds the names that it does not set.
type surroundings struct {
	// exports are the top-level names, when blocks, a parent template or an importer need them.
	exports *value.Dict
	// blocks are the definitions of each block, the most derived first.
	blocks map[string][]*block
	// frame and scope are the place of the statement that loaded the template with context.
	frame *frame
	scope *scope
	// host says that the host's variables are in sight.
	host bool
}

// instance is a template, or one of its blocks, at work in a context.
type instance struct {
	surroundings
	// free caches the names that were found outside.
	free []slot
	// parent is the template that it extends.
	parent *Template
	root   frame
}

func (r *run) instantiate(t *Template, fn *function, in surroundings) *frame {
	slots := make([]slot, fn.slots+t.free)
	i := &instance{surroundings: in, free: slots[fn.slots:]}
	i.root = frame{slots: slots[:fn.slots], instance: i, run: r}
	return &i.root
}

// resolve finds a name that is not local. As under Ansible, a template that is
// included cannot change the lists and dicts of the one that includes it.
func (r *run) resolve(in *surroundings, name string) (v value.Value, found bool, err error) {
	for ; in.frame != nil; in = &in.frame.instance.surroundings {
		v, found = in.frame.local(in.scope.addresses(name))
		if !found {
			v, found = in.frame.instance.exports.Get(name)
		}
		if found {
			if err := r.read(v); err != nil {
				return nil, false, err
			}
			return r.own(v), true, nil
		}
	}
	if in.host {
		if v, found, err = r.Host.Variable(name); found || err != nil {
			r.variables = append(r.variables, v)
			return r.own(v), found, err
		}
	}
	return nil, false, nil
}
