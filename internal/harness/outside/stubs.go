// Package outside stands in for what a role reaches beyond the cluster's API:
// web services, programs and Pods. It reads stubs, and answers from them.
package outside

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/cluster/stub"
	"github.com/reeve/reeve/internal/manifest"
)

// Stubs are canned replies. In each list the first match replies.
type Stubs struct {
	// Pods are for the simulated node.
	Pods     stub.Set
	http     []httpStub
	programs []programStub
}

// Pattern picks HTTP requests.
type Pattern struct {
	method string
	url    *regexp.Regexp
}

// Matches reports whether the pattern picks a request.
func (p Pattern) Matches(r Request) bool {
	return (p.method == "" || p.method == r.Method) && p.url.MatchString(r.URL)
}

type httpStub struct {
	Pattern
	Response
	times int
	real  bool
	// store keeps what is PUT, and gives it to a later GET.
	store bool
}

type programStub struct {
	command        *regexp.Regexp
	times          int
	real           bool
	stdout, stderr string
	exitCode       int
}

// Over returns stubs in which s goes before others.
func (s Stubs) Over(others Stubs) Stubs {
	return Stubs{
		Pods: stub.Set{
			Exec:  slices.Concat(s.Pods.Exec, others.Pods.Exec),
			Logs:  slices.Concat(s.Pods.Logs, others.Pods.Logs),
			Ports: slices.Concat(s.Pods.Ports, others.Pods.Ports),
		},
		http:     slices.Concat(s.http, others.http),
		programs: slices.Concat(s.programs, others.programs),
	}
}

// AnswerCalls reports whether there is a stub for a request, a program or a command in a Pod.
func (s Stubs) AnswerCalls() bool { return len(s.http)+len(s.programs)+len(s.Pods.Exec) > 0 }

// AnyReal reports whether a stub lets a request or a program through.
func (s Stubs) AnyReal() bool {
	return slices.ContainsFunc(s.http, func(h httpStub) bool { return h.real }) ||
		slices.ContainsFunc(s.programs, func(p programStub) bool { return p.real })
}

var lists = []string{"http", "exec", "logs", "ports", "programs"}

// ReadFile reads a stubs file, whose documents add up. The name "" gives no stubs.
func ReadFile(name string) (s Stubs, err error) {
	if name == "" {
		return s, nil
	}
	documents, err := manifest.ReadFile(name)
	for _, document := range documents {
		f := manifest.ReadFields(document, lists...)
		s = s.Over(readLists(f))
		err = errors.Join(err, f.Err())
	}
	return s, err
}

// ReadKey reads the key stubs: a mapping, or the name of a stubs file.
func ReadKey(parent manifest.Fields) Stubs {
	name, _ := parent.Content["stubs"].(string)
	if name == "" {
		return readLists(parent.Section("stubs", lists...))
	}
	s, err := ReadFile(parent.Beside(name))
	if err != nil {
		parent.Faultf("stubs", "%w", err)
	}
	return s
}

func readLists(f manifest.Fields) (s Stubs) {
	for _, item := range f.List("http", "method", "url", "times", "real", "store", "status", "headers", "body", "json") {
		s.http = append(s.http, readHTTPStub(item))
	}
	for _, item := range f.List("programs", "command", "times", "real", "stdout", "stderr", "exitCode") {
		s.programs = append(s.programs, programStub{
			command: item.Regexp("command"), times: readTimes(item), real: readReal(item, "stdout", "stderr", "exitCode"),
			stdout: readOutput(item, "stdout"), stderr: readOutput(item, "stderr"),
			exitCode: item.Int("exitCode", 0, math.MaxUint8),
		})
	}
	execKeys := []string{"namespace", "pod", "container", "command", "times", "stdout", "stderr", "exitCode"}
	for _, item := range f.List("exec", execKeys...) {
		s.Pods.Exec = append(s.Pods.Exec, stub.Exec{
			Selector: readSelector(item), Command: item.Regexp("command"), Times: uint(readTimes(item)),
			Stdout: readOutput(item, "stdout"), Stderr: readOutput(item, "stderr"),
			ExitCode: uint8(item.Int("exitCode", 0, math.MaxUint8)),
		})
	}
	for _, item := range f.List("logs", "namespace", "pod", "container", "text") {
		s.Pods.Logs = append(s.Pods.Logs, stub.Log{Selector: readSelector(item), Text: readOutput(item, "text")})
	}
	for _, item := range f.List("ports", "namespace", "pod", "port") {
		s.Pods.Ports = append(s.Pods.Ports, stub.Port{
			Namespace: readGlob(item, "namespace"), Pod: readGlob(item, "pod"),
			Port: uint16(item.Int("port", 1, math.MaxUint16)),
		})
	}
	return s
}

func readTimes(f manifest.Fields) int { return f.Int("times", 1, math.MaxInt32) }

func readReal(f manifest.Fields, replyKeys ...string) bool {
	if f.Bool("real") && slices.ContainsFunc(replyKeys, f.Has) {
		f.Faultf("real", "a stub that is real gives no reply of its own")
	}
	return f.Content["real"] == true
}

// ReadPattern reads the keys method and url.
func ReadPattern(f manifest.Fields) Pattern {
	return Pattern{method: strings.ToUpper(f.String("method")), url: f.Regexp("url")}
}

func readHTTPStub(f manifest.Fields) httpStub {
	h := httpStub{
		Pattern: ReadPattern(f), times: readTimes(f), store: f.Bool("store"),
		real:     readReal(f, "store", "status", "headers", "body", "json"),
		Response: Response{Status: f.Int("status", 200, 599), Header: http.Header{}, Body: f.String("body")},
	}
	if f.Has("json") {
		if f.Has("body") {
			f.Faultf("json", "a stub has body or json, not both")
		}
		text, _ := json.Marshal(f.Content["json"]) // What was decoded from JSON encodes.
		h.Body = string(text)
		h.Header.Set("Content-Type", "application/json")
	}
	headers := f.Section("headers")
	for _, name := range headers.Keys() {
		h.Header.Set(name, headers.String(name))
	}
	return h
}

// readOutput also takes a number, as in `stdout: 0`.
func readOutput(item manifest.Fields, key string) string {
	switch scalar := item.Content[key].(type) {
	case int64, float64, bool:
		return fmt.Sprint(scalar)
	}
	return item.String(key)
}

func readSelector(f manifest.Fields) stub.Selector {
	return stub.Selector{Namespace: readGlob(f, "namespace"), Pod: readGlob(f, "pod"), Container: readGlob(f, "container")}
}

func readGlob(f manifest.Fields, key string) stub.Glob {
	pattern := f.String(key)
	if _, err := path.Match(pattern, ""); err != nil {
		f.Faultf(key, "%s: %v", key, err)
	}
	return stub.Glob(pattern)
}
