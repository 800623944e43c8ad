package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// report is the outcome of a comparison.
type report struct {
	differences []string
	// random counts the values that were excused.
	random int
}

// compareObjects holds Ansible's objects against reeve's. A word or number is
// random if reeve, run again on another cluster, gave another; all else must be equal.
func compareObjects(theirs, ours, again objects) *report {
	r := &report{}
	theirs, again = renamed(theirs, ours, again), renamed(again, ours, again)
	for _, id := range keysOfBoth(theirs, ours) {
		a, inTheirs := theirs[id]
		b, inOurs := ours[id]
		switch {
		case !inOurs:
			r.differences = append(r.differences, id+": only with Ansible")
		case !inTheirs:
			r.differences = append(r.differences, id+": only with reeve")
		default:
			r.compare(id+" ", a, b, again[id])
		}
	}
	return r
}

// renamed gives the objects that have random names the ids of ours, pairing those of one kind and namespace in order.
func renamed(other, ours, again objects) objects {
	other = maps.Clone(other)
	for _, id := range slices.Sorted(maps.Keys(ours)) {
		if _, fixed := again[id]; fixed {
			continue
		}
		for _, candidate := range slices.Sorted(maps.Keys(other)) {
			if _, paired := ours[candidate]; !paired && path.Dir(candidate) == path.Dir(id) {
				other[id] = other[candidate]
				delete(other, candidate)
				break
			}
		}
	}
	return other
}

func keysOfBoth[M ~map[string]V, V any](a, b M) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

func (r *report) compare(at string, theirs, ours, again any) {
	switch ours := ours.(type) {
	case map[string]any:
		if theirs, ok := theirs.(map[string]any); ok {
			again, _ := again.(map[string]any)
			for _, key := range keysOfBoth(theirs, ours) {
				r.compare(at+"."+key, theirs[key], ours[key], again[key])
			}
			return
		}
	case []any:
		again, _ := again.([]any)
		if theirs, ok := theirs.([]any); ok && len(theirs) == len(ours) && len(again) == len(ours) {
			for i := range ours {
				r.compare(at+"["+strconv.Itoa(i)+"]", theirs[i], ours[i], again[i])
			}
			return
		}
	}
	a, b := spelled(theirs), spelled(ours)
	switch {
	case a == b:
	case again != nil && theirs != nil && onlyRandomWordsDiffer(a, b, spelled(again)):
		r.random++
	default:
		a, b = excerpts(a, b)
		r.differences = append(r.differences, fmt.Sprintf("%s:\n  Ansible: %s\n  reeve:   %s", at, a, b))
	}
}

func spelled(v any) string {
	text, _ := json.Marshal(v) // it came from JSON
	return string(text)
}

// word splits JSON text into runs of the characters that passwords, addresses, times and base64 have, and single others.
var word = regexp.MustCompile(`\\.|[\w.:+/=-]+|.`)

func onlyRandomWordsDiffer(theirs, ours, again string) bool {
	a, b, c := word.FindAllString(theirs, -1), word.FindAllString(ours, -1), word.FindAllString(again, -1)
	if len(a) != len(b) || len(c) != len(b) {
		// A random value has punctuation in it, or a random length: only what surrounds it can be compared.
		head, tail := commonEnds(b, c)
		sameHead, sameTail := commonEnds(a, b)
		return ours != again && sameHead >= head && sameTail >= tail
	}
	for i := range b {
		if a[i] != b[i] && b[i] == c[i] {
			return false
		}
	}
	return true
}

// commonEnds counts the equal items at the start and at the end.
func commonEnds[T comparable](a, b []T) (head, tail int) {
	shorter := min(len(a), len(b))
	for head < shorter && a[head] == b[head] {
		head++
	}
	for tail < shorter && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	return head, tail
}

// excerpts cuts two long texts to where they part.
func excerpts(a, b string) (string, string) {
	const before, length = 60, 200
	head, _ := commonEnds([]byte(a), []byte(b))
	from := max(0, head-before)
	cut := func(text string) string { return strings.ToValidUTF8(text[from:min(len(text), from+length)], "") }
	return cut(a), cut(b)
}
