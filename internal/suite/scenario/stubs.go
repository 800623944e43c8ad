package scenario

import (
	"encoding"
	"encoding/json"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/embedded/stub"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/suite"
)

// stubs are the replies to all that a role does outside the API. In each list the first match replies.
type stubs struct {
	pods     stub.Set
	http     []httpStub
	programs []programStub
}

// requestPattern picks HTTP requests.
type requestPattern struct {
	method string
	url    *regexp.Regexp
}

func (p requestPattern) matches(r request) bool {
	return (p.method == "" || p.method == r.method) && p.url.MatchString(r.url)
}

type httpStub struct {
	requestPattern
	times int
	real  bool
	// store keeps what is PUT, and gives it to a later GET.
	store   bool
	status  int
	headers http.Header
	body    string
}

type programStub struct {
	command        *regexp.Regexp
	times          int
	real           bool
	stdout, stderr string
	exitCode       int
}

// over returns stubs in which s goes before others.
func (s stubs) over(others stubs) stubs {
	return stubs{
		pods: stub.Set{Exec: slices.Concat(s.pods.Exec, others.pods.Exec), Logs: slices.Concat(s.pods.Logs, others.pods.Logs)},
		http: slices.Concat(s.http, others.http), programs: slices.Concat(s.programs, others.programs),
	}
}

func (s stubs) anyReal() bool {
	return slices.ContainsFunc(s.http, func(h httpStub) bool { return h.real }) || slices.ContainsFunc(s.programs, func(p programStub) bool { return p.real })
}

var stubKeys = []string{"http", "exec", "logs", "programs"}

// readStubs reads the key stubs: a mapping, or the name of a file of such mappings.
func readStubs(parent suite.Fields) (s stubs) {
	name, ok := parent.Content["stubs"].(string)
	if !ok {
		return readStubLists(parent.Section("stubs", stubKeys...))
	}
	documents, err := manifest.ReadFile(besideSuite(parent, name))
	if err != nil {
		parent.Faultf("stubs", "%w", err)
	}
	for _, document := range documents {
		f := suite.ReadFields(document, stubKeys...)
		s = s.over(readStubLists(f))
		parent.Fault(f.Err())
	}
	return s
}

func readStubLists(f suite.Fields) (s stubs) {
	for _, item := range f.List("http", "method", "url", "times", "real", "store", "status", "headers", "body", "json") {
		s.http = append(s.http, readHTTPStub(item))
	}
	for _, item := range f.List("programs", "command", "times", "real", "stdout", "stderr", "exitCode") {
		s.programs = append(s.programs, programStub{
			command: item.Regexp("command"), times: readTimes(item), real: readReal(item, "stdout", "stderr", "exitCode"),
			stdout: item.String("stdout"), stderr: item.String("stderr"), exitCode: item.Int("exitCode", 0, math.MaxUint8),
		})
	}
	for _, item := range f.List("exec", "namespace", "pod", "container", "command", "times", "stdout", "stderr", "exitCode") {
		s.pods.Exec = append(s.pods.Exec, stub.Exec{
			Selector: readSelector(item), Command: item.Regexp("command"), Times: uint(readTimes(item)),
			Stdout: item.String("stdout"), Stderr: item.String("stderr"), ExitCode: uint8(item.Int("exitCode", 0, math.MaxUint8)),
		})
	}
	for _, item := range f.List("logs", "namespace", "pod", "container", "text") {
		s.pods.Logs = append(s.pods.Logs, stub.Log{Selector: readSelector(item), Text: item.String("text")})
	}
	return s
}

func readTimes(f suite.Fields) int { return f.Int("times", 1, math.MaxInt32) }

func readReal(f suite.Fields, replyKeys ...string) bool {
	if f.Bool("real") && slices.ContainsFunc(replyKeys, f.Has) {
		f.Faultf("real", "a stub that is real gives no reply of its own")
	}
	return f.Content["real"] == true
}

func readPattern(f suite.Fields) requestPattern {
	return requestPattern{method: strings.ToUpper(f.String("method")), url: f.Regexp("url")}
}

func readHTTPStub(f suite.Fields) httpStub {
	h := httpStub{
		requestPattern: readPattern(f), times: readTimes(f), real: readReal(f, "store", "status", "headers", "body", "json"), store: f.Bool("store"),
		status: f.Int("status", 200, 599), headers: http.Header{}, body: f.String("body"),
	}
	if f.Has("json") {
		if f.Has("body") {
			f.Faultf("json", "a stub has body or json, not both")
		}
		text, _ := json.Marshal(f.Content["json"]) // What was decoded from JSON encodes.
		h.body = string(text)
		h.headers.Set("Content-Type", "application/json")
	}
	headers := f.Section("headers")
	for _, name := range headers.Keys() {
		h.headers.Set(name, headers.String(name))
	}
	return h
}

func readSelector(f suite.Fields) (s stub.Selector) {
	read := func(key string, glob encoding.TextUnmarshaler) {
		if err := glob.UnmarshalText([]byte(f.String(key))); err != nil {
			f.Faultf(key, "%s: %v", key, err)
		}
	}
	read("namespace", &s.Namespace)
	read("pod", &s.Pod)
	read("container", &s.Container)
	return s
}
