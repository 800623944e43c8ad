package outside

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/module/process"
)

// Request is an HTTP request that a role made. A connection to a port counts as CONNECT tcp://HOST:PORT.
type Request struct {
	Method, URL string
	Body        []byte
}

func (r Request) String() string { return r.Method + " " + r.URL }

// Response is a stub's reply to a request.
type Response struct {
	Status int
	Header http.Header
	Body   string
}

// NoStubError is a call that no stub answers.
type NoStubError struct {
	// Target is the program or the server. It leaves out arguments and paths, which may hold a password.
	Target string
	// Request is nil for a program.
	Request *Request
}

func (e *NoStubError) Error() string {
	const format = "no stub answers %s: add one under stubs.%s, with `real: true` to let it %s"
	if e.Request != nil {
		return fmt.Sprintf(format, e.Request, "http", "through")
	}
	return fmt.Sprintf(format, "the program "+e.Target, "programs", "run")
}

// Player answers calls from stubs. Its zero value has none. It is safe for concurrent use.
type Player struct {
	// mu guards all that follows.
	mu    sync.Mutex
	stubs Stubs
	// These count the uses of each stub.
	httpUses, programUses []int
	// stored has the bodies that stores hold, by URL.
	stored map[string]string
}

// Load replaces the stubs, and counts their uses from zero. What stores hold stays.
func (p *Player) Load(s Stubs) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stubs, p.httpUses, p.programUses = s, make([]int, len(s.http)), make([]int, len(s.programs))
	if p.stored == nil {
		p.stored = map[string]string{}
	}
}

// Caller is one user of a player, such as a run.
type Caller struct {
	*Player
	// Heard, if set, is told of each request.
	Heard func(Request)
	// Unanswered decides on a call that no stub answers: with nil it is made for real.
	Unanswered func(*NoStubError) error
}

// Request returns the reply to a request, or nil if it is to be sent.
func (c Caller) Request(r Request) (*Response, error) {
	if c.Heard != nil {
		c.Heard(r)
	}
	s, found := c.stubFor(r)
	switch {
	case !found:
		server := "a server"
		if address, err := url.Parse(r.URL); err == nil {
			server = address.Scheme + "://" + address.Host
		}
		return nil, c.Unanswered(&NoStubError{Target: server, Request: &r})
	case s.real:
		return nil, nil
	}
	return &Response{Status: cmp.Or(s.Status, http.StatusOK), Header: s.Header.Clone(), Body: s.Body}, nil
}

func (p *Player) stubFor(r Request) (httpStub, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s, found := firstUnspent(p.stubs.http, p.httpUses, func(s httpStub) (bool, int) { return s.Matches(r), s.times })
	if s.store {
		s.Response = p.fromStore(s.Response, r)
	}
	return s, found
}

// fromStore answers as a REST collection does. The stub's own reply is for what it does not hold.
func (p *Player) fromStore(missing Response, r Request) Response {
	key, _, _ := strings.Cut(r.URL, "?")
	body, held := p.stored[key]
	reply := Response{Status: http.StatusNoContent, Header: http.Header{}}
	switch {
	case r.Method == http.MethodPut:
		p.stored[key] = string(r.Body)
		if !held {
			reply.Status = http.StatusCreated
		}
	case held && r.Method == http.MethodGet:
		reply = Response{Body: body, Header: http.Header{"Content-Type": {"application/json"}}}
	case held && r.Method == http.MethodDelete:
		delete(p.stored, key)
	default:
		reply = missing
		reply.Status = cmp.Or(missing.Status, http.StatusNotFound)
	}
	return reply
}

// Program returns what a program leaves, or nil if it is to be run.
func (c Caller) Program(argv []string) (*module.Reply, error) {
	line := strings.Join(argv, " ")
	c.mu.Lock()
	s, found := firstUnspent(c.stubs.programs, c.programUses, func(s programStub) (bool, int) {
		return s.command.MatchString(line), s.times
	})
	c.mu.Unlock()
	switch {
	case !found && process.IsDate(process.Command{Argv: argv}):
		return nil, nil
	case !found && argv[0] == module.PythonProgram:
		return nil, c.Unanswered(&NoStubError{Target: line})
	case !found:
		return nil, c.Unanswered(&NoStubError{Target: argv[0]})
	case s.real:
		return nil, nil
	}
	return &module.Reply{Stdout: s.stdout, Stderr: s.stderr, Code: s.exitCode}, nil
}

func firstUnspent[Stub any](stubs []Stub, uses []int, ask func(Stub) (matches bool, times int)) (none Stub, ok bool) {
	for i, s := range stubs {
		matches, times := ask(s)
		if matches && (times == 0 || uses[i] < times) {
			uses[i]++
			return s, true
		}
	}
	return none, false
}
