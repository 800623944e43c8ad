// Package stub holds canned replies to exec and logs for Pods that run nothing.
package stub

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Set is the stubs for Pods. In each list the first match replies.
type Set struct {
	Exec  []Exec
	Logs  []Log
	Ports []Port
}

// Selector picks containers. An empty field matches all.
type Selector struct {
	Namespace Glob
	Pod       Glob
	Container Glob
}

// Exec is the reply to a command.
type Exec struct {
	Selector
	// Command is looked for in the command's words, joined by spaces.
	Command *regexp.Regexp
	// Times, if set, is how often this stub replies before later ones get their turn.
	Times    uint
	Stdout   string
	Stderr   string
	ExitCode uint8
}

// Log is a container's log.
type Log struct {
	Selector
	Text string
}

// Port lets a program on this machine stand in for a Pod: a port-forward to the
// Pod reaches the same port on loopback.
type Port struct {
	Namespace Glob
	Pod       Glob
	// Port, if set, is the only one that is forwarded.
	Port uint16
}

// Glob is a pattern of [path.Match].
type Glob string

func (g Glob) matches(name string) bool {
	matched, _ := path.Match(string(g), name)
	return matched || g == ""
}

// Container names the target of a request.
type Container struct{ Namespace, Pod, Name string }

func (s Selector) matches(c Container) bool {
	return s.Namespace.matches(c.Namespace) && s.Pod.matches(c.Pod) && s.Container.matches(c.Name)
}

// Player answers requests from a set. The zero value has no stubs, and all
// methods may be called concurrently.
type Player struct {
	mu   sync.Mutex
	set  Set
	used []uint
}

// Load replaces the stubs, and counts their uses from zero.
func (p *Player) Load(set Set) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.set, p.used = set, make([]uint, len(set.Exec))
}

// Exec returns the reply to a command, if there is one.
func (p *Player) Exec(c Container, command []string) (Exec, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	line := strings.Join(command, " ")
	for i, e := range p.set.Exec {
		spent := e.Times > 0 && p.used[i] >= e.Times
		if !spent && e.matches(c) && (e.Command == nil || e.Command.MatchString(line)) {
			p.used[i]++
			return e, true
		}
	}
	return Exec{}, false
}

// Log returns a container's log, which is empty unless a stub gives one.
func (p *Player) Log(c Container) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.set.Logs, func(l Log) bool { return l.matches(c) })
	if i >= 0 {
		return p.set.Logs[i].Text
	}
	return ""
}

// Forwards reports whether a stub opens a Pod's port.
func (p *Player) Forwards(namespace, pod string, port int32) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.ContainsFunc(p.set.Ports, func(s Port) bool {
		return s.Namespace.matches(namespace) && s.Pod.matches(pod) && (s.Port == 0 || int32(s.Port) == port)
	})
}
