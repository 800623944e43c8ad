package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"unicode/utf8"
)

// normalize turns what a parser returned into what the API server would decode
// after kubectl had sent it as JSON, without making the round trip. The budget,
// in bytes, bounds what aliases may expand to.
func normalize(value any, budget int) (any, error) {
	n := normalizer{budget: budget}
	value = n.value(value, 0)
	return value, n.err
}

type normalizer struct {
	budget int
	err    error
}

func (n *normalizer) value(value any, depth int) any {
	switch {
	case n.err != nil:
		return nil
	case depth > MaxDepth:
		n.err = errTooDeep
		return nil
	case n.budget < 0:
		n.err = errTooLarge
		return nil
	}
	switch typed := value.(type) {
	case map[any]any:
		object := make(map[string]any, len(typed))
		for key, item := range typed {
			object[n.key(key)] = n.value(item, depth+1)
		}
		return object
	case map[string]any:
		for key, item := range typed {
			typed[key] = n.value(item, depth+1)
		}
	case []any:
		for i, item := range typed {
			typed[i] = n.value(item, depth+1)
		}
	case string:
		n.budget -= len(typed)
		if !utf8.ValidString(typed) {
			return string([]rune(typed))
		}
	case int:
		return int64(typed)
	case uint64:
		return float64(typed)
	case float64:
		return n.number(typed)
	}
	return value
}

// number makes a whole number an integer, as JSON writes 1.0 as 1.
func (n *normalizer) number(number float64) any {
	if math.IsNaN(number) || math.IsInf(number, 0) {
		n.err = fmt.Errorf("JSON cannot hold the number %v: put it in quotes", number)
		return nil
	}
	if whole, err := strconv.ParseInt(strconv.FormatFloat(number, 'f', -1, 64), 10, 64); err == nil {
		return whole
	}
	return number
}

func (n *normalizer) key(key any) string {
	switch typed := key.(type) {
	case string:
		n.budget -= len(typed)
		return typed
	case float64:
		return strconv.FormatFloat(typed, 'g', -1, 32)
	case int, int64, bool:
		return fmt.Sprint(typed)
	}
	n.err = errors.New("a mapping has a key that is not a string, a number or a boolean")
	return ""
}

// tooLarge reports whether the object's JSON exceeds the server's limit. It
// encodes only an object that might.
func tooLarge(object map[string]any) bool {
	if jsonBound(object) <= MaxObjectBytes {
		return false
	}
	encoded, err := json.Marshal(object)
	return err != nil || len(encoded) > MaxObjectBytes
}

// jsonBound returns an upper bound on the length of the value's JSON.
func jsonBound(value any) int {
	const longestEscape, longestScalar = len(`\u0000`), 32
	size := longestScalar
	switch typed := value.(type) {
	case map[string]any:
		for key, item := range typed {
			size += longestEscape*len(key) + jsonBound(item)
		}
	case []any:
		for _, item := range typed {
			size += jsonBound(item)
		}
	case string:
		size += longestEscape * len(typed)
	}
	return size
}
