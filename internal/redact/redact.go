// Package redact keeps secret text out of messages.
package redact

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Mask stands in for a secret.
const Mask = "********"

// shortSecret is the length below which a secret is masked only where it is a
// word of its own. Secrets hold ports and flags too, and "1" is in most messages.
const shortSecret = 6

// Secrets is a set of texts to mask. The zero value is empty. It is not safe for concurrent use.
type Secrets struct{ forms map[string]bool }

// Add masks a text from now on: plain, in base64, escaped, and line by line.
func (s *Secrets) Add(text string) {
	if s.forms == nil {
		s.forms = map[string]bool{}
	}
	quoted, _ := json.Marshal(text) // Strings always encode.
	forms := []string{
		text, base64.StdEncoding.EncodeToString([]byte(text)), url.QueryEscape(text), url.PathEscape(text),
		unquoted(string(quoted)), unquoted(strconv.Quote(text)), unquoted(strconv.QuoteToASCII(text)),
		pythonEscapes.Replace(text), strings.ReplaceAll(text, "'", "''"),
	}
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); len(line) >= shortSecret {
			forms = append(forms, line)
		}
	}
	for _, form := range forms {
		if form = strings.ReplaceAll(strings.TrimSpace(form), `\`, ""); form != "" {
			s.forms[form] = true
		}
	}
}

var pythonEscapes = strings.NewReplacer("\n", `\n`, "\r", `\r`, "\t", `\t`)

func unquoted(text string) string { return text[1 : len(text)-1] }

// AddObject masks the data of a Secret, given as JSON. It need not be a valid one.
func (s *Secrets) AddObject(secret []byte) {
	var object struct{ Data, StringData map[string]any }
	_ = json.Unmarshal(secret, &object) // What could be decoded is still filled in.
	for _, item := range object.StringData {
		s.addItem(item)
	}
	for _, item := range object.Data {
		s.addItem(item)
		if text, ok := item.(string); ok {
			if plain, err := base64.StdEncoding.DecodeString(text); err == nil {
				s.Add(string(plain))
			}
		}
	}
}

func (s *Secrets) addItem(item any) {
	switch item := item.(type) {
	case nil:
	case float64:
		s.Add(strconv.FormatFloat(item, 'f', -1, 64))
	default:
		s.Add(fmt.Sprint(item))
	}
}

// Apply returns the message with every secret masked, overlapping ones too.
// Backslashes are disregarded, since a server's refusal may quote JSON within JSON.
func (s *Secrets) Apply(message string) string {
	if len(s.forms) == 0 {
		return message
	}
	bare := strings.ReplaceAll(message, `\`, "")
	var hidden []bool
	for form := range s.forms {
		for start := 0; ; start++ {
			offset := strings.Index(bare[start:], form)
			if offset < 0 {
				break
			}
			start += offset
			end := start + len(form)
			if len(form) < shortSecret && !standsAlone(bare, start, end) {
				continue
			}
			if hidden == nil {
				hidden = make([]bool, len(bare)+1)
			}
			for i := start; i < end; i++ {
				hidden[i] = true
			}
			start = end - 1
		}
	}
	if hidden == nil {
		return message
	}
	var masked strings.Builder
	at, inside := 0, false
	for i := range len(message) {
		if !hidden[at] {
			masked.WriteByte(message[i])
		} else if !inside {
			masked.WriteString(Mask)
		}
		if inside = hidden[at]; message[i] != '\\' {
			at++
		}
	}
	return masked.String()
}

func standsAlone(text string, start, end int) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:start])
	after, _ := utf8.DecodeRuneInString(text[end:])
	inWord := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	return !inWord(before) && !inWord(after)
}
