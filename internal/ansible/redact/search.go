package redact

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// A text is unmistakable from longSecret bytes on, or from mixedSecret if it is more than letters or digits alone.
	longSecret, mixedSecret = 12, 8
	// longLine is the length from which one line of a secret is searched for by itself.
	longLine = 16
	// longStart is how much of a secret's start is taken for it, since messages cut long values short.
	longStart = 24
	// shortest is the least that can be searched for.
	shortest = 3
)

// unmistakable reports whether text that equals a secret must be that secret, and no ordinary word or number.
func unmistakable(secret string) bool {
	odd := func(r rune) bool { return !unicode.IsLetter(r) && !strings.ContainsRune(" -._/", r) }
	return len(secret) >= longSecret ||
		len(secret) >= mixedSecret && strings.ContainsFunc(secret, unicode.IsLetter) &&
			strings.ContainsFunc(secret, odd)
}

// search finds secrets in text: plain, in base64, escaped, folded, and line by line.
type search struct {
	// forms are by their first bytes.
	forms map[string][]form
	// starts has the first byte of each form.
	starts [256]bool
}

// form is one way to write a secret, without the bytes that [ignored] names.
type form struct {
	text, secret string
	// wordOnly is set for a secret that counts only as a word of its own.
	wordOnly bool
}

type match struct {
	start, end int
	secret     string
}

// ignored are the bytes that escaping and folding add. A server's refusal may quote JSON within JSON.
func ignored(c byte) bool { return c == '\\' || c == ' ' || c == '\n' || c == '\r' || c == '\t' }

var pythonEscapes = strings.NewReplacer("\n", `\n`, "\r", `\r`, "\t", `\t`)

func (s *search) add(secret string) {
	unquoted := func(text string) string { return text[1 : len(text)-1] }
	asJSON, _ := json.Marshal(secret) // Strings always encode.
	// Most secrets read the same in most forms, and those that tend to agree stand together.
	for _, text := range slices.Compact([]string{
		secret, strings.ReplaceAll(secret, "'", "''"), strings.ReplaceAll(secret, "'", `'"'"'`),
		pythonEscapes.Replace(secret), unquoted(strconv.Quote(secret)), unquoted(strconv.QuoteToASCII(secret)),
		unquoted(string(asJSON)), url.QueryEscape(secret), url.PathEscape(secret),
		base64.StdEncoding.EncodeToString([]byte(secret)),
	}) {
		s.addForm(text, secret)
	}
	for line := range strings.Lines(secret) {
		line = strings.TrimSpace(line)
		if len(line) >= longLine {
			s.addForm(line, line)
		}
	}
}

func (s *search) addForm(text, secret string) {
	bare := form{text: string(slices.DeleteFunc([]byte(text), ignored)), secret: secret,
		wordOnly: !unmistakable(secret)}
	if len(bare.text) < shortest {
		return
	}
	key := bare.text[:shortest]
	if slices.ContainsFunc(s.forms[key], func(known form) bool { return known.text == bare.text }) {
		return
	}
	if s.forms == nil {
		s.forms = map[string][]form{}
	}
	s.forms[key], s.starts[key[0]] = append(s.forms[key], bare), true
}

// find returns the matches in order of their start. They may overlap.
func (s *search) find(text string) (matches []match) {
	if len(s.forms) == 0 {
		return nil
	}
	for start := 0; start < len(text); start++ {
		if !s.starts[text[start]] {
			continue
		}
		var key [shortest]byte
		for i, n := start, 0; i < len(text) && n < shortest; i++ {
			if !ignored(text[i]) {
				key[n] = text[i]
				n++
			}
		}
		longest := match{start: start}
		for _, f := range s.forms[string(key[:])] {
			end := f.matchAt(text, start)
			if end > longest.end {
				longest.end, longest.secret = end, f.secret
			}
		}
		if longest.end > 0 {
			matches = append(matches, longest)
			// Going back over a match's end finds one that overlaps it, and keeps the cost linear.
			start = max(start, longest.end-longStart)
		}
	}
	return matches
}

// matchAt returns where the form ends in text, if it is at start, and otherwise 0.
func (f form) matchAt(text string, start int) (end int) {
	matched := 0
	for i := start; i < len(text) && matched < len(f.text); i++ {
		if text[i] == f.text[matched] {
			matched, end = matched+1, i+1
		} else if !ignored(text[i]) {
			break
		}
	}
	if matched < min(len(f.text), longStart) || f.wordOnly && !standsAlone(text, start, end) {
		return 0
	}
	return end
}

func standsAlone(text string, start, end int) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:start])
	after, _ := utf8.DecodeRuneInString(text[end:])
	inWord := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' }
	return !inWord(before) && !inWord(after)
}
