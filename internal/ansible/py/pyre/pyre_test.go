package pyre

import (
	"errors"
	"strings"
	"testing"
	"time"
)

func TestBacktrackingEndsAtTheTimeLimit(t *testing.T) {
	re, err := compile(cacheKey{pattern: `^(a|aa|a+b?)+\1$`})
	if err != nil || re.patient().MatchTimeout != Timeout {
		t.Fatalf("the pattern does not have the time limit: %v", err)
	}
	re.engine.MatchTimeout, re.patient().MatchTimeout = time.Millisecond, time.Millisecond
	text := strings.Repeat("a", 200) + "secret"
	_, matchErr := re.Matches(text)
	_, searchErr := re.Search(text)
	for _, err := range []error{matchErr, searchErr} {
		if !errors.Is(err, errTimeout) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want the time limit's error without the text", err)
		}
	}
}

func TestPatternsPastALimitAreRefused(t *testing.T) {
	for want, pattern := range map[string]string{
		"longer than 256 KiB":       strings.Repeat("a", maxPatternBytes+1),
		"nested more than 500 deep": strings.Repeat("(", maxNesting+1) + strings.Repeat(")", maxNesting+1),
	} {
		if _, err := Compile(pattern, 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want: %s", err, want)
		}
	}
}
