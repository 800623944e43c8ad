// Package pyre is Python's re module, over a backtracking engine that has
// lookaround and backreferences.
package pyre

import (
	"errors"
	"fmt"
	"iter"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/dlclark/regexp2/v2"
)

// Timeout is how long one search or one replacement may take.
const Timeout = 10 * time.Second

// Patterns can come from resources, so the cache of compiled ones is bounded.
const (
	cacheEntries    = 1024
	maxPatternBytes = 256 << 10
)

var errTimeout = fmt.Errorf("the regular expression took more than %s: avoid nested repetition such as (a+)+", Timeout)

// Flags are Python's re.IGNORECASE and its kin.
type Flags = regexp2.RegexOptions

// The flags.
const (
	IgnoreCase = regexp2.IgnoreCase
	Multiline  = regexp2.Multiline
	DotAll     = regexp2.Singleline
)

// Anchoring says where a pattern has to match.
type Anchoring int

// As for Python's search, match and fullmatch.
const (
	Anywhere Anchoring = iota
	AtStart
	Whole
)

// Regexp is a compiled pattern, safe for concurrent use.
type Regexp struct {
	// engine gives up soon, and patient after [Timeout].
	engine  *regexp2.Regexp
	patient func() *regexp2.Regexp
	groups  int
}

type cacheKey struct {
	pattern   string
	flags     Flags
	anchoring Anchoring
}

var cache = struct {
	sync.RWMutex
	compiled map[cacheKey]*Regexp
}{compiled: map[cacheKey]*Regexp{}}

// Compile compiles a pattern in Python's syntax, or finds it compiled.
func Compile(pattern string, flags Flags) (*Regexp, error) {
	return CompileAnchored(pattern, flags, Anywhere)
}

// CompileAnchored is [Compile] for a pattern that must match at the start, or the whole text.
func CompileAnchored(pattern string, flags Flags, anchoring Anchoring) (*Regexp, error) {
	key := cacheKey{pattern, flags, anchoring}
	cache.RLock()
	re := cache.compiled[key]
	cache.RUnlock()
	if re != nil {
		return re, nil
	}
	re, err := compile(key)
	if err != nil {
		return nil, fmt.Errorf("invalid regular expression %.200q: %w", pattern, err)
	}
	cache.Lock()
	defer cache.Unlock()
	if len(cache.compiled) >= cacheEntries {
		clear(cache.compiled)
	}
	key.pattern = strings.Clone(pattern)
	cache.compiled[key] = re
	return re, nil
}

func compile(key cacheKey) (*Regexp, error) {
	if len(key.pattern) > maxPatternBytes {
		return nil, fmt.Errorf("it is longer than %d KiB", maxPatternBytes>>10)
	}
	pattern, flags, err := translate(key.pattern)
	if err != nil {
		return nil, err
	}
	if key.anchoring != Anywhere {
		if flags&regexp2.IgnorePatternWhitespace != 0 {
			pattern += "\n" // Ends a comment.
		}
		pattern = `\A(?:` + pattern + ")"
	}
	if key.anchoring == Whole {
		pattern += `\z`
	}
	engine, err := regexp2.Compile(pattern, key.flags|flags, regexp2.OptionMaintainCaptureOrder())
	if err != nil {
		reason := strings.TrimPrefix(strings.TrimSuffix(err.Error(), " in `"+pattern+"`"), "error parsing regexp: ")
		return nil, errors.New(strings.Replace(reason,
			"missing argument to repetition operator", "nothing to repeat", 1))
	}
	engine.MatchTimeout = quick
	patient := sync.OnceValue(func() *regexp2.Regexp {
		engine := regexp2.MustCompile(pattern, key.flags|flags, regexp2.OptionMaintainCaptureOrder())
		engine.MatchTimeout = Timeout
		return engine
	})
	return &Regexp{engine: engine, patient: patient, groups: len(engine.GetGroupNumbers()) - 1}, nil
}

// quick is how long a search may take outside the slow lane.
const quick = 100 * time.Millisecond

// slowLane bounds the long searches under way. They cannot yield, so many at once would starve all other work.
var slowLane = make(chan struct{}, runtime.GOMAXPROCS(0))

// search runs one search, and again in the slow lane if it is not quick.
func search[T any](re *Regexp, with func(*regexp2.Regexp) (T, error)) (T, error) {
	found, err := with(re.engine)
	if isTimeout(err) {
		select {
		case slowLane <- struct{}{}:
			defer func() { <-slowLane }()
			found, err = with(re.patient())
		case <-time.After(Timeout):
			// Nothing can interrupt the wait, so it is bounded too.
		}
	}
	if isTimeout(err) {
		// The engine's own error quotes the text, which may be a secret.
		err = errTimeout
	}
	return found, err
}

func isTimeout(err error) bool { return err != nil && strings.Contains(err.Error(), "timeout") }

// Groups returns the number of capturing groups.
func (re *Regexp) Groups() int { return re.groups }

// GroupIndex returns the number of a named group, or -1.
func (re *Regexp) GroupIndex(name string) int { return re.engine.GroupNumberFromName(name) }

// Matches reports whether the pattern is found in text.
func (re *Regexp) Matches(text string) (bool, error) {
	return search(re, func(engine *regexp2.Regexp) (bool, error) { return engine.MatchString(text) })
}

// Search returns the first match, or nil.
func (re *Regexp) Search(text string) (*Match, error) {
	for match, err := range re.All(text) {
		return match, err
	}
	return nil, nil
}

// All yields the matches that do not overlap, as finditer does, and then an error if one ends the search.
func (re *Regexp) All(text string) iter.Seq2[*Match, error] {
	return func(yield func(*Match, error) bool) {
		found, err := search(re, func(engine *regexp2.Regexp) (*regexp2.Match, error) { return engine.FindStringMatch(text) })
		next := func(engine *regexp2.Regexp) (*regexp2.Match, error) { return engine.FindNextMatch(found) }
		began := time.Now()
		for ; found != nil; found, err = search(re, next) {
			if !yield(&Match{re, found}, nil) {
				return
			}
			if time.Since(began) > Timeout {
				err = errTimeout
				break
			}
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

// Match is one place where a pattern was found.
type Match struct {
	re    *Regexp
	found *regexp2.Match
}

// Span returns the byte offsets of the match.
func (m *Match) Span() (start, end int) {
	start, length := m.found.ByteRange()
	return start, start + length
}

// Group returns a group's text, and whether it took part. Group 0 is the whole match.
func (m *Match) Group(number int) (string, bool) {
	group := m.found.GroupByNumber(number)
	if group == nil || len(group.Captures) == 0 {
		return "", false
	}
	return group.String(), true
}

// Escape is Python's re.escape.
func Escape(text string) string {
	var escaped strings.Builder
	for i := range len(text) {
		if strings.IndexByte("()[]{}?*+-|^$\\.&~# \t\n\r\v\f", text[i]) >= 0 {
			escaped.WriteByte('\\')
		}
		escaped.WriteByte(text[i])
	}
	return escaped.String()
}
