package jinja

import (
	"slices"

	"github.com/reeve/reeve/internal/ansible/value"
)

// reading is one place where a template reads a name.
//
// Jinja binds a name on entering the outermost scope that mentions it. So what
// a reading finds can be settled only once the whole template has been compiled.
type reading struct {
	name  string
	scope *scope
	// hidden says that the name is undefined until it is set, whatever the context holds.
	hidden bool
	// perRound says that each round of a loop asks the context anew.
	perRound bool
}

// note records that the scope itself mentions a name, unless it has done so before.
func (s *scope) note(name string, sets bool) {
	if _, seen := s.firstSets[name]; seen {
		return
	}
	if s.firstSets == nil {
		s.firstSets = map[string]bool{}
	}
	s.firstSets[name] = sets
}

func (s *scope) markRead(name string) {
	for ; s != nil; s = s.outer {
		if _, declared := s.slots[name]; declared {
			s.read[name] = true
		}
	}
}

// settle completes the readings.
func (c *compiler) settle() {
	for _, r := range c.readings {
		var owner *scope
		for s := r.scope; s != nil; s = s.outer {
			if _, mentioned := s.firstSets[r.name]; mentioned {
				owner = s
			}
		}
		r.hidden, r.perRound = owner.firstSets[r.name], owner.loop
		// Only a change can tell a new copy from the old, and copying the others would cost much.
		index := c.free[r.name]
		if r.perRound && slices.Contains(c.changed, r.name) && !slices.Contains(owner.renewed, index) {
			owner.renewed = append(owner.renewed, index)
		}
	}
}

// noteChange records that a method may change what n, such as a.b[0], is part of.
func (c *compiler) noteChange(n node) {
	switch n := n.(type) {
	case *nameNode:
		c.changed = append(c.changed, n.name)
	case *attributeNode:
		c.noteChange(n.object)
	case *indexNode:
		c.noteChange(n.object)
	}
}

func (c *compiler) name(n *nameNode) eval {
	c.scope.markRead(n.name)
	c.scope.note(n.name, false)
	read := &reading{name: n.name, scope: c.scope}
	c.readings = append(c.readings, read)
	undefined := &value.Undefined{Message: "'" + n.name + "' is undefined", Name: n.name}
	addresses, outside := c.scope.addresses(n.name), c.freeName(n, read, undefined)
	if len(addresses) == 0 {
		c.mention(n.site, Use{Kind: KindVariable, Name: n.name})
		c.pathEnd = n
		return outside
	}
	return func(f *frame) value.Value {
		if v, found := f.local(addresses); found {
			return v
		}
		if read.hidden {
			return undefined
		}
		return outside(f)
	}
}

// freeName reads a name from the context, then the globals.
func (c *compiler) freeName(n *nameNode, read *reading, fallback value.Value) eval {
	at, name := n.site, n.name
	index, known := c.free[name]
	if !known {
		index = len(c.free)
		c.free[name] = index
	}
	fn := c.template.env.Find(KindFunction, name)
	if fn != nil {
		fallback = &global{fn}
	}
	return func(f *frame) value.Value {
		in := f.instance
		if in.exports != nil {
			if v, found := in.exports.Get(name); found {
				return v
			}
			if name == "self" {
				return &selfReference{&in.surroundings}
			}
		}
		if !in.free[index].set {
			v, found, err := f.run.resolve(&in.surroundings, name)
			at.check(err)
			if !found {
				v = fallback
			} else if read.perRound && f.run.copying {
				// One copy stands for those of all the rounds.
				f.run.variables = append(f.run.variables, v, v)
			}
			in.free[index] = slot{v, true}
		}
		return in.free[index].value
	}
}
