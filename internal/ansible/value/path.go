package value

import (
	"fmt"
	"os"
	"strings"
)

// CheckPath refuses a path, or a list of them, in which a resource's text
// leads out of the folder that the text before it names.
func CheckPath(v Value) (err error) {
	EachStr(v, func(str Value) bool {
		text, ok := str.(*Text)
		if !ok {
			return true
		}
		for _, span := range text.Fields() {
			cause := pathFault(text.S, span)
			if cause != "" {
				err = fmt.Errorf("%s %s: write `| basename` to keep only a file's name, or `| safe` to allow any path",
					span.Field, cause)
				return false
			}
		}
		return true
	})
	return err
}

func pathFault(path string, span Span) string {
	own, rest := path[span.Start:span.End], path[span.End:]
	if own == "" {
		// Left out, it makes "/etc/passwd" of "{{ dir }}/etc/passwd", but dir could have said so too.
		return ""
	}
	// A role that lets a field start the path and end at a slash lets it choose the folder.
	choosesFolder := span.Start == 0 && span.Form <= Derived && (rest == "" || rest[0] == '/')
	switch {
	case climbs(path, span):
		return "climbs out of the folder that the role names"
	case choosesFolder:
		return ""
	case span.Start == 0 && (own[0] == '/' || own[0] == '~'):
		return "makes the path absolute"
	case namesVariable(path, span):
		return "puts an environment variable in the path"
	}
	return ""
}

// climbs reports whether the names that a span has a part in go above the folder where it starts.
func climbs(path string, span Span) bool {
	start, end := strings.LastIndexByte(path[:span.Start], '/')+1, len(path)
	i := strings.IndexByte(path[span.End-1:], '/')
	if i >= 0 {
		end = span.End - 1 + i
	}
	depth := 0
	for name := range strings.SplitSeq(path[start:end], "/") {
		// Some readers of paths take the space off their ends.
		switch strings.TrimSpace(name) {
		case "", ".":
		case "..":
			if span.Form == Edited || span.Form == Mixed {
				// The folder that the role names may be anywhere in it.
				return true
			}
			depth--
		default:
			depth++
		}
		if depth < 0 {
			return true
		}
	}
	return false
}

// namesVariable reports whether a $ in the span would be expanded.
func namesVariable(path string, span Span) (found bool) {
	end := span.End
	for end < len(path) && (isWordByte(path[end]) || path[end] == '{' || path[end] == '}') {
		end++
	}
	os.Expand(path[span.Start:end], func(name string) string {
		_, set := os.LookupEnv(name)
		found = found || set
		return ""
	})
	return found
}
