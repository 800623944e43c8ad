package symbolic

import (
	"maps"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"

	v1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// plainFormats are those that the API server checks, and that leave no room for a space or a quote.
var plainFormats = strings.Fields(`
	bsonobjectid byte cidr date date-time datetime hostname ipv4 ipv6 mac uuid uuid3 uuid4 uuid5
	k8s-short-name k8s-long-name`)

// harmless reports whether a schema leaves a resource no text that a shell or YAML would act on.
func harmless(s *v1.JSONSchemaProps) bool {
	switch {
	case s == nil:
		return false
	case len(s.Enum) > 0, s.Type == "integer", s.Type == "number", s.Type == "boolean":
		return true
	case s.Type == "array":
		return s.Items != nil && harmless(s.Items.Schema)
	case s.Type == "object":
		return !(&Field{schema: s}).Open() && !slices.ContainsFunc(slices.Collect(maps.Values(s.Properties)),
			func(p v1.JSONSchemaProps) bool { return !harmless(&p) })
	}
	return slices.Contains(plainFormats, s.Format) || plainPattern(s.Pattern)
}

// plainPattern reports whether a pattern covers the whole text, and lets it have plain characters alone.
func plainPattern(pattern string) bool {
	tree, err := syntax.Parse(pattern, syntax.Perl)
	return err == nil && anchored(tree, syntax.OpBeginText) && anchored(tree, syntax.OpEndText) && plainOnly(tree)
}

func anchored(re *syntax.Regexp, anchor syntax.Op) bool {
	switch {
	case re.Op == syntax.OpAlternate || re.Op == syntax.OpCapture:
		return !slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !anchored(sub, anchor) })
	case re.Op == syntax.OpConcat && anchor == syntax.OpBeginText:
		return anchored(re.Sub[0], anchor)
	case re.Op == syntax.OpConcat:
		return anchored(re.Sub[len(re.Sub)-1], anchor)
	}
	return re.Op == anchor
}

func plainOnly(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return false
	case syntax.OpLiteral:
		return !slices.ContainsFunc(re.Rune, isSpecial)
	case syntax.OpCharClass:
		for bounds := range slices.Chunk(re.Rune, 2) {
			for r := bounds[0]; r <= bounds[1]; r++ {
				if isSpecial(r) {
					return false
				}
			}
		}
	}
	return !slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !plainOnly(sub) })
}

func isSpecial(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.:/@+=,%", r)
}
