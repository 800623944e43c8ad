package compare

import (
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Difference is a field, an object or the outcome of a run, as each runtime left it.
type Difference struct {
	// Step is empty for the samples, Field for a whole object, and Task unless it is known to have written it.
	Step, Object, Field, Task string
	Ansible, Reeve            string
}

// report is the outcome of holding one set of objects against another.
type report struct {
	differences []Difference
	// random counts the values that were excused.
	random int
	// hide masks the secrets in a text.
	hide func(string) string
}

// compareObjects holds Ansible's objects against reeve's. A word or number is
// random if reeve, run again on another cluster, gave another; all else must be equal.
func (c *Comparison) compareObjects(theirs, ours, again objects) *report {
	r := &report{hide: c.secrets.Apply}
	theirs, again = renamed(theirs, ours, again), renamed(again, ours, again)
	for _, id := range keysOfBoth(theirs, ours) {
		a, inTheirs := theirs[id]
		b, inOurs := ours[id]
		if a == nil || b == nil {
			presence := func(object map[string]any, listed bool) string {
				switch {
				case !listed:
					return "not made or changed"
				case object == nil:
					return "deleted"
				}
				return "made or changed"
			}
			d := Difference{Object: id, Ansible: presence(a, inTheirs), Reeve: presence(b, inOurs)}
			if d.Ansible != d.Reeve {
				r.differences = append(r.differences, d)
			}
			continue
		}
		r.compare(id, "", a, b, again[id])
	}
	return r
}

// renamed gives the objects that have random names the ids of ours,
// pairing those of one kind and namespace in order.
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

func (r *report) compare(id, at string, theirs, ours, again any) {
	switch ours := ours.(type) {
	case map[string]any:
		if theirs, ok := theirs.(map[string]any); ok {
			again, _ := again.(map[string]any)
			for _, key := range keysOfBoth(theirs, ours) {
				r.compare(id, at+"."+key, theirs[key], ours[key], again[key])
			}
			return
		}
	case []any:
		again, _ := again.([]any)
		if theirs, ok := theirs.([]any); ok && len(theirs) == len(ours) && len(again) == len(ours) {
			for i := range ours {
				r.compare(id, at+"["+strconv.Itoa(i)+"]", theirs[i], ours[i], again[i])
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
		a, b = excerpts(r.hide(a), r.hide(b))
		if strings.HasPrefix(id, "Secret/") && at != ".type" && !strings.HasPrefix(at, ".metadata.labels") {
			a, b = "(hidden)", "(hidden, and different)"
		}
		r.differences = append(r.differences, Difference{Object: id, Field: at, Ansible: a, Reeve: b})
	}
}

func spelled(v any) string {
	text, _ := json.Marshal(v) // It came from JSON.
	return string(text)
}

// word splits JSON text into runs of the characters that passwords,
// addresses, times and base64 have, and single others.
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
