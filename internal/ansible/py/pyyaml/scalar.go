package pyyaml

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/reeve/reeve/internal/ansible/py/pytime"
	"github.com/reeve/reeve/internal/ansible/value"
)

// maxDigits is Python's own limit on the length of an integer's text.
const maxDigits = 4300

// The patterns are those of the YAML 1.1 type repository, as PyYAML narrows them.
var (
	intPattern   = regexp.MustCompile(`^[-+]?(0b[01_]+|0[0-7_]*|0x[0-9a-fA-F_]+|[1-9][0-9_]*(:[0-5]?[0-9])*)$`)
	floatPattern = regexp.MustCompile(`^([-+]?[0-9][0-9_]*\.[0-9_]*([eE][-+][0-9]+)?|\.[0-9][0-9_]*([eE][-+][0-9]+)?` +
		`|[-+]?[0-9][0-9_]*(:[0-5]?[0-9])+\.[0-9_]*|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$`)
	timePattern = regexp.MustCompile(`^(\d{4})-(\d\d?)-(\d\d?)` +
		`(?:(?:[Tt]|[ \t]+)(\d\d?):(\d\d):(\d\d)(?:\.(\d*))?(?:[ \t]*(Z|([-+])(\d\d?)(?::(\d\d))?))?)?$`)
)

// implicitTag returns the type that a plain scalar has, or "" for a str.
func implicitTag(s string) string {
	switch s {
	case "", "~", "null", "Null", "NULL":
		return "!!null"
	case "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON",
		"no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF":
		return "!!bool"
	}
	c := s[0]
	if !isDigit(c) && c != '-' && c != '+' && c != '.' {
		return ""
	}
	// Quantities and versions, such as 500m and 1Gi, end in a way that no number does.
	last := s[len(s)-1]
	switch {
	case !isDigit(last) && !strings.ContainsRune("abcdefABCDEF_.nNZ", rune(last)):
		return ""
	case intPattern.MatchString(s):
		return "!!int"
	case floatPattern.MatchString(s):
		return "!!float"
	case len(s) >= len(time.DateOnly) && timePattern.MatchString(s):
		return "!!timestamp"
	}
	return ""
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

// resolve returns the value of a plain scalar, unless that is a str.
func resolve(s string) (v value.Value, isStr bool, err error) {
	if n, ok := smallDecimal(s); ok {
		return n, false, nil
	}
	tag := implicitTag(s)
	if tag == "" {
		return nil, true, nil
	}
	v, err = construct(tag, s)
	return v, false, err
}

func smallDecimal(s string) (n int64, ok bool) {
	if s == "" || len(s) > 18 || s[0] == '0' && len(s) > 1 {
		return 0, false
	}
	for i := range len(s) {
		if !isDigit(s[i]) {
			return 0, false
		}
		n = n*10 + int64(s[i]-'0')
	}
	return n, true
}

func construct(tag, s string) (value.Value, error) {
	var v value.Value
	ok := false
	switch tag {
	case "!!null":
		ok = true
	case "!!bool":
		v, ok = parseBool(s)
	case "!!int":
		v, ok = parseInt(s)
	case "!!float":
		v, ok = parseFloat(s)
	case "!!timestamp":
		v, ok = parseTimestamp(s)
	case "!!binary":
		data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(s), ""))
		v, ok = value.Bytes(data), err == nil
	case "!vault", "!vault-encrypted":
		return value.Encrypted(s), nil
	default:
		return nil, fmt.Errorf("could not determine a constructor for the tag %s", tag)
	}
	if !ok {
		return nil, fmt.Errorf("%.40q is not a valid %s: quote it if it is text", s, tag[2:])
	}
	return v, nil
}

func parseBool(s string) (flag, ok bool) {
	switch strings.ToLower(s) {
	case "yes", "true", "on":
		return true, true
	case "no", "false", "off":
		return false, true
	}
	return false, false
}

func cutSign(s string) (digits string, negative bool) {
	s = strings.ReplaceAll(s, "_", "")
	digits, negative = strings.CutPrefix(s, "-")
	if negative {
		return digits, true
	}
	return strings.TrimPrefix(s, "+"), false
}

func parseInt(s string) (value.Value, bool) {
	digits, negative := cutSign(s)
	if len(digits) > maxDigits {
		return nil, false
	}
	total, part := new(big.Int), new(big.Int)
	base := 10
	if strings.HasPrefix(digits, "0") {
		base = 0 // by prefix
	}
	for text := range strings.SplitSeq(digits, ":") {
		if _, ok := part.SetString(text, base); !ok {
			return nil, false
		}
		total.Mul(total, big.NewInt(60)).Add(total, part)
	}
	if negative {
		total.Neg(total)
	}
	if total.IsInt64() {
		return total.Int64(), true
	}
	return total, true
}

func parseFloat(s string) (float64, bool) {
	digits, negative := cutSign(strings.ToLower(s))
	total := 0.0
	switch digits {
	case ".nan":
		return math.NaN(), true
	case ".inf":
		total = math.Inf(1)
	default:
		for text := range strings.SplitSeq(digits, ":") {
			part, err := strconv.ParseFloat(text, 64)
			if errors.Is(err, strconv.ErrSyntax) {
				return 0, false
			}
			total = total*60 + part
		}
	}
	if negative {
		return -total, true
	}
	return total, true
}

func parseTimestamp(s string) (value.Value, bool) {
	parts := timePattern.FindStringSubmatch(s)
	if parts == nil {
		return nil, false
	}
	parts[7] = (parts[7] + "000000")[:6]
	var n [12]int
	for i, part := range parts {
		n[i], _ = strconv.Atoi(part) // A part that is absent counts as 0.
	}
	zone := time.UTC
	offset := n[10]*3600 + n[11]*60
	switch parts[9] {
	case "-":
		zone = time.FixedZone("", -offset)
	case "+":
		zone = time.FixedZone("", offset)
	}
	t := time.Date(n[1], time.Month(n[2]), n[3], n[4], n[5], n[6], n[7]*1000, zone)
	valid := n[1] > 0 && int(t.Month()) == n[2] && t.Day() == n[3] && t.Hour() == n[4] && t.Minute() == n[5]
	if parts[4] == "" {
		return pytime.Date{Time: t}, valid
	}
	return pytime.DateTime{Time: t, Aware: parts[8] != ""}, valid
}
