package pyre

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dlclark/regexp2/v2"
)

var (
	leadingFlags = regexp.MustCompile(`^\(\?([aimsux]+)\)`)
	repetition   = regexp.MustCompile(`^(?:[*+?]|\{(?:\d+|\d*,\d*)\})`)
	namedUse     = regexp.MustCompile(`^\(\?P=(\w+)\)`)
	groupOpening = regexp.MustCompile(`^\((?:\?(?:P<\w+>|<?[=!]|>|[imsx]*(?:-[imsx]+)?:|\(\w+\)))?`)

	flagLetters = map[rune]Flags{'i': IgnoreCase, 'm': Multiline, 's': DotAll, 'x': regexp2.IgnorePatternWhitespace}
	// asciiClasses are what \d and its kin mean under (?a).
	asciiClasses = map[byte]string{'d': "0-9", 'w': "0-9A-Za-z_", 's': `\x20\t-\r`}
)

// maxNesting is about where Python gives up too.
const maxNesting = 500

// translator rewrites Python's syntax as the engine's, which is .NET's.
type translator struct {
	rest           string
	out            []byte
	ascii, verbose bool
	// atom is where in out the last thing that can be repeated begins, and open where each open group does.
	atom int
	open []int
}

func translate(pattern string) (string, Flags, error) {
	t := translator{rest: pattern}
	var flags Flags
	for leadingFlags.MatchString(t.rest) {
		found := leadingFlags.FindStringSubmatch(t.rest)
		for _, letter := range found[1] {
			flags |= flagLetters[letter]
			t.ascii = t.ascii || letter == 'a'
		}
		t.rest = t.rest[len(found[0]):]
	}
	t.verbose = flags&regexp2.IgnorePatternWhitespace != 0
	for t.rest != "" {
		if err := t.step(); err != nil {
			return "", 0, err
		}
	}
	return string(t.out), flags, nil
}

// put writes text in place of the next n bytes.
func (t *translator) put(n int, text string) {
	t.out, t.rest = append(t.out, text...), t.rest[n:]
}

func (t *translator) copy(n int) { t.put(n, t.rest[:n]) }

func (t *translator) step() error {
	found := repetition.FindString(t.rest)
	if found != "" {
		if least, most, ranged := strings.Cut(strings.Trim(found, "{}"), ","); t.looksBehind() &&
			(found[0] != '{' || ranged && least != most) {
			return errors.New("look-behind requires fixed-width pattern")
		}
		t.repeat(found)
		return nil
	}
	c := t.rest[0]
	if c&0xC0 != 0x80 { // Not the tail of a character.
		t.atom = len(t.out)
	}
	switch {
	case c == '\\':
		return t.escape(false)
	case c == '[':
		return t.class()
	case c == '(':
		return t.group()
	case c == ')' && len(t.open) == 0:
		return errors.New("unbalanced parenthesis")
	case c == ')':
		t.atom, t.open = t.open[len(t.open)-1], t.open[:len(t.open)-1]
	case c == '#' && t.verbose:
		_, t.rest, _ = strings.Cut(t.rest, "\n")
		return nil
	}
	t.copy(1)
	return nil
}

// looksBehind reports whether the innermost look-around that is open looks behind.
func (t *translator) looksBehind() bool {
	for _, start := range slices.Backward(t.open) {
		opening := string(t.out[start:min(start+4, len(t.out))])
		switch {
		case opening == "(?<=", opening == "(?<!":
			return true
		case strings.HasPrefix(opening, "(?="), strings.HasPrefix(opening, "(?!"):
			return false
		}
	}
	return false
}

func (t *translator) repeat(quantifier string) {
	t.put(len(quantifier), strings.Replace(quantifier, "{,", "{0,", 1))
	if strings.HasPrefix(t.rest, "+") { // Possessive.
		atom := string(t.out[t.atom:])
		t.out = t.out[:t.atom]
		t.put(1, "(?>"+atom+")")
	}
}

func (t *translator) group() error {
	found := namedUse.FindStringSubmatch(t.rest)
	if found != nil {
		t.put(len(found[0]), `\k<`+found[1]+">")
		return nil
	}
	end := strings.IndexByte(t.rest, ')')
	if strings.HasPrefix(t.rest, "(?#") && end > 0 {
		t.put(end+1, "")
		return nil
	}
	opening := groupOpening.FindString(t.rest)
	if opening == "(" && strings.HasPrefix(t.rest, "(?") {
		return fmt.Errorf("unknown extension, or flags not at the start: %.6s", t.rest)
	}
	if len(t.open) == maxNesting {
		return fmt.Errorf("groups are nested more than %d deep", maxNesting)
	}
	t.open = append(t.open, len(t.out))
	t.put(len(opening), strings.Replace(opening, "?P<", "?<", 1))
	return nil
}

func (t *translator) class() error {
	t.copy(1)
	if strings.HasPrefix(t.rest, "^") {
		t.copy(1)
	}
	for first := true; t.rest != ""; first = false {
		c := t.rest[0]
		switch {
		case c == ']' && !first:
			t.copy(1)
			return nil
		case c == '[' || c == ']':
			t.put(1, `\`+string(c))
		case c == '\\':
			if err := t.escape(true); err != nil {
				return err
			}
		default:
			t.copy(1)
		}
	}
	return errors.New("unterminated character set")
}

func (t *translator) escape(inClass bool) error {
	if len(t.rest) < 2 {
		return errors.New("bad escape (end of pattern)")
	}
	c := t.rest[1]
	switch {
	case t.ascii && asciiClasses[c] != "" && inClass:
		t.put(2, asciiClasses[c])
	case t.ascii && asciiClasses[c] != "":
		t.put(2, "["+asciiClasses[c]+"]")
	case t.ascii && isLetter(c) && asciiClasses[c|0x20] != "" && !inClass:
		t.put(2, "[^"+asciiClasses[c|0x20]+"]")
	case c == 'Z' && !inClass:
		t.put(2, `\z`)
	case c == 'U' && len(t.rest) >= 10:
		code, err := strconv.ParseUint(t.rest[2:10], 16, 21)
		if err != nil {
			return fmt.Errorf("bad escape %s", t.rest[:10])
		}
		t.put(10, string(rune(code)))
	case isLetter(c) && !strings.ContainsRune("AbBdDsSwWafnrtvxu", rune(c)):
		return fmt.Errorf(`bad escape \%c`, c)
	case isLetter(c), c >= '0' && c <= '9':
		t.copy(2)
	case c >= 0x80:
		t.put(1, "")
	default:
		t.put(2, fmt.Sprintf(`\x%02x`, c))
	}
	return nil
}

func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }
