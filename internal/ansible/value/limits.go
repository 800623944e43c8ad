package value

import (
	"fmt"
	"math"

	"github.com/reeve/reeve/internal/budget"
)

// Limits on what a template may build. They are far above real use, and exist
// so that a faulty template fails its own run rather than the process.
const (
	// MaxText is the size of a str or of a template's output, in bytes.
	MaxText = 64 << 20
	// MaxItems is the length of a range, or of a list made by an operator or method.
	MaxItems = 2_000_000
	// MaxNodes is the number of values in a nested list or dict, counting shared ones each time.
	MaxNodes = 10_000_000
	// MaxDepth is how deeply lists and dicts nest.
	MaxDepth = 500
	// MaxIntBits is the size of an int.
	MaxIntBits = 1 << 16
)

// LimitError says that a limit was passed.
type LimitError struct {
	What  string
	Limit int
}

func (e *LimitError) Error() string {
	return fmt.Sprintf("%s is over the limit of %d", e.What, e.Limit)
}

// CheckText refuses a str of more than [MaxText] bytes, or than the process has room for.
func CheckText(size int) error {
	if err := checkSize(size); err != nil {
		return err
	}
	return budget.Afford(2 * size) // A builder doubles as it grows.
}

func checkSize(size int) error {
	if size > MaxText {
		return &LimitError{"the size of the text in bytes", MaxText}
	}
	return nil
}

// CheckItems refuses a list of more than [MaxItems] items, or than the process has room for.
func CheckItems(count int) error {
	if count > MaxItems {
		return &LimitError{"the number of items", MaxItems}
	}
	return budget.Afford(count * NodeBytes)
}

// NodeBytes is about what a value takes in a list or dict, besides its text.
const NodeBytes = 80

// Footprint estimates the memory that a value holds. It counts what is shared each time.
func Footprint(v Value) int {
	survey, _ := Inspect(v) // One that is past a limit counts for as much as was seen.
	return survey.Nodes*NodeBytes + survey.Bytes
}

// Times multiplies two sizes, giving a number past every limit instead of overflowing.
func Times(a, b int) int {
	const huge = 1 << 30
	if a <= 0 || b <= 0 {
		return 0
	}
	if a > huge/b {
		return huge
	}
	return a * b
}

// Survey is what a walk through a value met.
type Survey struct {
	// Nodes counts the values, and Bytes the size of their text.
	Nodes, Bytes int
	// Undefined is the first undefined value that is not lenient.
	Undefined *Undefined
	// Exotic says that there is a value that JSON has no word for, such as a tuple or verbatim text.
	Exotic bool
}

// Inspect walks v, and refuses it if it is too large or too deep to print.
func Inspect(v Value) (Survey, error) {
	var survey Survey
	err := survey.add(v, 0)
	return survey, err
}

func (s *Survey) add(v Value, depth int) error {
	s.Nodes++
	if s.Nodes > MaxNodes {
		return &LimitError{"the number of values in a list or dict", MaxNodes}
	}
	if depth > MaxDepth {
		return &LimitError{"the nesting of lists and dicts", MaxDepth}
	}
	switch v := v.(type) {
	case nil, bool, int64:
	case float64:
		s.Exotic = s.Exotic || math.IsInf(v, 0) || math.IsNaN(v)
	case string:
		s.Bytes += len(v)
	case *Text:
		s.Bytes += len(v.S)
		s.Exotic = s.Exotic || v.Verbatim || v.Class == Markup || v.Class == Decrypted
	case *List:
		return s.addItems(v.Items, depth+1)
	case *Dict:
		return s.addEntries(v.Entries(), depth+1)
	case Tuple:
		s.Exotic = true
		return s.addItems(v, depth+1)
	case *Undefined:
		s.Exotic = true
		if s.Undefined == nil && !v.Lenient {
			s.Undefined = v
		}
	case Collection:
		s.Exotic = true
		return s.addItems(v.Elements(), depth+1)
	default:
		s.Exotic = true
	}
	return nil
}

func (s *Survey) addItems(items []Value, depth int) error {
	for _, item := range items {
		if err := s.add(item, depth); err != nil {
			return err
		}
	}
	return checkSize(s.Bytes)
}

func (s *Survey) addEntries(entries []Entry, depth int) error {
	for _, entry := range entries {
		if key, ok := entry.Key.(string); ok {
			s.Bytes += len(key)
		} else if err := s.add(entry.Key, depth); err != nil {
			return err
		}
		if err := s.add(entry.Value, depth); err != nil {
			return err
		}
	}
	return checkSize(s.Bytes)
}
