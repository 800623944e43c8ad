package redact

import (
	"regexp"
	"strings"

	"github.com/reeve/reeve/internal/ansible/value"
)

var (
	urlInText = regexp.MustCompile(`://[^\s"<>]+`)
	// credentials may hold a slash that should have been escaped, but then they do not look like a port.
	credentials = regexp.MustCompile(`^://([^/?#]*|[^/?#:]*:\d*[^\d/?#].*)@`)
	queryValue  = regexp.MustCompile(`[?&;#][^=&]*=([^&#]*[^&#:,.')\\])`)
)

// URL masks the credentials and query values of each URL in a text.
func URL(text string) string { return hide(text, inURLs(text)) }

// MarkURLs returns a str in which what [URL] would mask is secret.
func MarkURLs(v value.Value) value.Value {
	text, _ := value.AsString(v)
	matches := inURLs(text)
	if len(matches) > 0 {
		return markSecret(value.AsText(v), matches)
	}
	return v
}

func inURLs(text string) (matches []match) {
	if !strings.Contains(text, "://") {
		return nil
	}
	for _, at := range urlInText.FindAllStringIndex(text, -1) {
		start, address := at[0], text[at[0]:at[1]]
		if found := credentials.FindStringSubmatchIndex(address); found != nil {
			matches = append(matches, match{start: start + found[2], end: start + found[3]})
		}
		for _, found := range queryValue.FindAllStringSubmatchIndex(address, -1) {
			matches = append(matches, match{start: start + found[2], end: start + found[3]})
		}
	}
	return matches
}
