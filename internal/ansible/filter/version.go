package filter

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/value"
)

var versionTests = []*jinja.Func{
	{Name: builtin + "version", Aliases: builtins("version_compare"), Run: compareVersions,
		Params: "version, operator='eq', strict=None, version_type=None"},
}

// comparisons say whether an operator holds for less, equal and greater.
var comparisons = map[string][3]bool{
	"<": {true, false, false}, "lt": {true, false, false},
	"<=": {true, true, false}, "le": {true, true, false},
	"==": {false, true, false}, "=": {false, true, false}, "eq": {false, true, false},
	"!=": {true, false, true}, "<>": {true, false, true}, "ne": {true, false, true},
	">=": {false, true, true}, "ge": {false, true, true},
	">": {false, false, true}, "gt": {false, false, true},
}

// versionKeys turn a version into a tuple that sorts as it does, or nil if it is not valid.
var versionKeys = map[string]func(string) value.Tuple{
	"loose": looseKey, "strict": strictKey, "semver": semverKey, "semantic": semverKey, "pep440": pep440Key,
}

func compareVersions(c *jinja.Call) (value.Value, error) {
	holds, ok := comparisons[c.Str("operator")]
	if !ok {
		return nil, fmt.Errorf("the operator must be one of %v", slices.Sorted(maps.Keys(comparisons)))
	}
	kind := cmp.Or(optionalStr(c, "version_type"), "loose")
	if c.Arg("strict") != nil && c.Arg("version_type") != nil {
		return nil, errors.New("cannot specify both 'strict' and 'version_type'")
	} else if c.Bool("strict") {
		kind = "strict"
	}
	if versionKeys[kind] == nil {
		return nil, fmt.Errorf("version_type must be one of %v", slices.Sorted(maps.Keys(versionKeys)))
	}
	var keys [2]value.Tuple
	for i, version := range []value.Value{c.Input, c.Arg("version")} {
		if !value.Truthy(version) {
			return nil, errors.New("a version cannot be empty")
		}
		keys[i] = versionKeys[kind](toText(version))
		if keys[i] == nil {
			return nil, fmt.Errorf("invalid %s version %.60q", kind, toText(version))
		}
	}
	order, err := value.Compare(keys[0], keys[1])
	if err != nil {
		return nil, fmt.Errorf("cannot compare the versions %.60q and %.60q: one has letters where the "+
			"other has a number",
			c.Text(), toText(c.Arg("version")))
	}
	return holds[order+1], nil
}

// numberOrText returns a part of a version as an int if it is one, and 0 if it is absent.
func numberOrText(part string) value.Value {
	if strings.Trim(part, "0123456789") == "" {
		if n, ok := value.ParseInt("0"+part, 10); ok {
			return n
		}
	}
	return part
}

var loosePart = regexp.MustCompile(`\d+|[a-z]+|[^\da-z.]+`)

func looseKey(version string) value.Tuple {
	key := value.Tuple{}
	for _, part := range loosePart.FindAllString(version, -1) {
		key = append(key, numberOrText(part))
	}
	return key
}

var strictPattern = regexp.MustCompile(`^(\d+)\.(\d+)(?:\.(\d+))?(?:([ab])(\d+))?$`)

func strictKey(version string) value.Tuple {
	p := strictPattern.FindStringSubmatch(version)
	if p == nil {
		return nil
	}
	return value.Tuple{
		numberOrText(p[1]), numberOrText(p[2]), numberOrText(p[3]), cmp.Or(p[4], "final"), numberOrText(p[5]),
	}
}

const (
	semverNumber = `(0|[1-9]\d*)`
	semverLabel  = `(?:0|[1-9]\d*|\d*[A-Za-z-][0-9A-Za-z-]*)`
)

var semverPattern = regexp.MustCompile(`^` + semverNumber + `\.` + semverNumber + `\.` + semverNumber +
	`(?:-(` + semverLabel + `(?:\.` + semverLabel + `)*))?(?:\+[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*)?$`)

func semverKey(version string) value.Tuple {
	p := semverPattern.FindStringSubmatch(version)
	if p == nil {
		return nil
	}
	return value.Tuple{numberOrText(p[1]), numberOrText(p[2]), numberOrText(p[3]), p[4] == "", labelKeys(p[4], true)}
}

// labelKeys returns keys for the dotted labels of a version, with numbers before words or after them.
func labelKeys(labels string, numbersFirst bool) (keys value.Tuple) {
	for label := range strings.FieldsFuncSeq(labels, func(r rune) bool { return r == '.' }) {
		part := numberOrText(label)
		keys = append(keys, value.Tuple{value.IsNumber(part) != numbersFirst, part})
	}
	return keys
}

var pep440Pattern = regexp.MustCompile(`^v?(?:(\d+)!)?(\d+(?:\.\d+)*)` +
	`(?:[-_.]?(alpha|a|beta|b|preview|pre|c|rc)[-_.]?(\d*))?` +
	`(-(\d+)|[-_.]?(?:post|rev|r)[-_.]?(\d*))?([-_.]?dev[-_.]?(\d*))?(?:\+([a-z0-9]+(?:[-_.][a-z0-9]+)*))?$`)

func pep440Key(version string) value.Tuple {
	p := pep440Pattern.FindStringSubmatch(strings.ToLower(strings.TrimSpace(version)))
	if p == nil {
		return nil
	}
	release := looseKey(p[2])
	for len(release) > 0 && !value.Truthy(release[len(release)-1]) {
		release = release[:len(release)-1]
	}
	isPost, isDev := p[5] != "", p[8] != ""
	stage := "final"
	switch {
	case p[3] != "":
		stage = string(min(p[3][0], 'c')) // Every other spelling is a release candidate.
	case isDev && !isPost:
		stage = ""
	}
	local := labelKeys(strings.NewReplacer("-", ".", "_", ".").Replace(p[10]), false)
	return value.Tuple{
		numberOrText(p[1]), release, stage, numberOrText(p[4]), isPost, numberOrText(p[6] + p[7]),
		!isDev, numberOrText(p[9]), local,
	}
}
