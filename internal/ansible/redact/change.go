package redact

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// older stands in for what a field held before the run.
const older = Mask + " (before)"

var (
	// freeText matches the paths at which built-in kinds take any text. An item of a list is under its name.
	freeText = regexp.MustCompile(`^/(data|binaryData|parameters)/|/(args|command)/$|` +
		`/(annotations|options|volumeAttributes)/|/(value|url|httpGet/path)$`)
	bookkeeping = regexp.MustCompile(`/annotations/(([^/]*\.)?reeve\.dev|operator-sdk|deployment\.kubernetes\.io)/`)
	// secretWords are in the files of a role that handles secrets, also if this run has skipped those tasks.
	secretWords = []string{
		" Secret", "'Secret", `"Secret`, "=Secret", `password'`, `password"`, "random_string", "no_log", "!vault",
	}
)

// Change masks, in place, an object before and after a change. Either may be nil. Besides what [Secrets.Object]
// masks, that is the text which an earlier run may have made of a secret, since this run has no origin for it.
func (s *Secrets) Change(before, after map[string]any) {
	if after == nil {
		keepOnlyName(before)
		return
	}
	s.Object(before)
	m := s.maskFor(after)
	m.object(after)
	if before == nil {
		return
	}
	was, is, kept := textsOf(before), textsOf(after), map[string]bool{"": true}
	for _, texts := range is {
		for _, text := range texts {
			for line := range strings.SplitSeq(text, "\n") {
				kept[line] = true
			}
		}
	}
	likely, custom := sync.OnceValue(s.likely), isCustom(after)
	isLeftOver := func(text, path string) bool {
		return text != "" && freeText.MatchString(path) && !bookkeeping.MatchString(path) &&
			slices.Contains(was[path], text) && slices.Contains(is[path], text) && !m.wrote(text, path) && likely()
	}
	editTexts(after, func(text, path string) string {
		if isLeftOver(text, path) {
			return Mask
		}
		return text
	})
	editTexts(before, func(text, path string) string {
		switch {
		case isLeftOver(text, path):
			return Mask
		case slices.Contains(is[path], text), !holdsAnyText(path, custom):
			return text
		case len(is[path]) < len(was[path]), likely():
			return maskLinesBut(text, kept)
		}
		return text
	})
}

// likely reports whether the run has come across a secret, or the role looks as if an earlier run might have.
func (s *Secrets) likely() bool {
	s.mu.Lock()
	some := s.some
	s.mu.Unlock()
	return some || s.Own != nil && slices.ContainsFunc(secretWords, s.Own)
}

func keepOnlyName(object map[string]any) {
	metadata, _ := object["metadata"].(map[string]any)
	maps.DeleteFunc(metadata, func(key string, _ any) bool { return key != "name" && key != "namespace" })
	maps.DeleteFunc(object, func(key string, _ any) bool {
		return key != "apiVersion" && key != "kind" && key != "metadata"
	})
}

func isCustom(object map[string]any) bool {
	apiVersion, _ := object["apiVersion"].(string)
	group, _, _ := strings.Cut(apiVersion, "/")
	return strings.Contains(group, ".") && !strings.HasSuffix(group, ".k8s.io")
}

// holdsAnyText takes every field of a custom resource to be free text, as their meaning is unknown.
func holdsAnyText(path string, custom bool) bool {
	if freeText.MatchString(path) {
		return !bookkeeping.MatchString(path)
	}
	return custom && !strings.HasPrefix(path, "/metadata/") && !strings.HasPrefix(path, "/status/")
}

func maskLinesBut(text string, kept map[string]bool) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if !kept[line] && !strings.HasSuffix(line, older) {
			lines[i] = older
		}
	}
	return strings.Join(lines, "\n")
}

func textsOf(object map[string]any) map[string][]string {
	texts := map[string][]string{}
	editTexts(object, func(text, path string) string {
		texts[path] = append(texts[path], text)
		return text
	})
	return texts
}

func editTexts(object map[string]any, edit func(text, path string) string) {
	editScalars(object, func(scalar any, path string) any {
		if text, ok := scalar.(string); ok {
			return edit(text, path)
		}
		return scalar
	})
}
