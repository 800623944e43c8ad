package check

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/finding"
)

// code is a sort of finding.
type code struct {
	name     string
	severity finding.Severity
}

// codes holds every sort, in the order of the manual.
var codes []code

func newCode(name string, severity finding.Severity) code {
	codes = append(codes, code{name, severity})
	return code{name, severity}
}

var (
	syntaxError       = newCode("syntax", finding.Error)
	missingFile       = newCode("missing-file", finding.Error)
	unknownModule     = newCode("unknown-module", finding.Error)
	unknownFilter     = newCode("unknown-filter", finding.Error)
	unknownTest       = newCode("unknown-test", finding.Error)
	unknownLookup     = newCode("unknown-lookup", finding.Error)
	unknownFunction   = newCode("unknown-function", finding.Error)
	unknownArgument   = newCode("unknown-argument", finding.Error)
	invalidArgument   = newCode("invalid-argument", finding.Error)
	missingCollection = newCode("missing-collection", finding.Error)
	otherHost         = newCode("other-host", finding.Error)
	invalidWatch      = newCode("invalid-watch", finding.Error)
	invalidFlag       = newCode("invalid-flag", finding.Error)
	invalidCRD        = newCode("invalid-crd", finding.Error)
	unknownField      = newCode("unknown-field", finding.Error)
	missingHandler    = newCode("missing-handler", finding.Error)
	missingCRD        = newCode("missing-crd", finding.Warning)
	unknownWatchKey   = newCode("unknown-watch-key", finding.Warning)
	repeatedWatchKey  = newCode("repeated-watch-key", finding.Warning)
	repeatedKey       = newCode("repeated-key", finding.Warning)
	droppedField      = newCode("dropped-field", finding.Warning)
	overriddenFact    = newCode("overridden-fact", finding.Warning)
	hiddenVariable    = newCode("snake-case", finding.Warning)
	unquotedShell     = newCode("unquoted-shell", finding.Warning)
	unquotedYAML      = newCode("unquoted-yaml", finding.Warning)
	removedAPI        = newCode("removed-api", finding.Warning)
	needsPython       = newCode("needs-python", finding.Warning)
	needsProgram      = newCode("needs-program", finding.Warning)
	collectionVersion = newCode("collection-version", finding.Warning)
	computedName      = newCode("computed-name", finding.Info)
	imageSetting      = newCode("image-setting", finding.Info)
)

// reach says how sure it is that a run gets to a place. Short of certain, an error is a warning.
type reach int

const (
	certain reach = iota
	possible
	tolerated
	unnotified
	unread
	unreached
)

var reachRemarks = map[reach]string{
	possible:   " (if a run gets there)",
	tolerated:  " (the task ignores errors)",
	unnotified: " (no task notifies this handler)",
	unread:     " (no task is seen to read this variable)",
	unreached:  " (no watch reaches this file)",
}

// noteKey is what makes two findings the same.
type noteKey struct {
	code    code
	file    string
	line    int
	message string
}

type note struct {
	reach reach
	mend  string
}

// add notes a finding. Of several that are the same, the surest counts.
func (c *checker) add(kind code, at value.Position, r reach, format string, args ...any) *note {
	key := noteKey{kind, c.canonical(at.File), at.Line, fmt.Sprintf(format, args...)}
	if c.notes[key] == nil {
		c.notes[key] = &note{reach: r}
	}
	c.notes[key].reach = min(c.notes[key].reach, r)
	return c.notes[key]
}

// canonical gives one absolute name to a file that links within the project give several.
func (c *checker) canonical(path string) string {
	if known, ok := c.resolved[path]; ok {
		return known
	}
	name, _ := filepath.Abs(path) // It fails only without a working directory, and then nothing was read.
	root := c.engine.Settings().Root
	realRoot, _ := filepath.EvalSymlinks(root) // Without either path, the name stays.
	target, _ := filepath.EvalSymlinks(name)
	if inside, err := filepath.Rel(realRoot, target); err == nil && target != "" && filepath.IsLocal(inside) {
		name = filepath.Join(root, inside)
	}
	c.resolved[path] = name
	return name
}

var (
	collectionRole = regexp.MustCompile(`role:? '?(\w+\.\w+)\.[\w.]+'? was not found`)
	missingRole    = regexp.MustCompile(`role:? '?([^\s']+)'? was not found`)
)

// fault notes an error of the engine's, at its own place or else at the given one.
func (c *checker) fault(kind code, err error, at value.Position, r reach) {
	for {
		placed, ok := errors.AsType[*value.SourceError](err)
		if !ok {
			break
		}
		if err = placed.Err; placed.File != "" {
			at = placed.Position
		}
	}
	if play.IsMissing(err) {
		kind = missingFile
	}
	match := collectionRole.FindStringSubmatch(err.Error())
	if match != nil && c.plugins.CollectionDirs(match[1], play.Where{}) == nil {
		c.needCollection(match[1], at, r, "a role of the collection %s is used, and that is not installed", match[1])
		return
	}
	n := c.add(kind, at, r, "%v", err)
	match = missingRole.FindStringSubmatch(err.Error())
	if match != nil {
		n.mend = c.roleMend(filepath.Base(match[1]))
	}
}

// roleMend tells of a role that lies off the roles path, from where a Dockerfile may copy it.
func (c *checker) roleMend(name string) string {
	root := c.engine.Settings().Root
	for _, path := range c.listing(root) {
		if dir, _, ok := strings.Cut(strings.TrimPrefix(path, root+"/"), "/"+name+"/tasks/"); ok {
			return fmt.Sprintf("%s has a role of that name: add %[1]s to roles_path in ansible.cfg", dir)
		}
	}
	return ""
}

// needCollection notes a collection that is not installed.
func (c *checker) needCollection(collection string, at value.Position, r reach, format string, args ...any) {
	c.add(missingCollection, at, r, format, args...).mend = "ansible-galaxy collection install " + collection
	if r != unreached {
		c.report.Needs.need(CollectionNeed, collection)
	}
}

// asGiven spells the paths in a text from the directory as the user named it.
func (c *checker) asGiven(text string) string {
	root := c.engine.Settings().Root + string(filepath.Separator)
	prefix := strings.TrimSuffix(filepath.Join(c.project.Root, "x"), "x")
	return strings.ReplaceAll(text, root, prefix)
}

// writeReport turns the notes into the report's findings.
func (c *checker) writeReport() {
	r := c.report
	r.Findings = []finding.Finding{}
	for key, n := range c.notes {
		if c.faultsOnly && !isFault(key.code, n.reach) {
			continue
		}
		f := finding.Finding{
			Severity: key.code.severity, Code: key.code.name, File: key.file, Line: key.line,
			Message: c.asGiven(key.message), Mend: n.mend,
		}
		if strings.HasPrefix(f.File, c.engine.Settings().Root) {
			f.File = c.asGiven(f.File)
		}
		if f.Severity == finding.Error && n.reach != certain && !c.faultsOnly {
			f.Severity, f.Message = finding.Warning, f.Message+reachRemarks[n.reach]
		}
		r.Findings = append(r.Findings, f)
		r.Needs.note(key.code, n.reach, f)
	}
	slices.SortFunc(r.Findings, inOrder)
	r.Needs.finish()
	r.Native = !r.Needs.Python() && !r.Needs.Incomplete
}

// isFault reports whether a finding is one for [Faults].
// A file or host that is only possible may be ruled out by a condition.
func isFault(kind code, r reach) bool {
	return kind.severity == finding.Error && (r == certain || r == possible && kind != missingFile && kind != otherHost)
}

func inOrder(a, b finding.Finding) int {
	return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Code, b.Code),
		cmp.Compare(a.Message, b.Message))
}

func addOnce(list *[]string, items ...string) {
	for _, item := range items {
		if !slices.Contains(*list, item) {
			*list = append(*list, item)
		}
	}
}
